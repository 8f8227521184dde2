import assert from "node:assert/strict";
import { audit, browserTest, button, call, region, scratch, shows, type } from "./stage.js";

browserTest("the overview follows a job from running to failed", {}, async (page) => {
  const gate = scratch("overview-gate", null);
  await page.goto("/ui/");
  await shows(region(page, "Master link"), "Connected", "Answered");
  await call(page, "/v1/jobs", { target: "web*", function: "cmd.run", args: [`until [ -e ${gate} ]; do sleep 0.1; done; echo no quorum; exit 7`] });
  await shows(region(page, "Running now"), "overview-gate", "2 running");
  await audit(page, "overview");
  scratch("overview-gate", "");
  await shows(region(page, "Running now"), "Nothing is running");
  await shows(region(page, "Failures by cause"), "no quorum");
  await region(page, "Outcomes").getByRole("link", { name: /^From .* failed/ }).last().click();
  await shows(page.getByRole("table"), "overview-gate");
});

browserTest("the history's filters live in its URL", {}, async (page) => {
  await call(page, "/v1/jobs?wait=true", { target: "db1", function: "test.exception", args: ["boom"] });
  await call(page, "/v1/jobs?wait=true", { target: "db1", function: "test.echo", args: ["fine"] });
  await page.goto("/ui/jobs");
  await shows(page.getByRole("table"), "boom", "fine");
  await audit(page, "history");
  await page.keyboard.press("/");
  await page.locator("input:focus").fill("test.e");
  await page.getByLabel("Cause").selectOption("exception");
  await page.reload();
  await shows(page.getByRole("table"), "boom");
  assert.deepEqual(await page.locator("tbody .call").allTextContents(), ["test.exception boom"]);
  await page.getByLabel("Status").selectOption("succeeded");
  await shows(page.getByRole("main"), "No job passes these filters");
});

browserTest("minions show their keys, presence and jobs", {}, async (page) => {
  await page.goto("/ui/minions");
  await shows(page.getByRole("row", { name: /web1/ }), "Online", "Key accepted");
  await shows(page.getByRole("row", { name: /newcomer/ }), "Key pending");
  await audit(page, "minions");
  await page.getByRole("link", { name: "web1" }).click();
  await region(page, "Last jobs").getByRole("table").waitFor();
  await audit(page, "minion");
  await page.getByRole("link", { name: "Run a job here" }).click();
  await shows(region(page, "Matching minions"), "1 minion matches");
});

browserTest("the event tail filters, and holds still during a pause", {}, async (page) => {
  /** @param {string} text */
  const echo = (text) => call(page, "/v1/jobs?wait=true", { target: "web1", function: "test.echo", args: [text] });
  const rows = page.getByRole("list", { name: "Events" }).getByRole("listitem");
  await page.goto("/ui/events?tag=salt/job/*/ret/web1&text=tail-");
  await shows(page.getByRole("main"), "Waiting for events");
  await echo("tail-first");
  await shows(rows, "tail-first");
  await button(page, "Pause").click();
  await echo("tail-second");
  await shows(page.getByRole("main"), /Paused\. [1-9]/);
  assert.equal(await rows.count(), 1);
  await button(page, "Resume").click();
  await shows(rows, "tail-second");
  assert.equal(await rows.count(), 2);
  await rows.first().locator("summary").press("Enter");
  await page.getByRole("link", { name: "Open the job" }).waitFor();
  await audit(page, "events");
});

browserTest("the frame works by keyboard, keeps the chosen theme, and explains a wrong address", {}, async (page) => {
  await page.goto("/ui/nowhere/%E0");
  await shows(page.getByRole("main"), "Nothing is at this address");
  await type(page, "\t\n");
  await page.locator("main:focus").waitFor();
  await page.getByRole("link", { name: "History" }).press("Enter");
  await shows(page.locator("main:focus"), "History");
  assert.equal(await page.title(), "History · Saltgate");

  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const light = await background();
  await button(page, "Use the dark theme").press("Space");
  await page.reload();
  await button(page, "Use the light theme").waitFor();
  assert.notEqual(await background(), light);
});
