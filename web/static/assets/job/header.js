/** @import {Child} from "../lib/dom.js" */
/** @import {Counts, Job} from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { clip, duration, number, stamp, targetText } from "../lib/format.js";
import { argumentText, spellUnseen } from "../lib/line.js";
import { links } from "../lib/links.js";
import { beganAt, isOwn, took } from "../parts/jobs.js";
import { facts } from "../parts/layout.js";
import { masterChips } from "../parts/masters.js";
import { age, countsBar, jobStatus } from "../parts/status.js";

/**
 * @param {Job} job
 * @param {Counts} counts
 * @param {Child} actions
 */
export function jobHeader(job, counts, actions) {
  const { reaction, rollout, parent, target_type: type } = job;
  const labels = Object.entries(job.labels).map(([name, value]) =>
    h("a.chip", { href: links.history({ label: `${name}=${value}` }) }, `${name}=${value}`));
  return h("header.job-head", null,
    h("div.page-head", null,
      h("div.job-title", null,
        h("h1.mono", null, spellUnseen(job.function), " ", h("span", null, clip(argumentText(job.request), 240))),
        h("span.badge", { role: "status" }, jobStatus(job)),
        job.dry_run && h("span.tag", null, "Dry run"),
        job.sensitive && h("span.tag", { title: "Its arguments are masked, and only its owner reads its results." }, "Sensitive")),
      h("div.actions", null, actions)),
    facts([
      ["Target", [h("span.mono", null, clip(targetText(job), 120)), type && type !== "glob" && type !== "list" && ` (${type})`]],
      [job.masters?.length === 1 ? "Master" : "Masters", job.masters && masterChips(job.masters)],
      ["By", [job.user || "unknown", job.origin !== "api" && ` (${job.origin})`]],
      ["Schedule", job.schedule && h("a", { href: links.history({ schedule: job.schedule }) }, spellUnseen(job.schedule))],
      [job.start_unknown ? "Returned" : job.started_at ? "Started" : "Submitted", [stamp(beganAt(job)), h("span.muted", null, " · ", age(beganAt(job)))]],
      [job.ended ? "Took" : job.status === "pending" ? "Waiting for" : "Running for", took(job)],
      ["Deadline", !job.ended && job.deadline && age(job.deadline)],
      ["Rollout", rollout && paceText(rollout, job.request.rollout?.pause)],
      // No event carries a running rollout's errors.
      ["Errors", rollout && `${number(Math.max(rollout.errors, counts.failed + counts.unknown))}, with a budget of ${number(rollout.max_errors)}`],
      ["Canceled by", job.cancel?.user],
      [isOwn(job) ? "Rerun of" : "Part of", parent && h("a", { href: links.job(parent) }, isOwn(job) ? "an earlier job" : "an orchestration")],
      ["Caused by", reaction && [h("a", { href: links.reaction(reaction.id) }, "a reaction"), reaction.certainty === "inferred" && " (inferred)"]],
      ["JID", job.jid && h("span.mono", null, job.jid)],
      ["Audit", isOwn(job) && h("a", { href: links.audit({ subject: job.id }) }, "who did what")],
      ["Labels", labels.length > 0 && h("span.chips", null, labels)],
    ], "inline-facts"),
    counts.total > 0 && countsBar(counts));
}

/**
 * @param {{canary: number, batch: number}} sizes
 * @param {string | number | undefined} pause In seconds.
 */
function paceText({ canary, batch }, pause) {
  return [canary > 0 && `${number(canary)} as canary`, `${number(batch)} at a time`, pause && `a pause of ${duration(Number(pause) * 1000)}`].filter(Boolean).join(", ");
}
