import { expect, live, PHONE, signIn, test } from "./support/fixtures.js";
import { cardWith, press, ready, waiting } from "./support/inbox.js";

test.beforeEach(async ({ page, project }) => {
  await project.setPolicy({ approve: true, shell: "parsed", ask: ["git push *"] });
  await page.goto("/");
  await live(page);
});

test("an ask appears with no reload, and approving it lets the agent go on", { tag: "@plain" }, async ({ page, project }) => {
  await expect(page.getByText("Three steps")).toBeVisible();
  const outcome = project.run("touch x");
  const card = cardWith(page, "touch x");
  await expect(card).toContainText("claude wants to run a command");
  await expect(page.locator(".when-empty")).toBeHidden();
  await expect(card).toContainText("shop");
  await expect(card.getByRole("timer")).toContainText(/1:[23]\d/);
  await press(card, "Approve");
  expect(await outcome).toMatchObject({ decision: "allow", code: "approved" });
});

test("an answer shows on its card, in the title and among the latest decisions", async ({ page, project }) => {
  project.run("touch x");
  const card = cardWith(page, "touch x");
  await expect(page).toHaveTitle("(1) Inbox · Sayso");
  await press(card, "Approve");
  await expect(card).toContainText("Approved by owner");
  await expect(page).toHaveTitle("Inbox · Sayso");
  await expect(page.getByRole("complementary").getByRole("link", { name: "touch x" })).toBeVisible();
});

test("Enter in the message denies, and the agent reads the message", { tag: "@plain" }, async ({ page, project }) => {
  const outcome = project.run("npm install");
  const message = (await ready(cardWith(page, "npm install"))).getByRole("textbox", { name: "Deny with a message" });
  await message.pressSequentially("yes, but use pnpm & say why");
  await message.press("Enter");
  expect(await outcome).toMatchObject({ decision: "deny", reason: expect.stringContaining("yes, but use pnpm & say why") });
});

test("a card says when its ask timed out or was withdrawn", async ({ page, project }) => {
  const caller = new AbortController();
  project.run("make one", { signal: caller.signal });
  await ready(cardWith(page, "make one"));
  caller.abort();
  await expect(cardWith(page, "make one")).toContainText(/Withdrawn.*hung up/);
  await project.setPolicy({ approve: true, approval_timeout: 3 });
  project.run("make two");
  await expect(cardWith(page, "make two")).toContainText("nobody answered in time");
});

test("the part that caused the ask is marked, and no standing approval is offered for it", async ({ page, project }) => {
  project.run("cargo test && git push origin main");
  const card = await ready(cardWith(page, "cargo test"));
  await expect(card.locator("mark")).toHaveText(["git push origin main"]);
  await expect(card).toContainText("Ask rule");
  await expect(card.getByText("stop asking")).toHaveCount(0);
});

test("an edit and a patch are diffs, and no other field is left out", async ({ page, project }) => {
  project.call("Edit", { file_path: "src/a.rs", old_string: "same\nold", new_string: "same\nnew", replace_all: true });
  const edit = cardWith(page, "src/a.rs");
  await expect(edit.locator("del")).toHaveText(["old"]);
  await expect(edit.locator("ins")).toHaveText(["new"]);
  await expect(edit.locator("dl").first()).toHaveText("replace_alltrue");
  project.call("apply_patch", { command: "*** Begin Patch\n*** Add File: b.txt\n+hello\n*** Delete File: c.txt\n*** End Patch" });
  await expect(cardWith(page, "Delete File: c.txt")).toContainText("wants to change 2 files");
  await expect(cardWith(page, "b.txt").locator("ins")).toHaveText(["hello"]);
});

