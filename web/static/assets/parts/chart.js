/** @import {Bucket, Stats} from "../lib/types.js" */
import { h, memo } from "../lib/dom.js";
import { moment, number, words } from "../lib/format.js";
import { links } from "../lib/links.js";

/** @type {Exclude<keyof Bucket, "start">[]} From the axis upwards: failures are easiest to compare there. */
const SERIES = ["failed", "unknown", "canceled", "succeeded", "open"];
const LABELS = 6;
const DAY_MS = 86_400_000;

/** @param {string} series */
const lookOf = (series) => (series === "open" ? "running" : series);

/** @param {Bucket} bucket */
const total = (bucket) => SERIES.reduce((sum, series) => sum + bucket[series], 0);

/**
 * Returns a round number at or above a value, whose half is whole too.
 * @param {number} value
 */
function ceiling(value) {
  const step = value <= 20 ? 2 : 10 ** Math.floor(Math.log10(value));
  return Math.max(step, Math.ceil(value / step) * step);
}

/** Jobs by outcome over time. Each bar leads to its jobs. */
export const outcomeChart = memo((/** @type {Stats} */ { buckets, since, until }) => {
  const top = ceiling(Math.max(...buckets.map(total)));
  const long = Date.parse(until) - Date.parse(since) > 2 * DAY_MS;
  const ticks = new Intl.DateTimeFormat(undefined, long ? { month: "short", day: "numeric" } : { timeStyle: "short", hourCycle: "h23" });
  const stride = long ? Math.ceil(buckets.length / 7) : Math.ceil(buckets.length / LABELS);
  return h("div.chart", null,
    h("div.scale", { "aria-hidden": true }, [top, top / 2, 0].map((value) => h("span", null, number(value)))),
    h("div.bars", null, buckets.map((bucket, index) => bar(bucket, buckets[index + 1]?.start, top))),
    h("div.ticks", { "aria-hidden": true }, buckets.map(({ start }, index) =>
      h("span", null, index % stride === 0 && ticks.format(new Date(start))))),
    h("ul.legend", null, SERIES.map((series) => h("li", null, h("span.fill", { "data-look": lookOf(series) }), words(lookOf(series))))));
});

/**
 * @param {Bucket} bucket
 * @param {string | undefined} end
 * @param {number} top
 */
function bar(bucket, end, top) {
  const present = SERIES.filter((series) => bucket[series] > 0);
  if (present.length === 0) return h("span.bar");
  const label = `From ${moment(bucket.start)}: ${present.map((series) => `${number(bucket[series])} ${lookOf(series)}`).join(", ")}`;
  return h("a.bar", { href: links.history({ since: bucket.start, until: end }), "aria-label": label, title: label },
    present.map((series) => h("span.fill", { "data-look": lookOf(series), style: { height: `${(100 * bucket[series]) / top}%` } })));
}
