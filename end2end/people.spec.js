import { createRequire } from "node:module";
import { at, expect, live, open, signIn, test } from "./support/fixtures.js";
import { cardWith, press, ready, waiting } from "./support/inbox.js";
import { Project, Server } from "./support/server.js";
import { PASSWORD, invite, join, signInByPassword } from "./support/team.js";

test("opening a link does not spend it, and signing in does", async ({ server, stranger, expectedErrors }) => {
  expectedErrors.push(/401/);
  const [first, second] = [await stranger(), await stranger()];
  await open(second, server.link);
  await signIn(first, server.link);
  expect(await first.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: "Lax" }]);
  await second.getByRole("button", { name: "Sign in" }).click();
  await expect(second.getByRole("alert")).toContainText("has been used");
  await first.goto(server.link);
  await first.getByRole("link", { name: "Carry on" }).click();
  await live(first);
});

test("an invited person sets a password, signs out, and signs in to where they were going", async ({ page, project, stranger, expectedErrors }) => {
  expectedErrors.push(/401/);
  await page.goto("/people");
  await page.getByLabel("Name").fill("reviewer");
  await page.getByLabel("Email").fill("reviewer@example.com");
  await expect(page.getByLabel("In every project")).toHaveValue("");
  await page.getByLabel("In shop").selectOption("Approver");
  await page.getByRole("button", { name: "Make an invitation" }).click();
  const link = await page.getByRole("dialog").locator("code").textContent();
  await page.getByRole("button", { name: "Close" }).click();
  await expect(page.getByText("approver in shop")).toBeVisible();

  const theirs = await join(stranger, link);
  await theirs.goto("/account");
  await theirs.getByRole("button", { name: "Sign out" }).click();
  await theirs.waitForURL(at("/signin"));
  await theirs.goto(`/projects/${project.id}?from=chat#part`);
  await signInByPassword(theirs, "reviewer@example.com", "not the password");
  await expect(theirs.getByRole("alert")).toContainText("password is wrong");
  await expect(theirs.getByLabel("Email")).toHaveValue("reviewer@example.com");
  await signInByPassword(theirs, "reviewer@example.com", PASSWORD);
  await expect(theirs).toHaveURL(at(`/projects/${project.id}?from=chat#part`));
});

