import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const directories = (process.env.PATH ?? "").split(delimiter);
const browsers = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) => directories.map((d) => join(d, name)));

// With neither path, Playwright looks for its own download.
const launchOptions = { executablePath: process.env.CHROMIUM ?? browsers.find(existsSync), args: ["--disable-gpu", "--disable-quic"] };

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
    launchOptions,
  },
});
