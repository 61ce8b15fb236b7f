// A project that is only watched.
import { expect, expectAccessibleOnAPhoneToo, test } from "./support/fixtures.js";

test("every page says that a project is watched, one lists what would have stopped, and a click turns the gate on", { tag: "@plain" }, async ({ page, project, server }) => {
  await project.setPolicy({ shell: "parsed", ask: ["git push *"], deny: ["sudo"] });
  await page.goto(`/projects/${project.id}/settings`);
  await page.getByLabel("Only watch this project").check();
  await page.getByRole("button", { name: "Set the gate" }).click();
  await expect(page.getByText("Sayso is only watching shop.")).toBeVisible();
  for (const command of ["ls", "git push origin main", "git push origin main", "sudo rm -rf /var/log"]) {
    expect(await project.run(command)).toMatchObject({ decision: "allow", watching: true });
  }
  for (const path of ["/", "/history", `/projects/${project.id}/policy`]) {
    await page.goto(path);
    await expect(page.getByText("Sayso is only watching shop.")).toBeVisible();
    await expectAccessibleOnAPhoneToo(page);
  }

  await page.getByRole("link", { name: "See what it would have stopped" }).click();
  await expect(page.locator("[data-source=watched] .live-row")).toHaveText([
    /Of 4 calls, the gate would have asked about 2 and denied 1/,
    /would deny.*sudo rm/,
    /would ask.*git push origin main.*2 times/,
  ]);
  await expectAccessibleOnAPhoneToo(page);
  await page.getByRole("button", { name: "Turn the gate on" }).click();
  await expect(page.getByText("The gate is on, from the next call.")).toBeVisible();
  expect(await project.run("sudo ls")).toMatchObject({ decision: "deny" });
  expect(await server.api("GET", `/projects/${project.id}`)).toMatchObject({ watching: false });
});