test("keys answer the selected card and move on, and a held key answers only one", async ({ page, project, server }) => {
  const outcomes = [];
  for (const command of ["make a", "make b", "make c"]) {
    outcomes.push(project.run(command));
    await ready(cardWith(page, command));
  }
  await page.keyboard.press("j");
  await ready(cardWith(page, "make b"));
  await page.keyboard.down("y");
  expect((await outcomes[1]).decision).toBe("allow");
  await expect(cardWith(page, "make c")).toHaveAttribute("data-selected");
  await ready(cardWith(page, "make c"));
  await page.keyboard.down("y");
  await page.keyboard.up("y");
  await page.keyboard.press("m");
  await page.keyboard.type("not yet\n");
  expect((await outcomes[2]).reason).toContain("not yet");
  await expect(cardWith(page, "make a")).toHaveAttribute("data-selected");
  await ready(cardWith(page, "make a"));
  await page.keyboard.press("n");
  expect((await outcomes[0]).code).toBe("rejected");
  await waiting(server, 0);
});

test("a card stays put, with its text and focus, while others arrive and are settled", async ({ page, project, server }) => {
  project.run("make first");
  const [first] = await waiting(server, 1);
  project.run("make second");
  const card = await ready(cardWith(page, "make second"));
  await card.getByRole("textbox").fill("half a sent");
  const place = await card.boundingBox();
  project.run("make third");
  await ready(cardWith(page, "make third"));
  await server.api("POST", `/approvals/${first.id}`, { decision: "deny" });
  await expect(cardWith(page, "make first")).toContainText("Denied by owner");
  await page.keyboard.type("ence");
  await expect(card.getByRole("textbox")).toHaveValue("half a sentence");
  expect(await card.boundingBox()).toEqual(place);
});

test("a key meant for a card that someone else has just answered approves no other", async ({ page, project, server }) => {
  project.run("make harmless");
  await ready(cardWith(page, "make harmless"));
  const next = project.run("make dangerous");
  await ready(cardWith(page, "make dangerous"));
  const asks = await waiting(server, 2);
  await server.api("POST", `/approvals/${asks[0].id}`, { decision: "allow" });
  await expect(cardWith(page, "make harmless")).toContainText("Approved by");
  await page.keyboard.press("y");
  await press(cardWith(page, "make dangerous"), "Deny");
  expect((await next).decision).toBe("deny");
});

test("a new card does not take the place of one that someone else has just answered", async ({ page, project, server }) => {
  project.run("make harmless");
  const card = await ready(cardWith(page, "make harmless"));
  const { x, y } = await card.getByRole("button", { name: "Approve", exact: true }).boundingBox();
  await server.api("POST", `/approvals/${(await waiting(server, 1))[0].id}`, { decision: "allow" });
  const next = project.run("make dangerous");
  await ready(cardWith(page, "make dangerous"));
  await page.mouse.click(x + 10, y + 10);
  await press(cardWith(page, "make dangerous"), "Deny");
  expect((await next).decision).toBe("deny");
});

test("a card takes no answer in the instant that it arrives", async ({ page, project }) => {
  await page.evaluate(() => {
    const pounce = () => document.querySelector("article [aria-keyshortcuts=y]")?.click();
    new MutationObserver(pounce).observe(document.querySelector(".cards"), { childList: true });
  });
  const outcome = project.run("make sudden");
  await press(cardWith(page, "make sudden"), "Deny");
  expect((await outcome).decision).toBe("deny");
});

test("a standing approval with an edited rule answers later calls until it is revoked", async ({ page, project }) => {
  const first = project.run("cargo test --lib");
  const card = await ready(cardWith(page, "cargo test --lib"));
  await page.keyboard.press("s");
  await card.getByRole("radio", { name: "Calls of this form" }).check();
  await expect(card.getByRole("textbox", { name: "Rules for calls of this form" })).toHaveValue("Bash(cargo test *)");
  await card.getByRole("textbox", { name: "Rules for calls of this form" }).fill("Bash(cargo *)");
  await press(card, "For an hour");
  expect((await first).code).toBe("approved");
  expect((await project.run("cargo build")).code).toBe("standing_approval");

  await page.getByRole("link", { name: "Standing" }).first().click();
  await expect(page.locator(".live-row")).toContainText(/Bash\(cargo \*\) owner’s agentsEnds in (1 hour|60 minutes)/);
  await page.getByRole("button", { name: "Revoke" }).click();
  await expect(page.getByRole("status")).toContainText("Revoked");
  project.run("cargo build");
  await expect(page).toHaveTitle(/^\(1\)/);
});

