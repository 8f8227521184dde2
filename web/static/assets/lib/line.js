// Writes a call on one line, so that it reads only one way. Chat's cards follow the same rules.
/** @import {JobRequest} from "./types.js" */

/** All that has no width, passes for a space, or reorders the text around it. */
export const UNSEEN = /((?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/gu;
const NEEDS_NO_QUOTES = /^[\p{L}\p{N}_./:@%+*,-]+$/u;
/** A text that, without quotes, would pass for a boolean, for none or for a number. */
const READS_AS_OTHER = /^(true|false|yes|no|on|off|none|null|[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?)$/i;

/**
 * Writes each character that cannot be seen as its escape.
 * @param {string} text
 */
export function spellUnseen(text) {
  return text.replace(UNSEEN, (character) => {
    const digits = (character.codePointAt(0) ?? 0).toString(16);
    return digits.length > 4 ? `\\U${digits.padStart(8, "0")}` : `\\u${digits.padStart(4, "0")}`;
  });
}

/** @param {unknown} value */
function word(value) {
  const isBare = typeof value === "string" && NEEDS_NO_QUOTES.test(value) && !READS_AS_OTHER.test(value);
  return spellUnseen(isBare ? value : JSON.stringify(value));
}

/** @param {Pick<JobRequest, "args" | "kwargs">} request */
export function argumentText({ args, kwargs }) {
  const named = Object.entries(kwargs ?? {}).map(([name, value]) => `${word(name)}=${word(value)}`);
  return [...(args ?? []).map(word), ...named].join(" ");
}
