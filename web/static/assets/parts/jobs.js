/** @import {Cause, Finding, Job} from "../lib/types.js" */
/** @import {Column} from "./layout.js" */
import { h } from "../lib/dom.js";
import { clip, count, elapsed, number, targetText, words } from "../lib/format.js";
import { argumentText, spellUnseen } from "../lib/line.js";
import { links } from "../lib/links.js";
import { table } from "./layout.js";
import { countsBar, exactTime, isStalled, jobStatus, statusText } from "./status.js";

const OWN_ORIGINS = ["api", "salt-api", "chat"];
export const ORIGINS = [...OWN_ORIGINS, "master", "minion", "reactor", "orchestration"];

/**
 * Whether a job was asked of Saltgate. If such a job has a parent, it is a rerun.
 * @param {Job} job
 */
export const isOwn = ({ origin }) => OWN_ORIGINS.includes(origin);

/**
 * A job's function and arguments, as a link to it.
 * @param {Job} job
 * @param {string} [minion] The one to open it at.
 */
export function jobLink(job, minion) {
  return h("a.call", { href: links.job(job.id, { minion }) },
    h("strong", null, spellUnseen(job.function)), " ", h("span", null, clip(argumentText(job.request), 120)));
}

/**
 * Whether a cause only follows from a job's others.
 * @param {{code: string}} cause
 */
export const isConsequence = ({ code }) => code === "error_budget_spent" || code === "no_free_place";

/**
 * A job's root causes, and then the causes that none of them stands for.
 * @param {Job} job
 * @returns {(Cause & {fingerprint?: string})[]}
 */
export function explanations({ causes, root_causes: roots = [] }) {
  return [...roots, ...causes.filter(({ code }) => !roots.some((root) => root.code === code))];
}

/**
 * The names of a job's causes, the message of the first, and how many other root causes it has.
 * @param {Job} job
 */
export function causeLine(job) {
  const causes = explanations(job).toSorted((a, b) => Number(isConsequence(a)) - Number(isConsequence(b)));
  if (causes.length === 0) return errorLine(job.error);
  const more = (job.root_causes?.length ?? 0) + (job.root_causes_omitted ?? 0) - 1;
  return h("div.cause-line", null,
    h("strong", null, [...new Set(causes.map(({ code }) => words(code)))].join(", ")), " ", causes[0].message,
    more > 0 && ` And ${count(more, "more root cause")}.`);
}

/** @param {Finding | null | undefined} error */
export function errorLine(error) {
  return error && h("div.cause-line", null, h("strong", null, words(error.code)), " ", error.message);
}

/**
 * A job that a minion began is created by its return, and so starts before that.
 * @param {Job} job
 */
export const beganAt = ({ created_at: created, started_at: started }) => (started && Date.parse(started) < Date.parse(created) ? started : created);

/** @param {Job} job */
export const took = (job) => (job.start_unknown ? "unknown" : elapsed(beganAt(job), job.ended_at));

/**
 * What a list must tell of a job besides its status.
 * @param {Job} job
 */
export function jobMarks(job) {
  const { stalled, changed } = job.counts;
  const marks = [
    isStalled(job) && statusText("warning", stalled > 0 ? `Stalled on ${count(stalled, "minion")}` : "Stalled"),
    job.schedule && h("span.tag", null, `Schedule ${clip(job.schedule, 40)}`),
    job.dry_run && h("span.tag", null, "Dry run"),
    changed > 0 && statusText("changed", `${job.dry_run ? "Would change" : "Changed"} ${count(changed, "minion")}`),
  ];
  return marks.some(Boolean) && h("div.marks", null, marks);
}

/** @param {Job} job */
function minionsCell({ counts }) {
  return counts.total > 0 && h("span.tally", null, countsBar(counts), `${number(counts.succeeded)}/${number(counts.total)}`);
}

/** @type {Column<Job>[]} */
const columns = [
  { label: "Status", cell: jobStatus, style: "fit" },
  { label: "Job", cell: (job) => [jobLink(job), causeLine(job), jobMarks(job)], style: "main" },
  { label: "Target", cell: (job) => h("span.mono.cut", null, targetText(job)), style: "fit" },
  { label: "Succeeded", cell: minionsCell, style: "fit wide-only" },
  { label: "By", cell: (job) => h("span.cut", null, job.user, job.origin !== "api" && h("span.muted", null, ` · ${job.origin}`)), style: "fit wide-only" },
  { label: "Submitted", cell: (job) => exactTime(job.created_at), style: "fit end muted" },
  { label: "Took", cell: took, style: "fit end muted wide-only" },
];

/** @param {Job[]} jobs */
export function jobTable(jobs) {
  return table(columns, jobs);
}

/**
 * Jobs as they went on one minion, which may have succeeded in a job that failed.
 * @param {Job[]} jobs From a list with `minion_status`.
 * @param {string} minion
 */
export function minionJobTable(jobs, minion) {
  const name = clip(minion, 24);
  return table([
    { label: `On ${name}`, cell: (job) => ownOutcome(job, name), style: "fit" },
    { label: "Job", cell: (job) => [jobLink(job, minion), errorLine(job.minions?.at(0)?.error), jobMarks(job)], style: "main" },
    { label: "Whole job", cell: (job) => h("span.muted", null, `Job ${words(job.phase ?? job.status).toLowerCase()}`), style: "fit" },
    ...columns.slice(2),
  ], jobs);
}

/**
 * @param {Job} job
 * @param {string} name
 */
function ownOutcome({ minions = [], dry_run: dry }, name) {
  const own = minions.at(0);
  if (!own) return undefined;
  const stalled = own.status === "running" && own.warnings.some(({ code }) => code === "stalled");
  const change = own.changed ? (dry ? ", would change" : ", changed") : "";
  return [
    stalled ? statusText("warning", "Stalled") : statusText(own.status, words(own.status) + change),
    h("span.muted.narrow-only", null, ` on ${name}`),
  ];
}
