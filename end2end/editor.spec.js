import { openEditor, rules, save, savedPolicy } from "./support/editor.js";
import { expect, expectAccessible, newTab, PHONE, test } from "./support/fixtures.js";

const APPROVE = "Ask before anything that edits, writes or runs";

test("a first rule selects parsed, and the saved policy decides the very next call", async ({ page, project }) => {
  await openEditor(page, project);
  await expect(page.getByRole("button", { name: "Save policy" })).toBeDisabled();
  await rules(page, "deny").fill("sudo");
  await expect(page.getByRole("radio", { name: "Parsed" })).toBeChecked();
  await expect(page.locator("#changes ins")).toContainText(['"sudo"', 'shell: "parsed"']);
  await save(page);
  expect(await project.run("ls | sudo tee x")).toMatchObject({ decision: "deny", code: "deny_rule" });
  expect(await project.run("ls | wc")).toMatchObject({ decision: "allow" });

  await page.getByRole("radio", { name: "Refuse" }).check();
  await page.keyboard.press("Control+s");
  await expect(page.locator("#in-force")).toContainText("Revision 3, saved by owner");
  expect(await savedPolicy(project)).toEqual({ deny: ["sudo"] });
});

test("saving needs no wasm", { tag: "@plain" }, async ({ page, project }) => {
  await openEditor(page, project);
  await rules(page, "deny").fill("sudo");
  await save(page);
  expect(await savedPolicy(project)).toEqual({ deny: ["sudo"], shell: "parsed" });
});

test("the sentence follows the draft, and each effect has last week's count", async ({ page, project }) => {
  for (const command of ["git push", "git push origin main", "ls"]) await project.run(command);
  await openEditor(page, project);
  await expect(page.locator("#sentence")).toHaveText("Allows everything, and only keeps the history.");
  await expect(page.locator(".effect")).toHaveCount(10);
  await expect(page.locator(".effect", { hasText: "Publish" })).toContainText("2 calls");
  await page.getByLabel("Effect publish").selectOption("Deny");
  await expect(page.locator("#sentence")).toHaveText("Denies publishing; otherwise allows everything.");
  await save(page);
  expect(await project.run("git push")).toMatchObject({ decision: "deny", code: "effect" });
});

test("a command typed under Allow works, or the page names the setting that stops it", async ({ page, project }) => {
  await project.setPolicy({ permissions: { defaultMode: "dontAsk" } });
  await openEditor(page, project);
  await rules(page, "allow").fill("make");
  await save(page);
  expect(await project.run("make all")).toMatchObject({ decision: "allow", code: "allow_rule" });
  await page.getByRole("checkbox", { name: APPROVE }).check();
  await expect(page.locator("#advice-allow")).toContainText(/approve is on|any code/);
  await rules(page, "allow").fill("git status");
  await expect(page.locator("#advice-allow")).toContainText("would still be asked about: approve is on");
});

test("a deny rule that cannot be parsed is refused by name", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/400/);
  await openEditor(page, project);
  await rules(page, "deny").fill("Read(./.env");
  await page.getByRole("button", { name: "Save policy" }).click();
  await expect(page.locator(".save-bar")).toContainText("Read(./.env");
  expect(await savedPolicy(project)).toEqual({});
});

test("the baseline has the same editor, with replay and revisions, and holds in a project", async ({ page, project }) => {
  await project.run("curl example.com");
  await page.goto("/projects");
  await page.getByRole("link", { name: "Baseline" }).click();
  await rules(page, "deny").fill("curl");
  await page.getByRole("button", { name: "Replay" }).click();
  await expect(page.locator(".changes li")).toHaveText([/curl example.com.*allow → deny/]);
  await save(page);
  expect((await project.run("curl example.com")).reason).toContain("baseline");
  await page.getByRole("link", { name: "Revisions" }).click();
  await expect(page.locator("ins")).toContainText(['"curl"']);
  await openEditor(page, project);
  await page.getByLabel("Command or path").fill("curl x");
  await expect(page.locator(".verdict-head")).toContainText("curl in the baseline");
});

