/** @import {Session} from "./types.js" */

/**
 * The user as keys and the audit trail name them.
 * @param {Session | undefined} session
 */
export function userID(session) {
  return session ? `${session.eauth}:${session.user}` : "";
}
