import { expect, live, newTab, test } from "./support/fixtures.js";
import { cardWith, press, ready, waiting } from "./support/inbox.js";

test.beforeEach(({ project }) => project.setPolicy({ approve: true }));

test("ten tabs share one stream, and another takes it over when its tab closes", async ({ page, context, project }) => {
  let streams = 0;
  context.on("request", (request) => (streams += Number(request.url().endsWith("/events"))));
  await page.goto("/");
  await live(page);
  const opened = streams;
  const tabs = [];
  while (tabs.length < 9) {
    tabs.push(await newTab(page));
    await tabs.at(-1).goto("/");
    await live(tabs.at(-1));
  }
  const outcome = project.run("touch x");
  for (const tab of [page, ...tabs]) await expect(cardWith(tab, "touch x")).toBeVisible();
  expect(streams).toBe(opened);
  await press(cardWith(tabs[8], "touch x"), "Approve");
  expect((await outcome).code).toBe("approved");
  for (const tab of tabs) await expect(tab).toHaveTitle("Inbox · Sayso");

  await page.close();
  project.run("touch y");
  for (const tab of tabs) await expect(cardWith(tab, "touch y")).toBeVisible();
  expect(streams).toBe(opened + 1);
});

test("a lost connection is shown, and the inbox is right again after a restart", async ({ page, project, server, expectedErrors }) => {
  expectedErrors.push(/net::ERR_/);
  await page.goto("/");
  project.run("make before");
  await ready(cardWith(page, "make before"));
  await server.stop();
  await expect(page.getByText("Connection lost")).toBeVisible();
  await press(cardWith(page, "make before"), "Approve");
  await expect(page.getByText("Sayso did not answer")).toBeVisible();

  await server.start();
  const outcome = project.run("make after");
  await press(cardWith(page, "make after"), "Approve");
  expect((await outcome).code).toBe("approved");
  await expect(page.getByText("Connection lost")).toBeHidden();
  await expect(page.locator("article:not([data-settled])")).toHaveCount(0);
});

test("the card of one's own agent comes with its ask, and needs no fetch", async ({ page, project, expectedErrors }) => {
  expectedErrors.push(/ERR_FAILED/);
  await page.goto("/");
  await live(page);
  await page.route("**/ui/cards", (route) => route.abort());
  const outcome = project.run("touch x");
  await press(cardWith(page, "touch x"), "Approve");
  expect((await outcome).code).toBe("approved");
});

test("a card that could not be fetched at first still comes, and before a later one", async ({ page, project, server, expectedErrors }) => {
  expectedErrors.push(/ERR_FAILED/);
  const theirs = await server.addColleague(project);
  await page.goto("/?agents=all");
  await live(page);
  await page.route("**/ui/cards", (route) => route.abort());
  theirs.run("touch first");
  await waiting(server, 1);
  project.run("touch second");
  await expect(page).toHaveTitle("(2) Inbox · Sayso");
  await page.unroute("**/ui/cards");
  await expect(page.getByRole("article")).toContainText(["touch first", "touch second"]);
  await ready(cardWith(page, "touch first"));
});

test("a frozen server is not called live", async ({ page, server, expectedErrors }) => {
  expectedErrors.push(/net::ERR_/);
  await page.goto("/");
  await live(page);
  server.signal("SIGSTOP");
  await expect(page.getByText("Connection lost")).toBeVisible({ timeout: 20_000 });
  server.signal("SIGCONT");
  await live(page);
});

test("with no Web Locks, as over plain HTTP, the inbox is still live", async ({ page, project }) => {
  await page.addInitScript(() => delete Navigator.prototype.locks);
  await page.goto("/");
  await live(page);
  project.run("touch x");
  await ready(cardWith(page, "touch x"));
});

test("an ask raises a notification on any page, which closes when the ask is answered", async ({ page, project, server }) => {
  // Headless Chromium has no desktop to show one on.
  await page.addInitScript(() => {
    window.shown = [];
    window.Notification = class {
      static permission = sessionStorage.permission ?? "default";
      static requestPermission = async () => (sessionStorage.permission = Notification.permission = "granted");
      constructor(title) {
        window.shown.push(Object.assign(this, { title, open: true }));
      }
      close = () => (this.open = false);
    };
  });
  await page.goto("/");
  await page.getByRole("button", { name: "Turn on notifications" }).click();
  await expect(page.getByRole("button", { name: "Turn on notifications" })).toBeHidden();
  await page.goto("/projects");
  await live(page);
  project.run("touch x");
  const shown = () => page.evaluate(() => window.shown.map(({ title, open }) => [title, open]));
  await expect.poll(shown).toEqual([["shop: an agent is waiting", true]]);
  await expect(page.getByRole("link", { name: "Inbox 1" })).toBeVisible();
  await server.api("POST", `/approvals/${(await waiting(server, 1))[0].id}`, { decision: "deny" });
  await expect.poll(shown).toEqual([["shop: an agent is waiting", false]]);
});

test("times are in the reader's zone, and a wrong clock does not bend the countdown", async ({ project, server, stranger }) => {
  const page = await stranger({ timezoneId: "Asia/Tokyo", locale: "en-GB" });
  await page.clock.setSystemTime(Date.now() + 3_600_000);
  project.run("touch x");
  await waiting(server, 1);
  await page.goto(await server.newLink());
  await page.getByRole("button", { name: "Sign in" }).click();
  await live(page);
  await expect(page.getByRole("timer")).toContainText(/1:[12]\d/);
  await page.goto("/account");
  const time = page.locator("time").first();
  const inTokyo = new Date(await time.getAttribute("datetime")).toLocaleTimeString("en-GB", { timeZone: "Asia/Tokyo" });
  await expect(time).toHaveAttribute("title", new RegExp(inTokyo));
});
