// What a hook reports after a call: lost work in the inbox, and each call's result on its session's page.
import { expect, expectAccessible, live, PHONE, test } from "./support/fixtures.js";

const paths = (...first) => ({ count: first.length, first });
const LOST = paths("data/dev.sqlite", "<img src=x>.md");
const CLEANED = { deleted: LOST, lost: LOST, made: paths("clean.log"), undo_id: "3f9c02d1" };

test("lost work appears in an open inbox with the command that puts it back, until it is dismissed", async ({ page, project, server }) => {
  await page.goto("/");
  await live(page);
  await project.report(await project.run("make"), { exit_status: 0, changes: { made: paths("a.o"), undo_id: "00000001" } });
  await project.report(await project.run("make clean"), { exit_status: 0, changes: CLEANED });
  const row = page.locator(".live-row", { hasText: "sayso undo" });
  await expect(row).toHaveText(/make clean.*data\/dev.sqlite<img src=x>.md.*sayso undo 3f9c02d1/);
  await expectAccessible(page);
  await page.setViewportSize(PHONE.viewport);
  await expectAccessible(page);

  await row.getByRole("button", { name: "Dismiss" }).click();
  await expect.poll(async () => (await server.api("GET", "/losses")).items).toEqual([]);
});

test("a session's page says what each call did, and where Sayso cannot know", async ({ page, project }) => {
  const uncovered = ["video.mov is too large to copy"];
  await project.report(await project.run("make clean"), { exit_status: 2, failed: true, changes: CLEANED });
  await project.report(await project.call("mcp__db__migrate", {}), { changes: {} });
  await project.report(await project.run("make check"), { exit_status: 0, changes: { uncovered } });
  await page.goto("/sessions");
  await page.locator(".live-row").getByRole("link").click();
  await expect(page.locator(".thirds > *").first()).toHaveText(/deleted data\/dev.sqlite.*made clean.log.*cannot know.*migrate/);
  await expect(page.locator(".uncovered")).toHaveText("video.mov is too large to copy.");
  await expect(page.locator(".call-result")).toHaveText([
    /exit status 0.*changed no file/,
    /cannot see what this tool did/,
    /exit status 2.*deleted data\/dev.sqlite.*made clean.log.*lost work.*sayso undo 3f9c02d1/,
  ]);
  await expectAccessible(page);
  await page.setViewportSize(PHONE.viewport);
  await expectAccessible(page);
});
