/** @import {Preview} from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { notice } from "../parts/feedback.js";

const NAMED = 40;

/** @param {string[]} ids */
function chips(ids) {
  return h("div.chips", null, ids.slice(0, NAMED).map((id) => h("span.chip", { key: id }, id)),
    ids.length > NAMED && h("span.muted", null, `and ${number(ids.length - NAMED)} more`));
}

/**
 * @param {string} text
 * @param {string[]} ids
 */
function doubt(text, ids) {
  return ids.length > 0 && h("div.doubt", null, h("p.muted", null, text), chips(ids));
}

/**
 * The minions that a target means, and all that speaks against running there.
 * @param {Preview} preview
 * @param {boolean} pinned Whether the job goes only to those that are known to match.
 */
export function previewView({ minions, uncertain, missing, hidden, allowed, denied = [] }, pinned) {
  return h("div.stack.padded", null,
    h("p", { role: "status" }, h("strong", null, minions.length > 0 ? count(minions.length, "minion") : "No minion"), minions.length > 1 ? " match." : " matches."),
    minions.length > 0 && chips(minions),
    allowed === false && notice("lock", h("strong", null, "You may not run this on the whole target. "), "The master will refuse it."),
    doubt("You may not run it on:", denied),
    doubt(`${pinned ? "A rollout leaves these out" : "These may match too"}. The master has cached too little to tell${pinned ? " if they match" : ""}:`, uncertain),
    doubt("These have no accepted key:", missing.map(({ id, key }) => (key === "missing" ? id : `${id} (${key})`))),
    doubt("You have no right on:", hidden));
}
