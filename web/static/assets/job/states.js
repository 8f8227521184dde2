/** @import {Child} from "../lib/dom.js" */
/** @import {State} from "../lib/types.js" */
import { h, memo } from "../lib/dom.js";
import { count, duration, number } from "../lib/format.js";
import { asText, isDict } from "../lib/json.js";
import { icon } from "../parts/icons.js";
import { segmented } from "../parts/layout.js";
import { statusMark } from "../parts/status.js";
import { textBlock, valueView } from "../parts/value.js";

/** Salt joins a state's module, id, name and function with this. */
const SEPARATOR = "_|-";
const BATCH = 200;
const OPEN_AT_FIRST = 5;

/**
 * Returns a state run's states in the order in which they ran, and none for any other result.
 * @param {unknown} result
 * @returns {State[]}
 */
export function readStates(result) {
  const found = [];
  for (const [key, data] of Object.entries(isDict(result) ? result : {})) {
    const parts = key.split(SEPARATOR);
    if (parts.length < 4 || !isDict(data) || !("result" in data)) return [];
    const hasChanges = isDict(data.changes) ? Object.keys(data.changes).length > 0 : Boolean(data.changes);
    found.push({
      place: Number(data.__run_num__) || 0,
      id: asText(data.__id__ ?? parts[1]),
      name: asText(data.name ?? ""),
      sls: asText(data.__sls__ ?? ""),
      function: `${parts[0]}.${parts.at(-1)}`,
      result: data.result === null ? null : Boolean(data.result),
      changed: hasChanges || data.result === null,
      duration_ms: Number(data.duration) || 0,
      comment: [data.comment ?? ""].flat().map(asText).join("\n"),
      changes: hasChanges ? data.changes : undefined,
    });
  }
  return found.sort((a, b) => a.place - b.place);
}

/** @param {State} state */
function mark({ result, changed }) {
  if (result === false) return statusMark("failed");
  if (result === null) return statusMark("changed", "Would change");
  return changed ? statusMark("changed") : statusMark("succeeded", "Unchanged");
}

const stateBody = memo((/** @type {State} */ state) => h("div.body", null,
  state.name && state.name !== state.id && !state.comment?.includes(state.name) && h("code.muted.clamp", { title: state.name }, state.name),
  state.comment && (state.comment.includes("\n") ? textBlock(state.comment) : h("p", null, state.comment)),
  state.changes !== undefined && valueView(state.changes)));

/** The states of one minion, with a filter. A state's details are drawn only while it is open. */
export class StateList {
  #filter = "all";
  #limit = BATCH;
  /** @type {Map<number, boolean>} The states that the user has opened or closed. */
  #toggled = new Map();

  /**
   * @param {State[]} states
   * @param {{running?: Child, blamed?: unknown, counts?: {done?: number, failed?: number, changed?: number}}} options
   *   A last row for the state that runs now, the id that the minion's error names, and the counts of a run whose states are not all here.
   */
  view(states, { running, blamed, counts = {} }) {
    const failed = states.filter(({ result }) => result === false);
    const changed = states.filter((state) => state.changed);
    const changedLabel = changed.some(({ result }) => result === null) ? "Would change" : "Changed";
    // A state whose result cannot be encoded is at fault without having failed.
    const culprits = states.filter(({ id }) => id === blamed);
    const telling = new Set(([failed, culprits].find((some) => some.length > 0) ?? changed).slice(0, OPEN_AT_FIRST));
    const chosen = new Set(this.#filter === "failed" ? failed : this.#filter === "changed" ? changed : states);
    const longest = states.reduce((most, state) => Math.max(most, state.duration_ms), 1);
    // A failure is shown even if it lies beyond the limit.
    let room = this.#limit;
    const rows = states.flatMap((state, place) =>
      chosen.has(state) && (room-- > 0 || telling.has(state)) ? this.#row(state, place, longest, telling.has(state), failed.length === 0 && state.id === blamed) : []);
    return [
      h("div.section-head", null, h("h3", null, "States"),
        segmented("States to show", [
          ["all", `All ${number(counts.done ?? states.length)}`],
          ["changed", `${changedLabel} ${number(counts.changed ?? changed.length)}`],
          ["failed", `Failed ${number(counts.failed ?? failed.length)}`],
        ], this.#filter, (filter) => { this.#filter = filter; })),
      h("ol.states", { "aria-label": "States" }, rows, running),
      chosen.size > rows.length && h("button.button.more", { type: "button", onclick: () => { this.#limit += BATCH; } },
        `Show more of ${count(chosen.size, "state")}`),
    ];
  }

  /**
   * @param {State} state
   * @param {number} place
   * @param {number} longest
   * @param {boolean} telling
   * @param {boolean} atFault
   */
  #row(state, place, longest, telling, atFault) {
    const line = [
      mark(state),
      h("span.grow.cut", null, h("strong", null, state.id), " ", h("span.muted", null, [state.function, state.sls].filter(Boolean).join(" · "))),
      atFault && h("span.tag", { "data-look": "failed" }, "At fault"),
      h("span.span.wide-only", { style: { "--share": `${(100 * state.duration_ms) / longest}%` } }),
      h("span.took", null, duration(state.duration_ms)),
    ];
    if (state.comment === undefined) return h("li", { key: place }, h("div.line", null, line));
    const open = this.#toggled.get(place) ?? telling;
    return h("li", { key: place },
      h("button.line", { type: "button", "aria-expanded": open, onclick: () => this.#toggled.set(place, !open) }, line, icon("chevron")),
      open && stateBody(state));
  }
}