test("a rule that cannot be understood, or does not cover the call, is refused in place, and the ask still waits", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/400/);
  const outcome = project.run("cargo test");
  const card = await ready(cardWith(page, "cargo test"));
  await card.getByText("stop asking").click();
  await card.getByRole("radio", { name: "Calls of this form" }).check();
  await card.getByRole("textbox", { name: "Rules for calls of this form" }).fill("Bash(cargo");
  await press(card, "For this session");
  await expect(card.getByRole("alert")).toContainText("Bash(cargo");
  await card.getByRole("textbox", { name: "Rules for calls of this form" }).fill("Bash(cargo build *)");
  await press(card, "For this session");
  await expect(card.getByRole("alert")).toContainText("do not cover this call");
  await card.getByRole("textbox", { name: "Rules for calls of this form" }).fill("Bash(cargo test *)");
  await press(card, "For this session");
  expect((await outcome).code).toBe("approved");
  expect((await project.run("cargo test")).code).toBe("standing_approval");
  project.run("cargo test again", { session_id: "other" });
  await ready(cardWith(page, "cargo test again"));
});

test("a link selects its card, and later says how the ask ended", async ({ page, project, server }) => {
  project.run("make one");
  await waiting(server, 1);
  project.run("make two");
  const { id } = (await waiting(server, 2))[1];
  await page.goto("/projects");
  await page.goto(`/#ask-${id}`);
  await expect(cardWith(page, "make two")).toHaveAttribute("data-selected");
  await server.api("POST", `/approvals/${id}`, { decision: "deny" });
  await page.goto("/projects");
  await page.goto(`/#ask-${id}`);
  await expect(page.getByText("That ask is no longer waiting. Denied by owner.")).toBeVisible();
  await page.keyboard.press("y");
  await waiting(server, 1);
});

test("past fifty cards, the rest are a line each, and become cards as others are answered", async ({ page, project, server }) => {
  for (let n = 0; n < 52; n++) project.run(`make job${n}`);
  const asks = await waiting(server, 52);
  await expect(page.getByText("2 more waiting")).toBeVisible();
  await expect(page.getByRole("article")).toHaveCount(50);
  await expect(page.getByRole("link", { name: asks[51].input.command })).toBeVisible();
  await server.api("POST", `/approvals/${asks[0].id}`, { decision: "deny" });
  await expect(page.locator(`#ask-${asks[50].id}`)).toBeAttached();
});

test("if the wasm does not load, the page says so, and new asks still appear and are answered", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/ERR_FAILED|Failed to fetch|preload/);
  await page.route("**/*.wasm", (route) => route.abort());
  await page.reload();
  await expect(page.getByText("WebAssembly")).toBeVisible();
  const outcome = project.run("touch x");
  await press(cardWith(page, "touch x"), "Approve");
  expect((await outcome).code).toBe("approved");
});

test("an ask is answered with no script at all", async ({ project, server, stranger }) => {
  const page = await stranger({ javaScriptEnabled: false });
  const outcome = project.run("touch x");
  await waiting(server, 1);
  await signIn(page, await server.newLink());
  await cardWith(page, "touch x").getByRole("button", { name: "Approve" }).click();
  expect((await outcome).code).toBe("approved");
  await expect(page.getByText("Nothing is waiting for you")).toBeVisible();
});

test("on a phone, both answers are in reach and large enough for a thumb", async ({ project, server, stranger }) => {
  const page = await stranger(PHONE);
  await signIn(page, await server.newLink());
  const outcome = project.run("touch x");
  const card = await ready(cardWith(page, "touch x"));
  for (const name of ["Approve", "Deny"]) {
    const button = card.getByRole("button", { name, exact: true });
    await expect(button).toBeInViewport({ ratio: 1 });
    expect((await button.boundingBox()).height).toBeGreaterThanOrEqual(44);
  }
  await card.getByRole("button", { name: "Approve", exact: true }).tap();
  expect((await outcome).code).toBe("approved");
});
