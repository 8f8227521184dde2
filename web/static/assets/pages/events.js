/** @import {Problem} from "../lib/api.js" */
/** @import {Page, View} from "../lib/page.js" */
/** @import {StreamEvent} from "../lib/types.js" */
import { asGlob } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clip, clock, count } from "../lib/format.js";
import { links } from "../lib/links.js";
import { empty, notice, problemView } from "../parts/feedback.js";
import { choiceFilter, textFilter } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { pageHead } from "../parts/layout.js";
import { valueView } from "../parts/value.js";

const KEPT = 300;
const TYPES = new Map([["salt", "Salt's bus"], ["job.*", "Jobs"], ["minion.*", "Minions in jobs"], ["reaction.*", "Reactions"]]);

/** @typedef {{key: number, event: StreamEvent, text: string, body?: import("../lib/dom.js").Child}} Row */

/**
 * @param {Page} page
 * @returns {View}
 */
export function eventsPage(page) {
  /** @type {Row[]} Newest first. */
  let rows = [];
  /** @type {{rows: Row[], received: number} | undefined} What stays on show during a pause. */
  let paused;
  /** @type {Problem | undefined} */
  let problem;
  let received = 0;
  let listening = false;
  let current = { filter: "", life: new AbortController() };

  /** @param {StreamEvent} event */
  function onEvent(event) {
    rows = [{ key: ++received, event, text: clip(JSON.stringify(event.data), 20_000) }, ...rows.slice(0, KEPT - 1)];
    page.redraw();
  }

  function follow() {
    const tag = page.query("tag").trim();
    const type = page.query("type");
    const filter = { tag: tag ? [asGlob(tag)] : undefined, type: type ? [type] : undefined };
    if (JSON.stringify(filter) === current.filter) return;
    current.life.abort();
    current = { filter: JSON.stringify(filter), life: new AbortController() };
    rows = [];
    paused = problem = undefined;
    listening = false;
    /** @param {Problem} [refused] */
    const answered = (refused) => {
      problem = refused;
      listening = !refused;
      page.redraw();
    };
    page.app.live.subscribe({ filter, resume: true, onEvent, onOpen: answered, onProblem: answered }, AbortSignal.any([page.signal, current.life.signal]));
  }

  function togglePause() {
    paused = paused ? undefined : { rows, received };
  }

  function view() {
    follow();
    const search = page.query("text").toLowerCase();
    const shown = (paused?.rows ?? rows).filter(({ event, text }) =>
      !search || event.type === "gap" || `${event.type} ${event.tag} ${event.minion} ${event.master ?? ""} ${text}`.toLowerCase().includes(search));
    const waiting = listening ? "Waiting for events" : "Connecting";
    return [
      pageHead("Events", paused ? `Paused. ${count(received - paused.received, "event")} since.` : `The last ${KEPT} since you opened this page, newest first.`,
        h("button.button", { type: "button", onclick: togglePause }, icon(paused ? "play" : "pause"), paused ? "Resume" : "Pause")),
      h("div.filters", { role: "search" },
        textFilter(page, "tag", "Tag", "salt/job/*/ret/*"),
        choiceFilter(page, "type", "Type", [...TYPES.keys()], (type) => TYPES.get(type) ?? type),
        textFilter(page, "text", "Contains", "Any text")),
      h("div.panel", null, problem ? problemView(problem) : shown.length > 0
        ? h("ol.tail", { "aria-label": "Events" }, shown.map(eventRow))
        : empty("bolt", waiting, "Events that pass the filters, and that your rights let you see, show here as they happen.")),
    ];
  }
  return { title: () => "Events", view };
}

/** @param {Row} row */
function eventRow(row) {
  const { event, key } = row;
  if (event.type === "gap") return h("li", { key }, notice("warning", h("strong", null, "Some events were missed. "), event.data.message));
  const ontoggle = () => {
    row.body ??= h("div.body", null, event.job && h("a", { href: links.job(event.job, { minion: event.minion }) }, "Open the job"), valueView(event.data));
  };
  return h("li", { key }, h("details", { ontoggle },
    h("summary", null, icon("chevron"),
      h("time.muted", { datetime: event.time }, clock(event.time)),
      event.master && h("span.tag", { title: "Its master" }, event.master),
      h("strong", { class: event.tag ? "" : "own" }, event.tag ?? [event.type, event.minion].filter(Boolean).join(" ")),
      h("span.muted.cut.wide-only", null, clip(row.text, 200))),
    row.body));
}
