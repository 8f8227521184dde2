/** @import {Remote} from "../lib/remote.js" */
/** @import {JobPreview} from "../lib/types.js" */
/** @import {Gap} from "./draft.js" */
import { h, memo } from "../lib/dom.js";
import { count, targetText } from "../lib/format.js";
import { notice, refusal } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { typedValue, visibleText } from "../parts/typed.js";
import { findDoubts } from "./doubts.js";

/**
 * @param {string} name Empty for a positional argument.
 * @param {unknown} value
 * @param {string | undefined} doubt
 */
function argumentRow(name, value, doubt) {
  return h("li", null, name && h("code", null, visibleText(name), "="), typedValue(value), doubt && h("small", null, icon("warning"), " ", doubt));
}

/** @param {JobPreview} preview */
function place({ request, minions, uncertain }) {
  if (request.client !== "local") return "the master";
  const known = minions.length > 0 ? targetText({ target: minions }) : "no minion that is known to match";
  return uncertain.length > 0 ? `${known}, and perhaps ${count(uncertain.length, "other")}` : known;
}

/** @param {JobPreview} preview */
function describe(preview) {
  const { ofCall, values } = findDoubts(preview.request);
  const rows = values.map(({ name, value, doubt }) => argumentRow(name, value, doubt));
  return [
    h("p", null, h("code", null, preview.request.function), rows.length === 0 && " without arguments", " on ", h("strong", null, place(preview)),
      preview.dry_run ? ", as a dry run." : "."),
    rows.length > 0 && h("ul", { "aria-label": "Values" }, rows),
    ofCall && notice("warning", ofCall),
    preview.needs_approval && notice("lock", h("strong", null, "It waits for a second person's approval. "), preview.approval_reason),
  ];
}

const exactCall = memo(describe);

/** @param {JobPreview} preview */
function readiness({ request }) {
  const { ofCall, values } = findDoubts(request);
  return ofCall || values.some(({ doubt }) => doubt) ? "Ready, but read the warning first." : "Ready.";
}

/** @param {Gap} gap */
function gapView({ text, way }) {
  const accept = () => {
    way?.accept();
    document.getElementById("args")?.focus(); // the button goes, and the focus must not go with it
  };
  return notice("warning", h("strong", null, "Not ready. "), text,
    way && h("div.actions", null, h("button.button.small", { type: "button", onclick: accept }, way.label)));
}

/**
 * The call as the gateway has read it, or why there is none to send.
 * @param {Remote<JobPreview>} preview
 * @param {string} lack
 * @param {Gap | undefined} gap
 */
export function callView({ data, problem, outdated }, lack, gap) {
  const progress = lack ? `Not ready. ${lack}` : data && !outdated ? readiness(data) : "Checking…";
  return h("section.will-run", { "aria-label": "What will run" },
    h("h2", null, "What will run"),
    data && !problem && h("div.stack", { class: outdated ? "muted" : "" }, exactCall(data)),
    h("div", { id: "readiness", "aria-live": "polite" }, gap ? gapView(gap) : refusal(problem) ?? h("p.muted.small", null, progress)));
}
