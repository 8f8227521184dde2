/** @import {Session} from "./types.js" */

/**
 * The user as keys and the audit trail name them.
 * @param {Session | undefined} session
 */
export function userID(session) {
  return session ? `${session.eauth}:${session.user}` : "";
}

/** The tabs of one browser, which share its session. A login in one replaces the session of the others. */
export class Tabs {
  #channel = new BroadcastChannel("saltgate-session");

  /** @param {() => void} onSession Called when another tab has got a session. */
  constructor(onSession) {
    this.#channel.onmessage = onSession;
  }

  announceSession() {
    this.#channel.postMessage("session");
  }
}
