// People for a test, who come in as real ones do.
import { live, signIn } from "./fixtures.js";

export const PASSWORD = "correct horse & stäple";

/**
 * Invites NAME@example.com.
 * @param {import("./server.js").Server} server
 * @param {string} name
 * @param {object} roles
 * @returns {Promise<{ link: string, person: { id: string } }>}
 */
export const invite = (server, name, roles) => server.api("POST", "/people", { name, email: `${name}@example.com`, roles });

/**
 * Follows an invitation in a new browser, and chooses PASSWORD.
 * @param {() => Promise<import("@playwright/test").Page>} stranger
 * @param {string} link
 */
export async function join(stranger, link) {
  const page = await stranger();
  await signIn(page, link);
  await page.getByLabel("New password").fill(PASSWORD);
  await page.getByRole("button", { name: "Set the password" }).click();
  await live(page);
  return page;
}

/**
 * @param {import("@playwright/test").Page} page
 * @param {string} email
 * @param {string} password
 */
export async function signInByPassword(page, email, password) {
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(password);
  await page.getByRole("button", { name: "Sign in" }).click();
}
