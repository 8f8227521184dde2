/** @import {Dict} from "./types.js" */

/** @type {{rawJSON?: (text: string) => object, isRawJSON?: (value: unknown) => boolean}} */
const exact = /** @type {object} */ (JSON);

/**
 * Parses JSON. Where the browser has JSON.rawJSON, an integer too long for a number keeps its digits, and an
 * argument of a job's request such as 2.0 keeps its point. JSON.stringify writes them back.
 * @param {string} text
 * @returns {any}
 */
export function parseJSON(text) {
  const parsed = /(^|[:,[])\s*-?\d{16}/.test(text) ? parseKeeping(text, /^-?\d+$/) : JSON.parse(text);
  if (parsed?.request?.function && /\d\.0\s*[,\]}]/.test(text)) {
    const { args, kwargs } = parseKeeping(text, /^-?\d+(\.0)?$/).request;
    Object.assign(parsed.request, { args, kwargs });
  }
  return parsed;
}

/**
 * @param {string} text
 * @param {RegExp} kept The forms of numbers that stay as they are written, if they would not otherwise.
 */
function parseKeeping(text, kept) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keep = (_key, value, context) => {
    const source = context?.source ?? "";
    const isExact = Number.isSafeInteger(value) && !source.includes(".");
    return exact.rawJSON && kept.test(source) && !isExact ? exact.rawJSON(source) : value;
  };
  return JSON.parse(text, keep);
}

/**
 * @param {unknown} value
 * @returns {value is Dict}
 */
export function isDict(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !exact.isRawJSON?.(value);
}

/** @param {unknown} value */
export function asText(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}
