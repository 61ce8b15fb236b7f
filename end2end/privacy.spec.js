// A person's calls in directories that no project owns.
import { expect, expectAccessibleOnAPhoneToo, test } from "./support/fixtures.js";
import { Project } from "./support/server.js";
import { invite, join } from "./support/team.js";

test("an approver of one project answers their own ask at home, of which an owner sees a count and a remote", async ({ page, project, server, stranger }) => {
  const ada = await join(stranger, (await invite(server, "ada", { projects: { [project.id]: "approver" } })).link);
  const shown = await ada.evaluate(async () => (await fetch("/ui/add_personal_token", { method: "POST", body: new URLSearchParams({ name: "script" }) })).text());
  const [script] = /sayso_[0-9a-f]{48}/.exec(shown);
  const { token } = await server.api("POST", "/machine-tokens", { name: "claude", host: "laptop" }, { token: script });
  const agent = new Project(server, "catch-all", token);
  await agent.setPolicy({ approve: true });
  await agent.run("ls", { origin: "laptop:/home/ada/letters", root: "/home/ada/letters", session_id: "s0", phase: "planning" });
  const heard = agent.call("Write", { file_path: "letter.txt", content: "Dear Sam" }, { origin: "example.com/ada/blog", root: "/home/ada/blog" });
  await expect(ada.getByRole("article")).toContainText("Dear Sam");

  await page.goto("/?agents=all");
  await expect(page.getByRole("article")).toHaveCount(0);
  await page.goto("/projects/catch-all");
  await expect(page.getByText("2 calls in the last week: 1 asked, 1 denied")).toBeVisible();
  await expect(page.getByText("example.com/ada/blog").first()).toBeVisible();
  await expect(page.getByRole("main")).not.toContainText("/home/ada");
  await expectAccessibleOnAPhoneToo(page);

  await ada.getByRole("button", { name: "Approve", exact: true }).click();
  await ada.goto(new URL(`/history/${(await heard).id}`, ada.url()).href);
  await expect(ada.getByRole("main")).toContainText(/8 bytes were not kept.*Only this person/s);
  await expectAccessibleOnAPhoneToo(ada);

  await page.getByRole("link", { name: "Settings" }).click();
  await expectAccessibleOnAPhoneToo(page);
  await page.getByLabel("Open them to the team").check();
  await page.getByRole("button", { name: "Set who reads" }).click();
  await expect.poll(async () => (await server.api("GET", "/status")).privacy).toBe("shared");
  await ada.goto(new URL("/projects/catch-all", ada.url()).href);
  await expect(ada.getByText("An owner has opened every other directory")).toBeVisible();
});
