/** @import {Page} from "../lib/page.js" */
/** @import {Finding, Job, JobMinion} from "../lib/types.js" */
/** @import {JobActions} from "./actions.js" */
/** @import {Group} from "./model.js" */
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { evidenceView, findingCard } from "../parts/finding.js";
import { isConsequence } from "../parts/jobs.js";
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
  const stopped = job.error && isConsequence(job.error) ? job.error : undefined;
  // The error of a master whose minions have it too is told in their card.
  const refusals = (job.masters ?? []).flatMap(({ name, error }) =>
    (error && !groups.some(({ code, minions }) => code === error.code && minions.some(({ master }) => master === name)) ? [{ name, error }] : []));
  const ownCodes = [job.error?.code, ...refusals.map(({ error }) => error.code)];
  const own = [
    refusals.map(({ name, error }) => h("div", { key: name }, findingCard(error, { look: lookOfRefusal(error.code) }))),
    job.error && !stopped && findingCard(job.error, { look: "failed" }, evidenceView(job.error)),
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
    h("section.stack", { key: "causes", "aria-label": "Causes" }, h("h2.unseen", null, "Causes"), own, cards, stopped && stoppedCard(page, job, stopped, actions));
}

/**
 * The gateway's "did not run" holds only for the minions that a rollout skipped, and its hint is for the API.
 * @param {Page} page
 * @param {Job} job
 * @param {Finding} error
 * @param {JobActions} actions
 */
function stoppedCard(page, job, error, actions) {
  const { skipped } = job.counts;
  const finding = { ...error, executed: undefined, hint: "Fix the causes above, then rerun it where it failed or was skipped." };
  return findingCard(finding, { look: "failed", aside: actions.forStoppedRollout(job) },
    skipped > 0 && h("p", null, h("a", { href: page.urlWith({ status: "skipped", cause: "", minion: "" }) }, count(skipped, "minion")), " never got the job."));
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
function minionChips(page, { minions, count: size, code }, example) {
  return h("div.chips", null,
    minions.slice(0, NAMED).map(({ id }) =>
      h("a.chip", { key: id, href: page.urlWith({ minion: id }), onclick: showDetail, "aria-current": size > 1 && id === example?.id }, id)),
    size > NAMED && h("a", { href: page.urlWith({ cause: code, status: "", minion: "" }) }, `Show all ${number(size)}`));
}

/** In one column, the minion that a chip chooses is far below it. */
function showDetail() {
  requestAnimationFrame(() => {
    const detail = document.querySelector(".detail");
    if (detail && detail.getBoundingClientRect().top > innerHeight / 2) detail.scrollIntoView();
  });
}
