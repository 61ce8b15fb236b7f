// The programs that use the tests' fixtures and are no tests: `npm run screenshots` and `npm run measure`.
import { defineConfig } from "@playwright/test";
import tests from "./playwright.config.js";

export default defineConfig(tests, { testMatch: ["screenshots.js", "measure.js"] });
