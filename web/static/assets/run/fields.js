/** @import {Child} from "../lib/dom.js" */
/** @import {Master} from "../lib/types.js" */
/** @import {Form} from "./request.js" */
import { field, h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { segmented } from "../parts/layout.js";
import { masterChoice } from "./masters.js";
import { canDryRun } from "./request.js";

const TARGET_EXAMPLES = new Map([
  ["glob", "web*"], ["list", "web1,db1"], ["compound", "G@os:Debian and web*"], ["grain", "os:Debian"], ["pillar", "role:web"],
  ["pcre", "web\\d+"], ["ipcidr", "10.0.0.0/24"], ["nodegroup", "frontends"],
]);

/**
 * The fields of the form.
 * @param {Form} form
 * @param {Master[]} masters
 * @param {(changes: Partial<Form>) => void} change
 * @param {Child} functionInput
 * @param {string | undefined} mistake What is wrong with the keyword arguments.
 */
export function formFields(form, masters, change, functionInput, mistake) {
  /** @param {"target" | "target_type" | "args" | "kwargs" | "timeout"} name */
  const text = (name) => ({
    value: form[name], autocapitalize: "off", autocomplete: "off", spellcheck: "false",
    oninput: (/** @type {Event} */ event) => change({ [name]: field(event).value }),
  });
  /** @type {(name: "dry" | "kill" | "sensitive", label: string, note: string, disabled?: boolean) => Child} */
  const check = (name, label, note, disabled = false) => h("label.check", null,
    h("input", { type: "checkbox", checked: form[name] && !disabled, disabled, oninput: (/** @type {Event} */ event) => change({ [name]: field(event).checked }) }),
    h("span", null, label, " ", h("small", null, note)));

  return [
    segmented("Where to run", [["local", "On minions"], ["runner", "Runner"], ["wheel", "Wheel"]], form.client, (client) => change({ client })),
    form.client === "local" && h("div.field-row", null,
      h("label.field.grow", null, h("span", null, "Target"),
        h("input.mono", { ...text("target"), required: true, placeholder: TARGET_EXAMPLES.get(form.target_type), "data-first-focus": !form.target })),
      h("label.field", null, h("span", null, "Match by"),
        h("select", text("target_type"), [...new Set([...TARGET_EXAMPLES.keys(), form.target_type])].map((type) =>
          h("option", { key: type, value: type }, { pcre: "Regex", ipcidr: "Subnet" }[type] ?? words(type)))))),
    masterChoice(form, masters, change),
    h("div.field", { key: "function" }, h("label", { for: "function" }, "Function"), functionInput),
    h("label.field", { key: "args" }, h("span", null, "Arguments ", h("small", null, "one on each line, as text or JSON")),
      h("textarea.mono", { ...text("args"), rows: 2 })),
    h("label.field", { key: "kwargs" }, h("span", null, "Keyword arguments ", h("small", null, "one name=value on each line")),
      h("textarea.mono", { ...text("kwargs"), rows: 2, "aria-invalid": Boolean(mistake), ref: (/** @type {HTMLTextAreaElement} */ area) => area.setCustomValidity(mistake ?? "") }),
      mistake && h("small.mistake", null, mistake)),
    h("label.field.narrow", { key: "timeout" }, h("span", null, "Deadline ", h("small", null, "such as 90s or 10m")),
      h("input", { ...text("timeout"), placeholder: "The gateway's default" })),
    h("div.checks", null,
      check("dry", "Dry run", canDryRun(form) ? "shows what would change" : "only for state functions", !canDryRun(form)),
      check("kill", "End its processes at the deadline", "or else they run on"),
      check("sensitive", "Sensitive", "masks the arguments, and only you read the results")),
  ];
}
