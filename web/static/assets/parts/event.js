/** @import {Job, Reaction, StreamEvent} from "../lib/types.js" */
import { clip, count, targetText, words } from "../lib/format.js";
import { argumentText } from "../lib/line.js";
import { dataSummary, plainText } from "../lib/search.js";
import { countsText } from "./status.js";

const LONGEST = 400;

/**
 * Says what an event is about, and what is new in it.
 * @param {StreamEvent} event
 */
export function describeEvent({ type, tag, minion, data }) {
  if (type.startsWith("job.")) return { title: data.function, summary: line(jobParts(data)) };
  if (type === "reaction.updated") return { title: tag, summary: line(reactionParts(data)) };
  return { title: tag ?? minion, summary: line(type.startsWith("minion.") ? minionParts(type, data) : [dataSummary(data)]) };
}

/** @param {unknown[]} parts */
function line(parts) {
  return clip(parts.filter(Boolean).join(" · "), LONGEST);
}

/** @param {Job} job */
function jobParts(job) {
  return [words(job.phase ?? job.status), argumentText(job.request), `on ${targetText(job)} by ${job.user}`, countsText(job.counts)];
}

/** @param {Reaction} reaction */
function reactionParts({ revision, status, steps, jobs, error, event }) {
  const caused = jobs.map((job) => `${job.function} ${job.status}`).join(", ") || (steps.length > 0 && count(steps.length, "step"));
  return [`Update ${revision}: ${words(status).toLowerCase()}`, dataSummary(event), caused, error?.message];
}

/**
 * @param {string} type
 * @param {any} data
 */
function minionParts(type, data) {
  switch (type) {
    case "minion.progress":
      return [`${data.done} of ${count(data.total, "state")}`, data.running ?? data.last?.id];
    case "minion.output":
      return [data.stream, data.text];
    case "minion.warning":
      return [`${words(data.code)}${data.cleared ? " no longer" : ""}`, data.message];
    default:
      return data.status ? [words(data.status), data.error?.message, "result" in data && plainText(data.result)] : [dataSummary(data)];
  }
}
