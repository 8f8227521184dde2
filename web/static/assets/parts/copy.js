import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

/** A button that copies a text which the page shows. */
export class CopyButton {
  /** @type {{text: string, copied: boolean} | undefined} */
  #last;
  #redraw;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
  }

  /**
   * @param {string} label
   * @param {string} text
   * @param {string} shownIn A selector of the element that shows the text.
   * @param {string} [style]
   */
  view(label, text, shownIn, style = "small") {
    const onclick = async () => {
      this.#last = { text, copied: await copy(text, shownIn) };
      this.#redraw();
    };
    const last = this.#last?.text === text ? this.#last : undefined;
    return h("button.button", { type: "button", class: style, onclick, "aria-live": "polite" },
      icon(last?.copied ? "succeeded" : "copy"), !last ? label : last.copied ? "Copied" : "Selected: copy it now");
  }
}

/**
 * @param {string} text
 * @param {string} shownIn
 */
async function copy(text, shownIn) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch { // There is no clipboard without HTTPS, so the text is selected for the user to copy.
    getSelection()?.selectAllChildren(document.querySelector(shownIn) ?? document.body);
    return false;
  }
}
