/** @import {JobRequest} from "../lib/types.js" */
import { toWords, writeArgument, writeValue } from "./words.js";

/**
 * @typedef {object} Form What the user has typed.
 * @property {string} client
 * @property {string} target
 * @property {string} target_type
 * @property {string} masters Their names, with commas between.
 * @property {string} function
 * @property {string} args
 * @property {string} kwargs
 * @property {string} plain The keys of an inline pillar that are no secret, with commas between. It has no field.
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

// Other functions take `test` and run all the same: cmd.run, and state.template too. jobs/dryrun.go has the full list.
const DRY_RUNNABLE = /^(local state\.(apply|test|request|highstate|sls|sls_id|single|top|high|pkg|orchestrate)|runner state\.(orchestrate|orch|sls))$/;

const ROLLOUT_SETTINGS = ["canary", "batch", "max_errors", "pause"];

/** @returns {Form} */
export function blankForm() {
  return {
    client: "local", target: "", target_type: "glob", masters: "", function: "", args: "", kwargs: "", plain: "", timeout: "",
    kill: false, dry: false, sensitive: false, rollout: false, canary: "1", batch: "10%", max_errors: "0", pause: "",
  };
}

/** @param {string} name Arguments may be secret, so they stay out of the URL and the browser's history. */
export const inURL = (name) => name in blankForm() && !["args", "kwargs", "plain"].includes(name);

/**
 * The parameters of the form's URL. Those that are as in a blank form, or do not count, are empty.
 * @param {Form} form
 * @returns {Record<string, string>}
 */
export function toQuery(form) {
  const blank = new Map(Object.entries(blankForm()));
  /** @type {(name: string, value: unknown) => boolean} */
  const isLeftOut = (name, value) => value === blank.get(name) || (!form.rollout && ROLLOUT_SETTINGS.includes(name));
  return Object.fromEntries(Object.entries(form).filter(([name]) => inURL(name)).map(([name, value]) => [name, isLeftOut(name, value) ? "" : String(value)]));
}

/**
 * A link that gives a setting of a rollout asks for one.
 * @param {(name: string) => string} query
 * @returns {Form}
 */
export function fromQuery(query) {
  const form = { ...blankForm(), rollout: ROLLOUT_SETTINGS.some((name) => query(name)) };
  const given = Object.entries(form).filter(([name]) => inURL(name) && query(name));
  return { ...form, ...Object.fromEntries(given.map(([name, blank]) => [name, typeof blank === "boolean" ? !["false", "0"].includes(query(name)) : query(name)])) };
}

/** @param {Pick<Form, "client" | "function">} form */
export function canDryRun(form) {
  return DRY_RUNNABLE.test(`${form.client} ${form.function.trim()}`);
}

/**
 * Names a safety setting that is on, but that the call cannot keep. Only the user may take it back.
 * @param {Form} form
 */
export function unkeptSetting(form) {
  if (form.dry && !canDryRun(form)) return `Saltgate knows no dry run of ${form.function.trim()}. To run it for real, untick Dry run.`;
  if (form.rollout && form.client !== "local") return "A job on the master cannot be rolled out. To run it at once, untick Roll out.";
  return "";
}

/**
 * A runner or wheel goes to one master.
 * @param {Form} form
 */
export function chosenMasters({ masters, client }) {
  return masters.split(",").filter(Boolean).slice(0, client === "local" ? Infinity : 1);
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
  const { words, mistake } = toWords(form);
  const argv = form.dry && canDryRun(form) ? [...words, "test=True"] : words;
  const masters = chosenMasters(form);
  const request = {
    client: local ? undefined : form.client,
    target: local ? form.target.trim() : undefined,
    target_type: local && form.target_type !== "glob" ? form.target_type : undefined,
    masters: masters.length > 0 ? masters : undefined,
    function: form.function.trim(),
    argv: argv.length > 0 ? argv : undefined,
    plain: form.plain ? form.plain.split(",") : undefined,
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
 * @param {boolean} [inSaltsTerms] Whether a text such as test=True among its arguments was a keyword.
 * @returns {Form}
 */
export function toForm(request, inSaltsTerms = false) {
  const dry = request.kwargs?.test === true && canDryRun({ client: request.client ?? "local", function: request.function });
  const kwargs = Object.entries(request.kwargs ?? {}).filter(([name]) => !dry || name !== "test");
  const { rollout } = request;
  return {
    ...blankForm(),
    client: request.client ?? "local",
    target: [request.target ?? ""].flat().join(","),
    target_type: request.target_type ?? "glob",
    masters: (request.masters ?? []).join(","),
    function: request.function,
    args: (request.args ?? []).map((value) => writeArgument(value, inSaltsTerms)).join("\n"),
    kwargs: kwargs.map(([name, value]) => `${name}=${writeValue(value)}`).join("\n"),
    plain: (request.plain ?? []).join(","),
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
