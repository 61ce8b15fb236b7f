// No edit of a policy is lost: neither a person's own, nor one that someone else has saved.
import { openEditor, rules, save, savedPolicy } from "./support/editor.js";
import { expect, expectAccessible, live, test, whileLoading } from "./support/fixtures.js";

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

test("undo and redo cover the whole draft, through starters and a replay", async ({ page, project }) => {
  await project.setPolicy({ approve: true });
  await openEditor(page, project);
  const click = (name) => page.getByRole("button", { name }).click();
  await rules(page, "deny").fill("shutdown");
  await rules(page, "ask").fill("make");
  for (const name of ["Rust", "Node"]) {
    await page.getByText("Starter policies").click();
    await click(new RegExp(`Use.*${name}`));
    await expect(page.locator("#report")).toContainText(name);
  }
  await click("Replay");
  await expect(page.locator("#replay")).toContainText("no calls");
  for (let n = 0; n < 3; n++) await click("Undo");
  await expect(rules(page, "deny")).toHaveValue("shutdown");
  await expect(rules(page, "ask")).toHaveValue("");
  await click("Redo");
  await expect(rules(page, "ask")).toHaveValue("make");
});

test("a clash is asked about, and Discard in a conflict shows the policy in force", async ({ page, project }) => {
  await openEditor(page, project);
  await page.getByLabel("Effect publish").selectOption("Ask");
  await project.setPolicy({ effects: { publish: "deny" } });
  await page.getByRole("button", { name: "Merge my edits" }).click();
  await expect(page.locator("#report")).toContainText("You both changed effects.publish");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Keep theirs" }).click();
  await expect(page.getByLabel("Effect publish")).toHaveValue("deny");

  await rules(page, "deny").fill("mine");
  await project.setPolicy({ deny: ["theirs"] });
  await expect(page.locator("#conflict")).toContainText("theirs");
  await page.getByRole("button", { name: "Discard" }).click();
  await expect(rules(page, "deny")).toHaveValue("theirs\n");
  await expect(page.locator("#conflict")).toBeEmpty();
});

test("Save works while a replay runs", async ({ page, project }) => {
  await openEditor(page, project);
  await page.route("**/ui/edit_policy", (route) => route.request().postDataJSON().action === "save" && route.continue());
  await rules(page, "deny").fill("sudo");
  await page.getByRole("button", { name: "Replay" }).click();
  await save(page);
  expect((await savedPolicy(project)).deny).toEqual(["sudo"]);
});

test("signing out in another tab keeps the draft, and says so in a person's words", async ({ page, server, project, expectedErrors }) => {
  expectedErrors.push(/401/);
  const dialogs = [];
  page.on("dialog", (dialog) => dialog.dismiss().then(() => dialogs.push(dialog.type())));
  await openEditor(page, project);
  await rules(page, "deny").pressSequentially("sudo");
  await page.request.post("/ui/sign_out");
  await expect(page.getByText("Your draft is still here")).toBeVisible();
  await page.keyboard.press("Control+s");
  await expect(page.locator(".save-bar")).toContainText("You are signed out. Sign in");
  await page.request.post("/ui/sign_in_by_link", { form: { token: new URL(await server.newLink()).searchParams.get("token") } });
  await live(page);
  await save(page);
  expect([(await savedPolicy(project)).deny, dialogs]).toEqual([["sudo"], []]);
});

test("a path under Deny gets the offer of a Read rule", async ({ page, project }) => {
  await openEditor(page, project);
  await rules(page, "deny").fill(".env\n~/.ssh/**");
  for (const rule of ["Read(.env)", "Read(~/.ssh/**)"]) {
    const offer = page.getByRole("button", { name: `Use ${rule}` });
    await offer.click();
    await expect(offer).toHaveCount(0);
  }
  await save(page);
  expect((await project.run("cat .env")).decision).toBe("deny");
  expect((await savedPolicy(project)).permissions.deny).toEqual(["Read(.env)", "Read(~/.ssh/**)"]);
});

test("the baseline has no control for what does nothing there", async ({ page, expectedErrors }) => {
  expectedErrors.push(/400/);
  await page.goto("/projects/baseline/policy");
  await expect(page.getByText(/In pipe mode|Seconds until/)).toHaveCount(0);
  await page.getByLabel("Config command").fill("/config set approval_timeout 5");
  await page.getByRole("button", { name: "Set", exact: true }).click();
  await expect(page.locator(".command-line")).toContainText("no effect in the baseline");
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
