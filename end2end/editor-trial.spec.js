import { answered, openEditor, rules, savedPolicy } from "./support/editor.js";
import { expect, expectAccessible, test } from "./support/fixtures.js";

const tester = (page) => page.getByLabel("Command or path");

test("the tester shows each part's verdict and rule under the unsaved draft, and logs nothing", async ({ page, server, project }) => {
  await openEditor(page, project);
  await tester(page).pressSequentially("npm test && git push -f");
  await expect(page.locator(".verdict-head .badge")).toHaveText("allow");
  await rules(page, "deny").fill("git push --force *");
  await expect(page.locator(".verdict-parts li")).toHaveText([/^allow\s*npm test/, /^deny\s*git push -f.*git push --force \*/]);
  await expectAccessible(page);

  await rules(page, "deny").fill("Read(./.env)");
  await page.getByLabel("Tool", { exact: true }).fill("Read");
  await tester(page).fill(".env");
  await expect(page.locator(".verdict-head")).toContainText("Deny rule Read(./.env)");
  expect((await server.api("GET", "/decisions")).items).toEqual([]);
});

test("the tester drops a stale answer, says when the server is away, and follows the baseline", { tag: "@wasm" }, async ({ page, server, project, expectedErrors }) => {
  expectedErrors.push(/ERR_FAILED/);
  await project.setPolicy({ shell: "parsed", deny: ["sudo"] });
  await openEditor(page, project);
  const held = [];
  await page.route("**/ui/assess_draft", (route) => (route.request().postDataJSON().trial.text ? held.push(route) : route.continue()));
  await tester(page).fill("ls");
  await expect.poll(() => held.length).toBe(1);
  await tester(page).fill("sudo ls");
  await held[0].continue();
  await expect.poll(() => held.length).toBe(2);
  await expect(page.locator(".verdict-head")).toHaveCount(0);
  await held[1].abort();
  await expect(page.locator("#verdict")).toContainText("Sayso did not answer");

  await page.unroute("**/ui/assess_draft");
  await tester(page).fill("make");
  await expect(page.locator(".verdict-head .badge")).toHaveText("allow");
  await server.api("PUT", "/baseline", { deny: ["make"] });
  await expect(page.locator(".verdict-head")).toContainText("make in the baseline");
});

test("the tester refuses input past the limits without a crash", { tag: "@wasm" }, async ({ page, project }) => {
  await project.setPolicy({ shell: "parsed", deny: ["sudo"] });
  await openEditor(page, project);
  const verdict = page.locator("#verdict");
  await expect(verdict).toBeVisible();
  for (const [command, limit] of [["$(".repeat(10_000), /16/], [`echo ${"a ".repeat(512 * 1024)}`, /256 KiB/]]) {
    await tester(page).evaluate((box, text) => {
      box.value = text;
      box.dispatchEvent(new Event("input", { bubbles: true }));
    }, command);
    await expect(verdict.locator(".verdict-head .badge")).toHaveText("deny");
    await expect(verdict).toContainText(limit);
  }
  await tester(page).fill("echo $(sudo id)");
  await expect(verdict.locator(".verdict-head")).toContainText("Deny rule sudo");
});

test("replay lists the real calls that the draft would decide differently", async ({ page, project }) => {
  await project.setPolicy({ shell: "parsed", deny: ["curl"], ask: ["make"] });
  for (const command of ["git push", "git push", "ls", "curl example.com"]) await project.run(command);
  await answered(project, "make");
  await openEditor(page, project);
  await page.getByRole("button", { name: "Replay" }).click();
  await expect(page.locator("#replay")).toContainText("Of the last 5 calls, none would");

  await rules(page, "deny").fill("git push *");
  await expect(page.locator("#replay")).toBeHidden();
  await page.getByRole("button", { name: "Replay" }).click();
  await expect(page.locator("#replay")).toContainText("Of the last 5 calls, 3 would");
  await expect(page.locator(".changes li")).toHaveText([/curl example.com.*deny → allow/, /git push.*allow → deny.*2 times/]);
  expect((await savedPolicy(project)).deny).toEqual(["curl"]);
  await expectAccessible(page);
});

