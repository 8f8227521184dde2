/** @import {JobMinion} from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { duration, words } from "../lib/format.js";
import { icon } from "../parts/icons.js";
import { isOpen } from "./model.js";

// Sizes in pixels, with the gap between cells.
const TILE = { width: 176, height: 64 };
const DOT = { width: 26, height: 26 };
const MAX_TILES = 60;
const MAX_HEIGHT = 338;
const SPARE_ROWS = 2;

/** @param {JobMinion} minion */
function lookOf({ status, warnings, changed }) {
  if (status === "succeeded" && changed) return "changed";
  return warnings.length > 0 && (status === "running" || status === "pending") ? "warning" : status;
}

/**
 * @param {JobMinion} minion
 * @param {boolean} dryRun
 */
function caption(minion, dryRun) {
  const { status, error, warnings, progress, started_at: start, ended_at: end } = minion;
  if (error) return words(error.code);
  const outcome = dryRun && lookOf(minion) === "changed" ? "Would change" : words(lookOf(minion));
  if (!isOpen(minion)) return [outcome, start && end && duration(Date.parse(end) - Date.parse(start))].filter(Boolean).join(" · ");
  const doing = warnings.length > 0 ? words(warnings[0].code) : (progress?.running ?? words(status));
  return progress?.total ? `${progress.done}/${progress.total} · ${doing}` : doing;
}

/**
 * A cell for each minion, as a list box. Only the rows in sight are in the document, so the
 * size of a job does not matter.
 */
export class MinionGrid {
  #width = 0;
  #scrolled = 0;
  #dryRun = false;
  /** @type {HTMLElement | undefined} */
  #element;
  #redraw;
  #select;

  /**
   * @param {() => void} redraw
   * @param {(id: string) => void} select
   */
  constructor(redraw, select) {
    this.#redraw = redraw;
    this.#select = select;
  }

  /**
   * @param {JobMinion[]} minions
   * @param {string} selected
   * @param {boolean} dryRun
   */
  view(minions, selected, dryRun) {
    this.#dryRun = dryRun;
    const cell = minions.length > MAX_TILES ? DOT : TILE;
    const columns = Math.max(1, Math.floor(this.#width / (cell === TILE && this.#width < 2 * TILE.width ? 150 : cell.width)));
    const height = Math.ceil(minions.length / columns) * cell.height;
    const top = Math.min(this.#scrolled, Math.max(0, height - MAX_HEIGHT));
    const firstRow = Math.max(0, Math.floor(top / cell.height) - SPARE_ROWS);
    const start = firstRow * columns;
    const shown = minions.slice(start, (Math.ceil((top + MAX_HEIGHT) / cell.height) + SPARE_ROWS) * columns);
    const place = minions.findIndex(({ id }) => id === selected);
    return h("div.grid", {
      role: "listbox", tabindex: 0, "aria-label": "Minions of this job",
      "aria-activedescendant": place >= start && place < start + shown.length ? `cell-${place}` : undefined,
      style: { "max-height": `${MAX_HEIGHT}px` },
      ref: (/** @type {HTMLElement} */ element) => this.#measure(element),
      onscroll: () => this.#element && this.#measure(this.#element),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.#move(event, minions, place, columns, cell.height),
    }, h("div.cells", {
      class: cell === TILE ? "tiles" : "dots",
      style: { height: `${height}px`, "padding-top": `${firstRow * cell.height}px`, "--columns": String(columns), "--row": `${cell.height}px` },
    }, shown.map((minion, index) => this.#cell(minion, start + index, minions.length, minion.id === selected, cell === TILE))));
  }

  /**
   * @param {JobMinion} minion
   * @param {number} place
   * @param {number} size
   * @param {boolean} selected
   * @param {boolean} roomy
   */
  #cell(minion, place, size, selected, roomy) {
    const { id, progress } = minion;
    const text = [caption(minion, this.#dryRun), minion.master].filter(Boolean).join(" · ");
    const share = progress?.total ? progress.done / progress.total : isOpen(minion) ? 0 : 1;
    return h("div.cell", {
      key: id, id: `cell-${place}`, role: "option", "data-look": lookOf(minion), title: `${id}: ${text}`,
      "aria-label": roomy ? undefined : `${id}: ${text}`, "aria-selected": selected, "aria-posinset": place + 1, "aria-setsize": size,
      style: { "--share": `${100 * share}%` },
      onclick: () => this.#select(id),
    }, icon(lookOf(minion)), roomy && [h("strong.cut", null, id), " ", h("span.cut", null, text)]);
  }

  /** @param {HTMLElement} element */
  #measure(element) {
    this.#element = element;
    if (element.clientWidth === this.#width && element.scrollTop === this.#scrolled) return;
    this.#width = element.clientWidth;
    this.#scrolled = element.scrollTop;
    this.#redraw();
  }

  /**
   * @param {KeyboardEvent} event
   * @param {JobMinion[]} minions
   * @param {number} place
   * @param {number} columns
   * @param {number} rowHeight
   */
  #move(event, minions, place, columns, rowHeight) {
    const screenful = columns * Math.floor(MAX_HEIGHT / rowHeight);
    /** @type {Record<string, number | undefined>} */
    const steps = {
      ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, PageUp: -screenful, PageDown: screenful, Home: -Infinity, End: Infinity,
    };
    const step = steps[event.key];
    const element = this.#element;
    if (step === undefined || !element || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = Math.max(0, Math.min(minions.length - 1, place + step));
    const top = Math.floor(next / columns) * rowHeight;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + rowHeight - element.clientHeight));
    this.#measure(element);
    this.#select(minions[next].id);
  }
}
