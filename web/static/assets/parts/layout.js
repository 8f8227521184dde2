/** @import {Child} from "../lib/dom.js" */
/** @import {Page} from "../lib/page.js" */
import { h } from "../lib/dom.js";

/**
 * @param {Child} title
 * @param {Child} subtitle
 * @param {Child[]} actions
 */
export function pageHead(title, subtitle, ...actions) {
  return h("header.page-head", null,
    h("div", null, h("h1", null, title), h("div.subtitle", null, subtitle)),
    h("div.actions", null, actions));
}

/**
 * @param {string} title
 * @param {Child} aside What stands beside the title.
 * @param {Child[]} content
 */
export function panel(title, aside, ...content) {
  return h("section.panel", { key: title, "aria-label": title }, h("header.panel-head", null, h("h2", null, title), aside), content);
}

/**
 * Names and values. A pair without a value is left out.
 * @param {[string, Child][]} pairs
 * @param {string} [style]
 */
export function facts(pairs, style = "facts") {
  return h("dl", { class: style }, pairs.filter(([, value]) => value || value === 0).map(([name, value]) =>
    h("div", { key: name }, h("dt", null, name), h("dd", null, value))));
}

/**
 * @template T
 * @typedef {{label: string, cell: (row: T) => Child, style?: string}} Column `style` is the cells' class.
 */

/**
 * @template {{id: string | number}} T
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 */
export function table(columns, rows) {
  return h("table", null,
    h("thead", null, h("tr", null, columns.map(({ label, style }) => h("th", { scope: "col", class: style }, label)))),
    h("tbody", null, rows.map((row) => h("tr", { key: row.id }, columns.map(({ label, cell, style }) => h("td", { class: style, "data-label": label }, cell(row)))))));
}

/**
 * @param {string} label
 * @param {[value: string, content: Child][]} choices
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function segmented(label, choices, chosen, choose) {
  return h("div.segmented", { role: "group", "aria-label": label }, choices.map(([value, content]) =>
    h("button", { key: value, type: "button", "aria-pressed": value === chosen, onclick: () => choose(value) }, content)));
}

function toTop() {
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
}

/**
 * @param {Page} page
 * @param {string | null} next
 */
export function pager(page, next) {
  const later = page.query("cursor");
  /** @type {(cursor: string, label: string) => Child} */
  const link = (cursor, label) => h("a.button", { key: label, href: page.urlWith({ cursor }), onclick: toTop }, label);
  return (later || next) && h("nav.pager", { "aria-label": "Pages" }, later && link("", "First page"), next && link(next, "Next page"));
}
