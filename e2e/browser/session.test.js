import assert from "node:assert/strict";
import { audit, browserTest, button, call, shows, stage, type } from "./stage.js";

const REFUSED = /status of 401/;

browserTest("a login by keyboard leads to the link that was opened, and no script can read it", { user: null, expected: REFUSED }, async (page) => {
  await page.goto("/ui/minions?id=web*");
  await page.locator("[name=username]:focus").waitFor();
  await type(page, `${stage.Admin.Name}\twrong\n`);
  await page.getByRole("alert").waitFor();
  await audit(page, "login");
  await page.getByLabel("Password").fill(stage.Admin.Password);
  await page.keyboard.press("Enter");
  await shows(page.getByRole("table"), "web1", "web2");
  assert.equal(await page.getByRole("link", { name: "db1" }).count(), 0);

  const cookies = await page.context().cookies(stage.Gateway);
  assert.deepEqual(cookies.map(({ httpOnly, sameSite }) => [httpOnly, sameSite]), [[true, "Strict"]]);
  assert.deepEqual(await page.evaluate(() => [document.cookie, localStorage.length, sessionStorage.length]), ["", 0, 0]);

  await button(page, "Sign out").click();
  await button(page, "Sign in").waitFor();
  await page.context().addCookies(cookies);
  assert.equal((await page.request.get("/v1/me")).status(), 401, "the old cookie still works");
});

browserTest("a session that ends elsewhere leads to the login form", { expected: /status of 401|WebSocket connection/ }, async (page) => {
  await page.goto("/");
  await shows(page.getByRole("banner"), "Live");
  await call(page, "/v1/logout", {});
  await shows(page.getByRole("main"), "Your session has ended");
});

/** @type {Record<string, (tab: import("playwright-core").Page) => Promise<() => Promise<void>>>} Each begins a login, and returns its last step. */
const logins = {
  "a password": async (tab) => {
    await tab.getByLabel("Username").fill(stage.Admin.Name);
    await tab.getByLabel("Password").fill(stage.Admin.Password);
    return () => button(tab, "Sign in").click();
  },
  "single sign-on": async (tab) => {
    await tab.getByRole("link", { name: "Sign in with Example ID" }).click();
    await tab.waitForURL(`${stage.Provider}/**`);
    await tab.getByLabel("Username").fill("ada.l+salt@example.com");
    await tab.getByLabel("Password").fill(stage.ProviderPassword);
    return () => tab.keyboard.press("Enter");
  },
};
for (const [way, begin] of Object.entries(logins)) {
  const options = { user: null, visits: stage.Provider, expected: /status of 40[14]|WebSocket connection/ };
  browserTest(`after two tabs sign in with ${way}, a sign-out in one ends both`, options, async (page) => {
    const other = await page.context().newPage();
    const lastSteps = [];
    for (const tab of [page, other]) {
      await tab.goto("/ui/audit");
      lastSteps.push(await begin(tab));
    }
    await lastSteps[0]();
    await shows(page.getByRole("banner"), "Live");
    const [first] = await page.context().cookies(stage.Gateway);
    await lastSteps[1]();
    await shows(other.getByRole("banner"), "Live");
    const replaced = await fetch(`${stage.Gateway}/v1/me`, { headers: { Authorization: `Bearer ${first.value}` } });
    assert.equal(replaced.status, 401, "the first session lives on");
    await shows(page.getByRole("banner"), "Live");

    await button(other, "Sign out").click();
    await shows(page.getByRole("main"), "Your session has ended");
  });
}

browserTest("another origin cannot use the cookie", {}, async (page) => {
  /** @param {string} gateway */
  const attempts = async (gateway) => {
    const credentials = "include";
    const read = await fetch(`${gateway}/v1/me`, { credentials }).then((response) => response.ok, () => false);
    // This kind of request needs no preflight, so the browser sends it.
    const body = JSON.stringify({ target: "web1", function: "test.ping", labels: { from: location.port } });
    await fetch(`${gateway}/v1/jobs`, { method: "POST", mode: "no-cors", credentials, body }).catch(() => {});
    const socket = new WebSocket(`${gateway.replace("http", "ws")}/v1/ws`);
    const opened = await new Promise((resolve) => Object.assign(socket, { onopen: () => resolve(true), onerror: () => resolve(false) }));
    return { read, opened };
  };
  /** @param {import("playwright-core").Page} tab */
  const outcome = async (tab) => {
    const result = await tab.evaluate(attempts, stage.Gateway);
    return { ...result, jobs: (await call(page, `/v1/jobs?label=from=${new URL(tab.url()).port}`)).items.length };
  };
  await page.goto("/ui/");
  assert.deepEqual(await outcome(page), { read: true, opened: true, jobs: 1 });

  const neighbour = await page.context().newPage();
  await neighbour.goto(stage.Neighbour);
  const post = neighbour.waitForResponse((response) => response.request().method() === "POST");
  assert.deepEqual(await outcome(neighbour), { read: false, opened: false, jobs: 0 });
  assert.equal((await post).status(), 403, "403 shows that the cookie was sent, and refused");
});

browserTest("the policy stops markup and inline code", { expected: /Trusted(HTML|Script)|Content Security Policy/ }, async (page) => {
  await page.goto("/ui/");
  const violation = page.waitForEvent("console", (message) => message.type() === "error");
  await assert.rejects(page.evaluate(() => { document.body.innerHTML = "<b>x</b>"; }), /TrustedHTML/);
  await assert.rejects(page.evaluate(() => { document.createElement("script").text = "1"; }), /TrustedScript/);
  await violation;
});

browserTest("a user with few rights is told what is denied", { user: stage.Limited, expected: /status of 40[34]/ }, async (page) => {
  await page.goto("/ui/run?target=web*&function=cmd.run");
  await shows(page.getByRole("main"), "You may not run this on the whole target");
  await shows(page.getByRole("alert"), "cmd.run");
  assert.ok(await button(page, "Run").isDisabled());
  await audit(page, "denied");

  await page.goto("/ui/minions");
  await shows(page.getByRole("table"), "web1");
  assert.equal(await page.getByRole("link", { name: "db1" }).count(), 0);
  assert.equal(await page.getByRole("link", { name: "Reactions" }).count(), 0, "no event is theirs to see");
  await page.getByRole("link", { name: "API keys" }).click();
  await page.getByRole("link", { name: "Make a key" }).click();
  await page.getByLabel("Name").fill("mine");
  await button(page, "Make the key").click();
  await shows(page.getByRole("alert"), "saltgate_file has none for tester");
  await page.goto("/ui/jobs/j_nosuch");
  await shows(page.getByRole("alert"), /job/i);
});
