/** @import {Page} from "../lib/page.js" */
import { h } from "../lib/dom.js";
import { empty } from "./feedback.js";

/**
 * Stands for a list that its filters left empty. A search that has not reached the end must not read as "there is none".
 * @param {Page} page
 * @param {string} noun
 * @param {string | null} next
 */
export function noMatch(page, noun, next) {
  if (!next) return empty("search", `No ${page.query("cursor") ? "older " : ""}${noun} passes these filters`);
  return empty("search", `No ${noun} found so far`,
    ["Older ones have not been searched. ", h("a", { href: page.urlWith({ cursor: next }) }, "Search on"), ", or add a filter."]);
}
