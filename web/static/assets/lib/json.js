/** @import {Dict} from "./types.js" */

/** @type {{rawJSON?: (text: string) => object, isRawJSON?: (value: unknown) => boolean}} */
const exact = /** @type {object} */ (JSON);

/**
 * Parses JSON. An integer too long for a number keeps its digits where the browser has
 * JSON.rawJSON, and JSON.stringify writes them back.
 * @param {string} text
 * @returns {any}
 */
export function parseJSON(text) {
  const { rawJSON } = exact;
  if (!rawJSON || !/(^|[:,[])\s*-?\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keepDigits = (_key, value, context) => {
    const source = context?.source ?? "";
    return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? rawJSON(source) : value;
  };
  return JSON.parse(text, keepDigits);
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
