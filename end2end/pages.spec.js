import { expect, expectAccessible, open, PHONE, signIn, test, whileLoading } from "./support/fixtures.js";
import { waiting } from "./support/inbox.js";

for (const [device, options] of [["desk", {}], ["phone", PHONE]]) {
  test(`every page is accessible in both themes on a ${device}`, async ({ server, stranger, expectedErrors }) => {
    test.slow();
    expectedErrors.push(/404.*no-such-page/);
    const page = await stranger(options);
    const check = async (...paths) => {
      for (const path of paths) {
        await open(page, path);
        await expect(whileLoading(page)).toHaveCount(0);
        await expectAccessible(page);
      }
    };
    await check("/signin", server.link);
    await signIn(page, server.link);
    await check("/", "/projects", "/sessions", "/standing", "/machines", "/no-such-page");

    const project = await server.addProject("shop", { approve: true, shell: "parsed", ask: ["git push *"], deny: ["sudo"] });
    await server.api("POST", `/projects/${project.id}/standing`, { rules: ["Bash(ls *)"], span: "hour" });
    await project.run("ls", { host: "desk", version: "0.1.0", branch: "cart", prompt: "Fix the cart" });
    await project.run("sudo ls");
    project.run(`cargo test \u202e && git push origin ${"long".repeat(40)}`);
    project.call("Edit", { file_path: "src/a.rs", old_string: "old", new_string: "new" });
    await waiting(server, 2);
    const { person, link } = await server.api("POST", "/people", { name: "reviewer", email: "reviewer@example.com", roles: {} });
    await check("/projects", `/projects/${project.id}`, `/projects/${project.id}/settings`, "/sessions", "/standing");
    await check(`/projects/${project.id}/agents`, `/projects/${project.id}/session?id=s1`, "/machines", "/projects/baseline/policy");
    await check("/people", `/people/${person.id}`, "/account");
    await page.getByRole("button", { name: "Pair a phone" }).click();
    await expect(page.getByRole("dialog")).toBeVisible();
    await expectAccessible(page);

    await page.goto("/");
    await page.getByText("Approve, and stop asking").first().click();
    await page.getByRole("button", { name: "Deny", exact: true }).first().click();
    await expect(page.getByRole("article").getByText("Denied by owner")).toBeVisible();
    await expectAccessible(page);
    await signIn(page, link);
    await expectAccessible(page);
  });
}

test("a chosen theme outranks the system's, and is remembered", async ({ page }) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.goto("/account");
  await page.emulateMedia({ colorScheme: "dark" });
  const dark = await background();
  await page.emulateMedia({ colorScheme: "light" });
  expect(await background()).not.toBe(dark);
  await page.getByRole("radio", { name: "Dark" }).check();
  await page.goto("/");
  expect(await background()).toBe(dark);
});

test("each page has a nonce of its own, and its assets are compressed and cached", { tag: "@plain" }, async ({ page }) => {
  const policy = async () => (await page.request.get("/")).headers()["content-security-policy"];
  expect(await policy()).toMatch(/^default-src 'none'; script-src 'self' 'nonce-[\w-]{22}' 'wasm-unsafe-eval';/);
  expect(await policy()).not.toBe(await policy());
  await page.goto("/");
  const sheet = await page.request.get(await page.locator("link[rel=stylesheet]").getAttribute("href"));
  expect(sheet.headers()).toMatchObject({ "content-encoding": "gzip", "cache-control": expect.stringContaining("immutable") });
});

test("the wasm is served compressed", { tag: "@wasm" }, async ({ page }) => {
  await page.goto("/");
  const wasm = await page.request.get(await page.locator("link[href$='.wasm']").getAttribute("href"));
  expect(wasm.headers()).toMatchObject({ "content-type": "application/wasm", "content-encoding": "gzip" });
});

test("the wasm starts in a browser that never reports an idle moment", { tag: "@wasm" }, async ({ page }) => {
  await page.addInitScript(() => (window.requestIdleCallback = () => 0));
  await page.goto("/");
  await expect(page.locator("html")).toHaveAttribute("data-wasm", "running");
});
