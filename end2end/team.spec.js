// What a team needs after its first day: powers that end, tidying, and notices that say how they fared.
import { once } from "node:events";
import { createServer } from "node:http";
import { answered } from "./support/editor.js";
import { expect, expectAccessible, test } from "./support/fixtures.js";
import { cardWith, press, ready, stillWaiting } from "./support/inbox.js";
import { Project } from "./support/server.js";
import { PASSWORD, invite, join } from "./support/team.js";

/** An approver's browser, and an agent of theirs. */
async function approver({ server, project, stranger }) {
  const page = await join(stranger, (await invite(server, "reviewer", { everywhere: "approver" })).link);
  const { token } = await server.api("POST", "/login", { email: "reviewer@example.com", password: PASSWORD, name: "cli" });
  const agent = await server.api("POST", `/projects/${project.id}/tokens`, { name: "desk" }, { token });
  return { theirs: page, agent: new Project(server, project.id, agent.token) };
}

async function stopAsking(page, text) {
  const card = await ready(cardWith(page, text));
  await card.getByText("stop asking").click();
  return card;
}

test("a standing approval is for its maker's agents, unless they choose everyone's and the project lets them", async ({ page, server, project, stranger }) => {
  await project.setPolicy({ approve: true });
  const { theirs, agent } = await approver({ server, project, stranger });
  await theirs.goto("/");
  agent.run("make a");
  await press(await stopAsking(theirs, "make a"), "Always");
  expect((await agent.run("make a")).code).toBe("standing_approval");
  project.run("make a");
  await stillWaiting(server, 1);

  agent.run("touch b");
  const card = await stopAsking(theirs, "touch b");
  await card.getByRole("radio", { name: "Everyone’s agents" }).check();
  await expectAccessible(theirs);
  await press(card, "Always");
  expect((await project.run("touch b")).code).toBe("standing_approval");
  await page.goto("/standing");
  await expect(page.locator(".live-row")).toHaveText([/everyone’s agents.*used 1 time, last/, /reviewer’s agents.*used 1 time, last/]);

  await page.goto(`/projects/${project.id}/settings`);
  await page.getByRole("checkbox", { name: "Only owners" }).check();
  await page.getByRole("button", { name: "Save who may" }).click();
  await expect(page.getByRole("status")).toHaveText("Saved.");
  agent.run("mkdir c");
  await expect((await stopAsking(theirs, "mkdir c")).getByRole("radio", { name: "Everyone’s agents" })).toHaveCount(0);
});

test("an approval from a teammate's card, or from a suggestion, is for that teammate's agents", async ({ page, server, project }) => {
  await project.setPolicy({ approve: true });
  const agent = await server.addColleague(project);
  await page.goto("/?agents=all");
  const outcome = agent.run("make a");
  const card = await stopAsking(page, "make a");
  await expect(card.getByRole("radio", { name: "Only approver’s agents" })).toBeChecked();
  await press(card, "Always");
  await outcome;
  for (let n = 0; n < 3; n++) await answered(agent, "cargo test");
  await page.goto(`/projects/${project.id}/suggestions`);
  await page.getByRole("button", { name: "Always allow" }).click();
  await expect(page.getByRole("status")).toContainText("for the agents of approver");
  for (const command of ["make a", "cargo test"]) {
    expect((await agent.run(command)).code).toBe("standing_approval");
    project.run(command);
  }
  await stillWaiting(server, 2);
});

test("many standing approvals are revoked at once, and that can be undone", async ({ page, server, project }) => {
  const path = `/projects/${project.id}/standing`;
  await server.api("POST", path, { rules: ["Bash(make *)", "Bash(touch *)"], span: "always" });
  await server.api("POST", path, { rules: ["Bash(ls *)"], span: "always", reach: "own" });
  await page.goto("/standing");
  await page.getByLabel("Many at once").selectOption("Those for everyone’s agents");
  await page.getByRole("button", { name: "End them" }).click();
  await expect(page.getByRole("status")).toContainText("Revoked 2 standing approvals");
  expect((await server.api("GET", path)).items).toMatchObject([{ rule: "Bash(ls *)" }]);
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(page.getByRole("status")).toContainText("2 standing approvals are in force again");
  expect((await server.api("GET", path)).items).toHaveLength(3);
});

test("a project is archived and restored, and its history and roles stay", async ({ page, server, project }) => {
  const { person } = await invite(server, "reviewer", { projects: { [project.id]: "approver" } });
  await project.run("make before");
  await page.goto(`/projects/${project.id}/settings`);
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Archive this project" }).click();
  await expect(page.getByText("No projects yet")).toBeVisible();
  await expectAccessible(page);
  await expect(project.run("ls")).rejects.toThrow("shop is archived");
  await page.getByRole("link", { name: "shop" }).click();
  await expect(page.getByRole("main")).toContainText("make before");
  await page.goto(`/projects/${project.id}`);
  await expect(page.getByText("This project is archived")).toBeVisible();
  await page.goto(`/people/${person.id}`);
  await expect(page.getByLabel("In shop")).toHaveValue("approver");

  await page.goto("/projects");
  await page.getByRole("button", { name: "Restore" }).click();
  await expect(page.getByRole("status")).toContainText("Restored");
  expect((await project.run("ls")).decision).toBe("allow");
});

test("the settings show a webhook's last delivery and failure, and test the address in the field", async ({ page, server, project, expectedErrors }) => {
  expectedErrors.push(/400/);
  const paths = [];
  let status = 404;
  const receiver = createServer((request, response) => {
    paths.push(request.url);
    response.writeHead(status).end("no_service");
  });
  await once(receiver.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${receiver.address().port}`;
  await server.api("PUT", `/projects/${project.id}/settings`, { webhook: { url: `${url}/saved`, format: "slack" } });
  await page.goto(`/projects/${project.id}/settings`);
  const [fared, send] = [page.locator("[data-source=deliveries]"), page.getByRole("button", { name: "Send a test" })];
  await expect(fared).toHaveText("Nothing has been delivered yet.");
  await send.click();
  await expect(page.getByRole("alert")).toContainText("404 Not Found: no_service");
  await page.reload();
  await expect(fared).toContainText(/failing Last failure.*no_service/);

  status = 200;
  await send.click();
  await expect(fared).toContainText(/Last delivery.*Last failure/);
  await expect(fared).not.toContainText("failing");
  await page.getByRole("textbox", { name: "URL" }).fill(`${url}/typed`);
  await send.click();
  await expect.poll(() => paths).toEqual(["/saved", "/saved", "/typed"]);
  receiver.close();
});
