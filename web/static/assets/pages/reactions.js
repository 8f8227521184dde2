/** @import {Page, View} from "../lib/page.js" */
/** @import {Remote} from "../lib/remote.js" */
/** @import {List, Reaction, Reactor} from "../lib/types.js" */
/** @import {Column} from "../parts/layout.js" */
import { asGlob, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, elapsed, words } from "../lib/format.js";
import { links } from "../lib/links.js";
import { empty, whenLoaded } from "../parts/feedback.js";
import { choiceFilter, textFilter } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { errorLine } from "../parts/jobs.js";
import { facts, pageHead, pager, table } from "../parts/layout.js";
import { watchMasters } from "../parts/masters.js";
import { age, statusText } from "../parts/status.js";

const STATUSES = ["failed", "unknown", "canceled", "running", "pending", "succeeded", "nothing_to_do"];

/** @type {Column<Reaction>[]} */
const columns = [
  { label: "Status", cell: ({ status }) => statusText(status), style: "fit" },
  { label: "Event", cell: ({ id, tag, error }) => [h("a.call", { href: links.reaction(id) }, h("strong", null, tag)), errorLine(error)], style: "main" },
  { label: "From", cell: ({ user, minion }) => h("span.cut", null, user ?? minion), style: "fit wide-only" },
  { label: "Caused", cell: ({ jobs }) => (jobs.length > 0 ? count(jobs.length, "job") : "No job"), style: "fit" },
  { label: "Fired", cell: (reaction) => age(reaction.created_at), style: "fit end muted" },
  { label: "Took", cell: (reaction) => elapsed(reaction.created_at, reaction.ended_at), style: "fit end muted wide-only" },
];
/** @type {Column<Reaction>} */
const masterColumn = { label: "Master", cell: ({ master }) => master, style: "fit" };

/**
 * @param {Page} page
 * @returns {View}
 */
export function reactionsPage(page) {
  /** @type {Remote<List<Reaction>>} */
  const reactions = page.list();
  const masters = watchMasters(page);
  /** @type {Map<string, Remote<Reactor>>} By master. That of a gateway that stands alone has no name. */
  const reactors = new Map();
  page.refreshOn(["reaction.*"]);

  /** @param {string} master */
  function reactorView(master) {
    const reactor = reactors.get(master) ?? page.remote().at(withQuery("/v1/reactor", { master }));
    reactors.set(master, reactor);
    return reactor.data && rulesView(reactor.data, master);
  }

  function view() {
    const text = page.query("tag").trim();
    const status = page.query("status");
    reactions.at(withQuery("/v1/reactions", { tag: asGlob(text), status, cursor: page.query("cursor"), limit: 50 }));
    return [
      pageHead("Reactions", "What the master's reactor made of each event."),
      masters.data && (masters.data.items.length > 0 ? masters.data.items.map(({ name }) => reactorView(name)) : reactorView("")),
      h("div.filters", { role: "search" }, textFilter(page, "tag", "Tag", "deploy/*"), choiceFilter(page, "status", "Status", STATUSES)),
      h("div.panel", { "aria-busy": reactions.outdated }, whenLoaded(reactions, ({ items }) => {
        if (items.length > 0) return table(items.some(({ master }) => master) ? columns.toSpliced(2, 0, masterColumn) : columns, items);
        return text || status
          ? empty("search", "No reaction passes these filters")
          : empty("bolt", "No reactions yet", "An event that matches a reactor rule shows here with all that it caused, if your rights let you see it.");
      })),
      pager(page, reactions.data?.next ?? null),
    ];
  }
  return { title: () => "Reactions", view };
}

/**
 * @param {Reactor} reactor
 * @param {string} master
 */
function rulesView({ mode, reason, rules }, master) {
  return h("details.panel.rules", { key: `rules ${master}` },
    h("summary", null, icon("chevron"), h("strong", null, rules.length > 0 ? count(rules.length, "rule") : "No rule that you may see", master && ` on ${master}`), h("span.tag", null, words(mode)), h("span.muted", null, reason)),
    facts(rules.map(({ pattern, files }) => [pattern, files.join(", ")]), "facts mono"));
}
