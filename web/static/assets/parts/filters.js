/** @import {Child} from "../lib/dom.js" */
/** @import {Page} from "../lib/page.js" */
import { field, h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { icon } from "./icons.js";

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
  return h("label.field", { key: name, "data-set": Boolean(page.query(name)) }, h("span", null, label),
    h("input", { type: "search", value: page.query(name), placeholder, oninput, autocapitalize: "off", spellcheck: "false" }));
}

/**
 * A choice that lives in the URL. A value from a link is offered even if it is not among the choices.
 * @param {Page} page
 * @param {string} name
 * @param {string} label
 * @param {string[]} choices
 * @param {(value: string) => string} [describe]
 * @param {string} [any] What the URL holds once "Any" has been chosen.
 */
export function choiceFilter(page, name, label, choices, describe = words, any = "") {
  const value = page.query(name) || any;
  const oninput = (/** @type {Event} */ event) => page.setQuery({ [name]: field(event).value, cursor: "" });
  return h("label.field", { key: name, "data-set": Boolean(value) }, h("span", null, label),
    h("select", { value, oninput }, [...new Set([any, ...choices, value])].map((choice) =>
      h("option", { key: choice, value: choice }, choice === any ? "Any" : describe(choice)))));
}

/**
 * The filters that the URL sets, by name.
 * @param {Page} page
 * @param {string[]} names
 */
export function readFilters(page, names) {
  return Object.fromEntries(names.map((name) => [name, page.query(name).trim()]));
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
