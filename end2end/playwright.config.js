import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const directories = (process.env.PATH ?? "").split(delimiter);

/**
 * How to start the first of these browsers that is installed. With none, Playwright looks for its own download.
 * @param {string[]} names
 */
function launching(...names) {
  const found = names.flatMap((name) => directories.map((directory) => join(directory, name))).find(existsSync);
  return { executablePath: process.env.CHROMIUM ?? found, args: ["--disable-gpu", "--disable-quic"] };
}

/** The headless shell is quicker than a whole browser, but shows no notifications. */
const WHOLE_BROWSERS = ["chromium", "chromium-browser", "google-chrome"];
export const wholeBrowser = launching(...WHOLE_BROWSERS);

export default defineConfig({
  testMatch: "*.spec.js",
  workers: 2,
  timeout: 60_000,
  expect: { timeout: 10_000 },
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  use: {
    viewport: { width: 1280, height: 800 },
    locale: "en-GB",
    screenshot: "only-on-failure",
    launchOptions: launching("chromium-headless-shell", ...WHOLE_BROWSERS),
  },
});
