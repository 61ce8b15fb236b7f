// Each test gets a server of its own and a `page` that is signed in as its owner.
// It fails if any page logs an error: the console is where hydration and CSP errors go.
import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";
import { Server } from "./server.js";

export { expect };

/**
 * @typedef {import("@playwright/test").Page} Page
 * @typedef {object} Fixtures
 * @property {Server} server
 * @property {import("./server.js").Project} project "shop", whose policy is `{}`.
 * @property {RegExp[]} expectedErrors Push to it what a test provokes, such as `/409/`.
 * @property {(context: import("@playwright/test").BrowserContext) => void} watch
 * @property {(options?: import("@playwright/test").BrowserContextOptions) => Promise<Page>} stranger Opens another
 *   browser, which is not signed in.
 */

export const PHONE = { viewport: { width: 375, height: 720 }, isMobile: true, hasTouch: true };

/** @type {import("@playwright/test").Fixtures<Fixtures, {}, import("@playwright/test").PlaywrightTestArgs & import("@playwright/test").PlaywrightTestOptions, import("@playwright/test").PlaywrightWorkerArgs>} */
const fixtures = {
  server: async ({}, use, info) => {
    const server = await Server.start();
    await use(server);
    if (info.status !== info.expectedStatus) await info.attach("server", { body: server.output });
    await server.remove();
  },
  baseURL: ({ server }, use) => use(server.url),
  project: async ({ server }, use) => use(await server.addProject("shop")),
  expectedErrors: ({}, use) => use([]),
  watch: async ({ expectedErrors }, use) => {
    /** @type {string[]} */
    const errors = [];
    await use((context) => {
      context.on("weberror", (error) => errors.push(String(error.error().stack)));
      context.on("console", (message) => {
        if (["error", "warning"].includes(message.type())) errors.push(`${message.text()} (${message.location().url})`);
      });
    });
    expect(errors.filter((error) => !expectedErrors.some((expected) => expected.test(error)))).toEqual([]);
  },
  page: async ({ page, server, watch }, use) => {
    watch(page.context());
    await awaitWasm(page);
    await page.request.post("/ui/sign_in_by_link", { form: { token: new URL(server.link).searchParams.get("token") ?? "" } });
    await use(page);
  },
  stranger: async ({ browser, server, watch }, use) => {
    /** @type {import("@playwright/test").BrowserContext[]} */
    const contexts = [];
    await use(async (options) => {
      const context = await browser.newContext({ baseURL: server.url, ...options });
      contexts.push(context);
      watch(context);
      const page = await context.newPage();
      if (options?.javaScriptEnabled !== false) await awaitWasm(page);
      return page;
    });
    for (const context of contexts) await context.close();
  },
};

export const test = base.extend(fixtures);

/** @param {Page} page */
export const whileLoading = (page) => page.locator("html[data-wasm=loading]");

/**
 * Holds each action until the wasm runs. Before that a form would be posted the plain way, by chance.
 * @param {Page} page
 */
export const awaitWasm = (page) => page.addLocatorHandler(whileLoading(page), async () => {});

/**
 * Opens another tab of the same browser.
 * @param {Page} page
 */
export async function newTab(page) {
  const tab = await page.context().newPage();
  await awaitWasm(tab);
  return tab;
}

/**
 * Clicks twice where a control is now, as fast as a double click and then again as a second thought.
 * @param {import("@playwright/test").Locator} control
 */
export async function clickRepeatedly(control) {
  await control.hover();
  const { mouse } = control.page();
  for (const clickCount of [1, 2, 1]) {
    await mouse.down({ clickCount });
    await mouse.up({ clickCount });
    await control.page().waitForTimeout(250);
  }
}

/**
 * Matches an address on the private host name that a browser gets as it signs in.
 * @param {string} path
 */
export const at = (path) => (/** @type {URL} */ url) => url.hostname.endsWith(".localhost") && url.href === url.origin + path;

/**
 * Opens an address, and waits until the sign-in page has moved to the browser's private host name.
 * @param {Page} page
 * @param {string} address
 */
export async function open(page, address) {
  await page.goto(address);
  await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
}

/**
 * Spends a one-time link.
 * @param {Page} page
 * @param {string} link
 */
export async function signIn(page, link) {
  await open(page, link);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.waitForURL((url) => url.pathname !== "/signin");
}

/**
 * Waits until the page is listening for events.
 * @param {Page} page
 */
export async function live(page) {
  await expect(page.locator("#connection")).toHaveText("Live", { useInnerText: true });
  await expect(whileLoading(page)).toHaveCount(0);
}

/**
 * Does as `expectAccessible` at the page's width and at a phone's.
 * @param {Page} page
 */
export async function expectAccessibleOnAPhoneToo(page) {
  const size = page.viewportSize();
  await expectAccessible(page);
  await page.setViewportSize(PHONE.viewport);
  await expectAccessible(page);
  if (size) await page.setViewportSize(size);
}

/**
 * Fails on any finding of axe-core, in either theme, and if the page is wider than its window.
 * @param {Page} page
 */
export async function expectAccessible(page) {
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().options({ preload: false }).analyze();
    const findings = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 160)} ${node.failureSummary}`));
    expect(findings, `${page.url()}, ${colorScheme}`).toEqual([]);
  }
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  expect(overflow, `${page.url()} scrolls sideways`).toBeLessThanOrEqual(0);
}
