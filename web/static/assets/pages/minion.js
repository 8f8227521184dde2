/** @import {Page, View} from "../lib/page.js" */
/** @import {Remote} from "../lib/remote.js" */
/** @import {Job, JobMinion, Minion} from "../lib/types.js" */
import { isOpen } from "../job/model.js";
import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { empty, whenLoaded } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { minionJobTable } from "../parts/jobs.js";
import { facts, pageHead, panel } from "../parts/layout.js";
import { age, statusText } from "../parts/status.js";
import { systemText } from "./minions.js";

/**
 * @param {Page} page
 * @param {string} id
 * @returns {View}
 */
export function minionPage(page, id) {
  /** @type {Map<string, JobMinion & {revision: number}>} Its part of each job that did not succeed everywhere. */
  const parts = new Map();
  /** @type {Remote<Minion>} */
  const remote = page.remote({
    load: async (url, signal) => {
      /** @type {Minion} */
      const minion = await page.api.get(url, signal);
      await Promise.all((minion.last_jobs ?? []).map((job) => readPart(job, signal)));
      return minion;
    },
  }).at(path`/v1/minions/${id}`);
  page.refreshOn(["job.*"]);
  page.every(5000, () => remote.refresh());

  /**
   * @param {Job} job
   * @param {AbortSignal} signal
   */
  async function readPart({ id: job, status, revision }, signal) {
    const known = parts.get(job);
    if (status === "succeeded" || (known?.revision === revision && !isOpen(known))) return;
    // One job that cannot be read must not hide the minion.
    const part = await page.api.get(path`/v1/jobs/${job}/minions/${id}`, signal).catch(() => undefined);
    if (part) parts.set(job, { ...part, revision, result: undefined, output: undefined });
  }

  /** @param {Job} job */
  const partOf = (job) => (job.status === "succeeded" ? job : parts.get(job.id) ?? { status: "unknown" });

  const view = () => [
    pageHead(id, h("a", { href: "/ui/minions" }, "All minions"),
      remote.data?.key === "accepted" && h("a.button.primary", { href: links.run({ target: id, target_type: "list" }) }, icon("play"), "Run a job here")),
    whenLoaded(remote, (minion) => [
      h("div.panel", { key: "facts" }, facts([
        ["Presence", statusText(minion.presence)],
        ["Key", statusText(minion.key)],
        [minion.masters?.length === 1 ? "Master" : "Masters", minion.masters?.join(", ")],
        ["Last seen", minion.last_seen ? age(minion.last_seen) : "Not yet"],
        ["System", systemText(minion)],
        ["Kernel", minion.grains.kernel],
        ["Salt", minion.grains.saltversion],
        ["Companion", minion.companion ?? "Not seen"],
      ], "figures")),
      panel("Last jobs", h("a", { href: links.history({ minion: id }) }, "All its jobs"),
        minion.last_jobs?.length ? minionJobTable(minion.last_jobs, id, partOf) : empty("play", "No jobs yet")),
    ]),
  ];
  return { title: () => id, view };
}
