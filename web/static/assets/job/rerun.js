/** @import {Page} from "../lib/page.js" */
/** @import {Job, JobMinion} from "../lib/types.js" */
/** @import {Confirmation} from "../parts/confirm.js" */
/** @import {Group, JobModel} from "./model.js" */
import { path } from "../lib/api.js";
import { field, h } from "../lib/dom.js";
import { count, targetText } from "../lib/format.js";
import { links } from "../lib/links.js";
import { icon } from "../parts/icons.js";
import { button, call } from "./buttons.js";

/** The buttons that run a job again, each after a question. */
export class Reruns {
  #page;
  #model;
  #dialog;

  /**
   * @param {Page} page
   * @param {JobModel} model
   * @param {Confirmation} dialog
   */
  constructor(page, model, dialog) {
    this.#page = page;
    this.#model = model;
    this.#dialog = dialog;
  }

  /** @param {Job} job */
  forJob(job) {
    const { minions, counts } = this.#model.summary;
    const someFailed = counts.succeeded > 0 && counts.succeeded < counts.total;
    return [
      job.client !== "event" && h("a.button", { href: links.run({ from: job.id }) }, icon("edit"), "Edit and run"),
      job.ended && job.client !== "event" && button("rerun", "Rerun", () => this.#rerun(job, undefined, minions)),
      job.ended && someFailed && button("rerun", "Rerun failed", () => this.#rerunFailed(job), "primary"),
    ];
  }

  /**
   * @param {Job} job
   * @param {Group} group
   */
  forGroup(job, { code, isWarning, minions }) {
    return job.ended && !isWarning && minions.length > 0 && button("rerun", "Rerun these", () => this.#rerun(job, code, minions), "small");
  }

  /** @param {Job} job */
  forStoppedRollout(job) {
    return job.ended && button("rerun", "Rerun failed and skipped", () => this.#rerunFailed(job), "small");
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
    this.#dialog.ask({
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
