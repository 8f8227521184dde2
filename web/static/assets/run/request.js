/** @import {JobRequest} from "../lib/types.js" */
import { parseJSON } from "../lib/json.js";
import { lines } from "../parts/form.js";

/**
 * @typedef {object} Form What the user has typed.
 * @property {string} client
 * @property {string} target
 * @property {string} target_type
 * @property {string} masters Their names, with commas between.
 * @property {string} function
 * @property {string} args
 * @property {string} kwargs
 * @property {string} timeout
 * @property {boolean} kill
 * @property {boolean} dry
 * @property {boolean} sensitive
 * @property {boolean} rollout Whether the next four count.
 * @property {string} canary
 * @property {string} batch
 * @property {string} max_errors
 * @property {string} pause
 */

// Other functions take `test` for an argument like any other: cmd.run would run its command.
const DRY_RUNNABLE = /^state\.(apply|highstate|sls|sls_id|single|top|high|template|template_str|orch|orchestrate)$/;

/** @returns {Form} */
export function blankForm() {
  return {
    client: "local", target: "", target_type: "glob", masters: "", function: "", args: "", kwargs: "", timeout: "",
    kill: false, dry: false, sensitive: false, rollout: false, canary: "1", batch: "10%", max_errors: "0", pause: "",
  };
}

/** @param {string} name Arguments may be secret, so they stay out of the URL and the browser's history. */
const inURL = (name) => name !== "args" && name !== "kwargs";

/**
 * The parameters of the form's URL. Those that are as in a blank form are empty.
 * @param {Form} form
 * @returns {Record<string, string>}
 */
export function toQuery(form) {
  const blank = new Map(Object.entries(blankForm()));
  return Object.fromEntries(Object.entries(form).filter(([name]) => inURL(name)).map(([name, value]) => [name, value === blank.get(name) ? "" : String(value)]));
}

/**
 * @param {(name: string) => string} query
 * @returns {Form}
 */
export function fromQuery(query) {
  const form = blankForm();
  const given = Object.entries(form).filter(([name]) => inURL(name) && query(name));
  return { ...form, ...Object.fromEntries(given.map(([name, blank]) => [name, typeof blank === "boolean" ? !["false", "0"].includes(query(name)) : query(name)])) };
}

/** @param {Form} form */
export function canDryRun(form) {
  return DRY_RUNNABLE.test(form.function.trim());
}

/**
 * A runner or wheel goes to one master.
 * @param {Form} form
 */
export function chosenMasters({ masters, client }) {
  return masters.split(",").filter(Boolean).slice(0, client === "local" ? Infinity : 1);
}

/**
 * Reads a line as JSON, or else as text. A number that would not come out as typed, like the version 1.10, stays text.
 * @param {string} line
 * @returns {unknown}
 */
export function readValue(line) {
  try {
    const value = parseJSON(line);
    return typeof value === "number" && String(value) !== line.trim() ? line : value;
  } catch {
    return line;
  }
}

/**
 * The inverse of readValue.
 * @param {unknown} value
 */
function writeValue(value) {
  const plain = typeof value === "string" && value !== "" && value === value.trim() && !/[\r\n]/.test(value) && readValue(value) === value;
  return plain ? value : JSON.stringify(value);
}

/**
 * A size or a duration. What is no plain number is for the gateway to read.
 * @param {string} text
 */
const quantity = (text) => (/^\d+(\.\d+)?$/.test(text.trim()) ? Number(text) : text.trim() || undefined);

/**
 * @param {Form} form
 * @returns {{request: JobRequest, mistake?: string}}
 */
export function toRequest(form) {
  const local = form.client === "local";
  const args = lines(form.args).map(readValue);
  const kwargs = new Map();
  let mistake;
  for (const line of lines(form.kwargs)) {
    const [, name, value] = /^([^\s=]+)\s*=\s*(.*)$/.exec(line) ?? [];
    if (!name) mistake ??= `Write “${line}” as name=value.`;
    else if (kwargs.has(name)) mistake ??= `“${name}” is given twice.`;
    else kwargs.set(name, readValue(value));
  }
  if (form.dry && canDryRun(form)) kwargs.set("test", true);
  const masters = chosenMasters(form);
  const request = {
    client: local ? undefined : form.client,
    target: local ? form.target.trim() : undefined,
    target_type: local && form.target_type !== "glob" ? form.target_type : undefined,
    masters: masters.length > 0 ? masters : undefined,
    function: form.function.trim(),
    args: args.length > 0 ? args : undefined,
    kwargs: kwargs.size > 0 ? Object.fromEntries(kwargs) : undefined,
    timeout: quantity(form.timeout),
    on_timeout: form.kill ? "kill" : undefined,
    sensitive: form.sensitive || undefined,
    rollout: local && form.rollout
      ? { canary: quantity(form.canary), batch: quantity(form.batch), max_errors: quantity(form.max_errors), pause: quantity(form.pause) }
      : undefined,
  };
  return { request, mistake };
}

/**
 * @param {JobRequest} request
 * @returns {Form}
 */
export function toForm(request) {
  const dry = request.kwargs?.test === true && DRY_RUNNABLE.test(request.function);
  const kwargs = Object.entries(request.kwargs ?? {}).filter(([name]) => !dry || name !== "test");
  const { rollout } = request;
  return {
    ...blankForm(),
    client: request.client ?? "local",
    target: [request.target ?? ""].flat().join(","),
    target_type: request.target_type ?? "glob",
    masters: (request.masters ?? []).join(","),
    function: request.function,
    args: (request.args ?? []).map(writeValue).join("\n"),
    kwargs: kwargs.map(([name, value]) => `${name}=${writeValue(value)}`).join("\n"),
    timeout: String(request.timeout || ""),
    kill: request.on_timeout === "kill",
    dry,
    sensitive: request.sensitive ?? false,
    ...(rollout && {
      rollout: true, canary: String(rollout.canary), batch: String(rollout.batch), max_errors: String(rollout.max_errors),
      pause: rollout.pause ? `${rollout.pause}s` : "",
    }),
  };
}

/**
 * @param {JobRequest} request
 * @param {string} origin
 */
export function toCurl(request, origin) {
  const quote = (/** @type {string} */ text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl -sN ${quote(`${origin}/v1/jobs`)}`,
    `-H "Authorization: Bearer $TOKEN" -H 'Accept: text/plain'`,
    `-d ${quote(JSON.stringify(request))}`,
  ].join(" \\\n  ");
}
