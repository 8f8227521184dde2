import assert from "node:assert/strict";
import { audit, browserTest, cell, command, hasStatus, openJob, region, scratch, shows } from "./stage.js";

const OUTAGE = /ERR_CONNECTION_|ERR_EMPTY_RESPONSE|WebSocket connection|status of 503/;

browserTest("pages catch up by themselves with what happened while the gateway was down", { expected: OUTAGE }, async (page) => {
  const gate = scratch("restart-gate", null);
  await openJob(page, { target: "db1", function: "cmd.run", args: [`until [ -e ${gate} ]; do sleep 0.1; done; echo $((6 * 7)) meanwhile`] });
  await shows(cell(page, "db1"), "Running");
  await page.evaluate(() => { window.neverReloaded = true; });
  const [overview, events] = [await page.context().newPage(), await page.context().newPage()];
  await overview.goto("/ui/");
  await shows(region(overview, "Running now"), "restart-gate");
  await events.goto("/ui/events");
  await events.getByText("Waiting for events").or(events.getByRole("listitem")).first().waitFor();

  await command("stop-gateway");
  try {
    await shows(page.getByRole("main"), "The connection to the gateway is lost");
    await audit(page, "disconnected");
    scratch("restart-gate", "");
  } finally {
    await command("start-gateway");
  }

  await hasStatus(page, "Succeeded");
  await shows(region(page, "Minion db1"), "42 meanwhile");
  await shows(page.getByRole("banner"), "Live");
  assert.equal(await page.evaluate(() => window.neverReloaded), true);
  await shows(region(overview, "Running now"), "Nothing is running");
  await shows(events.getByRole("main"), "Some events were missed");
});
