/** @import {Page} from "../lib/page.js" */
/** @import {Offboarded} from "../lib/types.js" */
/** @import {Confirmation} from "../parts/confirm.js" */
import { h } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { notice } from "../parts/feedback.js";
import { labelled, typed } from "../parts/form.js";
import { facts } from "../parts/layout.js";

/**
 * Asks who has left, and offboards them.
 * @param {Page} page
 * @param {Confirmation} dialog
 * @param {(outcome: Offboarded) => void} done
 */
export function askToOffboard(page, dialog, done) {
  let user = page.query("user").trim();
  dialog.ask({
    title: "Offboard a user?",
    verb: "Offboard them",
    dangerous: true,
    body: () => [
      h("p", null, "Their sessions, keys, chat accounts and waiting jobs end at once, and they cannot log in again. ",
        "Jobs that were sent go on."),
      labelled({ label: "User", note: "backend:name" }, "input", typed(user, (value) => {
        user = value;
      })),
    ],
    act: async () => done(await page.api.post("/v1/offboardings", { user: user.trim() })),
  });
}

/** @param {Offboarded} outcome */
export function offboardedNotice({ user, sessions, keys, chat_accounts: accounts, jobs, webhooks }) {
  return [
    notice("succeeded", h("strong", null, `${user} is offboarded.`), facts([
      ["Sessions ended", sessions],
      ["Keys revoked", keys.length],
      ["Chat accounts closed", accounts.length],
      ["Jobs withdrawn", jobs.length > 0 ? jobs.map((id) => [h("a.mono", { href: links.job(id) }, id), " "]) : 0],
    ])),
    webhooks.length > 0 && notice("warning", `These webhooks still act as ${user}, until the config gives them another user: `,
      webhooks.join(", ")),
  ];
}
