// Finding and answering the inbox's cards as a person would.
import { expect } from "@playwright/test";

/** @typedef {import("@playwright/test").Locator} Locator */

/**
 * The newest card that holds this text.
 * @param {import("@playwright/test").Page} page
 * @param {string} text
 */
export const cardWith = (page, text) => page.getByRole("article").filter({ hasText: text }).last();

/**
 * Waits until a card is there and takes answers: one that has just arrived does not, and without the wasm it is inert.
 * @param {Locator} card
 */
export async function ready(card) {
  await expect(card.and(card.page().locator(":not([data-arming], [inert])"))).toBeVisible();
  return card;
}

/**
 * @param {Locator} card
 * @param {string} button
 */
export async function press(card, button) {
  await (await ready(card)).getByRole("button", { name: button, exact: true }).click();
}

/**
 * Fails if any of that many asks is answered in the next second.
 * @param {import("./server.js").Server} server
 * @param {number} count
 */
export async function stillWaiting(server, count) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  await waiting(server, count);
}

/**
 * Waits until the server holds this many asks, and gives them.
 * @param {import("./server.js").Server} server
 * @param {number} count
 * @returns {Promise<{ id: string, input: { command?: string } }[]>}
 */
export async function waiting(server, count) {
  await expect.poll(async () => (await server.api("GET", "/approvals")).items.length).toBe(count);
  return (await server.api("GET", "/approvals")).items;
}
