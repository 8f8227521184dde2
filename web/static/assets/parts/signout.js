/** @import {Job} from "../lib/types.js" */
/** @import {Question} from "./confirm.js" */
import { h } from "../lib/dom.js";
import { count, number, targetText } from "../lib/format.js";

const NAMED = 5;

/**
 * Asks before a sign-out that would stop jobs.
 * @param {Job[] | undefined} unsent Undefined if they could not be read.
 * @param {() => Promise<void>} act
 * @returns {Question}
 */
export function signOutQuestion(unsent, act) {
  return {
    title: "Sign out?",
    verb: "Sign out anyway",
    dangerous: true,
    act,
    body: () => (unsent ? [
      h("p", null, `${count(unsent.length, "job")} of yours ${unsent.length === 1 ? "needs" : "need"} this session to be sent. If you sign out:`),
      h("ul.checks", null, unsent.slice(0, NAMED).map(jobLine), unsent.length > NAMED && h("li", null, `and ${number(unsent.length - NAMED)} more`)),
    ] : h("p", null, "The gateway did not say whether jobs of yours need this session. Any that wait for approval, and the rest of any rollout, will not run.")),
  };
}

/** @param {Job} job */
function jobLine(job) {
  const fate = job.phase === "awaiting_approval" ? " can no longer be approved." : " skips the rest of its rollout.";
  return h("li", { key: job.id }, h("code", null, job.function), ` on ${targetText(job)}`, fate);
}
