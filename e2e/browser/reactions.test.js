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
  await audit(page, "reaction");
  await tree.getByRole("link", { name: /web2/ }).click();
  await shows(page.getByRole("article", { name: "State failed" }), '"check"');
  await page.goBack();
  await tree.getByRole("link", { name: /state.orchestrate/ }).click();
  await page.getByRole("link", { name: "a reaction" }).click();
  await shows(page.getByRole("heading", { level: 1 }), "fault/orch/step_fails");
  await page.getByRole("link", { name: "Reactions" }).click();
  await shows(page.getByRole("row", { name: /step_fails/ }), "Failed");
  await audit(page, "reactions");
});

browserTest("a rule that does not render names its file", {}, async (page) => {
  const { id } = await call(page, "/v1/events", { tag: "fault/bad_jinja" });
  await page.goto(`/ui/reactions/${id}`);
  await shows(page.getByRole("article", { name: "Render failed" }), "bad_jinja.sls", "no_such_key");
});
