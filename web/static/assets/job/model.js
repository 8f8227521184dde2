/** @import {Counts, Finding, Job, JobMinion, Progress, Rights, State, StreamEvent} from "../lib/types.js" */
import { explanations } from "../parts/jobs.js";
import { STATUSES } from "../parts/status.js";

/**
 * @typedef {{key: string, code: string, isWarning: boolean, minions: JobMinion[], count: number, fallback?: Finding}} Group
 *   The minions with one root cause or warning. `key` is its fingerprint, or else its code. `fallback` is the job's own summary of it.
 * @typedef {{minions: JobMinion[], counts: Counts, groups: Group[]}} Summary
 */

/** The states heard of, over all minions, that are kept until the results bring them whole. */
const KEPT_STATES = 50_000;
const collator = new Intl.Collator("en", { numeric: true });

/** @param {JobMinion} minion */
export const isOpen = ({ status }) => status === "pending" || status === "running";

/** @param {JobMinion} minion */
const rank = ({ status }) => (status === "failed" ? 0 : status === "unknown" ? 1 : 2);

/**
 * A job as its events and pages tell it. It keeps no minion's result, so it stays small with
 * any number of minions.
 */
export class JobModel {
  /** @type {Job | undefined} */
  job;
  /** @type {Map<string, JobMinion>} */
  minions = new Map();
  /** @type {Map<string, Map<number, State>>} For each minion, the states that were heard to finish, by their place. */
  heardStates = new Map();
  /** @type {Rights | undefined} What the gateway would let the reader do with it. */
  rights;

  #heard = 0;
  /** @type {string[]} */
  #order = [];
  /** @type {Summary | undefined} */
  #summary;

  /** @param {StreamEvent} event */
  apply({ type, minion: id, data }) {
    if (type.startsWith("job.")) this.takeJob(data);
    else if (type === "minion.started" || type === "minion.ended") this.takeMinion(data);
    else if (type === "minion.progress" && id) this.#takeProgress(id, data);
    else if (type === "minion.warning") this.#takeWarning(id, data);
  }

  /** @param {Job} job */
  takeJob({ minions = [], ...job }) {
    if (this.job && job.revision < this.job.revision) return;
    // A minion's event has no revision, so a reply of the same revision may be older than it.
    const newer = job.revision !== this.job?.revision;
    this.job = job;
    for (const minion of minions) {
      if (newer) this.#put(minion);
      else this.takeMinion(minion);
    }
    this.#summary = undefined;
  }

  /**
   * Takes a minion unless what is known is later: a page may have been read before an event that has arrived.
   * @param {JobMinion} minion
   */
  takeMinion(minion) {
    const known = this.minions.get(minion.id);
    if (!known || stage(minion) >= stage(known)) this.#put(minion);
  }

  /** @param {keyof Rights} action */
  may(action) {
    return this.rights?.[action].allowed ?? false;
  }

  /** Whether every minion of the job is known. */
  get complete() {
    return this.minions.size >= (this.job?.counts.total ?? 0);
  }

  /** The minions with failures first, their counts, and their causes. It is worked out once for any number of events. */
  get summary() {
    if (this.#summary) return this.#summary;
    if (this.#order.length !== this.minions.size) this.#order = [...this.minions.keys()].sort(collator.compare);
    const minions = this.#order.flatMap((id) => this.minions.get(id) ?? []).sort((a, b) => rank(a) - rank(b));
    // No event carries the counts of a running job, so they come from its minions.
    const trusted = this.job && (this.job.ended || !this.complete) ? this.job : undefined;
    this.#summary = { minions, counts: trusted?.counts ?? tally(minions), groups: group(minions, this.job, Boolean(trusted)) };
    return this.#summary;
  }

  /** @param {JobMinion} minion */
  #put(minion) {
    this.minions.set(minion.id, { ...minion, result: undefined, output: undefined });
    const { last, done = 0 } = minion.progress ?? {};
    const heard = this.heardStates.get(minion.id) ?? new Map();
    if (last && isOpen(minion) && !heard.has(done) && this.#heard++ < KEPT_STATES) this.heardStates.set(minion.id, heard.set(done, last));
    this.#summary = undefined;
  }

  /**
   * @param {string} id
   * @param {Progress} progress
   */
  #takeProgress(id, progress) {
    const minion = this.minions.get(id) ?? { id, status: "running", changed: false, warnings: [] };
    this.takeMinion({ ...minion, status: isOpen(minion) ? "running" : minion.status, progress });
  }

  /**
   * @param {string | undefined} id Absent for a runner or wheel.
   * @param {Finding & {cleared: boolean}} warning
   */
  #takeWarning(id, warning) {
    const holder = id ? this.minions.get(id) : this.job;
    if (!holder) return;
    holder.warnings = [...holder.warnings.filter(({ code }) => code !== warning.code), ...(warning.cleared ? [] : [warning])];
    this.#summary = undefined;
  }
}

/** @param {JobMinion} minion */
function stage(minion) {
  if (!isOpen(minion)) return Infinity;
  return minion.status === "pending" ? -1 : (minion.progress?.done ?? 0);
}

/** @param {JobMinion[]} minions */
function tally(minions) {
  /** @type {Counts} */
  const counts = { ...Object.fromEntries(STATUSES.map((status) => [status, 0])), total: minions.length, changed: 0 };
  for (const { status, changed } of minions) {
    counts[status]++;
    if (changed) counts.changed++;
  }
  return counts;
}

/**
 * @param {JobMinion[]} minions
 * @param {Job | undefined} job
 * @param {boolean} trusted Whether the job's own counts are better than those of the minions that are known.
 */
function group(minions, job, trusted) {
  /** @type {Map<string, Group>} */
  const groups = new Map();
  const listed = (trusted && job && explanations(job)) || [];
  for (const cause of listed) {
    const key = cause.fingerprint ?? cause.code;
    groups.set(key, { key, code: cause.code, isWarning: false, minions: [], count: cause.count, fallback: cause });
  }
  for (const minion of minions) {
    for (const finding of minion.error ? [minion.error, ...minion.warnings] : minion.warnings) {
      const { code, root_causes: roots } = finding;
      // A sensitive job has one root cause for each code, whatever its owner reads in the errors. So has an older job.
      const keys = roots && !job?.sensitive
        ? new Set(roots.map(({ fingerprint }) => fingerprint))
        : [listed.find((cause) => cause.code === code)?.fingerprint ?? code];
      for (const key of keys) {
        const found = groups.get(key) ?? { key, code, isWarning: finding !== minion.error, minions: [], count: 0 };
        found.count = Math.max(found.count, found.minions.push(minion));
        groups.set(key, found);
      }
    }
  }
  return [...groups.values()].sort((a, b) => Number(a.isWarning) - Number(b.isWarning) || b.count - a.count);
}
