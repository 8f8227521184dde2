import assert from "node:assert/strict";
import { audit, browserTest, call, hasStatus, region, shows } from "./stage.js";

browserTest("a reaction is followed from its event to the minion that failed", {}, async (page) => {
  await page.goto("/ui/reactions");
  await shows(page.getByRole("main"), /\d+ rules/);
  await call(page, "/v1/events", { tag: "fault/orch/step_fails", data: { n: 42 } });
  await page.getByRole("link", { name: "fault/orch/step_fails" }).click();
  await shows(region(page, "Event"), "n: 42");
  await hasStatus(page, "Failed");
  const tree = page.getByRole("list", { name: "Rules and their jobs" });
  await shows(tree, "salt://reactor/rules/orch.sls", "state.orchestrate", "minion_state");
  await audit(page, "reaction", { taps: true });
  await tree.getByRole("link", { name: /web2/ }).click();
  await shows(page.getByRole("article", { name: "State failed" }), '"check"');
  await page.goBack();
  await tree.getByRole("link", { name: /state.orchestrate/ }).click();
  await page.getByRole("link", { name: "a reaction" }).click();
  await shows(page.getByRole("heading", { level: 1 }), "fault/orch/step_fails");
  await page.getByRole("link", { name: "Reactions" }).click();
  await shows(page.getByRole("row", { name: /step_fails/ }), "Failed");
  await audit(page, "reactions", { taps: true });
});

browserTest("a rule that does not render names its file", {}, async (page) => {
  const { id } = await call(page, "/v1/events", { tag: "fault/bad_jinja" });
  await page.goto(`/ui/reactions/${id}`);
  await shows(page.getByRole("article", { name: "Render failed" }), "bad_jinja.sls", "no_such_key");
});

browserTest("thirty reactions to one tag, and the events of one, can be told apart and filtered", {}, async (page) => {
  await page.goto("/ui/events?tag=fault/local");
  await shows(page.getByRole("main"), "Waiting for events");
  await call(page, "/v1/events?wait=true", { tag: "fault/local", data: { n: 7 } });
  const events = page.getByRole("list", { name: "Events" }).getByRole("listitem");
  await shows(events, /Update \d+: succeeded · n=7/, /saltfault\/localn=7/);
  const lines = await events.locator(".cut").allTextContents();
  assert.equal(new Set(lines).size, lines.length, lines.join("\n"));
  await audit(page, "events-reaction", { taps: true });

  await Promise.all(Array.from({ length: 30 }, (_, n) =>
    call(page, "/v1/events", { tag: "fault/nothing", data: { version: `1.${n}.0` } })));
  await page.goto("/ui/reactions?tag=fault/nothing");
  const cells = page.locator("td.main");
  await cells.nth(29).waitFor();
  assert.equal(new Set(await cells.allTextContents()).size, 30);
  await page.keyboard.press("/");
  await page.keyboard.type("1.17.0");
  await cells.nth(1).waitFor({ state: "detached" });
  await shows(cells, "version=1.17.0");
  await page.getByLabel("To", { exact: true }).fill("2020-01-01");
  await shows(page.getByRole("main"), "No reaction passes these filters");
});
