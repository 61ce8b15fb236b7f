// Web Push, from the button to the notification. A local receiver stands in for the browser maker's push service.
import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { wholeBrowser } from "./playwright.config.js";
import { expect, expectAccessible, test } from "./support/fixtures.js";
import { cardWith, waiting } from "./support/inbox.js";
import { PASSWORD, invite, join, signInByPassword } from "./support/team.js";

test.use({ launchOptions: wholeBrowser });

/** Opens a message of one record as a browser does (RFC 8291), with no code in common with the server. */
function decrypt(body, keys, auth) {
  const [salt, sender, sealed] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
  const info = Buffer.concat([Buffer.from("WebPush: info\0"), keys.getPublicKey(), sender]);
  const secret = Buffer.from(hkdfSync("sha256", keys.computeSecret(sender), auth, info, 32));
  const derive = (name, length) => Buffer.from(hkdfSync("sha256", secret, salt, `Content-Encoding: ${name}\0`, length));
  const cipher = createDecipheriv("aes-128-gcm", derive("aes128gcm", 16), derive("nonce", 12)).setAuthTag(sealed.subarray(-16));
  const padded = Buffer.concat([cipher.update(sealed.subarray(0, -16)), cipher.final()]);
  return padded.subarray(0, padded.lastIndexOf(2)).toString();
}

/** Whether the header's token was signed with the key that the browser subscribed with (RFC 8292). */
function isSignedBy(authorization, serverKey) {
  const [, signed, signature] = /^vapid t=(.+)\.([\w-]+), k=/.exec(authorization);
  const [x, y] = [1, 33].map((start) => Buffer.from(serverKey, "base64url").subarray(start, start + 32).toString("base64url"));
  const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  return verify("sha256", Buffer.from(signed), { key, dsaEncoding: "ieee-p1363" }, Buffer.from(signature, "base64url"));
}

test("a browser turns push on, and its service worker shows an ask whose link leads through sign-in to the card", async ({ page, server, project, stranger, browserName }) => {
  test.skip(browserName !== "chromium", "only Chromium lets a test deliver a push message");
  const [keys, auth, received] = [createECDH("prime256v1"), randomBytes(16), []];
  const service = createServer(async (request, response) => {
    received.push({ authorization: request.headers.authorization, body: await buffer(request) });
    response.writeHead(201).end();
  });
  await once(service.listen(0, "127.0.0.1").unref(), "listening");
  const endpoint = `http://127.0.0.1:${service.address().port}/one`;
  await page.context().grantPermissions(["notifications"]);
  await page.addInitScript((subscription) => {
    PushManager.prototype.subscribe = async (options) => {
      window.subscribedWith = options;
      return { toJSON: () => subscription };
    };
  }, { endpoint, keys: { p256dh: keys.generateKeys("base64url"), auth: auth.toString("base64url") } });
  const devtools = await page.context().newCDPSession(page);
  const registered = new Promise((found) => devtools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations: [first] }) => first && found(first)));
  await devtools.send("ServiceWorker.enable");

  await page.goto("/account");
  await page.getByRole("button", { name: "Turn on in this browser" }).click();
  const device = page.locator("[data-source=own-devices] .live-row");
  await expect(device).toContainText("Nothing has been delivered yet");
  await expectAccessible(page);
  const { userVisibleOnly, applicationServerKey } = await page.evaluate(() => window.subscribedWith);
  expect(userVisibleOnly).toBe(true);
  await device.getByRole("button", { name: "Send a test" }).click();
  await expect(device).toContainText("Last delivery");

  // No Sayso tab is open while the ask comes.
  await page.goto("/healthz");
  await project.setPolicy({ approve: true });
  project.run("touch x");
  const [{ id }] = await waiting(server, 1);
  await expect.poll(() => received.length).toBe(2);
  expect(isSignedBy(received[1].authorization, applicationServerKey)).toBe(true);
  const data = decrypt(received[1].body, keys, auth);
  await devtools.send("ServiceWorker.deliverPushMessage", { origin: server.url, registrationId: (await registered).registrationId, data });
  const shown = () => page.evaluate(async () => (await (await navigator.serviceWorker.ready).getNotifications()).map(({ title, body, tag, data }) => ({ title, body, tag, data })));
  const url = `${server.url}/#ask-${id}`;
  await expect.poll(shown).toEqual([{ title: "claude asks in shop", body: "It waits to use Bash.", tag: id, data: url }]);

  // No test can tap a notification, so the worker is handed the event.
  const opened = await page.context().serviceWorkers()[0].evaluate(async () => {
    const [notification] = await self.registration.getNotifications();
    return new Promise((open) => {
      self.clients.openWindow = open;
      self.dispatchEvent(Object.assign(new Event("notificationclick"), { notification, waitUntil() {} }));
    });
  });
  await (await join(stranger, (await invite(server, "reviewer", { everywhere: "approver" })).link)).close();
  const signedOut = await stranger();
  await signedOut.goto(opened);
  await signInByPassword(signedOut, "reviewer@example.com", PASSWORD);
  await expect(cardWith(signedOut, "touch x")).toHaveAttribute("data-selected");

  await page.goto("/account");
  await device.getByRole("button", { name: "Turn off" }).click();
  await expect(device).toHaveAttribute("data-gone");
  service.close();
});

test("a browser that refuses, or has no push at all, says why", async ({ page }) => {
  await page.context().grantPermissions(["notifications"]);
  await page.goto("/account");
  const button = page.getByRole("button", { name: "Turn on in this browser" });
  await page.evaluate(() => {
    PushManager.prototype.subscribe = () => Promise.reject(new DOMException("Permission denied", "NotAllowedError"));
  });
  await button.click();
  await expect(page.getByRole("alert")).toHaveText("The browser did not subscribe: Permission denied");
  await page.evaluate(() => delete window.PushManager);
  await button.click();
  await expect(page.getByRole("alert")).toContainText("need HTTPS");
});
