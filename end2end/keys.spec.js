// A key answers only a card that has been on screen from its start.
import { expect, live, test } from "./support/fixtures.js";
import { cardWith, ready, stillWaiting, waiting } from "./support/inbox.js";

const long = (name, lines = 60) => Array.from({ length: lines }, (_, n) => `echo ${name} ${n}`).join("\n");
const start = (card) => card.getByRole("heading").first();

test.beforeEach(async ({ page, project }) => {
  await project.setPolicy({ approve: true });
  await page.goto("/");
  await live(page);
});

test("after one long command is approved, the next opens at its start, and one Y does not approve it", async ({ page, project, server }) => {
  const first = project.run(long("first"));
  await ready(cardWith(page, "echo first"));
  await page.keyboard.press("y");
  await stillWaiting(server, 1);
  await page.keyboard.press("y");
  await first;
  await expect(cardWith(page, "echo first")).toContainText("Approved by");
  project.run(long("second"));
  const card = await ready(cardWith(page, "echo second"));
  await expect(start(card)).toBeInViewport();
  await page.keyboard.press("y");
  await stillWaiting(server, 1);
});

test("Y does not approve a card of which only the buttons show", async ({ page, project, server }) => {
  for (const [place, command] of ["make one", long("filler")].entries()) {
    project.run(command);
    await waiting(server, place + 1);
  }
  await ready(cardWith(page, "echo filler"));
  const card = cardWith(page, "make one");
  await card.locator("footer").evaluate((footer) => footer.scrollIntoView());
  await page.keyboard.press("y");
  await stillWaiting(server, 2);
  await expect(start(card)).toBeInViewport();
});

test("N does not deny a card that is out of sight", async ({ page, project, server }) => {
  for (const [place, command] of [long("filler"), "make below"].entries()) {
    project.run(command);
    await waiting(server, place + 1);
  }
  await ready(cardWith(page, "make below"));
  await page.keyboard.press("j");
  await page.evaluate(() => scrollTo(0, 0));
  await page.keyboard.press("n");
  await stillWaiting(server, 2);
});

test("a key that comes at once after Back answers nothing", async ({ page, project, server }) => {
  project.run("make one");
  await ready(cardWith(page, "make one"));
  await page.goto("/projects");
  // A key sent from here would come as late as the machine is busy, so the page presses it as soon as a card is selected.
  await page.addInitScript(() => {
    const press = new MutationObserver(() => {
      if (!document.querySelector("article[data-selected]")) return;
      press.disconnect();
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "y", bubbles: true }));
    });
    press.observe(document, { subtree: true, attributes: true });
  });
  await page.goBack();
  await expect(cardWith(page, "make one")).toHaveAttribute("data-selected");
  await stillWaiting(server, 1);
});

test("after a message and Enter deny the only card, a key answers the next", async ({ page, project }) => {
  const first = project.run("make one");
  await ready(cardWith(page, "make one"));
  await page.keyboard.press("m");
  await page.keyboard.type("No");
  await page.keyboard.press("Enter");
  expect((await first).reason).toContain("No");
  await expect(cardWith(page, "make one")).toContainText("Denied by");
  const second = project.run("make two");
  await ready(cardWith(page, "make two"));
  await page.keyboard.press("y");
  expect((await second).code).toBe("approved");
});

test("after S, letters go to the rule and answer nothing", async ({ page, project, server }) => {
  project.run("make one");
  const card = await ready(cardWith(page, "make one"));
  await page.keyboard.press("s");
  await page.keyboard.type("ny");
  await card.getByRole("button", { name: "Always" }).focus();
  await page.keyboard.type("ny");
  await stillWaiting(server, 1);
});
