/** @import {KeyScope} from "../lib/types.js" */

/** @param {string} pattern */
const onMaster = (pattern) => /^(runner|wheel)\./.test(pattern);

/**
 * Says what a key may do, as far as its owner may.
 * @param {KeyScope | undefined} scope
 */
export function scopeText(scope) {
  if (!scope) return "All of its owner's rights";
  const { functions = [], targets = [], tags = [] } = scope;
  const local = functions.length === 0 && targets.length > 0 ? ["Any function"] : functions.filter((pattern) => !onMaster(pattern));
  const parts = [
    local.length > 0 && `${local.join(", ")} on ${targets.join(", ") || "any minion"}`,
    functions.some(onMaster) && `${functions.filter(onMaster).join(", ")} on the master`,
    tags.length > 0 && `Events tagged ${tags.join(", ")}`,
  ];
  return parts.filter(Boolean).join("; ");
}

/**
 * Splits what was typed into one list of a scope. A comma separates, but not within a set such
 * as [a,b], nor in a compound target, where splitting "not web1, web2" would widen the key.
 * @param {keyof KeyScope} list
 * @param {string} text
 */
export function readPatterns(list, text) {
  const pattern = list === "functions" ? /(?:\[[^\]\s]*\]|[^,\s])+/g : /(?:\[[^\]]*\]|[^,])+/g;
  return text.split("\n")
    .flatMap((line) => (list === "targets" && /@|\b(and|or|not)\s/.test(line) ? [line] : line.match(pattern) ?? []))
    .map((item) => item.trim())
    .filter(Boolean);
}

/**
 * The gateway takes names with only spaces between for a compound target, and asks for its operators. A comma is simpler.
 * @param {string} text
 */
export function commaAdvice(text) {
  const names = readPatterns("targets", text).find((target) => /\s/.test(target) && !/@|[()]|\b(and|or|not)\b/i.test(target));
  return names && `Put commas between the targets: ${names.split(/\s+/).join(", ")}`;
}
