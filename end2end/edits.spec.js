// No edit of a policy is lost: neither a person's own, nor one that someone else has saved.
import { openEditor, rules, save, savedPolicy } from "./support/editor.js";
import { expect, live, test, whileLoading } from "./support/fixtures.js";

test("going Back to the editor and saving keeps what was saved meanwhile", async ({ page, project }) => {
  await openEditor(page, project);
  await rules(page, "deny").fill("sudo");
  await save(page);
  await page.goto("/history");
  await project.setPolicy({ shell: "parsed", deny: ["sudo", "shutdown"] });
  await page.goBack();
  await live(page);
  await rules(page, "ask").fill("git push *");
  await save(page);
  expect(await savedPolicy(project)).toEqual({ shell: "parsed", deny: ["sudo", "shutdown"], ask: ["git push *"] });
});

test("after Back, text that was never saved does not show as saved", async ({ page, project }) => {
  page.on("dialog", (dialog) => dialog.accept());
  await openEditor(page, project);
  await rules(page, "deny").pressSequentially("sudo");
  await page.goto("/history");
  await page.goBack();
  await live(page);
  await expect(rules(page, "deny")).toHaveValue("");
});

test("what is typed before the wasm arrives is kept", { tag: "@wasm" }, async ({ page, project }) => {
  await page.removeLocatorHandler(whileLoading(page));
  let arrive;
  const typed = new Promise((resolve) => (arrive = resolve));
  await page.route("**/*.wasm", (route) => typed.then(() => route.continue()));
  await page.goto(`/projects/${project.id}/policy`, { waitUntil: "domcontentloaded" });
  await rules(page, "deny").fill("sudo");
  arrive();
  await expect(page.getByText("Not saved yet")).toBeVisible();
  await save(page);
  expect(await savedPolicy(project)).toEqual({ shell: "parsed", deny: ["sudo"] });
});

test("a starter that replaces unsaved rules can be undone", async ({ page, project }) => {
  await project.setPolicy({ approve: true });
  await openEditor(page, project);
  await rules(page, "deny").fill("shutdown");
  await page.getByText("Starter policies").click();
  await page.getByRole("button", { name: /Use.*Rust/ }).click();
  await expect(rules(page, "deny")).not.toHaveValue("shutdown");
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(rules(page, "deny")).toHaveValue("shutdown");
});

test("after a merge, going back to the first policy is a change that can be saved", async ({ page, project }) => {
  await project.setPolicy({ shell: "parsed", deny: ["sudo"] });
  await openEditor(page, project);
  await rules(page, "deny").fill("sudo\nmine");
  await project.setPolicy({ shell: "parsed", deny: ["sudo", "theirs"] });
  await page.getByRole("button", { name: "Merge my edits" }).click();
  await expect(rules(page, "deny")).toHaveValue("sudo\ntheirs\nmine\n");
  await rules(page, "deny").fill("sudo\n");
  await expect(page.getByRole("button", { name: "Save policy" })).toBeEnabled();
  await save(page);
  expect((await savedPolicy(project)).deny).toEqual(["sudo"]);
});

test("a refused save leads to Merge, though the stream never told of the other", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/412|ERR_FAILED/);
  await page.context().route("**/events", (route) => route.abort());
  await page.goto(`/projects/${project.id}/policy`);
  await page.getByLabel("More directories").fill("/srv");
  await project.setPolicy({ approve: true });
  await page.getByRole("button", { name: "Save policy" }).click();
  await expect(page.getByRole("button", { name: "Merge my edits" })).toBeInViewport();
});
