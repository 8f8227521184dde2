// Shows a value so that what a person reads is what runs: with its type, and with nothing unseen in it.
/** @import {Child} from "../lib/dom.js" */
import { h } from "../lib/dom.js";
import { isDict } from "../lib/json.js";
import { UNSEEN } from "../lib/line.js";
import { notice } from "./feedback.js";

/** The entries and marks that a page can draw without a pause. */
const MAX_PARTS = 20_000;
const NAMES = new Map([["\n", "newline"], ["\r", "return"], ["\t", "tab"]]);

/** @typedef {{left: number}} Budget Below zero, something was left out. */

/**
 * A text with a mark for each character that cannot be seen.
 * @param {string} text
 * @param {Budget} [budget]
 * @returns {Child}
 */
export function visibleText(text, budget = { left: MAX_PARTS }) {
  /** @type {Child[]} */
  const parts = [];
  for (const [index, piece] of text.split(UNSEEN).entries()) {
    if (index % 2 === 0) parts.push(piece);
    else if (budget.left-- > 0) parts.push(h("mark.character", null, nameOf(piece)), piece === "\n" && h("br", null));
    else return [parts, "…"];
  }
  return parts;
}

/** @param {string} character */
function nameOf(character) {
  return NAMES.get(character) ?? `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

/**
 * A value, whole, with the type of each part.
 * @param {unknown} value
 */
export function typedValue(value) {
  const budget = { left: MAX_PARTS };
  const shown = h("div.value.typed", null, part(value, budget));
  return [budget.left < 0 && notice("warning", "This is too large to show whole. Only the JSON has all of it."), shown];
}

/**
 * @param {unknown} value
 * @param {Budget} budget
 * @returns {Child}
 */
function part(value, budget) {
  if (typeof value === "string") return [h("span.exact", null, visibleText(value, budget)), typeTag(value ? "text" : "empty text")];
  const isList = Array.isArray(value);
  if (!isList && !isDict(value)) {
    return [h("span.literal", null, JSON.stringify(value)), typeTag(value === null ? "none" : typeof value === "boolean" ? "boolean" : "number")];
  }
  const entries = Object.entries(value);
  const rows = [];
  for (const [key, item] of entries) {
    if (budget.left-- <= 0) break;
    rows.push(h("div.entry", null, h("span.key", null, isList ? "-" : [visibleText(key, budget), ":"]), " ", part(item, budget)));
  }
  return [typeTag(`${entries.length === 0 ? "empty " : ""}${isList ? "list" : "map"}`), h("div.entries", null, rows)];
}

/** @param {string} type */
function typeTag(type) {
  return [" ", h("span.type-name", null, type)];
}
