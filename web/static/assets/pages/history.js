/** @import {Page, View} from "../lib/page.js" */
/** @import {Remote} from "../lib/remote.js" */
/** @import {Job, List} from "../lib/types.js" */
import { asGlob, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { empty, whenLoaded } from "../parts/feedback.js";
import { choiceFilter, foldingFilters, knownValues, textFilter, timeFilter } from "../parts/filters.js";
import { jobTable, ORIGINS } from "../parts/jobs.js";
import { pageHead, pager } from "../parts/layout.js";
import { STATUSES } from "../parts/status.js";

const FILTERS = ["function", "minion", "user", "label", "status", "cause", "origin", "since", "until", "parent"];

/**
 * @param {Page} page
 * @returns {View}
 */
export function historyPage(page) {
  /** @type {Remote<List<Job>>} */
  const jobs = page.list();
  page.refreshOn(["job.*"]);
  page.every(3000, () => jobs.data?.items.some((job) => !job.ended) && jobs.refresh());
  const filterBar = foldingFilters();
  const codes = knownValues(page, "ErrorCode");

  function view() {
    const filters = Object.fromEntries(FILTERS.map((name) => [name, page.query(name).trim()]));
    const filtered = Object.values(filters).some(Boolean);
    jobs.at(withQuery("/v1/jobs", { ...filters, function: asGlob(filters.function), cursor: page.query("cursor"), limit: 50 }));
    return [
      pageHead("History", "Every job that the master ran, whoever started it.",
        filtered && h("a.button", { href: links.history() }, "Clear filters")),
      filterBar(
        textFilter(page, "function", "Function", "state.*"),
        textFilter(page, "minion", "Minion", "Its whole id"),
        textFilter(page, "user", "User", "Any"),
        textFilter(page, "label", "Label", "name=value"),
        choiceFilter(page, "status", "Status", STATUSES.filter((status) => status !== "skipped")),
        choiceFilter(page, "cause", "Cause", codes()),
        choiceFilter(page, "origin", "Origin", ORIGINS, String),
        timeFilter(page, "since"),
        filters.until && timeFilter(page, "until"),
        filters.parent && choiceFilter(page, "parent", "Parent", [], String)),
      h("div.panel", { "aria-busy": jobs.outdated }, whenLoaded(jobs, ({ items }) => {
        if (items.length > 0) return jobTable(items);
        return filtered ? empty("search", "No job passes these filters") : empty("play", "No jobs yet", h("a", { href: links.run() }, "Run one"));
      })),
      pager(page, jobs.data?.next ?? null),
    ];
  }
  return { title: () => "History", view };
}
