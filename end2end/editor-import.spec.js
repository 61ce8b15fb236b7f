import { download, openEditor, rules, save, savedPolicy } from "./support/editor.js";
import { expect, expectAccessible, test } from "./support/fixtures.js";

const drawer = (page, name) => page.getByText(name, { exact: true }).click();

async function importFile(page, name, buffer) {
  await drawer(page, "Import");
  await page.getByLabel("File", { exact: true }).setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(buffer) });
  await expect(page.getByLabel("Or paste its text")).not.toHaveValue("");
  await page.getByRole("button", { name: "Import into the draft" }).click();
}

test("an empty policy opens on the starters, and one fills the draft, which is saved only when asked", async ({ page, project }) => {
  await openEditor(page, project);
  await expectAccessible(page);
  await page.getByRole("button", { name: /Use.*Node/ }).click();
  await expect(rules(page, "deny")).toHaveValue(/sudo/);
  expect(await savedPolicy(project)).toEqual({});
  await save(page);
  expect(await project.run("npm test 2>&1 | tail")).toMatchObject({ decision: "allow" });
  expect(await project.run("sudo ls")).toMatchObject({ decision: "deny" });
});

const SETTINGS = JSON.stringify({ permissions: { allow: ["Bash(npm run é:*)"], deny: ["Read(./.env)", "Bash(oops"] } }, null, 2);
for (const [how, bytes] of Object.entries({
  "as it is": SETTINGS,
  "with a byte-order mark and CRLF": `\ufeff${SETTINGS.replaceAll("\n", "\r\n")}`,
  "in UTF-16": Buffer.from(`\ufeff${SETTINGS}`, "utf16le"),
})) {
  test(`a Claude Code settings file ${how} adds its rules, and what was left is listed`, async ({ page, project }) => {
    await project.setPolicy({ approve: true });
    await openEditor(page, project);
    await importFile(page, "settings.json", bytes);
    await expect(page.locator("#report")).toContainText("Imported 2 new rules");
    await expect(page.locator("#report li")).toContainText(["Bash(oops"]);
    await save(page);
    expect(await savedPolicy(project)).toEqual({ approve: true, permissions: { allow: ["Bash(npm run é:*)"], deny: ["Read(./.env)"] } });
  });
}

test("what one project exports, another imports", async ({ page, server, project }) => {
  const commands = { mode: "allow_list", shell: "parsed", allow: ["npm"], deny: ["sudo"], approve: true };
  const policy = { ...commands, notes: { sudo: "No." } };
  await project.setPolicy(policy);
  for (const [name, expected] of Object.entries({ "policy.json": policy, "exeora.toml": commands })) {
    await openEditor(page, project);
    await drawer(page, "Export");
    const text = await download(page, name);
    const other = await server.addProject(name);
    await openEditor(page, other);
    await importFile(page, name, text);
    await save(page);
    expect(await savedPolicy(other)).toEqual(expected);
  }
});

test("a file that cannot be read is refused with its line, and the draft stays", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/400/);
  await openEditor(page, project);
  await rules(page, "deny").fill("sudo");
  await importFile(page, "exeora.toml", 'approve = true\ndeny = ["rm"');
  await expect(page.locator(".save-bar")).toContainText(/Nothing was imported.*line 2/);
  await expect(rules(page, "deny")).toHaveValue("sudo");
});

test("a first deny rule selects parsed, from a file or from /config set", async ({ page, server, project }) => {
  await openEditor(page, project);
  await importFile(page, "exeora.toml", 'deny = ["sudo"]');
  await save(page);
  const other = await server.addProject("blog");
  await openEditor(page, other);
  await page.getByLabel("Config command").fill('/config set deny ["sudo"]');
  await page.keyboard.press("Enter");
  await expect(rules(page, "deny")).toHaveValue("sudo\n");
  for (const each of [project, other]) expect((await each.run('git commit -m "x"')).decision).toBe("allow");
});

test("an import loses no deny rule, and takes no mode in silence", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/400/);
  await openEditor(page, project);
  await importFile(page, "policy.json", '{"deny": ["sudo"], "aprove": true}');
  await expect(page.locator(".save-bar")).toContainText(/Nothing was imported.*aprove/);
  await page.reload();
  await importFile(page, "settings.json", '{"permissions": {"deny": ["Read(a)"], "deny": [], "Deny": ["Read(b)"], "defaultMode": "plan"}}');
  await expect(rules(page, "deny")).toHaveValue("Read(a)\nRead(b)\n");
  await page.getByRole("button", { name: "Use the recommended effects" }).click();
  await expect(page.locator("#report")).toContainText(/recommended effects now decide.*defaultMode: plan.*would deny every edit/);
  await page.getByRole("button", { name: "Discard" }).click();
  await expect(page.locator("#report")).toHaveText("Your edits are discarded.");
  await page.reload();
  await importFile(page, "settings.json", '{"permissions": {"defaultMode": "bypassPermissions"}}');
  await expect(page.getByRole("button", { name: "Use the recommended effects" })).toBeVisible();
});

test("a settings file with no mode is said to allow all else, and the recommended effects are offered", async ({ page, project }) => {
  await openEditor(page, project);
  await importFile(page, "settings.json", '{"permissions": {"allow": ["Bash(git push *)"]}}');
  await expect(page.locator("#report")).toContainText("all of those are allowed");
  await page.getByRole("button", { name: "Use the recommended effects" }).click();
  await expect(page.getByLabel("Effect discard")).toHaveValue("ask");
  await save(page);
  expect(await savedPolicy(project)).toMatchObject({ effects: { discard: "ask" }, permissions: { allow: ["Bash(git push *)"] } });
});