test("sign-in never leads off this server", async ({ server, stranger }) => {
  const page = await stranger();
  await signIn(page, `${server.link}&next=${encodeURIComponent(`//localhost:${new URL(server.url).port}/healthz`)}`);
  await expect(page).toHaveURL(at("/"));
});

test("single sign-on is offered only where it is set up, and keeps where the person was going", async ({ server, stranger }) => {
  const page = await stranger();
  const offer = page.getByRole("link", { name: "single sign-on" });
  await open(page, "/signin");
  await expect(offer).toHaveCount(0);
  const team = await Server.start(["serve", "--oidc-issuer", server.url, "--oidc-client-id", "sayso"]);
  try {
    await page.goto(`${team.url}/sessions`);
    await expect(offer).toHaveAttribute("href", "/auth/oidc/start?next=%2Fsessions");
  } finally {
    await team.remove();
  }
});

test("changing a password needs the current one", async ({ server, stranger, expectedErrors }) => {
  expectedErrors.push(/400/);
  const page = await join(stranger, (await invite(server, "reviewer", { everywhere: "viewer" })).link);
  await page.goto("/account");
  await page.getByLabel("Current password").fill("a wrong guess");
  await page.getByLabel("New password").fill("another long password");
  await page.getByRole("button", { name: "Set the password" }).click();
  await expect(page.getByRole("alert")).toContainText("current password is wrong");
  await page.getByLabel("Current password").fill(PASSWORD);
  await page.getByRole("button", { name: "Set the password" }).click();
  await expect(page.getByText("Your password has changed")).toBeVisible();
  await server.api("POST", "/login", { email: "reviewer@example.com", password: "another long password", name: "cli" });
});

test("the inbox opens on a person's own agents, and others see who answered", async ({ page, project, server, stranger }) => {
  await project.setPolicy({ approve: true });
  const theirs = await join(stranger, (await invite(server, "reviewer", { everywhere: "approver" })).link);
  const { token } = await server.api("POST", "/login", { email: "reviewer@example.com", password: PASSWORD, name: "cli" });
  const agent = await server.api("POST", `/projects/${project.id}/tokens`, { name: "desk" }, { token });
  new Project(server, project.id, agent.token).run("make theirs", { session_id: "s2" });
  project.run("make mine");
  await waiting(server, 2);
  await Promise.all([page.goto("/"), theirs.goto("/")]);
  await expect(page.getByRole("article")).toHaveText([/make mine/]);
  await expect(theirs.getByRole("article")).toHaveText([/make theirs/]);
  await expect(theirs).toHaveTitle(/^\(1\)/);

  await theirs.getByRole("link", { name: "Everyone’s 2" }).click();
  await expect(cardWith(theirs, "make mine")).toContainText("owner’s claude wants to run a command");
  await press(cardWith(theirs, "make mine"), "Approve");
  await expect(cardWith(page, "make mine")).toContainText("Approved by reviewer");
  await page.goto(`/#ask-${(await waiting(server, 1))[0].id}`);
  await expect(cardWith(page, "make theirs")).toHaveAttribute("data-selected");
});

test("a viewer cannot answer until promoted, and a removed person is signed out at once", async ({ page, project, server, stranger, expectedErrors }) => {
  expectedErrors.push(/40[13]/);
  await project.setPolicy({ approve: true });
  const { link, person } = await invite(server, "reviewer", { projects: { [project.id]: "viewer" } });
  const theirs = await join(stranger, link);
  project.run("touch x");
  await expect(await ready(cardWith(theirs, "touch x"))).toContainText("Only an approver");
  await theirs.goto("/people");
  await expect(theirs.getByRole("heading", { name: "Not allowed" })).toBeVisible();

  await page.goto(`/people/${person.id}`);
  await page.getByLabel("In shop").selectOption("Approver");
  await page.getByRole("button", { name: "Save the roles" }).click();
  await expect(page.getByText("Saved.")).toBeVisible();
  await theirs.goto("/");
  await press(cardWith(theirs, "touch x"), "Deny");

  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Remove this person" }).click();
  await expect(page).toHaveURL("/people");
  await expect(theirs).toHaveURL(at("/signin"));
});

test("a roles form that is out of date cannot bring back a role that was removed", async ({ page, project, server, expectedErrors }) => {
  expectedErrors.push(/412/);
  const { person } = await invite(server, "reviewer", { projects: { [project.id]: "owner" } });
  await page.goto(`/people/${person.id}`);
  await server.api("PUT", `/people/${person.id}/roles`, {});
  await page.getByLabel("In every project").selectOption("Viewer");
  await page.getByRole("button", { name: "Save the roles" }).click();
  await expect(page.getByRole("alert")).toContainText("changed");
  const { items } = await server.api("GET", "/people");
  expect(items.find(({ id }) => id === person.id).roles.projects).toEqual({});
});

test("a phone is paired by a QR code, and revoking it signs it out", async ({ page, stranger, expectedErrors }) => {
  expectedErrors.push(/401/);
  await page.goto("/account");
  await page.getByRole("button", { name: "Pair a phone" }).click();
  await expect(page.getByRole("dialog")).toContainText("--public-url");
  const picture = await page.getByRole("img", { name: "QR code" }).screenshot();
  const camera = await stranger();
  await camera.addScriptTag({ path: createRequire(import.meta.url).resolve("jsqr") });
  const link = await camera.evaluate(async (bytes) => {
    const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
    const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return window.jsQR(canvas.getImageData(0, 0, image.width, image.height).data, image.width, image.height).data;
  }, [...picture]);

  const phone = await stranger({ userAgent: "Mozilla/5.0 (iPhone) Safari/604.1" });
  await signIn(phone, link);
  await live(phone);
  await page.reload();
  page.once("dialog", (dialog) => dialog.accept());
  await page.locator(".live-row").filter({ hasText: "Safari on iPhone" }).getByRole("button", { name: "Revoke" }).click();
  await expect(phone).toHaveURL(at("/signin"));
});

test("a personal token is shown once, and acts as its person", async ({ page, server }) => {
  await page.goto("/account");
  await page.getByLabel("Token name").fill("scripts");
  await page.getByRole("button", { name: "Make a personal token" }).click();
  const token = await page.getByRole("dialog").locator("code").textContent();
  expect(await server.api("GET", "/me", undefined, { token })).toMatchObject({ name: "owner" });
  await page.getByRole("button", { name: "Close" }).click();
  await expect(page.locator(".live-row").filter({ hasText: "scripts" })).toBeVisible();
  await expect(page.locator("body")).not.toContainText(token);
});

test("a forgotten password is set again by an owner's link, and the old tokens can go with it", async ({ page, server, stranger }) => {
  const { link, person } = await invite(server, "reviewer", { everywhere: "viewer" });
  await (await join(stranger, link)).close();
  const { token } = await server.api("POST", "/login", { email: "reviewer@example.com", password: PASSWORD, name: "cli" });
  const theirs = await stranger();
  await open(theirs, "/signin");
  await expect(theirs.getByText("Forgot your password")).toContainText("An owner can give you a link");

  await page.goto(`/people/${person.id}`);
  await page.getByRole("button", { name: "Make a password link" }).click();
  await signIn(theirs, await page.getByRole("dialog").locator("code").textContent());
  await theirs.getByLabel("New password").fill("another long password");
  await theirs.getByRole("checkbox", { name: "Also end all my tokens" }).check();
  await theirs.getByRole("button", { name: "Set the password" }).click();
  await live(theirs);
  await server.api("POST", "/login", { email: "reviewer@example.com", password: "another long password", name: "cli" });
  await expect(server.api("GET", "/me", undefined, { token })).rejects.toThrow("401");
});

test("People shows who has yet to join and mends a name, and a link says whose it is and what for", async ({ page, server, stranger }) => {
  const { link } = await invite(server, "reviwer", { everywhere: "viewer" });
  await page.goto("/people");
  await expect(page.locator(".live-row", { hasText: "has not joined yet" })).toHaveText([/^reviwer/]);
  await page.getByRole("link", { name: "reviwer" }).click();
  await page.getByLabel("Name").fill("reviewer");
  await page.getByLabel("Email").fill("reviewer@example.com");
  await page.getByRole("button", { name: "Change" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("reviewer");
  const theirs = await stranger();
  await open(theirs, link);
  await expect(theirs.getByRole("main")).toContainText("an invitation for reviewer");
  await join(stranger, link);
  await server.api("POST", "/login", { email: "reviewer@example.com", password: PASSWORD, name: "cli" });
  await page.goto("/people");
  await expect(page.getByText("has not joined yet")).toHaveCount(0);
});

test("removing the built-in owner warns of the agents that stop", async ({ server, stranger }) => {
  await server.api("POST", "/machine-tokens", { name: "claude", host: "desk" });
  const page = await join(stranger, (await invite(server, "lead", { everywhere: "owner" })).link);
  await page.goto("/people/owner");
  const question = page.waitForEvent("dialog").then((dialog) => dialog.dismiss().then(() => dialog.message()));
  await page.getByRole("button", { name: "Remove this person" }).click();
  expect(await question).toContain("ends the tokens of claude on desk");
});

test("another owner demotes the built-in one, and promotes it again", async ({ server, stranger }) => {
  const page = await join(stranger, (await invite(server, "lead", { everywhere: "owner" })).link);
  for (const role of ["viewer", "owner"]) {
    await page.goto("/people/owner");
    await page.getByLabel("In every project").selectOption(role);
    await page.getByRole("button", { name: "Save the roles" }).click();
    await expect(page.getByText("Saved.")).toBeVisible();
    expect((await server.api("GET", "/me")).roles.everywhere).toBe(role);
  }
});

test("a token's row says its project, machine and last use, and commands share one row", async ({ page, project, server }) => {
  await project.run("ls", { host: "desk" });
  for (let n = 0; n < 3; n++) await server.run("project", "list");
  await page.goto("/account");
  const rows = page.locator("[data-source=own-tokens] .live-row");
  await expect(rows).toHaveText([/laptop.*in shop · on desk.*last heard from/, /script.*last used/, /The command line.*3 tokens/]);
});
