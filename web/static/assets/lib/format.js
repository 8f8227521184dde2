import { spellUnseen } from "./line.js";

const numbers = new Intl.NumberFormat("en");
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });
const stamps = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const clocks = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3, hourCycle: "h23",
});

/** @param {number} value */
export function number(value) {
  return numbers.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return `${seconds} s`;
  if (hours < 1) return `${minutes} min ${seconds % 60} s`;
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/**
 * @param {string} start
 * @param {string | null} [end] Now, if there is none.
 */
export function elapsed(start, end) {
  const ms = (end ? Date.parse(end) : Date.now()) - Date.parse(start);
  return end || ms >= 10_000 ? duration(ms) : `${Math.max(0, Math.floor(ms / 1000))} s`;
}

/** @param {string} time */
export function relative(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const size = Math.abs(seconds);
  if (size < 5) return "just now";
  const [unit, length] = size < 60 ? ["s", 1] : size < 3600 ? ["min", 60] : size < 172_800 ? ["h", 3600] : ["d", 86_400];
  const span = `${Math.floor(size / length)} ${unit}`;
  return seconds > 0 ? `${span} ago` : `in ${span}`;
}

/** @param {string} time */
export function moment(time) {
  return moments.format(new Date(time));
}

/** @param {string} time */
export function stamp(time) {
  return stamps.format(new Date(time));
}

/** @param {string} time */
export function clock(time) {
  return clocks.format(new Date(time));
}

/**
 * Turns `encode_failure` into "Encode failure". Codes are an open set, so there is no table of them.
 * @param {string} code
 */
export function words(code) {
  const text = code.replaceAll("_", " ").replace(/\b(sls|pid|jid|cpu)\b/g, (initials) => initials.toUpperCase());
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * @param {string} text
 * @param {number} length
 */
export function clip(text, length) {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/**
 * Removes a terminal's colour and cursor codes.
 * @param {string} text
 */
export function withoutEscapes(text) {
  // eslint-disable-next-line no-control-regex -- the escape character is what it looks for
  return text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "");
}

/** @param {{client?: string, target?: string | string[]}} job */
export function targetText({ client, target }) {
  if (!Array.isArray(target)) return spellUnseen(target ?? (client === "local" ? "" : "the master"));
  return spellUnseen(target.length > 3 ? `${target.slice(0, 2).join(", ")} and ${number(target.length - 2)} more` : target.join(", "));
}
