/** @import {Page} from "../lib/page.js" */
/** @import {Finding, Job, JobMinion} from "../lib/types.js" */
/** @import {JobActions} from "./actions.js" */
/** @import {Group} from "./model.js" */
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { links } from "../lib/links.js";
import { evidenceView, findingCard } from "../parts/finding.js";
import { isConsequence } from "../parts/jobs.js";
import { lookOfRefusal } from "../parts/masters.js";

const NAMED = 6;
const MOST_ROOT_CAUSES = 20;
const NAMED_LEFT_OUT = 50;
/** @type {Finding} */
const ALLOWED_OMISSION = {
  code: "left_out", certainty: "confirmed", message: "The job was not sent to these minions.",
  hint: "Its request names them in leave_out, so it can succeed without them.",
};

/**
 * A card for each root cause and warning. It tells of the chosen minion if that has it, or else of the first.
 * @param {Page} page
 * @param {Job} job
 * @param {Group[]} groups
 * @param {string} selected
 * @param {JobActions} actions
 */
export function causeCards(page, job, groups, selected, actions) {
  const stopped = job.error && (isConsequence(job.error) || wasCutOff(job)) ? job.error : undefined;
  // The error of a master whose minions have it too is told in their card.
  const refusals = (job.masters ?? []).flatMap(({ name, error }) =>
    (error && !groups.some(({ code, minions }) => code === error.code && minions.some(({ master }) => master === name)) ? [{ name, error }] : []));
  const ownCodes = [job.error?.code, "left_out", ...refusals.map(({ error }) => error.code)];
  const own = [
    refusals.map(({ name, error }) => h("div", { key: name }, findingCard(error, { look: lookOfRefusal(error.code) }))),
    job.error && !stopped && findingCard(job.error, { look: "failed" }, evidenceView(job.error)),
    leftOutCard(job),
    job.warnings.map((warning) => findingCard(warning, { look: "warning" }, evidenceView(warning))),
  ];
  const told = groups.filter((group) => group.minions.length > 0 || !ownCodes.includes(group.code));
  // Each code has a card, however many root causes come before it.
  const firstOfCode = new Map(told.toReversed().map((group) => [group.code, group]));
  const shown = told.filter((group, place) => place < MOST_ROOT_CAUSES || firstOfCode.get(group.code) === group);
  const omitted = told.length - shown.length;
  const cards = shown.map((group) => {
    const example = group.minions.find(({ id }) => id === selected) ?? group.minions.at(0);
    const finding = (example && findingOf(example, group)) ?? group.fallback;
    const look = group.isWarning ? "warning" : example?.status === "unknown" ? "unknown" : "failed";
    return finding && findingCard(finding, { look, key: group.key, aside: actions.forGroup(job, group) },
      minionChips(page, group, example),
      evidenceView(finding, group.count > 1 ? `Evidence from ${example?.id}` : "Evidence"));
  });
  return (Boolean(job.error) || Boolean(job.left_out) || groups.length > 0 || refusals.length + job.warnings.length > 0) &&
    h("section.stack", { key: "causes", "aria-label": "Causes" }, h("h2.unseen", null, "Causes"), own, cards,
      omitted > 0 && h("p.muted", null, `And ${count(omitted, "more root cause")}. Each minion shows its own.`),
      stopped && stoppedCard(page, job, stopped, actions));
}

/**
 * The minions that a job left out are not among its own, so their names lead to the fleet's pages.
 * @param {Job} job
 */
function leftOutCard({ causes, left_out: ids = [] }) {
  const cause = causes.find(({ code }) => code === "left_out");
  const names = h("div.chips", null,
    ids.slice(0, NAMED_LEFT_OUT).map((id) => h("a.chip", { key: id, href: links.minion(id) }, id)),
    ids.length > NAMED_LEFT_OUT && `and ${number(ids.length - NAMED_LEFT_OUT)} more`);
  if (cause) return findingCard(cause, { look: "unknown" }, names);
  return ids.length > 0 && findingCard(ALLOWED_OMISSION, { look: "warning" }, names);
}

/**
 * @param {Job} job
 * @returns {boolean} Whether it went to some of its minions and skipped the rest.
 */
function wasCutOff({ counts }) {
  return counts.skipped > 0 && counts.skipped < counts.total;
}

/**
 * Tells who got the job and who did not. The gateway's hint for a spent budget is for the API.
 * @param {Page} page
 * @param {Job} job
 * @param {Finding} error
 * @param {JobActions} actions
 */
function stoppedCard(page, job, error, actions) {
  const { skipped, total } = job.counts;
  const hint = isConsequence(error) ? "Fix the causes above, then rerun it. To go on without the minions that failed, run the skipped alone." : error.hint;
  const finding = { ...error, executed: undefined, hint };
  return findingCard(finding, { look: "failed", aside: actions.forStoppedRollout(job) },
    !isConsequence(error) && h("p", null, `${count(total - skipped, "minion")} had a turn before that. Each shows its own outcome.`),
    skipped > 0 && h("p", null, h("a", { href: page.urlWith({ status: "skipped", cause: "", minion: "" }) }, count(skipped, "minion")), " never got the job."));
}

/**
 * A minion's finding in the words of one root cause. The evidence is that of the first.
 * @param {JobMinion} minion
 * @param {Group} group
 * @returns {Finding | undefined}
 */
function findingOf({ error, warnings }, { key, code, fallback }) {
  if (error?.code !== code) return warnings.find((warning) => warning.code === code);
  const roots = error.root_causes ?? [];
  const root = roots.find(({ fingerprint }) => fingerprint === key);
  if (!root || roots.length === 1) return error;
  const message = root.message ?? fallback?.message ?? error.message;
  return { ...error, message, evidence: root === roots[0] ? error.evidence : root.sls ? { sls: root.sls } : undefined };
}

/**
 * @param {Page} page
 * @param {Group} group
 * @param {JobMinion | undefined} example
 */
function minionChips(page, { minions, count: size, key }, example) {
  return h("div.chips", null,
    minions.slice(0, NAMED).map(({ id }) =>
      h("a.chip", { key: id, href: page.urlWith({ minion: id }), onclick: showDetail, "aria-current": size > 1 && id === example?.id }, id)),
    size > NAMED && h("a", { href: page.urlWith({ cause: key, status: "", minion: "" }) }, `Show all ${number(size)}`));
}

/** In one column, the minion that a chip chooses is far below it. */
function showDetail() {
  requestAnimationFrame(() => {
    const detail = document.querySelector(".detail");
    if (detail && detail.getBoundingClientRect().top > innerHeight / 2) detail.scrollIntoView();
  });
}
