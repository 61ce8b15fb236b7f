// Pages say only what is so.
import { execFileSync } from "node:child_process";
import { expect, live, test } from "./support/fixtures.js";
import { cardWith, ready, waiting } from "./support/inbox.js";

test("revoking one of two equal rules does not promise that calls will ask again", async ({ page, project, server }) => {
  for (const span of ["hour", "always"]) await server.api("POST", `/projects/${project.id}/standing`, { rules: ["Bash(make)"], span });
  await page.goto("/standing");
  await page.getByRole("button", { name: "Revoke" }).first().click();
  await expect(page.getByRole("status")).toContainText("has the same rule, and still holds");
});

test("an approval that runs out is marked on an open page", async ({ page, project, server }) => {
  await server.api("POST", `/projects/${project.id}/standing`, { rules: ["Bash(make)"], span: "hour" });
  await page.clock.install();
  await page.goto("/standing");
  await live(page);
  await expect(page.getByRole("button", { name: "Revoke" })).toBeVisible();
  // No event announces this, just as none announces the passing of the hour.
  const expire = "sqlite3.connect(sys.argv[1], isolation_level=None).execute('UPDATE standing_approvals SET expires_at = created_at')";
  execFileSync("python3", ["-c", `import sqlite3, sys; ${expire}`, `${server.data}/sayso.db`]);
  await page.clock.runFor(15_000);
  await expect(page.getByRole("button", { name: "Revoke" })).toBeHidden();
});

test("the latest decisions are listed however many asks have come since", async ({ page, project, server }) => {
  await project.run("ls");
  await project.setPolicy({ approve: true });
  for (let n = 0; n < 9; n++) project.run(`make job${n}`);
  await waiting(server, 9);
  await page.goto("/");
  await expect(page.getByRole("complementary").getByRole("link")).toHaveText(["ls"]);
});

test("a viewer of a busy project is not told that it has no agents", async ({ project, server, stranger }) => {
  await project.run("ls");
  const token = (await server.run("token", "create", "--role", "viewer")).trim();
  const viewer = await stranger({ extraHTTPHeaders: { authorization: `Bearer ${token}` } });
  await viewer.goto(`/projects/${project.id}`);
  await viewer.getByRole("link", { name: "Agents" }).click();
  await expect(viewer.getByText("Only an owner sees other people’s")).toBeVisible();
});

test("a project is marked as allowing everything by its policy, and not by its revision", async ({ page, project }) => {
  await project.setPolicy({ approve: true });
  await page.goto("/projects");
  await expect(page.locator(".badge")).toHaveCount(0);
  await project.setPolicy({});
  await expect(page.locator(".badge")).toHaveText("allows everything");
});

test("an ask whose token was revoked does not say that its agent withdrew it", async ({ page, project, server }) => {
  await project.setPolicy({ approve: true });
  await page.goto("/?agents=all");
  project.run("make");
  const card = await ready(cardWith(page, "make"));
  const { id } = (await server.api("GET", "/tokens")).items.find(({ name }) => name === "laptop");
  await server.api("DELETE", `/tokens/${id}`);
  await expect(card.getByRole("status")).toContainText("revoked");
});

test("a bare project ticks no step of the first run", async ({ page, server }) => {
  await server.api("POST", "/projects", { name: "bare" });
  await page.goto("/");
  await expect(page.locator(".steps > li")).toHaveCount(3);
  await expect(page.locator(".steps > [data-done]")).toHaveCount(0);
});