test("every key can be set, and shows again after a reload", async ({ page, project }) => {
  await openEditor(page, project);
  await page.getByRole("radio", { name: "Allow list" }).check();
  await rules(page, "deny").fill("rm </textarea>&amp;\nRead(./.env)");
  await rules(page, "ask").fill("mcp__*\ngit push *");
  await rules(page, "allow").fill("npm\n\n git * \nEdit");
  await page.getByLabel("More directories").fill("/srv");
  await page.getByLabel("Effect publish").selectOption("Deny");
  await page.getByLabel("Effect unknown").selectOption("confine");
  for (const name of [APPROVE, "In pipe mode", "An approved plan lifts", "Offer only some tools"]) {
    await page.getByRole("checkbox", { name }).check();
  }
  await page.getByLabel("Offered tools").fill("Bash\nRead");
  await page.getByLabel("Seconds until an unanswered ask").fill("30");
  await page.getByLabel("When neither a rule").selectOption("acceptEdits");
  await page.getByLabel("Rule of note 1").fill("npm");
  await page.getByLabel("Text of note 1").fill('Use "pnpm" here.');
  await page.getByLabel("Rule of note 2").fill("mcp__*");
  await page.getByLabel("Text of note 2").fill("Ask first.");
  await save(page);
  const policy = {
    mode: "allow_list", shell: "parsed", deny: ["rm </textarea>&amp;"], ask: ["git push *"], allow: ["npm", "git *"],
    approve: true, tools: ["Bash", "Read"], phase_lifts_deny: true, approve_in_pipe_mode: true, approval_timeout: 30,
    permissions: { defaultMode: "acceptEdits", deny: ["Read(./.env)"], ask: ["mcp__*"], allow: ["Edit"] },
    effects: { publish: "deny", unknown: "confine" }, directories: ["/srv"], notes: { npm: 'Use "pnpm" here.', "mcp__*": "Ask first." },
  };
  expect(await savedPolicy(project)).toEqual(policy);

  await page.reload();
  await page.getByLabel("Seconds until an unanswered ask").fill("31");
  await save(page);
  expect(await savedPolicy(project)).toEqual({ ...policy, approval_timeout: 31 });
});

test("turning shell on warns that the lists become suggestions", async ({ page, project }) => {
  await openEditor(page, project);
  const warning = page.getByText("This reduces both lists to suggestions");
  await expect(warning).toBeHidden();
  await page.getByRole("radio", { name: "Unchecked" }).check();
  await expect(warning).toBeVisible();
  await expectAccessible(page);
});

test("two tabs that save over each other get a conflict, and neither edit is lost", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/412/);
  const other = await newTab(page);
  for (const tab of [page, other]) await openEditor(tab, project);
  await rules(page, "deny").fill("sudo");
  await rules(other, "deny").fill("shutdown");
  await save(other);

  await page.getByRole("button", { name: "Save policy" }).click();
  await expect(page.locator(".save-bar")).toContainText("changed meanwhile");
  await expect(page.locator("#conflict")).toContainText("shutdown");
  await expect(rules(page, "deny")).toHaveValue("sudo");
  expect((await savedPolicy(project)).deny).toEqual(["shutdown"]);
  await expectAccessible(page);

  await page.getByRole("button", { name: "Merge my edits" }).click();
  await expect(rules(page, "deny")).toHaveValue("shutdown\nsudo\n");
  await save(page);
  expect((await savedPolicy(project)).deny).toEqual(["shutdown", "sudo"]);
  await expect(rules(other, "deny")).toHaveValue("shutdown\nsudo\n");
});

test("a draft that cannot be saved says why, and stays as typed", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/400/);
  await openEditor(page, project);
  await page.getByLabel("Text of note 1").fill("Use pnpm.");
  await page.getByRole("button", { name: "Save policy" }).click();
  await expect(page.locator(".save-bar")).toContainText("needs the rule that it goes with");
  await expect(page.getByLabel("Text of note 1")).toHaveValue("Use pnpm.");
  expect(await savedPolicy(project)).toEqual({});
});

test("with no script at all, the form tests, saves and takes a starter", { tag: "@plain" }, async ({ page, project, stranger }) => {
  const plain = await stranger({ javaScriptEnabled: false, storageState: await page.context().storageState() });
  await plain.goto(`/projects/${project.id}/policy`);
  await rules(plain, "deny").fill("sudo\nshutdown");
  await plain.getByLabel("Command or path").fill("ls\nsudo ls");
  await plain.getByRole("button", { name: "Check" }).click();
  await expect(plain.locator(".verdict-head")).toContainText("Deny rule sudo");
  await plain.getByRole("button", { name: "Save policy" }).click();
  await expect(plain.locator("#in-force")).toContainText("Revision 2");
  expect(await savedPolicy(project)).toEqual({ deny: ["sudo", "shutdown"], shell: "parsed" });

  await plain.getByText("Starter policies").click();
  await plain.getByRole("button", { name: /Use.*Rust/ }).click();
  await expect(plain.locator("#report")).toContainText("The draft is now");
  await plain.getByRole("button", { name: "Undo" }).click();
  await expect(rules(plain, "deny")).toHaveValue("sudo\nshutdown\n");
});

test("the linter speaks under the rule, and its fix is one click", async ({ page, project }) => {
  await openEditor(page, project);
  await rules(page, "deny").fill("git push");
  await page.locator("#advice-deny").getByRole("button", { name: "Use git push *" }).click();
  await expect(rules(page, "deny")).toHaveValue("git push *\n");
  await expect(page.locator("#advice-deny")).toBeHidden();
  await page.getByRole("radio", { name: "Allow list" }).check();
  await rules(page, "allow").fill("python");
  await expect(page.locator("#advice-allow")).toContainText("any code");
});

