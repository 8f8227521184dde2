/** @import {Page, View} from "../lib/page.js" */
/** @import {Remote} from "../lib/remote.js" */
/** @import {Job, JobRequest, Preview} from "../lib/types.js" */
/** @import {Form} from "./request.js" */
import { newIdempotencyKey, path, Problem, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { parseJSON } from "../lib/json.js";
import { links } from "../lib/links.js";
import { CopyButton } from "../parts/copy.js";
import { empty, notice, refusal, whenLoaded } from "../parts/feedback.js";
import { submitOnControlEnter } from "../parts/form.js";
import { icon } from "../parts/icons.js";
import { pageHead, panel } from "../parts/layout.js";
import { watchMasters } from "../parts/masters.js";
import { textBlock } from "../parts/value.js";
import { Completion } from "./completion.js";
import { readableDoc } from "./docs.js";
import { formFields } from "./fields.js";
import { previewView } from "./preview.js";
import { canDryRun, fromQuery, toCurl, toForm, toQuery, toRequest } from "./request.js";
import { rolloutPlan } from "./rollout.js";

const MASK = "********";

/**
 * @param {Page} page
 * @returns {View}
 */
export function runPage(page) {
  const form = fromQuery((name) => page.query(name));
  const cluster = watchMasters(page);
  const completion = new Completion();
  const copy = new CopyButton(page.redraw);
  /** @type {Remote<Preview>} */
  const preview = page.remote({ load: (body, signal) => page.api.post("/v1/targets/preview", parseJSON(body), { signal }), typingMs: 250 });
  /** @type {Remote<{items: string[]}>} */
  const functions = page.remote();
  /** @type {Remote<{doc: string}>} */
  const docs = page.remote({ typingMs: 250 });
  /** @type {Problem | undefined} */
  let problem;
  // An unchanged form keeps its key, so a second try after a lost answer starts no second job.
  let key = newIdempotencyKey();
  let busy = false;
  let copiedFromJob = false;

  /** @param {Partial<Form>} changes */
  function change(changes) {
    Object.assign(form, changes);
    key = newIdempotencyKey();
    problem = undefined;
    page.setQuery({ ...toQuery(form), from: "" });
  }

  /** @param {() => Promise<void>} action */
  async function attempt(action) {
    busy = true;
    problem = undefined;
    await action().catch((error) => { problem = Problem.from(error); });
    busy = false;
    page.redraw();
  }

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    void attempt(async () => {
      /** @type {Job} */
      const job = await page.api.post("/v1/jobs", toRequest(form).request, { key });
      if (!page.signal.aborted) page.app.navigate(links.job(job.id));
    });
  }

  if (page.query("from")) {
    void attempt(async () => {
      /** @type {Job} */
      const job = await page.api.get(path`/v1/jobs/${page.query("from")}`, page.signal);
      Object.assign(form, toForm(job.request));
      copiedFromJob = true;
    });
  }

  /** @param {JobRequest} request */
  function curlPanel(request) {
    const command = toCurl(request, location.origin);
    return panel("From a shell", copy.view("Copy as curl", command, ".curl"),
      h("div.padded", null, textBlock(command, "curl")),
      h("p.footnote", null, "It needs ", h("a", { href: links.keys() }, "an API key"), " in ", h("code", null, "TOKEN"), "."));
  }

  function view() {
    const { request, mistake } = toRequest(form);
    const { target, target_type: type, masters, args, kwargs } = request;
    const names = functions.at(withQuery("/v1/functions", { client: form.client, master: masters })).data?.items ?? [];
    const whole = /^\w+\.\w+$/.test(request.function);
    preview.at(target ? JSON.stringify({ target, target_type: type, masters, ...(whole && { function: request.function, args, kwargs }) }) : "");
    const matched = preview.outdated ? undefined : preview.data;
    const plan = request.rollout && preview.data && rolloutPlan(request.rollout, preview.data);
    const known = names.includes(request.function);
    docs.at(known ? withQuery(path`/v1/functions/${request.function}`, { client: form.client, master: masters }) : "");
    return [
      pageHead("Run a job", "It runs with your own Salt rights."),
      h("div.columns.run", { onkeydown: submitOnControlEnter },
        h("form.panel.stack.padded", { onsubmit, "aria-label": "Job" },
          formFields(form, cluster.data?.items ?? [], change, completion.view(form.function, names, (name) => change({ function: name })), { mistake, problem }),
          copiedFromJob && `${form.args}${form.kwargs}`.includes(MASK) && notice("warning", `Secrets were masked as ${MASK} in the job that this came from. Type them again.`),
          plan && notice("hint", h("span", { role: "status" }, plan)),
          refusal(problem),
          h("div.submit", null,
            h("button.button.primary", { "aria-disabled": busy }, icon("play"), submitLabel(form, matched)),
            h("span.muted.small.wide-only", null, h("kbd", null, "Ctrl"), " ", h("kbd", null, "Enter")))),
        h("div.stack", null,
          form.client === "local" && panel("Matching minions", null,
            target ? whenLoaded(preview, (data) => previewView(data, form.rollout)) : empty("search", "No target yet", "The minions that it matches show here as you type.")),
          panel("Documentation", known && h("code.muted", null, request.function),
            known ? whenLoaded(docs, ({ doc }) => textBlock(readableDoc(doc) || "It has none.", "docs")) : noDocs(functions, whole)),
          curlPanel(request))),
    ];
  }
  return { title: () => "Run", view };
}

/**
 * @param {Remote<{items: string[]}>} functions
 * @param {boolean} named
 */
function noDocs({ data, problem }, named) {
  if (problem) return empty("warning", "No list of functions", `${problem.message} You can still type a name.`);
  if (named && data) return empty("search", "Not among the functions on offer", "Some minions may have it all the same, if your rights allow it.");
  return empty("hint", "No function yet", "Salt's documentation of it shows here.");
}

/**
 * @param {Form} form
 * @param {Preview | undefined} preview
 */
function submitLabel(form, preview) {
  const verb = form.dry && canDryRun(form) ? "Dry run" : "Run";
  if (form.client !== "local") return `${verb} on the master`;
  if (form.rollout) return `${verb === "Run" ? "Roll out" : "Roll out a dry run"}${preview?.minions.length ? ` to ${count(preview.minions.length, "minion")}` : ""}`;
  if (!preview?.minions.length) return verb;
  return `${verb} on ${count(preview.minions.length, "minion")}${preview.uncertain.length > 0 ? " or more" : ""}`;
}
