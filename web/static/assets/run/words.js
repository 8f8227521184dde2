// The lines of the form's two boxes are the words of a job's argv. Only the gateway reads values from them.
/** @import {Form} from "./request.js" */
import { isDict } from "../lib/json.js";
import { lines } from "../parts/form.js";

const KEYWORD = /^[\p{L}_][\p{L}\p{N}_.-]*=(?!=).*$/u;
/** Text that surely needs no quotes. */
const PLAIN = /^(?!(true|false|yes|no|on|off|null|none)$)(?!.*(: |#|[: ]$))[a-z/][ -~]*$/i;
/** What YAML cannot hold bare, and "#": Salt keeps the quotes of a text that has one. */
const NEEDS_ESCAPE = /[#\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/**
 * @param {Pick<Form, "args" | "kwargs">} form
 * @returns {{words: string[], mistake?: string}}
 */
export function toWords({ args, kwargs }) {
  const keywords = lines(kwargs).map((line) => line.replace(/^([^\s=]+)\s*=\s*/, "$1="));
  const wrong = keywords.find((line) => !KEYWORD.test(line));
  return { words: [...lines(args), ...keywords], mistake: wrong && `Write “${wrong}” as name=value.` };
}

/**
 * Writes a positional argument as a word that gives it back.
 * @param {unknown} value
 * @param {boolean} mayBeKeyword
 */
export function writeArgument(value, mayBeKeyword) {
  if (typeof value !== "string" || !KEYWORD.test(value)) return writeValue(value);
  return mayBeKeyword ? value : writeYAML(value);
}

/**
 * Writes the value of a keyword.
 * @param {unknown} value
 */
export function writeValue(value) {
  return typeof value === "string" && PLAIN.test(value) ? value : writeYAML(value);
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function writeYAML(value) {
  if (Array.isArray(value)) return `[${value.map(writeYAML).join(", ")}]`;
  if (isDict(value)) return `{${Object.entries(value).map(([name, item]) => `${writeYAML(name)}: ${writeYAML(item)}`).join(", ")}}`;
  const json = JSON.stringify(value);
  // Such a number would stay text, as Python writes it another way.
  if (typeof value === "number" && /e|\.0000/.test(json) && !/^-?[1-9][^e]*$/.test(json)) return `!!float ${json}`;
  return json.replace(NEEDS_ESCAPE, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