test("leaving with unsaved edits warns, and discarding or saving them does not", async ({ page, project }) => {
  const dialogs = [];
  page.on("dialog", (dialog) => dialog.dismiss().then(() => dialogs.push(dialog.type())));
  await openEditor(page, project);
  await page.getByRole("checkbox", { name: APPROVE }).check();
  await page.getByRole("link", { name: "Revisions" }).click({ noWaitAfter: true });
  await expect.poll(() => dialogs).toEqual(["beforeunload"]);

  await page.getByRole("button", { name: "Discard" }).click();
  await expect(page.getByRole("checkbox", { name: APPROVE })).not.toBeChecked();
  await page.getByRole("checkbox", { name: APPROVE }).check();
  await save(page);
  await page.getByRole("link", { name: "Revisions" }).click();
  await expect(page.getByRole("heading", { name: "Revision 2" })).toBeVisible();
  expect(dialogs).toHaveLength(1);
});

test("/config set saves one key, and names a value that it does not know", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/400/);
  await openEditor(page, project);
  const command = page.getByLabel("Config command");
  await command.fill("/config set permissions.defaultMode acceptEdit");
  await command.press("Enter");
  await expect(page.locator(".command-line")).toContainText('Did you mean "acceptEdits"');
  await command.fill("/config set permissions.defaultMode acceptEdits");
  await command.press("Enter");
  await expect(page.getByLabel("When neither a rule")).toHaveValue("acceptEdits");
  expect(await savedPolicy(project)).toEqual({ permissions: { defaultMode: "acceptEdits" } });
});

test("revisions show author and diff, and one click restores", async ({ page, project }) => {
  await project.setPolicy({ deny: ["sudo"] });
  await project.setPolicy({ deny: ["sudo", "rm"] });
  await page.goto(`/projects/${project.id}/policy/revisions`);
  const revision = (number) => page.locator(".live-row", { has: page.getByRole("heading", { name: `Revision ${number}` }) });
  await expect(revision(3)).toContainText("owner");
  await expect(revision(3).locator("ins, del")).toHaveText(['deny: "rm"']);
  await revision(2).getByRole("button", { name: "Restore" }).click();
  await expect(revision(4).locator("del")).toHaveText(['deny: "rm"']);
  expect(await savedPolicy(project)).toEqual({ deny: ["sudo"] });
  await expectAccessible(page);
});

test("the local files show with the effective policy, and a broken one with its line", async ({ page, project }) => {
  await project.run("ls", { files: { "exeora.toml": 'deny = ["curl"]\n', ".claude/settings.json": '{\n"permissions": oops}' } });
  await openEditor(page, project);
  await expect(page.getByText(/\.claude\/settings\.json.*line 2/)).toBeVisible();
  await page.getByRole("link", { name: "Local files" }).click();
  const panel = (name) => page.locator("section", { has: page.getByRole("heading", { name, exact: true }) });
  await expect(panel(".claude/settings.json")).toContainText("ignored");
  await expect(panel("exeora.toml")).toContainText("in force");
  await expect(panel("Effective policy")).toContainText('"curl"');
  await expectAccessible(page);
});

test("a viewer may try a draft, and cannot save it", async ({ server, project, stranger }) => {
  const token = (await server.run("token", "create", "--role", "viewer")).trim();
  const viewer = await stranger({ extraHTTPHeaders: { authorization: `Bearer ${token}` } });
  await openEditor(viewer, project);
  await expect(viewer.getByText("Only an owner can save.")).toBeVisible();
  for (const [name, form] of Object.entries({
    restore_policy: { based_on: 1, number: 1 },
    config_set: { command: "/config set approve true" },
    accept_suggestion: { rule: "Bash" },
  })) {
    expect((await viewer.request.post(`/ui/${name}`, { form: { project: project.id, ...form } })).status(), name).toBe(403);
  }
  const draft = { mode: "read_only", shell: "false", approval_timeout: "9" };
  const data = { project: project.id, based_on: 1, draft, import: {}, action: "save" };
  expect((await viewer.request.post("/ui/edit_policy", { data })).status()).toBe(403);
});

test("the editor fits a phone", async ({ page, project, stranger }) => {
  const phone = await stranger({ ...PHONE, storageState: await page.context().storageState() });
  await openEditor(phone, project);
  await rules(phone, "deny").fill("git push");
  await expect(phone.locator("#advice-deny")).toBeVisible();
  await expectAccessible(phone);
  await save(phone);
  expect((await savedPolicy(project)).deny).toEqual(["git push"]);
});
