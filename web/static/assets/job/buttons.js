// What the buttons of a job's page, and their questions, have in common.
/** @import {Job} from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { argumentText, clip } from "../lib/format.js";
import { icon } from "../parts/icons.js";

/** @param {Job} job */
export const call = (job) => h("code", null, clip(`${job.function} ${argumentText(job.request)}`.trim(), 200));

/**
 * @param {string} symbol
 * @param {string} label
 * @param {() => void} onclick
 * @param {string} [style]
 */
export function button(symbol, label, onclick, style) {
  return h("button.button", { key: label, type: "button", class: style, onclick }, icon(symbol), label);
}
