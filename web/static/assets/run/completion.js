import { field, h } from "../lib/dom.js";

const SHOWN = 50;

/** An input that offers the names which hold what has been typed. Any other name can be typed too. */
export class Completion {
  #open = false;
  #active = -1;

  /**
   * @param {string} value
   * @param {string[]} names
   * @param {(value: string) => void} set
   */
  view(value, names, set) {
    const text = value.trim().toLowerCase();
    const matches = [...names.filter((name) => name.startsWith(text)), ...names.filter((name) => name.indexOf(text) > 0)].slice(0, SHOWN);
    const open = this.#open && matches.length > 0 && !(matches.length === 1 && matches[0] === text);
    /** @param {string} name */
    const choose = (name) => {
      set(name);
      this.#open = false;
    };
    return h("div.completion", null,
      h("input.mono", {
        id: "function", value, required: true, placeholder: "state.apply", autocomplete: "off", autocapitalize: "off", spellcheck: "false",
        role: "combobox", "aria-autocomplete": "list", "aria-expanded": open, "aria-controls": "functions",
        "aria-activedescendant": open && matches[this.#active] ? `function-${this.#active}` : undefined,
        oninput: (/** @type {Event} */ event) => {
          set(field(event).value);
          this.#open = true;
          this.#active = -1;
        },
        onblur: () => { this.#open = false; },
        onkeydown: (/** @type {KeyboardEvent} */ event) => this.#press(event, open ? matches : [], choose),
      }),
      // A press on the list must not take the focus from the input, which would close it.
      h("ul", { id: "functions", role: "listbox", "aria-label": "Functions", hidden: !open, tabindex: -1, onmousedown: () => false },
        open && matches.map((name, index) => h("li", {
          key: name, id: `function-${index}`, role: "option", "aria-selected": index === this.#active,
          onclick: () => choose(name),
          ref: index === this.#active && ((/** @type {HTMLElement} */ element) => element.scrollIntoView({ block: "nearest" })),
        }, name))));
  }

  /**
   * @param {KeyboardEvent} event
   * @param {string[]} offered
   * @param {(name: string) => void} choose
   */
  #press(event, offered, choose) {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const next = event.key === "ArrowDown" ? this.#active + 1 : Math.max(this.#active, 0) - 1;
      this.#active = offered.length > 0 ? (next + offered.length) % offered.length : 0;
      this.#open = true;
    } else if (event.key === "Enter" && offered.length > 0) {
      // While names are on offer, Enter never starts the job.
      if (offered[this.#active]) choose(offered[this.#active]);
      this.#open = false;
    } else if (event.key === "Escape") {
      this.#open = false;
    } else {
      return;
    }
    event.preventDefault();
  }
}
