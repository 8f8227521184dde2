/** @import {Job} from "../lib/types.js" */
/** @import {JobActions} from "./actions.js" */
import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { notice } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { facts } from "../parts/layout.js";
import { age } from "../parts/status.js";
import { valueView } from "../parts/value.js";

/**
 * The request that waits for a second person, whole, or what they decided.
 * @param {Job} job
 * @param {JobActions} actions
 */
export function approvalView(job, actions) {
  const { approval } = job;
  if (!approval) return null;
  if (approval.status !== "pending") {
    return approval.user && notice(approval.status === "approved" ? "succeeded" : "canceled",
      h("strong", null, `${words(approval.status)} by ${approval.user}. `), approval.comment);
  }
  const approvers = approval.approvers.map((names) => names.join(" or ") || "whoever may run it");
  return h("section.finding", { "data-look": "warning", "aria-label": "Approval" },
    h("header", null, h("h2", null, icon("lock"), "Needs a second person"), h("div.actions", null, actions.forApproval(job))),
    h("p.message", null, approval.reason),
    facts([
      ["Who may decide", [...new Set(approvers)].join(", and ")],
      ["Expires", age(approval.expires_at)],
      ["Request", valueView(job.request)],
    ]));
}
