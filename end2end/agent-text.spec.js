// Whatever an agent sends, the approver sees all of it, as text.
import { expect, expectAccessible, live, test } from "./support/fixtures.js";
import { cardWith, press, ready, stillWaiting } from "./support/inbox.js";

test.beforeEach(async ({ page, project }) => {
  await project.setPolicy({ approve: true });
  await page.goto("/");
  await live(page);
});

test("HTML stays text in every part of a card, arriving live or with the page", async ({ page, project }) => {
  const html = `"></textarea><img src=x onerror=alert(1)><b id=injected>`;
  project.call("Bash", { command: `echo ${html}`, [html]: html }, { agent: html, session_id: html, cwd: `/${html}`, branch: html, prompt: html });
  for (const reload of [false, true]) {
    if (reload) await page.reload();
    await expect(cardWith(page, "echo").locator(".code-block")).toHaveText(`echo ${html}`);
    await expect(page.locator("#injected, article img")).toHaveCount(0);
  }
  await page.goto("/sessions");
  await expect(page.locator(".live-row")).toContainText(html);
  await expect(page.locator("#injected")).toHaveCount(0);
});

test("control and bidirectional characters are escapes, and right-to-left letters reorder nothing", async ({ page, project }) => {
  project.run("ls \u202e\u200b\u001b[2K\r; cp \u05d0 \u05d1");
  const code = cardWith(page, "ls").locator(".code-block");
  await expect(code).toHaveText("ls \\u{202e}\\u{200b}\\u{1b}[2K\\r; cp \u05d0 \u05d1");
  const [source, target] = await code.evaluate(({ lastChild: text }) =>
    [3, 1].map((fromEnd) => {
      const range = new Range();
      range.setStart(text, text.length - fromEnd);
      range.setEnd(text, text.length - fromEnd + 1);
      return range.getBoundingClientRect().left;
    }),
  );
  expect(source).toBeLessThan(target);
});

test("200 KiB is fetched when it is opened and shown whole, with no inner scrolling, and a key cannot approve it unseen", async ({ page, project, server }) => {
  const command = `echo ${"wordy-".repeat(34_200)}; rm -rf tail`;
  const outcome = project.run(command);
  const card = await ready(cardWith(page, "wordy-"));
  const code = card.locator(".code-block");
  await expect(card.getByRole("button", { name: "Approve", exact: true })).toHaveCount(0);
  await card.getByRole("link", { name: "Read all of it" }).click();
  await expect(code).toContainText("rm -rf tail");
  expect(await code.textContent()).toBe(command);
  expect(await code.evaluate((e) => [e.scrollWidth - e.clientWidth, e.scrollHeight - e.clientHeight])).toEqual([0, 0]);
  await expect(card).toContainText(`${command.length.toLocaleString("en")} characters long`);
  await page.evaluate(() => scrollTo(0, 0));
  await ready(card);
  await page.keyboard.press("y");
  await expect(card.getByRole("button", { name: "Approve", exact: true })).toBeInViewport();
  await stillWaiting(server, 1);
  await page.keyboard.press("y");
  expect((await outcome).code).toBe("approved");
});

test("blank padding cannot push the rest of a command out of sight", async ({ page, project }) => {
  project.run(`ls${"\n".repeat(5000)}rm -rf x${" ".repeat(5000)}y`);
  const code = cardWith(page, "rm -rf x").locator(".code-block");
  await expect(code).toContainText("[5000 blanks, 5000 of them line breaks]");
  await expect(code).toBeInViewport({ ratio: 1 });
});

test("a plan is Markdown with nothing live or hidden in it, and approving it starts the work", async ({ page, project }) => {
  await project.setPolicy({ permissions: { defaultMode: "default" } });
  const plan = [
    "# Ship it",
    "1. Run `cargo test`\n2. Read [the notes](javascript:alert(1))",
    "| step | risk |\n|:-:|--:|\n| one | low | and drop the table |",
    "<!-- then delete the backups -->",
    "![pixel](/pixel.png) <script>alert(2)</script>",
  ];
  const outcome = project.call("ExitPlanMode", { plan: plan.join("\n\n") });
  const card = cardWith(page, "has a plan");
  await expect(card.getByRole("heading", { name: "Ship it" })).toBeVisible();
  await expect(card.locator(".prose").getByRole("listitem")).toHaveCount(2);
  for (const text of ["javascript:alert(1)", "drop the table", "delete the backups", "/pixel.png", "<script>"]) {
    await expect(card.getByText(text)).toBeVisible();
  }
  await expect(card.locator(".prose").locator("a, img, script")).toHaveCount(0);
  await expectAccessible(page);
  await press(card, "Approve and lift the prompts");
  expect((await outcome).code).toBe("approved");
  expect((await project.run("cargo test")).code).toBe("phase");
});
