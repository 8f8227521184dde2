import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { forDashboard } from "../../web/static/assets/parts/hints.js";
import { audit, browserTest, button, call, hasStatus, openJob, region, shows, stage } from "./stage.js";

/** @import {Locator, Page} from "playwright-core" */

const ECHO = { target: "web*", function: "test.echo" };
const SIGNS_OUT = /status of 401|WebSocket connection/;

/**
 * Logs in outside the browser, and returns what posts as that user.
 * @param {{Name: string, Password: string}} user
 */
async function elsewhere(user) {
  /** @type {(path: string, body: object, token?: string) => Promise<any>} */
  const post = async (path, body, token = "") => {
    const response = await fetch(stage.Gateway + path, { method: "POST", headers: { Authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
    assert.ok(response.ok, `${path}: ${response.status}`);
    return response.status === 204 ? undefined : response.json();
  };
  const { token } = await post("/v1/login", { username: user.Name, password: user.Password });
  return (/** @type {string} */ path, body = {}) => post(path, body, token);
}

/** @type {(page: Page, user: {Name: string, Password: string}) => Promise<unknown>} */
const logIn = (page, user) => call(page, "/v1/login", { username: user.Name, password: user.Password, cookie: true });
/** @type {(target: Locator) => Promise<boolean>} */
const hasFocus = (target) => target.evaluate((element) => element === document.activeElement);

/**
 * @param {Page} page
 * @param {Locator} target
 */
async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; !(await hasFocus(target)); presses++) {
    assert.ok(presses < 60, `Tab does not reach ${target}`);
    await page.keyboard.press("Tab");
  }
}

browserTest("a second person approves one job and denies another", { user: stage.Limited }, async (page) => {
  const wanted = await call(page, "/v1/jobs", { ...ECHO, args: ["wanted"], rollout: { batch: 1 } });
  await call(page, "/v1/jobs", { ...ECHO, args: ["mistaken"] });
  await openJob(page, { ...ECHO, args: ["hasty"] });
  await button(page, "Cancel job").click();
  await button(page, "Withdraw it").click();
  await hasStatus(page, "Canceled");
  await page.goto(`/ui/jobs/${wanted.id}`);
  await shows(region(page, "Approval"), "Someone else must decide", "as by a sign-out");

  await page.goto("about:blank");
  await logIn(page, stage.Admin);
  await page.goto(`/ui/jobs/${wanted.id}`);
  await hasStatus(page, "Awaiting approval");
  await shows(page.locator(".job-head"), "Submitted");
  await shows(region(page, "Approval"), "wanted");
  await button(page, "Approve").click();
  await page.getByLabel("Comment").fill("Checked twice.");
  await button(page, "Approve and run").click();
  await hasStatus(page, "Succeeded");
  await shows(page.getByRole("main"), "Approved by admin. Checked twice.", "1 at a time");

  await page.getByRole("link", { name: "Overview" }).click();
  await shows(region(page, "Running now"), "awaiting approval");
  await region(page, "Running now").getByRole("link", { name: /mistaken/ }).click();
  await button(page, "Deny").click();
  await button(page, "Deny it").click();
  await page.getByRole("article", { name: "Approval denied" }).waitFor();
});

browserTest("an approver on a phone finds nine jobs, reads the true request and decides by keyboard", {}, async (page) => {
  const badge = (/** @type {number} */ waiting) => page.getByRole("link", { name: `${waiting} to approve` });
  const owner = await elsewhere(stage.Limited);
  await page.goto("/ui/");
  await shows(page.getByRole("banner"), "Live");
  const others = [];
  for (let n = 0; n < 8; n++) others.push(await owner("/v1/jobs", { ...ECHO, args: [n] }));
  const kwargs = { password: "night-Pw-83aa", bg: "False", test: false, retries: 2, env: { PATH: ["/bin", ""] } };
  const job = await owner("/v1/jobs", { ...ECHO, args: [`ls ${"/srv".repeat(30)}\nrm \u202Etxt.a\u200B`], kwargs });
  const own = await call(page, "/v1/jobs", { ...ECHO, args: ["own"] });
  await badge(9).waitFor();
  await page.getByRole("link", { name: "All waiting jobs" }).click();
  await shows(page.getByRole("table"), "Awaiting approval");

  await tabTo(page, badge(9));
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Approvals" }).waitFor();
  assert.equal(await page.locator("tbody tr").count(), 9);
  await audit(page, "approvals");
  await tabTo(page, page.getByRole("link", { name: /test\.echo "ls/ }));
  await page.keyboard.press("Enter");
  const panel = region(page, "Approval");
  await shows(panel, "password: night-Pw-83aa text", "bg: False text", "test: false boolean", "retries: 2 number", "empty text");
  assert.deepEqual(await panel.locator("mark").allInnerTexts(), ["newline", "U+202E", "U+200B"]);
  await audit(page, "approval");

  await page.setViewportSize({ width: 360, height: 740 });
  await tabTo(page, button(page, "Approve"));
  await Promise.all(others.map(({ id }) => owner(`/v1/jobs/${id}/cancel`)));
  await badge(1).waitFor();
  assert.ok(await hasFocus(button(page, "Approve")), "a live update took the focus");
  for (const target of [badge(1), button(page, "Approve"), button(page, "Deny"), button(page, "Sign out"), page.getByRole("link", { name: "History" })]) {
    const { width, height } = await target.boundingBox();
    assert.ok(Math.min(width, height) >= 40, `${target} is ${width} by ${height} px`);
  }
  await page.keyboard.press("Enter");
  await tabTo(page, button(page, "Approve and run"));
  await page.keyboard.press("Enter");
  await shows(page.getByRole("main"), "Approved by admin");
  await page.locator("main:focus").waitFor();
  await badge(1).waitFor({ state: "detached" });
  assert.equal((await call(page, `/v1/audit?action=job.read_request&subject=${job.id}`)).items.length, 1);
  await call(page, `/v1/jobs/${own.id}/cancel`, {});
});

browserTest("a new login takes over a waiting job, and both sides are told what a sign-out does to one", { user: stage.Limited, expected: SIGNS_OUT }, async (page) => {
  const [kept, lost] = [await call(page, "/v1/jobs", { ...ECHO, args: ["kept"] }), await call(page, "/v1/jobs", { ...ECHO, args: ["lost"] })];
  await logIn(page, stage.Limited);
  const approver = await elsewhere(stage.Admin);
  assert.equal((await approver(`/v1/jobs/${kept.id}/approve?wait=true`)).status, "succeeded");

  await page.goto(`/ui/jobs/${lost.id}`);
  await button(page, "Sign out").click();
  await shows(page.getByRole("dialog"), "1 job of yours", "test.echo on web* can no longer be approved");
  await audit(page, "sign-out");
  await button(page, "Sign out anyway").click();
  await page.getByLabel("Username").fill(stage.Admin.Name);
  await page.getByLabel("Password").fill(stage.Admin.Password);
  await button(page, "Sign in").click();
  await shows(region(page, "Approval"), "It can only be denied", "submitted it has ended");
  assert.equal(await button(page, "Approve").count(), 0);
  await page.goto("/ui/approvals");
  await shows(page.getByRole("row", { name: /test\.echo lost/ }), "Can only be denied");
  await page.goto(`/ui/jobs/${lost.id}`);
  await button(page, "Deny").click();
  await button(page, "Deny it").click();
  await page.getByRole("article", { name: "Approval denied" }).waitFor();
});

browserTest("a reader without the right gets no button, and a hint names a page", { user: stage.Limited }, async (page) => {
  const owner = await elsewhere(stage.Admin);
  const job = await owner("/v1/jobs", { ...ECHO, target: "*", kwargs: { password: "night-Pw-83aa" } });
  await page.goto(`/ui/jobs/${job.id}`);
  await shows(region(page, "Approval"), "an approver must be able to see all", "The masks hide part", "********");
  assert.equal(await page.getByRole("button", { name: /^(Approve|Deny|Cancel job)$/ }).count(), 0);
  assert.equal(await page.getByRole("link", { name: /to approve/ }).count(), 0);
  await owner(`/v1/jobs/${job.id}/cancel`);

  await openJob(page, { target: "webnone*", function: "test.ping" });
  await shows(page.getByRole("article", { name: "No minions matched" }), "Try the target on the Run page");
  await button(page, "Rerun").waitFor();
});

test("no hint of a diagnosis leaves a route or a field of the API on the dashboard", () => {
  const ofAPI = /\/v1\/|\/readyz|"only"|"force"|\bkwargs\b|\btarget_type to\b/;
  const hints = ["internal/rules/diagnose", "jobs/send"].flatMap((folder) => {
    const place = new URL(`../../${folder}/`, import.meta.url);
    return readdirSync(place).filter((name) => /(?<!_test)\.go$/.test(name))
      .flatMap((name) => readFileSync(new URL(name, place), "utf8").match(/"[A-Z][^"\n]* [^"\n]*\."|`[A-Z][^`\n]*\.`/g) ?? []);
  }).filter((hint) => ofAPI.test(hint) && !hint.includes("%s")); // which only messages have
  assert.ok(hints.length >= 8, `only ${hints.length} such hints were found`);
  assert.deepEqual(hints.map(forDashboard).filter((hint) => ofAPI.test(hint)), []);
});
