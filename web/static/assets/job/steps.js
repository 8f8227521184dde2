/** @import {Child} from "../lib/dom.js" */
/** @import {Job, Step} from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { clip, duration, elapsed, number, targetText } from "../lib/format.js";
import { links } from "../lib/links.js";
import { certaintyTag } from "../parts/finding.js";
import { causeLine, errorLine, isOwn, jobLink } from "../parts/jobs.js";
import { countsText, statusMark } from "../parts/status.js";

const NAMED_MINIONS = 12;

/**
 * An orchestration's steps, each with the job that it started.
 * @param {Job} job
 * @param {Job[]} related The jobs that may belong under it.
 * @returns {Child[]}
 */
export function stepBranches(job, related) {
  const steps = job.steps ?? [];
  // Each job is placed once, so that a loop of parents cannot go on for ever.
  const others = related.filter(({ id }) => id !== job.id);
  const unclaimed = others.filter((other) => other.parent === job.id && !isOwn(other) && !steps.some((step) => step.job === other.id));
  return [...steps.map((step) => stepBranch(step, others, Boolean(job.dry_run))), ...unclaimed.map((child) => jobBranch(child, others))];
}

/**
 * @param {Step} step
 * @param {Job[]} related
 * @param {boolean} dryRun
 */
function stepBranch(step, related, dryRun) {
  const child = related.find(({ id }) => id === step.job);
  return h("li", { key: step.id },
    h("div.node", null,
      h("div.line", null,
        step.status === "succeeded" && step.changed ? statusMark("changed", dryRun ? "Would change" : "Changed") : statusMark(step.status),
        h("span.grow", null, h("strong", null, step.id), " ", h("span.muted", null, step.function, step.target && ` on ${targetText(step)}`)),
        step.certainty === "inferred" && certaintyTag("inferred"),
        step.duration_ms !== undefined && h("span.took", null, duration(step.duration_ms))),
      !child?.causes.length && (errorLine(step.error) || (step.comment && !child && h("div.cause-line", null, clip(step.comment, 400))))),
    step.job && h("ul", null, child ? jobBranch(child, related) : h("li", null, h("a.node", { href: links.job(step.job) }, "Open its job"))));
}

/**
 * A job, with its minions or its steps under it.
 * @param {Job} job
 * @param {Job[]} related
 * @returns {Child}
 */
export function jobBranch(job, related) {
  const minions = job.minions ?? [];
  const branches = stepBranches(job, related);
  const unnamed = job.counts.total - Math.min(minions.length, NAMED_MINIONS);
  return h("li", { key: job.id },
    h("div.node", null,
      h("div.line", null, statusMark(job.status), h("span.grow", null, jobLink(job)),
        h("span.muted.small.wide-only", null, countsText(job.counts)), h("span.took", null, elapsed(job.created_at, job.ended_at))),
      branches.length === 0 && causeLine(job),
      minions.length > 0 && h("div.chips", null,
        minions.slice(0, NAMED_MINIONS).map(({ id, status }) => h("a.chip", { key: id, href: links.job(job.id, { minion: id }) }, statusMark(status), id)),
        unnamed > 0 && h("span.muted", null, `and ${number(unnamed)} more`))),
    branches.length > 0 && h("ul", null, branches));
}
