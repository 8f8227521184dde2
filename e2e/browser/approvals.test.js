import { audit, browserTest, button, call, hasStatus, openJob, region, shows, stage } from "./stage.js";

browserTest("a second person approves one job and denies another", { user: stage.Limited }, async (page) => {
  const request = { target: "web*", function: "test.echo" };
  const wanted = await call(page, "/v1/jobs", { ...request, args: ["wanted"], rollout: { batch: 1 } });
  await call(page, "/v1/jobs", { ...request, args: ["mistaken"] });
  await openJob(page, { ...request, args: ["hasty"] });
  await button(page, "Cancel job").click();
  await button(page, "Withdraw it").click();
  await hasStatus(page, "Canceled");
  await page.goto(`/ui/jobs/${wanted.id}`);
  await shows(region(page, "Approval"), "Someone else must decide");

  await call(page, "/v1/login", { username: stage.Admin.Name, password: stage.Admin.Password, cookie: true });
  await page.reload();
  await hasStatus(page, "Awaiting approval");
  await shows(region(page, "Approval"), "wanted");
  await audit(page, "approval");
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
