/** @import {Child} from "../lib/dom.js" */
/** @import {Page} from "../lib/page.js" */
import { field, h } from "../lib/dom.js";
import { moment, words } from "../lib/format.js";
import { icon } from "./icons.js";

const AGES = new Map([["1h", "1 hour ago"], ["24h", "24 hours ago"], ["168h", "7 days ago"], ["720h", "30 days ago"]]);

/** @param {string} time */
const describeTime = (time) => AGES.get(time) ?? (/^\d{4}-/.test(time) && Date.parse(time) ? moment(time) : time);

/**
 * A row of many filters. On a phone it starts with only the first two, and those that are set.
 * @returns {(...filters: Child[]) => Child}
 */
export function foldingFilters() {
  let open = false;
  return (...filters) => h("div.filters", { role: "search", class: open ? "" : "folded" }, filters,
    h("button.unfold", { type: "button", "aria-expanded": open, onclick: () => { open = !open; } }, icon("chevron"), "More filters"));
}

/**
 * A text filter that lives in the URL.
 * @param {Page} page
 * @param {string} name
 * @param {string} label
 * @param {string} placeholder
 */
export function textFilter(page, name, label, placeholder) {
  const oninput = (/** @type {Event} */ event) => page.setQuery({ [name]: field(event).value, cursor: "" });
  return h("label.field", { "data-set": Boolean(page.query(name)) }, h("span", null, label),
    h("input", { type: "search", value: page.query(name), placeholder, oninput, autocapitalize: "off", spellcheck: "false" }));
}

/**
 * A choice that lives in the URL. A value from a link is offered even if it is not among the choices.
 * @param {Page} page
 * @param {string} name
 * @param {string} label
 * @param {string[]} choices
 * @param {(value: string) => string} [describe]
 */
export function choiceFilter(page, name, label, choices, describe = words) {
  const value = page.query(name);
  const oninput = (/** @type {Event} */ event) => page.setQuery({ [name]: field(event).value, cursor: "" });
  return h("label.field", { "data-set": Boolean(value) }, h("span", null, label),
    h("select", { value, oninput }, [...new Set(["", ...choices, value])].map((choice) =>
      h("option", { key: choice, value: choice }, choice ? describe(choice) : "Any"))));
}

/**
 * @param {Page} page
 * @param {"since" | "until"} name
 */
export function timeFilter(page, name) {
  return choiceFilter(page, name, words(name), [...AGES.keys()], describeTime);
}

/**
 * Reads the values of an open set from the API's description. Without them, a filter offers only the value in the URL.
 * @param {Page} page
 * @param {string} schema
 * @returns {() => string[]}
 */
export function knownValues(page, schema) {
  /** @type {string[]} */
  let values = [];
  page.api.get("/openapi.json", page.signal).then((description) => {
    values = description.components.schemas[schema]["x-extensible-enum"].toSorted();
    page.redraw();
  }).catch(() => {});
  return () => values;
}
