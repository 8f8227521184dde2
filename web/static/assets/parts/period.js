// The URL holds `since` and `until` as the API takes them, so a link means the same in every time zone.
/** @import {Page} from "../lib/page.js" */
import { field, h } from "../lib/dom.js";

const AGES = new Map([["1h", "Last hour"], ["24h", "Last 24 hours"], ["168h", "Last 7 days"], ["720h", "Last 30 days"]]);
const hours = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });

/**
 * A recent period, or a first and a last day in the reader's time zone.
 * @param {Page} page
 */
export function periodFilters(page) {
  return [ageFilter(page), dayFilter(page, "since", "From"), dayFilter(page, "until", "To")];
}

/** @param {Page} page */
function ageFilter(page) {
  const since = page.query("since");
  const dated = Boolean(asDate(since) || page.query("until"));
  const value = dated ? "dates" : since;
  const oninput = (/** @type {Event} */ event) => page.setQuery({ since: field(event).value, until: "", cursor: "" });
  /** @param {string} choice */
  const describe = (choice) => (choice === "dates" ? "These dates" : AGES.get(choice) ?? `Last ${choice}`);
  return h("label.field", { key: "period", "data-set": Boolean(value) }, h("span", null, "Period"),
    h("select", { value, oninput }, [...new Set(["", ...AGES.keys(), value])].map((choice) =>
      h("option", { key: choice, value: choice }, choice ? describe(choice) : "Any"))));
}

/**
 * @param {Page} page
 * @param {"since" | "until"} name
 * @param {string} label
 */
function dayFilter(page, name, label) {
  const bound = asDate(page.query(name));
  // `until` is the first moment after the period.
  const day = bound ? localDay(new Date(bound.getTime() - (name === "until" ? 1 : 0))) : "";
  const withinDay = bound && bound.toISOString() !== boundOf(name, day);
  const oninput = (/** @type {Event} */ event) => page.setQuery({ [name]: boundOf(name, field(event).value), cursor: "" });
  return h("label.field", { key: name, "data-set": Boolean(bound) }, h("span", null, label, withinDay && ` ${hours.format(bound)} on`),
    h("input", { type: "date", value: day, max: "9999-12-30", oninput }));
}

/** @param {string} text A time, or else an age. */
function asDate(text) {
  return /^\d{4}-/.test(text) && !Number.isNaN(Date.parse(text)) ? new Date(text) : undefined;
}

/** @param {Date} date */
function localDay(date) {
  /** @type {(part: number, digits: number) => string} */
  const padded = (part, digits) => String(part).padStart(digits, "0");
  return `${padded(date.getFullYear(), 4)}-${padded(date.getMonth() + 1, 2)}-${padded(date.getDate(), 2)}`;
}

/**
 * When a local day begins or ends. Not every day has 24 hours.
 * @param {"since" | "until"} name
 * @param {string} day
 */
function boundOf(name, day) {
  const bound = asDate(`${day}T${name === "until" ? "24" : "00"}:00`);
  return bound ? bound.toISOString() : "";
}
