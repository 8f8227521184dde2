/** @import {Page} from "../lib/page.js" */
/** @import {Remote} from "../lib/remote.js" */
/** @import {JobMaster, Master, Masters} from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { notice } from "./feedback.js";
import { age, statusMark, statusText } from "./status.js";

const ADMISSIONS = new Map([
  ["refused", "It did not take your login."],
  ["unasked", "It was out of reach at your login. Sign in again to use it."],
]);

/**
 * Reads a cluster's masters, and keeps them fresh. A gateway that stands alone has none.
 * @param {Page} page
 * @returns {Remote<Masters>}
 */
export function watchMasters(page) {
  const remote = page.remote().at("/v1/masters");
  page.every(5000, () => remote.data?.items.length && remote.refresh());
  return remote;
}

/**
 * Says why a master would take no job from the user, or is empty.
 * @param {Master} master
 */
export function obstacle({ bus_heard: heard, master_answers: answers, admission }) {
  if (!heard || !answers) return "out of reach";
  return ADMISSIONS.has(admission) ? "not signed in" : "";
}

/** @param {Masters} masters */
export function masterList({ items, gateway, leader }) {
  return [
    !leader && notice("warning", "No gateway is the leader, so no job can start."),
    h("ul.rows", null, items.map((master) => h("li", { key: master.name },
      h("div.grow", null, h("strong", null, master.name),
        h("div.muted.small", null, master.problem), h("div.muted.small", null, ADMISSIONS.get(master.admission))),
      h("div.end.small", null, health(master), h("div.muted", null, master.last_event && ["Last event ", age(master.last_event)]))))),
    leader && h("p.footnote", null, leader === gateway ? `This gateway, ${gateway}, is the leader.` :
      `This gateway is ${gateway}, and the leader is ${leader}.`),
  ];
}

/** @param {Master} master */
function health({ bus_heard: heard, master_answers: answers }) {
  if (heard && answers) return statusText("succeeded", "Up");
  return statusText("failed", heard ? "Does not answer" : answers ? "Bus not connected" : "Lost");
}

/**
 * A job's masters, with a mark on those that did not take their part.
 * @param {JobMaster[]} masters
 */
export function masterChips(masters) {
  return h("span.chips", null, masters.map(({ name, error }) => h("span.chip", { key: name, title: error?.message },
    error ? [statusMark(lookOfRefusal(error.code)), ` ${name}: ${words(error.code).toLowerCase()}`] : name)));
}

/** @param {string} code */
export function lookOfRefusal(code) {
  return code === "submit_unconfirmed" ? "unknown" : "failed";
}
