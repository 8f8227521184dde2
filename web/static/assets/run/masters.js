/** @import {Master} from "../lib/types.js" */
/** @import {Form} from "./request.js" */
import { field, h } from "../lib/dom.js";
import { obstacle } from "../parts/masters.js";
import { chosenMasters } from "./request.js";

/**
 * The choice of a cluster's masters. One that a link names is offered even if there is no such, so that it can be taken out.
 * @param {Form} form
 * @param {Master[]} masters
 * @param {(changes: Partial<Form>) => void} change
 */
export function masterChoice(form, masters, change) {
  const chosen = chosenMasters(form);
  const notes = new Map(masters.map((master) => [master.name, obstacle(master)]));
  const names = [...new Set([...notes.keys(), ...chosen])];
  if (names.length === 0) return null;
  if (form.client !== "local") {
    const oninput = (/** @type {Event} */ event) => change({ masters: field(event).value });
    return h("label.field.narrow", { key: "master" }, h("span", null, "Master"),
      h("select", { value: chosen.at(0) ?? "", oninput }, h("option", { value: "" }, "The default"),
        names.map((name) => h("option", { key: name, value: name }, notes.get(name) ? `${name} (${notes.get(name)})` : name))));
  }
  /** @param {string} name */
  const toggle = (name) => change({ masters: names.filter((other) => chosen.includes(other) !== (other === name)).join(",") });
  return h("div.field", { key: "masters", role: "group", "aria-label": "Masters" },
    h("span", null, "Masters ", h("small", null, "with none ticked, all where you may run it")),
    h("div.checks.across", null, names.map((name) => h("label.check", { key: name },
      h("input", { type: "checkbox", checked: chosen.includes(name), oninput: () => toggle(name) }),
      h("span", null, name, " ", h("small", null, notes.get(name)))))));
}
