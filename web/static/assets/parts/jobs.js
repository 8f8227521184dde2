/** @import {Finding, Job} from "../lib/types.js" */
/** @import {Column} from "./layout.js" */
import { h } from "../lib/dom.js";
import { argumentText, clip, elapsed, number, targetText, words } from "../lib/format.js";
import { links } from "../lib/links.js";
import { table } from "./layout.js";
import { age, countsBar, jobStatus } from "./status.js";

/**
 * A job's function and arguments, as a link to it.
 * @param {Job} job
 */
export function jobLink(job) {
  return h("a.call", { href: links.job(job.id) }, h("strong", null, job.function), " ", h("span", null, clip(argumentText(job.request), 120)));
}

/**
 * The names of a job's causes, and the message of the first.
 * @param {Job} job
 */
export function causeLine(job) {
  const { causes, error } = job;
  if (causes.length === 0) return errorLine(error);
  return h("div.cause-line", null,
    h("strong", null, causes.map(({ code }) => words(code)).join(", ")), " ", causes[0].message);
}

/** @param {Finding | null | undefined} error */
export function errorLine(error) {
  return error && h("div.cause-line", null, h("strong", null, words(error.code)), " ", error.message);
}

/** @param {Job} job */
function minionsCell({ counts }) {
  return counts.total > 0 && h("span.tally", null, countsBar(counts), `${number(counts.succeeded)}/${number(counts.total)}`);
}

/** @type {Column<Job>[]} */
const columns = [
  { label: "Status", cell: jobStatus, style: "fit" },
  { label: "Job", cell: (job) => [jobLink(job), causeLine(job)], style: "main" },
  { label: "Target", cell: (job) => h("span.mono.cut", null, targetText(job)), style: "fit" },
  { label: "Succeeded", cell: minionsCell, style: "fit wide-only" },
  { label: "By", cell: (job) => h("span.cut", null, job.user, job.origin !== "api" && h("span.muted", null, ` · ${job.origin}`)), style: "fit wide-only spare" },
  { label: "Started", cell: (job) => age(job.created_at), style: "fit end muted" },
  { label: "Took", cell: (job) => elapsed(job.created_at, job.ended_at), style: "fit end muted wide-only" },
];

/** @param {Job[]} jobs */
export function jobTable(jobs) {
  return table(columns, jobs);
}
