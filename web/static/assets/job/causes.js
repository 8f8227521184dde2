/** @import {Page} from "../lib/page.js" */
/** @import {Finding, Job, JobMinion} from "../lib/types.js" */
/** @import {JobActions} from "./actions.js" */
/** @import {Group} from "./model.js" */
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { evidenceView, findingCard } from "../parts/finding.js";
import { lookOfRefusal } from "../parts/masters.js";

const NAMED = 6;

/**
 * A card for each cause and warning. It tells of the chosen minion if that has it, or else of the first.
 * @param {Page} page
 * @param {Job} job
 * @param {Group[]} groups
 * @param {string} selected
 * @param {JobActions} actions
 */
export function causeCards(page, job, groups, selected, actions) {
  // The error of a master whose minions have it too is told in their card.
  const refusals = (job.masters ?? []).flatMap(({ name, error }) =>
    (error && !groups.some(({ code, minions }) => code === error.code && minions.some(({ master }) => master === name)) ? [{ name, error }] : []));
  const ownCodes = [job.error?.code, ...refusals.map(({ error }) => error.code)];
  const own = [
    refusals.map(({ name, error }) => h("div", { key: name }, findingCard(error, { look: lookOfRefusal(error.code) }))),
    job.error && findingCard(job.error, { look: "failed" }, evidenceView(job.error)),
    job.warnings.map((warning) => findingCard(warning, { look: "warning" }, evidenceView(warning))),
  ];
  const cards = groups.filter((group) => group.minions.length > 0 || !ownCodes.includes(group.code)).map((group) => {
    const example = group.minions.find(({ id }) => id === selected) ?? group.minions.at(0);
    const finding = (example && findingOf(example, group.code)) ?? group.fallback;
    const look = group.isWarning ? "warning" : example?.status === "unknown" ? "unknown" : "failed";
    return finding && findingCard(finding, { look, aside: actions.forGroup(job, group) },
      minionChips(page, group, example),
      evidenceView(finding, group.count > 1 ? `Evidence from ${example?.id}` : "Evidence"));
  });
  return (Boolean(job.error) || refusals.length + job.warnings.length + cards.length > 0) &&
    h("section.stack", { key: "causes", "aria-label": "Causes" }, h("h2.unseen", null, "Causes"), own, cards);
}

/**
 * @param {JobMinion} minion
 * @param {string} code
 * @returns {Finding | undefined}
 */
function findingOf({ error, warnings }, code) {
  return error?.code === code ? error : warnings.find((warning) => warning.code === code);
}

/**
 * @param {Page} page
 * @param {Group} group
 * @param {JobMinion | undefined} example
 */
function minionChips(page, { minions, count, code }, example) {
  return h("div.chips", null,
    minions.slice(0, NAMED).map(({ id }) =>
      h("a.chip", { key: id, href: page.urlWith({ minion: id }), "aria-current": count > 1 && id === example?.id }, id)),
    count > NAMED && h("a", { href: page.urlWith({ cause: code, status: "", minion: "" }) }, `Show all ${number(count)}`));
}
