// What a card says, and that what a person types or is shown reaches the other side unchanged.
import { savedPolicy } from "./support/editor.js";
import { expect, expectAccessible, expectAccessibleOnAPhoneToo, live, test } from "./support/fixtures.js";
import { cardWith, press, ready, stillWaiting, waiting } from "./support/inbox.js";

test.beforeEach(async ({ page, project }) => {
  await project.setPolicy({ approve: true });
  await page.goto("/");
  await live(page);
});

test("a card leads with what is at stake, and says what the agent was doing", async ({ page, project }) => {
  await project.setPolicy({ effects: { discard: "ask", publish: "ask" } });
  for (const command of ["pwd", "ls", "git status", "git log"]) await project.run(command);
  const context = { branch: "cart", push_target: "origin/cart", prompt: "Fix the rounding" };
  project.call("Bash", { command: "git reset --hard && git push", description: "Start again" }, context);
  const card = await ready(cardWith(page, "git reset --hard"));
  await expect(card.getByRole("heading")).toContainText(/git reset --hard.*discards/);
  await expect(card).toHaveAttribute("data-weight", "deny");
  await expect(card.locator(".effects .badge").first()).toHaveText("discard");
  await expect(card).toHaveCSS("border-left-width", "3px");
  await expect(card.locator(".origin")).toContainText(/on cart.*session s1/);
  await expect(card.locator("dd")).toHaveText(["origin/cart", "Start again", "Fix the rounding", "lsgit statusgit log"]);
  await expectAccessible(page);
});

test("a card says what a discard would lose, and that approving a host lasts for the session", async ({ page, project }) => {
  await project.setPolicy({ effects: { discard: "ask" } });
  project.run("git reset --hard", { loss: "3 files with uncommitted changes. Undo covers this." });
  await expect(cardWith(page, "git reset").locator("dl")).toHaveText("Would lose3 files with uncommitted changes. Undo covers this.");
  const reach = (reached_by = "frobnicate") => project.call("WebFetch", { url: "https://example.com/" }, { reached_by });
  const first = reach();
  await expect(cardWith(page, "example.com")).toContainText(/running code in the sandbox.*Approving opens it to this program for the rest of the session/);
  await press(cardWith(page, "example.com"), "Approve");
  await first;
  expect((await reach()).code).toBe("standing_approval");
  reach("another");
  await expect(cardWith(page, "another")).toContainText("wants to reach example.com");
});

test("a card grants the project just what its confined code asks for", async ({ page, server, project }) => {
  await project.setPolicy({ shell: "parsed", effects: { run: "confine_or_allow" } });
  const run = () => project.run("SAYSO_GRANT=socket:/run/postgresql npm test", { can_confine: true, root: "/home/dev/shop" });
  const first = run();
  const card = await ready(cardWith(page, "npm test"));
  await expect(card).toContainText("may use the socket /run/postgresql");
  await card.getByText("Stop asking").click();
  await expectAccessibleOnAPhoneToo(page);
  await press(card, "Grant it to the project");
  expect(await first).toMatchObject({ code: "approved", limits: { grants: ["socket:/run/postgresql"] } });
  await expect.poll(async () => (await server.api("GET", `/projects/${project.id}/policy`)).grants).toEqual(["socket:/run/postgresql"]);
  expect(await run()).toMatchObject({ code: "confined", limits: { grants: ["socket:/run/postgresql"] } });

  await page.goto(`/projects/${project.id}/policy`);
  await expect(page.getByLabel("What code in the sandbox may also reach")).toHaveValue(/socket:\/run\/postgresql/);
});

test("advice for the agent is not shown to the person", async ({ page, project }) => {
  await project.setPolicy({ shell: "parsed", deny: ["sudo"] });
  project.run("$TOOL --version");
  await expect(cardWith(page, "$TOOL")).toContainText("Cannot be checked");
  await expect(cardWith(page, "$TOOL")).not.toContainText("Name the program");
});

test("an owner can stop being asked about an effect, and undo that", async ({ page, project }) => {
  await project.setPolicy({ effects: { install: "ask" } });
  const outcome = project.run("npm install zod");
  const card = await ready(cardWith(page, "npm install zod"));
  await card.getByText("stop asking").click();
  await expect(card.locator(".width").getByRole("radio")).toHaveCount(4);
  await card.getByRole("radio", { name: "effect is install" }).check();
  const other = project.run("npm install left-pad");
  await ready(cardWith(page, "left-pad"));
  await press(card, "Allow it in the policy");
  expect((await outcome).code).toBe("approved");
  expect(await other).toMatchObject({ decision: "allow", code: "effect" });
  await expect.poll(() => savedPolicy(project)).toEqual({ effects: { install: "allow" } });
  await page.getByRole("button", { name: "Undo" }).click();
  await expect.poll(() => savedPolicy(project)).toEqual({ effects: { install: "ask" } });
});

