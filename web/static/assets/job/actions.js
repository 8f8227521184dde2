/** @import {Page} from "../lib/page.js" */
/** @import {Job, JobMinion} from "../lib/types.js" */
/** @import {Group, JobModel} from "./model.js" */
import { path } from "../lib/api.js";
import { field, h } from "../lib/dom.js";
import { argumentText, clip, count, targetText } from "../lib/format.js";
import { links } from "../lib/links.js";
import { Confirmation } from "../parts/confirm.js";
import { icon } from "../parts/icons.js";

/** @param {Pick<JobMinion, "may_be_running" | "warnings">} outcome */
const leftSomething = (outcome) => outcome.may_be_running || outcome.warnings.some(({ code }) => code === "lingering_process");

/** @param {Job} job */
const call = (job) => h("code", null, clip(`${job.function} ${argumentText(job.request)}`.trim(), 200));

/**
 * @param {string} symbol
 * @param {string} label
 * @param {() => void} onclick
 * @param {string} [style]
 */
function button(symbol, label, onclick, style) {
  return h("button.button", { key: label, type: "button", class: style, onclick }, icon(symbol), label);
}

/** Cancels, reruns, approves and denies a job, each after a question. */
export class JobActions {
  dialog;
  #page;
  #model;

  /**
   * @param {Page} page
   * @param {JobModel} model
   */
  constructor(page, model) {
    this.#page = page;
    this.#model = model;
    this.dialog = new Confirmation(page.redraw);
  }

  /** @param {Job} job */
  forJob(job) {
    const { minions, counts } = this.#model.summary;
    const cancelable = job.phase !== "canceling" && (!job.ended || leftSomething(job) || minions.some(leftSomething));
    const someFailed = counts.succeeded > 0 && counts.succeeded < counts.total;
    return [
      job.client !== "event" && h("a.button", { href: links.run({ from: job.id }) }, icon("edit"), "Edit and run"),
      job.ended && job.client !== "event" && button("rerun", "Rerun", () => this.#rerun(job, undefined, minions)),
      job.ended && someFailed && button("rerun", "Rerun failed", () => this.#rerunFailed(job), "primary"),
      cancelable && button("stop", "Cancel job", () => this.#cancel(job), "danger"),
    ];
  }

  /**
   * @param {Job} job
   * @param {Group} group
   */
  forGroup(job, { code, isWarning, minions }) {
    const stuck = job.phase !== "canceling" && (minions.some(leftSomething) || (code === "stalled" && !job.ended));
    return [
      stuck && button("stop", "Cancel job", () => this.#cancel(job), "small"),
      job.ended && !isWarning && minions.length > 0 && button("rerun", "Rerun these", () => this.#rerun(job, code, minions), "small"),
    ];
  }

  /** @param {Job} job */
  forStoppedRollout(job) {
    return job.ended && button("rerun", "Rerun failed and skipped", () => this.#rerunFailed(job), "small");
  }

  /** @param {Job} job */
  forApproval(job) {
    if (job.user === this.#page.app.session?.user) return h("span.muted", null, "Someone else must decide");
    return [
      button("canceled", "Deny", () => this.#decide(job, false), "small"),
      button("succeeded", "Approve", () => this.#decide(job, true), "small primary"),
    ];
  }

  /**
   * @param {Job} job
   * @param {boolean} approve
   */
  #decide(job, approve) {
    let comment = "";
    this.dialog.ask({
      title: approve ? "Approve this job?" : "Deny this job?",
      verb: approve ? "Approve and run" : "Deny it",
      dangerous: !approve,
      body: () => [
        h("p", null, call(job), approve ? ` runs on ${targetText(job)} with the rights of ${job.user}.` : " is never sent."),
        h("label.field", null, h("span", null, "Comment ", h("small", null, "optional")),
          h("input", { value: comment, maxlength: 1000, oninput: (/** @type {Event} */ event) => { comment = field(event).value; } })),
      ],
      act: async () => this.#model.takeJob(await this.#page.api.post(path`/v1/jobs/${job.id}/${approve ? "approve" : "deny"}`, { comment })),
    });
  }

  /** @param {Job} job */
  #cancel(job) {
    const unsent = job.phase === "awaiting_approval";
    this.dialog.ask({
      title: "Cancel this job?",
      verb: unsent ? "Withdraw it" : "End its processes",
      dangerous: true,
      body: () => (unsent
        ? h("p", null, call(job), " has not been sent, and never will be.")
        : h("p", null, "Wherever ", call(job), " still runs, its processes get TERM, and then KILL. What it has changed stays changed.",
          job.rollout && !job.ended && " The rest of the rollout is skipped.")),
      act: async () => this.#model.takeJob(await this.#page.api.post(path`/v1/jobs/${job.id}/cancel`)),
    });
  }

  /** @param {Job} job */
  #rerunFailed(job) {
    this.#rerun(job, "failed", this.#model.summary.minions.filter(({ status }) => status !== "succeeded"));
  }

  /**
   * @param {Job} job
   * @param {string | undefined} only
   * @param {JobMinion[]} minions
   */
  #rerun(job, only, minions) {
    const busy = minions.filter((minion) => minion.may_be_running).length;
    const doubtful = busy > 0 || (minions.length === 0 && (job.may_be_running || job.status === "unknown"));
    const named = targetText({ target: minions.map(({ id }) => id) });
    const where = !only ? targetText(job) : this.#model.complete ? named : "each such minion";
    let force = false;
    this.dialog.ask({
      title: "Run it again?",
      verb: "Run again",
      body: () => [
        h("p", null, "This starts ", call(job), " on ", h("strong", null, where), job.rollout ? " as a new rollout, with the same settings." : " as a new job."),
        doubtful && h("label.check", null,
          h("input", { type: "checkbox", checked: force, oninput: (/** @type {Event} */ event) => { force = field(event).checked; } }),
          busy > 0 ? `Include ${count(busy, "minion")} where it may still be running` : "Run it though it may still be running"),
      ],
      act: async (key) => {
        const rerun = await this.#page.api.post(path`/v1/jobs/${job.id}/rerun`, { only, force }, { key: `${key}-${force}` });
        this.#page.app.navigate(links.job(rerun.id));
      },
    });
  }
}
