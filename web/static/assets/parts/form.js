/** @import {Child, Props} from "../lib/dom.js" */
import { field, h } from "../lib/dom.js";

/**
 * @typedef {object} Caption
 * @property {string} label
 * @property {string} [note]
 * @property {string} [mistake] What is wrong with the value.
 * @property {string} [style]
 */

/**
 * The attributes of a control whose text is no prose.
 * @param {string} value
 * @param {(value: string) => void} set
 * @returns {Props}
 */
export function typed(value, set) {
  return { value, autocapitalize: "off", autocomplete: "off", spellcheck: "false", oninput: (/** @type {Event} */ event) => set(field(event).value) };
}

/**
 * A control with its label.
 * @param {Caption} caption
 * @param {string} selector
 * @param {Props} props
 */
export function labelled({ label, note, mistake, style }, selector, props) {
  return h("label.field", { key: label, class: style },
    h("span", null, label, note && [" ", h("small", null, note)]),
    h(selector, { ...props, "aria-invalid": Boolean(mistake) }),
    mistake && h("small.mistake", null, mistake));
}

/**
 * @param {{label: string, note?: Child, disabled?: boolean}} caption
 * @param {boolean} checked
 * @param {(checked: boolean) => void} set
 */
export function checkbox({ label, note, disabled }, checked, set) {
  return h("label.check", { key: label },
    h("input", { type: "checkbox", checked: checked && !disabled, disabled, oninput: (/** @type {Event} */ event) => set(field(event).checked) }),
    h("span", null, label, note && [" ", h("small", null, note)]));
}

/**
 * The lines of a text area that are not blank.
 * @param {string} text
 */
export function lines(text) {
  return text.split("\n").map((line) => line.trim()).filter(Boolean);
}

/** @param {KeyboardEvent & {currentTarget: HTMLElement}} event */
export function submitOnControlEnter(event) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  event.currentTarget.querySelector("form")?.requestSubmit();
}
