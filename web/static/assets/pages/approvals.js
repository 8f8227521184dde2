/** @import {Page, View} from "../lib/page.js" */
/** @import {Remote} from "../lib/remote.js" */
/** @import {Job, List} from "../lib/types.js" */
/** @import {Column} from "../parts/layout.js" */
import { h } from "../lib/dom.js";
import { count, number, targetText } from "../lib/format.js";
import { empty, whenLoaded } from "../parts/feedback.js";
import { jobLink } from "../parts/jobs.js";
import { pageHead, table } from "../parts/layout.js";
import { age } from "../parts/status.js";

const LISTED = 200;

/**
 * Keeps the jobs that the user may decide up to date, for the badge and for the page.
 * @param {Page} session It lives as long as the session does.
 * @returns {Remote<List<Job>>}
 */
export function watchApprovals(session) {
  session.refreshOn(["job.*"], ({ data }) => Boolean(data.approval));
  return session.list().at(`/v1/approvals?limit=${LISTED}`);
}

/** @param {List<Job> | undefined} waiting */
export function approvalsBadge(waiting) {
  return h("div.to-approve", { "aria-live": "polite" }, waiting && waiting.items.length > 0 &&
    h("a", { href: "/ui/approvals", "data-look": "warning" }, `${number(waiting.items.length)}${waiting.next ? "+" : ""} to approve`));
}

/** @type {Column<Job>[]} */
const columns = [
  { label: "Job", cell: (job) => [jobLink(job), h("div.muted.small", null, job.approval?.reason)], style: "main" },
  { label: "Target", cell: (job) => h("span.mono.cut", null, targetText(job)), style: "fit" },
  { label: "Minions", cell: ({ counts }) => counts.total > 0 && count(counts.total, "minion"), style: "fit muted" },
  { label: "By", cell: ({ user }) => h("span.cut", null, `by ${user}`), style: "fit" },
  { label: "Expires", cell: ({ approval }) => approval && ["expires ", age(approval.expires_at)], style: "fit end muted" },
];

/**
 * @param {Page} page
 * @returns {View}
 */
export function approvalsPage(page) {
  const waiting = page.app.approvals;
  waiting?.refresh();
  return {
    title: () => "Approvals",
    view: () => [
      pageHead("Approvals", "Jobs that wait for a second person, and that you may decide. Open one to read its request."),
      waiting && h("div.panel", null, whenLoaded(waiting, ({ items, next }) => (items.length > 0
        ? [table(columns, items), next && h("p.footnote", null, "These are the newest. Older ones show as these are decided.")]
        : empty("succeeded", "Nothing waits for you", "A job shows here as soon as it needs an approval that you can give.")))),
    ],
  };
}