test("each width says what it covers, Enter chooses none, and the first covers only that call", async ({ page, project, server }) => {
  const query = (sql) => project.call("mcp__db__query", { sql });
  const first = query("SELECT count(*) FROM users");
  const card = await ready(cardWith(page, "SELECT count"));
  await card.getByText("stop asking").click();
  await expect(card.locator(".width > label")).toHaveText(["This exact call", "Any use of this tool"]);
  await card.getByRole("radio", { name: "This exact call" }).press("Enter");
  await stillWaiting(server, 1);
  await expectAccessible(page);
  await press(card, "Always");
  await first;
  expect((await query("SELECT count(*) FROM users")).code).toBe("standing_approval");
  query("DROP TABLE users");
  await ready(cardWith(page, "DROP TABLE"));
  await page.goto("/standing");
  await expect(page.locator(".live-row")).toContainText(/^Exactly mcp__db__query.*SELECT count.*, in \/home\/dev\/shop owner’s agents/);
});

test("a plan says which prompts would go, and Y keeps them all", async ({ page, project, server }) => {
  await project.setPolicy({ shell: "parsed", ask: ["git push *"], effects: { edit: "ask", discard: "ask" }, permissions: { ask: ["WebFetch"] } });
  const plan = project.call("ExitPlanMode", { plan: "Do it." });
  const card = await ready(cardWith(page, "has a plan"));
  await expect(card.locator(".lifts p")).toHaveText([/the effect edit; the ask rule WebFetch/, /still ask: the effect discard; the ask rule git push \*/]);
  await page.keyboard.press("y");
  expect((await plan).code).toBe("approved");
  project.call("Write", { file_path: "a.txt", content: "x" });
  await waiting(server, 1);
});

test("an approver is told why an approval did not count", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/409/);
  const outcome = project.run("make deploy");
  const card = await ready(cardWith(page, "make deploy"));
  await page.route("**/ui/answer", async (route) => {
    await project.setPolicy({ deny: ["make"] });
    await route.continue();
  });
  await press(card, "Approve");
  expect((await outcome).code).toBe("deny_rule");
  await expect(page.locator(".toast")).toContainText(/did not count.*(rule|policy)/);
});

test("the inbox's size does not depend on that of the inputs", async ({ page, project, server }) => {
  for (const n of [1, 2, 3]) project.call("Write", { file_path: `big${n}.txt`, content: "line of text\n".repeat(80_000) });
  await waiting(server, 3);
  expect((await (await page.request.get("/")).body()).length).toBeLessThan(200_000);
});

// The rule for such code holds all of its text.
for (const [what, command] of [["two lines", "python3 -c 'print(1)\nprint(2)'"], ["an emoji", `python3 -c 'print("❤️ 👩‍💻")'`]]) {
  test(`"Always" on a command with ${what} saves a rule that matches it`, async ({ page, project }) => {
    const first = project.run(command);
    const card = await ready(cardWith(page, "python3"));
    await card.getByText("stop asking").click();
    await press(card, "Always");
    await first;
    expect((await project.run(command, { signal: AbortSignal.timeout(10_000) })).code).toBe("standing_approval");
  });
}

for (const button of ["Approve", "Deny"]) {
  test(`a message typed before ${button} reaches the agent as it was typed`, async ({ page, project }) => {
    const outcome = project.run("make");
    const card = await ready(cardWith(page, "make"));
    await card.getByRole("textbox").fill("Use API_KEY=dummy");
    await press(card, button);
    expect((await outcome).reason).toContain("Use API_KEY=dummy");
  });
}

test("masking hides no change, a patch's headers are no change, and emptying a file is warned of", async ({ page, project }) => {
  project.call("Edit", { file_path: "a.py", old_string: "token=settings.token", new_string: "token=settings.admin" });
  await expect(cardWith(page, "a.py").locator("del, ins")).toHaveCount(2);
  project.call("apply_patch", { patch: "--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-old\n+new\n" });
  await expect(cardWith(page, "b.txt").locator("del, ins")).toHaveText(["old", "new"]);
  project.call("Write", { file_path: "c.txt", content: "" });
  await expect(cardWith(page, "c.txt")).toContainText("This empties the file");
});
