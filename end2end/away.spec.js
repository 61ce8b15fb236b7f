// Going away in the dashboard, and the summary on coming back.
import { expect, expectAccessibleOnAPhoneToo, live, test } from "./support/fixtures.js";

const paths = (...first) => ({ count: first.length, first });
const POLICY = { shell: "parsed", ask: ["terraform"], deny: ["sudo"], approval_timeout: 3600 };

test("a night's asks do not wait, and the morning has one page of what happened", { tag: "@plain" }, async ({ page, project }) => {
  await project.setPolicy(POLICY);
  await page.goto("/");
  await page.getByRole("link", { name: "Away" }).click();
  await page.getByLabel("From now, for").selectOption("12 hours");
  await page.getByRole("button", { name: "I am away" }).click();
  await expect(page.getByText("You are away until")).toBeVisible();
  await expectAccessibleOnAPhoneToo(page);

  const lost = paths("data/dev.sqlite", "<img src=x>.md");
  const built = await project.run("make", { prompt: "Upgrade the cart to the new prices API", host: "desk" });
  await project.report(built, { changes: { made: paths("src/prices.rs"), changed: paths("src/cart.rs", "Cargo.toml") } });
  await project.report(await project.run("make clean"), { changes: { deleted: lost, lost, undo_id: "3f9c02d1" } });
  await project.report(await project.run("git push origin prices"), { exit_status: 0, changes: {} });
  await project.run("sudo apt install jq");
  expect(await project.run("terraform apply")).toMatchObject({ decision: "deny", away: true });

  await page.goto("/history");
  await page.getByRole("button", { name: "I am back" }).click();
  await expect(page.getByRole("heading", { name: "While you were away" })).toBeVisible();
  await expect(page.getByText("1 session made 5 calls: 5 files changed, 2 lost, 1 call published and 1 refused. 1 ask waits")).toBeVisible();
  await expect(page.locator(".away-session dd")).toHaveText([
    "Upgrade the cart to the new prices API",
    /deleted data\/dev.sqlite, <img src=x>.md.*changed src\/cart.rs, Cargo.toml.*made src\/prices.rs/,
    /data\/dev.sqlite.*make clean.*sayso undo 3f9c02d1/,
    "git push origin prices",
    /sudo apt install jq/,
  ]);
  await expectAccessibleOnAPhoneToo(page);

  await page.getByRole("button", { name: "Allow once" }).click();
  await expect(page.getByText("will run once")).toBeVisible();
  expect(await project.run("terraform apply")).toMatchObject({ decision: "allow" });
  await page.goto("/sessions");
  await page.getByRole("button", { name: "Dismiss" }).click();
  await expect(page.getByText("Welcome back")).toHaveCount(0);
});

test("an open page says when an absence has run out", { tag: "@wasm" }, async ({ page, server }) => {
  await page.goto("/");
  await live(page);
  await server.api("PUT", "/away", { seconds: 600 });
  await expect(page.getByText("You are away until")).toBeVisible();
  await server.api("PUT", "/away", { seconds: 1 });
  await page.getByRole("link", { name: "See what your agents did" }).click();
  await expect(page.getByText("No agent made a call.")).toBeVisible();
});
