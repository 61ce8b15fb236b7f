// No click lands on the wrong thing: an action names its object and its end state, and rows keep their place.
import { answered, savedPolicy } from "./support/editor.js";
import { clickRepeatedly, expect, live, test } from "./support/fixtures.js";
import { cardWith, ready, stillWaiting, waiting } from "./support/inbox.js";

const standing = async (project) => (await project.server.api("GET", `/projects/${project.id}/standing`)).items.map(({ rule }) => rule).sort();

test("repeated clicks on Always allow accept one suggestion", async ({ page, project }) => {
  await project.setPolicy({ approve: true, shell: "parsed" });
  for (const command of ["cargo test", "git status"].flatMap((each) => [each, each, each])) await answered(project, command);
  await page.goto(`/projects/${project.id}/suggestions`);
  await clickRepeatedly(page.getByRole("button", { name: "Always allow" }).first());
  await expect(page.getByRole("button", { name: "Always allow" })).toHaveCount(1);
  expect(await standing(project)).toHaveLength(1);
});

test("repeated clicks on Revoke revoke one approval, and that can be undone", async ({ page, project, server }) => {
  const rules = ["Bash(ls)", "Bash(make)", "Bash(pwd)"];
  await server.api("POST", `/projects/${project.id}/standing`, { rules, span: "always" });
  await page.goto("/standing");
  await clickRepeatedly(page.getByRole("button", { name: "Revoke" }).first());
  await expect.poll(() => standing(project)).toHaveLength(2);
  await page.getByRole("button", { name: "Undo" }).click();
  await expect.poll(() => standing(project)).toEqual(rules);
});

test("repeated clicks on Pause leave the session paused", async ({ page, project }) => {
  await project.run("ls");
  await page.goto("/sessions");
  const resumed = [];
  page.on("request", (request) => request.postData()?.includes("paused=false") && resumed.push(request.url()));
  await clickRepeatedly(page.getByRole("button", { name: "Pause" }));
  await expect(page.getByRole("button", { name: "Resume" })).toBeEnabled();
  expect([resumed, (await project.run("ls")).code]).toEqual([[], "paused"]);
});

test("repeated clicks on Restore restore once, and that can be undone", async ({ page, project, server, expectedErrors }) => {
  expectedErrors.push(/412/);
  for (const deny of [["sudo"], ["rm"]]) await project.setPolicy({ deny });
  await page.goto(`/projects/${project.id}/policy/revisions`);
  await clickRepeatedly(page.getByRole("button", { name: "Restore", disabled: false }).first());
  await expect(page.getByRole("heading", { name: "Revision 4" })).toBeVisible();
  expect((await server.api("GET", `/projects/${project.id}`)).revision).toBe(4);
  await page.getByRole("button", { name: "Undo" }).click();
  await expect.poll(() => savedPolicy(project)).toEqual({ deny: ["rm"] });
});

test("a new session moves neither the rows nor the focus", async ({ page, project }) => {
  await project.run("ls", { session_id: "first" });
  await page.goto("/sessions");
  await live(page);
  await page.getByRole("button", { name: "Pause" }).focus();
  const place = await page.locator(":focus").boundingBox();
  await project.run("ls", { session_id: "second" });
  await expect(page.getByRole("button", { name: "Pause" })).toHaveCount(2);
  expect(await page.locator(":focus").boundingBox()).toEqual(place);
  await page.keyboard.press("Enter");
  await expect.poll(async () => (await project.run("ls", { session_id: "first" })).code).toBe("paused");
});

test("when an answered card goes, a click where it was does not approve its neighbour", async ({ page, project, server }) => {
  await project.setPolicy({ approve: true });
  for (const [place, command] of ["make one", "make two"].entries()) {
    project.run(command);
    await waiting(server, place + 1);
  }
  await page.goto("/");
  await (await ready(cardWith(page, "make one"))).getByRole("button", { name: "Approve", exact: true }).click();
  await expect(cardWith(page, "make one")).toBeHidden();
  await ready(cardWith(page, "make two"));
  await page.mouse.down();
  await page.mouse.up();
  await expect(page.getByText("has moved under the pointer")).toBeVisible();
  await stillWaiting(server, 1);
});

test("nor does a click allow a missed ask that has slid to where a card was", async ({ page, project, server }) => {
  await project.setPolicy({ approve: true, approval_timeout: 1 });
  await project.run("make missed");
  await project.setPolicy({ approve: true });
  await page.goto("/");
  await live(page);
  const allow = page.getByRole("button", { name: "Allow once" });
  const { x, y } = await allow.boundingBox();
  project.run("make one");
  await ready(cardWith(page, "make one"));
  await page.mouse.move(x + 10, y + 10);
  await server.api("POST", `/approvals/${(await waiting(server, 1))[0].id}`, { decision: "deny" });
  await expect(cardWith(page, "make one")).toBeHidden();
  await page.mouse.down();
  await page.mouse.up();
  await expect(page.getByText("has moved under the pointer")).toBeVisible();
  await page.reload();
  await expect(allow).toBeEnabled();
});

test("cards that have ended do not bury the one that waits", async ({ page, project, server }) => {
  await project.setPolicy({ approve: true });
  await page.goto("/");
  for (let n = 0; n < 6; n++) project.run(`make dead${n}`);
  const dead = await waiting(server, 6);
  project.run("make alive");
  await ready(cardWith(page, "make alive"));
  for (const { id } of dead) await server.api("POST", `/approvals/${id}`, { decision: "deny" });
  await expect(cardWith(page, "make alive")).toBeInViewport({ ratio: 1 });
  await expect(cardWith(page, "make alive")).toHaveAttribute("data-selected");
});
