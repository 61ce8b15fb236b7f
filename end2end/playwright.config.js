import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const directories = (process.env.PATH ?? "").split(delimiter);
const browsers = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) => directories.map((d) => join(d, name)));

// With neither path, Playwright looks for its own download.
const chromium = { launchOptions: { executablePath: process.env.CHROMIUM ?? browsers.find(existsSync), args: ["--disable-gpu", "--disable-quic"] } };
/** A stock Firefox, driven through WebDriver BiDi. */
const firefox = { browserName: /** @type {const} */ ("firefox"), channel: "moz-firefox", launchOptions: { executablePath: process.env.FIREFOX } };

export default defineConfig({
  testMatch: "*.spec.js",
  workers: 1,
  timeout: 60_000,
  expect: { timeout: 10_000 },
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  use: {
    viewport: { width: 1280, height: 800 },
    locale: "en-GB",
    screenshot: "only-on-failure",
    ...(process.env.FIREFOX ? firefox : chromium),
  },
});
