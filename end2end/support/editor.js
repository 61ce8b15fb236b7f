// What the tests of the editor, the history and the suggestions share.
import { readFile } from "node:fs/promises";
import { expect, live } from "./fixtures.js";

/**
 * @typedef {import("@playwright/test").Page} Page
 * @typedef {import("./server.js").Project} Project
 */

/**
 * @param {Page} page
 * @param {Project} project
 */
export async function openEditor(page, project) {
  await page.goto(`/projects/${project.id}/policy`);
  await live(page);
}

/**
 * The box of rules that allow, ask or deny.
 * @param {Page} page
 * @param {"allow" | "ask" | "deny"} decision
 */
export const rules = (page, decision) => page.locator(`textarea[name="draft[${decision}]"]`);

/** @param {Page} page */
export async function save(page) {
  const before = (await page.locator("#in-force").textContent()) ?? "";
  await page.getByRole("button", { name: "Save policy" }).click();
  await expect(page.getByText("Not saved yet")).toBeHidden();
  await expect(page.locator("#in-force")).not.toHaveText(before);
}

/** @param {Project} project */
export const savedPolicy = (project) => project.server.api("GET", `/projects/${project.id}/policy`);

/**
 * Follows a link to a file, and gives its text.
 * @param {Page} page
 * @param {string} name
 */
export async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
  return readFile(await file.path(), "utf8");
}

/**
 * Runs a command that asks, and answers it.
 * @param {Project} project
 * @param {string} command
 * @param {object} answer
 */
export async function answered(project, command, answer = { decision: "allow" }) {
  const outcome = project.run(command);
  const pending = async () => (await project.server.api("GET", `/approvals?project=${project.id}`)).items;
  await expect.poll(pending, { intervals: [10] }).toHaveLength(1);
  await project.server.api("POST", `/approvals/${(await pending())[0].id}`, answer);
  return outcome;
}
