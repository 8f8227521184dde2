/** @import {Child} from "../lib/dom.js" */
/** @import {Dict, Finding, Process} from "../lib/types.js" */
import { h, memo } from "../lib/dom.js";
import { duration, moment, words } from "../lib/format.js";
import { asText, isDict } from "../lib/json.js";
import { links } from "../lib/links.js";
import { forDashboard } from "./hints.js";
import { icon } from "./icons.js";
import { facts } from "./layout.js";
import { valueView } from "./value.js";

const CERTAINTY = new Map([["confirmed", "The evidence proves this."], ["inferred", "The evidence points to this, but does not prove it."]]);
const EXECUTED = new Map([["yes", "It ran"], ["no", "It did not run"], ["unknown", "It may have run"]]);

/** @param {string} certainty */
export function certaintyTag(certainty) {
  return h("span.tag", { class: certainty, title: CERTAINTY.get(certainty) }, words(certainty));
}

/**
 * An error or a warning, with the next step.
 * @param {Finding} finding
 * @param {{look: string, aside?: Child, key?: string}} options
 * @param {Child[]} content
 */
export function findingCard(finding, { look, aside, key = finding.code }, ...content) {
  const executed = EXECUTED.get(finding.executed ?? "");
  return h("article.finding", { key, "data-look": look, "aria-label": words(finding.code) },
    h("header", null,
      h("h3", { title: finding.code }, icon(look), words(finding.code)),
      certaintyTag(finding.certainty),
      executed && h("span.tag", null, executed),
      h("div.actions", null, aside)),
    h("p.message", null, finding.message),
    h("p.hint", null, icon("hint"), h("span", null, forDashboard(finding.hint))),
    content);
}

/**
 * A finding's evidence, but for its processes.
 * @param {Finding} finding
 * @param {string} [label]
 */
export function evidenceView({ evidence }, label = "Evidence") {
  const shown = evidence && evidenceFacts(evidence);
  return shown && h("details.evidence", { open: true }, h("summary", null, icon("chevron"), label), shown);
}

const evidenceFacts = memo((/** @type {Dict} */ evidence) => {
  // A list of one bad value only repeats the fields beside it.
  const entries = Object.entries(evidence).filter(([name, value]) =>
    name !== "processes" && !(name === "values" && Array.isArray(value) && value.length === 1));
  return entries.length > 0 && facts(entries.map(([name, value]) => [words(name.replace(/_seconds$/, "")), evidenceValue(name, value)]));
});

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {Child}
 */
function evidenceValue(name, value) {
  if (name === "cause" && isDict(value) && typeof value.code === "string") {
    return [h("strong", null, words(value.code)), " ", asText(value.message ?? ""),
      isDict(value.evidence) && h("details.fold", null, h("summary", null, icon("chevron"), "Its evidence"), evidenceFacts(value.evidence))];
  }
  if (typeof value === "number" && name.endsWith("_seconds")) return duration(value * 1000);
  if (typeof value !== "string") return valueView(value);
  if (/(^|_)(jid|job)$/.test(name)) return h("a.mono", { href: links.job(value) }, value);
  if (/^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value) && !Number.isNaN(Date.parse(value))) return moment(value);
  if (name === "traceback") return h("details.fold", null, h("summary", null, icon("chevron"), "Show the traceback"), valueView(value));
  return valueView(value);
}

/**
 * The processes in a finding's evidence, as a tree.
 * @param {Finding | undefined} finding
 */
export function findingProcesses(finding) {
  const { processes, blocked_pid: blocked } = finding?.evidence ?? {};
  return Array.isArray(processes) && processes.length > 0 && processTree(processes, blocked);
}

/**
 * @param {Process[]} processes
 * @param {unknown} [blockedPID]
 */
export function processTree(processes, blockedPID) {
  const pids = new Set(processes.map(({ pid }) => pid));
  const unplaced = new Set(processes);
  /** @type {(process: Process) => Child} */
  const branch = (process) => {
    if (!unplaced.delete(process)) return null;
    const children = processes.filter(({ ppid }) => ppid === process.pid).map(branch);
    return h("li", { key: process.pid }, processRow(process, process.pid === blockedPID), children.length > 0 && h("ul", null, children));
  };
  // The second pass takes whatever a minion reported as its own ancestor.
  const roots = [...processes.filter(({ ppid }) => !pids.has(ppid)), ...processes];
  return h("ul.tree.processes", { "aria-label": "Process tree" }, roots.map(branch));
}

/**
 * @param {Process} process
 * @param {boolean} blocked
 */
function processRow(process, blocked) {
  const details = [
    `pid ${process.pid}`,
    process.status,
    process.waits_in && `waits in ${process.waits_in}`,
    `CPU ${duration(process.cpu_seconds * 1000)}`,
    process.idle_seconds > 0 && `idle ${duration(process.idle_seconds * 1000)}`,
    process.signal && `ended by ${process.signal}`,
  ];
  return h("div.node", null,
    h("code.clamp", { title: process.command }, process.command),
    h("div.muted.small", null, blocked && [h("span.tag", { "data-look": "warning" }, "Holds the job up"), " "], details.filter(Boolean).join(" · ")));
}