test("the tester and replay read a script as the gate did, and replay shows a change to confined", async ({ page, project }) => {
  await project.run("npm run clean", { files: { "package.json": '{"scripts": {"clean": "git clean -fdx"}}' } });
  await project.run("frobnicate", { can_confine: true });
  await openEditor(page, project);
  await page.getByLabel("Effect discard").selectOption("Ask");
  await page.getByLabel("Effect unknown").selectOption("Confine");
  await tester(page).fill("npm run clean");
  await expect(page.locator(".verdict-head")).toContainText("askIts effect");
  await expect(page.locator("#verdict")).toContainText("discard");
  await page.getByRole("button", { name: "Replay" }).click();
  await expect(page.locator(".changes li")).toHaveText([/frobnicate.*allow → confine/, /npm run clean.*allow → ask/]);
  await expectAccessible(page);
});

test("a masked secret is not replayed as shell syntax", async ({ page, project }) => {
  await project.run("deploy --password hunter2222");
  await openEditor(page, project);
  await rules(page, "deny").fill("sudo");
  await page.getByRole("radio", { name: "Refuse" }).check();
  await page.getByRole("button", { name: "Replay" }).click();
  await expect(page.locator("#replay")).toContainText("none would");
});

test("replay leads to every change, and not only the first 25", async ({ page, project }) => {
  await Promise.all(Array.from({ length: 30 }, (_, n) => project.run(`make job${n}`)));
  await openEditor(page, project);
  await rules(page, "deny").fill("make");
  await page.getByRole("button", { name: "Replay" }).click();
  await expect(page.locator(".changes li")).toHaveCount(25);
  await page.getByRole("button", { name: "Show all 30" }).click();
  await expect(page.locator(".changes li")).toHaveCount(30);
});

test("the tester denies what the gate denies, whatever the tool", async ({ page, project }) => {
  const deny = ["Agent(Explore)", "Skill(commit)", "WebFetch(domain:example.com)", "Bash(sudo *)", "Read(./.env)"];
  await project.setPolicy({ permissions: { deny } });
  await openEditor(page, project);
  for (const [place, [tool, text]] of [["Agent", "Explore"], ["Skill", "commit"], ["WebFetch", "example.com"], ["bash", "sudo ls"]].entries()) {
    await page.getByLabel("Tool", { exact: true }).fill(tool);
    await tester(page).fill(text);
    await expect(page.locator(".verdict-head")).toContainText(`denyDeny rule ${deny[place]}`);
  }
  await page.getByLabel("Tool", { exact: true }).fill("Read");
  await tester(page).fill("/home/dev/shop/.env");
  await expect(page.locator("#verdict")).toContainText("only against the project’s directory");
  await page.getByLabel("The project’s directory").fill("/home/dev/shop");
  await expect(page.locator(".verdict-head")).toContainText("Deny rule Read(./.env)");
});

test("the tester knows the standing approvals", async ({ page, server, project }) => {
  await project.setPolicy({ approve: true });
  await server.api("POST", `/projects/${project.id}/standing`, { rules: ["Bash(make *)"], span: "always" });
  await openEditor(page, project);
  await tester(page).fill("make all");
  await expect(page.locator(".verdict-head")).toContainText("allowStanding approval Bash(make *)");
});

test("the tester confines a command as the gate would for the latest agent", async ({ page, project }) => {
  await project.setPolicy({ effects: { unknown: "confine" } });
  expect((await project.run("frobnicate", { can_confine: true })).code).toBe("confined");
  await openEditor(page, project);
  await tester(page).fill("frobnicate");
  await expect(page.locator(".verdict-head")).toContainText("allowConfined");
  await page.getByRole("checkbox", { name: "Without a sandbox" }).check();
  await expect(page.locator(".verdict-head .badge")).toHaveText("ask");
});

test("rule usage counts each rule, an allow rule under approve too, and shows the dead ones", async ({ page, project }) => {
  const policy = { mode: "allow_list", shell: "parsed", allow: ["npm", "ls", "yarn"], permissions: { deny: ["WebFetch"] } };
  await project.setPolicy({ ...policy, approve: true });
  for (const command of ["npm test && ls", "npm ci && npm test"]) await answered(project, command);
  await project.call("WebFetch", { url: "https://example.com" });
  await page.goto(`/projects/${project.id}/policy/usage`);
  await expect(page.locator(".usage")).toHaveText([/^npm.*2 calls/, /^ls.*1 call/, /^yarn.*never fired/, /^WebFetch.*1 call/]);
  await expectAccessible(page);
});
