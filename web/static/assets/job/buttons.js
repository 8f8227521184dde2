// What the buttons of a job's page, and their questions, have in common.
/** @import {JobRequest} from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { clip } from "../lib/format.js";
import { argumentText, spellUnseen } from "../lib/line.js";
import { icon } from "../parts/icons.js";

/** @param {{request: JobRequest}} job */
export const call = ({ request }) => h("code.line", null, clip(`${spellUnseen(request.function)} ${argumentText(request)}`.trim(), 200));

/**
 * @param {string} symbol
 * @param {string} label
 * @param {() => void} onclick
 * @param {string} [style]
 */
export function button(symbol, label, onclick, style) {
  return h("button.button", { key: label, type: "button", class: style, onclick }, icon(symbol), label);
}
