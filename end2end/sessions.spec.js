import { answered } from "./support/editor.js";
import { expect, expectAccessible, live, test } from "./support/fixtures.js";
import { waiting } from "./support/inbox.js";

test("a person ends a session's phase, pauses it and resumes it", async ({ page, project, server }) => {
  await project.setPolicy({ permissions: { defaultMode: "default" } });
  await page.goto("/sessions");
  await live(page);
  const plan = project.call("ExitPlanMode", { plan: "Do it." });
  await server.api("POST", `/approvals/${(await waiting(server, 1))[0].id}`, { decision: "allow" });
  await plan;
  const row = page.locator(".live-row").filter({ hasText: "claude in shop" });
  await expect(row).toContainText("implement");
  await row.getByRole("button", { name: "End the phase" }).click();
  await expect(row).not.toContainText("implement");

  const asked = project.run("make");
  await waiting(server, 1);
  await row.getByRole("button", { name: "Pause" }).click();
  expect((await asked).code).toBe("paused");
  expect((await project.call("Read", { file_path: "a" })).code).toBe("paused");
  await row.getByRole("button", { name: "Resume" }).click();
  await expect(row.getByRole("button", { name: "Pause" })).toBeEnabled();
  expect((await project.call("Read", { file_path: "a" })).decision).toBe("allow");
});

test("calls that name no session can be paused too", async ({ page, project }) => {
  await project.run("make", { session_id: undefined });
  await page.goto("/sessions");
  await page.getByRole("button", { name: "Pause" }).click();
  await expect(page.getByRole("button", { name: "Resume" })).toBeEnabled();
  expect((await project.run("make", { session_id: undefined })).code).toBe("paused");
});

test("sessions are told apart by task, branch and directory, can be filtered, and are paused one at a time", async ({ page, project }) => {
  await project.run("ls", { session_id: "0199aaaa-1111-cart0001", prompt: "Fix the cart", branch: "cart" });
  await project.run("ls", { session_id: "0199aaaa-1111-till0002", prompt: "Fix the till" });
  const unnamed = (root) => project.run("pwd", { session_id: undefined, root });
  for (const root of ["/srv/blog", "/srv/wiki"]) await unnamed(root);
  await page.goto("/sessions");
  await expect(page.locator(".live-row")).toHaveText([/wiki/, /blog/, /^Fix the till.*till0002/, /^Fix the cart.*cart0001 · on cart · \/home\/dev\/shop/]);
  await expectAccessible(page);
  await page.getByRole("searchbox").fill("BLOG");
  await page.keyboard.press("Enter");
  await expect(page.locator(".live-row")).toHaveText([/blog/]);
  await page.getByRole("button", { name: "Pause" }).click();
  await expect(page.getByRole("button", { name: "Resume" })).toBeEnabled();
  expect([(await unnamed("/srv/blog")).code, (await unnamed("/srv/wiki")).code]).toEqual(["paused", "allowed"]);
  await page.locator(".live-row").getByRole("link").click();
  await expect(page.locator(".log-row")).toHaveCount(2);
});

test("a session's page has its task, its state, a summary, and each ask with its answer as one row", async ({ page, project, server }) => {
  await project.setPolicy({ shell: "parsed", deny: ["sudo"], ask: ["git push *"] });
  await project.call("Edit", { file_path: "src/cart.rs", old_string: "a", new_string: "b" }, { prompt: "Fix the cart", branch: "cart" });
  await answered(project, "git push origin cart");
  await project.run("sudo ls", { branch: "cart" });
  await project.run("ls", { session_id: "other" });
  await page.goto("/sessions");
  await page.locator(".live-row", { hasText: "session s1" }).getByRole("link").click();
  await expect(page.locator("dl")).toContainText(/Fix the cart.*\/home\/dev\/shop.*cart/);
  await expect(page.getByText("working")).toBeVisible();
  await expect(page.locator(".thirds > *")).toHaveText(["ChangedSayso cannot know what these changed:src/cart.rs", "Publishedgit push origin cart", "Refusedsudo ls"]);
  await expect(page.locator(".log-row")).toHaveText([/sudo ls/, /git push.*Asked · Approved by owner/, /Edit src\/cart.rs/]);

  const asked = project.run("git push --tags");
  await waiting(server, 1);
  await expect(page.locator(".badge", { hasText: "waiting for an answer" })).toBeVisible();
  await expectAccessible(page);
  await page.getByRole("button", { name: "Pause" }).click();
  expect((await asked).code).toBe("paused");
});
