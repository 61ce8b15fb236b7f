import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { answered } from "./support/editor.js";
import { expect, expectAccessible, signIn, test } from "./support/fixtures.js";
import { cardWith, press } from "./support/inbox.js";
import { Project, Server } from "./support/server.js";
import { invite } from "./support/team.js";

test("a first run leads to a first decision, and a revoked token stops working until that is undone", async ({ page, server }) => {
  await page.goto("/");
  await expect(page.getByText("Three steps to your first decision")).toBeVisible();
  await expect(page.locator(".steps code")).toHaveText("sayso install");
  await page.getByRole("link", { name: "add a project here" }).click();
  await page.getByLabel("Name").fill("<shop>");
  await page.getByRole("button", { name: "Add the project" }).click();
  await expect(page.getByRole("heading", { name: "<shop>" })).toBeVisible();
  await expect(page.locator(".sentence")).toContainText("asks before discarding work");
  await page.getByRole("link", { name: "Agents" }).click();
  await page.getByLabel("Token name").fill("laptop");
  await page.getByRole("button", { name: "Make a token" }).click();
  const agent = new Project(server, "", await page.getByRole("dialog").locator("code").first().textContent());
  const sample = JSON.parse(/-d '(.*)'/.exec(await page.getByRole("dialog").locator("code").last().textContent())[1]);
  await page.getByRole("button", { name: "Close" }).click();
  await expect(page.getByText("never heard from")).toBeVisible();
  expect((await agent.run("npm test")).decision).toBe("allow");
  await expect(page.getByText("last heard from just now")).toBeVisible();

  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Revoke" }).click();
  await expect(page.getByRole("status")).toContainText("Revoked “laptop”");
  await expect(agent.run("npm test")).rejects.toThrow("401");
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(page.getByRole("status")).toContainText("works again");
  expect((await agent.run("ls")).decision).toBe("allow");
  await page.goto("/");
  await expect(page.getByRole("link", { name: "npm test" })).toBeVisible();
  await expect(page.getByText("Three steps to your first decision")).toBeVisible();
  agent.call(sample.tool, sample.input);
  await press(cardWith(page, sample.input.command), "Deny");
});

test("with no script, a token is made in pipe mode, and an error names its cause", async ({ project, server, stranger, expectedErrors }) => {
  expectedErrors.push(/400/);
  await project.setPolicy({ approve: true });
  const page = await stranger({ javaScriptEnabled: false });
  await signIn(page, `${server.link}&next=/projects/${project.id}/agents`);
  await page.getByLabel("Token name").fill("  ");
  await page.getByRole("button", { name: "Make a token" }).click();
  await expect(page.getByRole("alert")).toContainText("name is empty");
  await page.goBack();
  await page.getByLabel("Token name").fill("ci");
  await page.getByLabel("Pipe mode").selectOption("deny");
  await page.getByRole("button", { name: "Make a token" }).click();
  const agent = new Project(server, project.id, await page.locator("code").first().textContent());
  expect((await agent.run("touch x")).decision).toBe("deny");
  await page.getByRole("link", { name: "Close" }).click();
  await expect(page.getByText("pipe mode, asks denied")).toBeVisible();
});

test("a webhook set in the settings announces an ask, signed, with a link to its card", async ({ page, project, server }) => {
  const received = [];
  const receiver = createServer(async (request, response) => {
    received.push({ signature: request.headers["sayso-signature"], body: await text(request) });
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1").unref(), "listening");
  await project.setPolicy({ approve: true });
  await page.goto(`/projects/${project.id}/settings`);
  await page.getByRole("radio", { name: "JSON" }).check();
  await page.getByRole("textbox", { name: "URL" }).fill(`http://127.0.0.1:${receiver.address().port}/hook`);
  await page.getByRole("button", { name: "Save the webhook" }).click();
  await page.getByRole("button", { name: "Send a test" }).click();
  await expect(page.getByText("The test was delivered")).toBeVisible();
  const secret = await page.locator("#secret code").textContent();

  project.run("touch x");
  await expect.poll(() => received.length).toBe(2);
  const { signature, body } = received[1];
  const [, time, digest] = /t=(\d+),v1=(\w+)/.exec(signature);
  expect(createHmac("sha256", secret).update(`${time}.${body}`).digest("hex")).toBe(digest);

  await page.getByRole("checkbox", { name: "Never ask" }).check();
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect(page.getByRole("status")).toHaveText("Saved.");
  await page.getByRole("checkbox", { name: "Keep prompts off" }).check();
  await page.getByRole("button", { name: "Save this choice" }).click();
  const settings = () => server.api("GET", `/projects/${project.id}/settings`);
  await expect.poll(settings).toMatchObject({ dashboard_answers_only: true, omit_prompts: true, webhook: { format: "json", secret } });
  await page.getByLabel("Project name").fill("store");
  await page.getByRole("button", { name: "Rename" }).click();
  await expect(page.getByRole("heading", { name: "store" })).toBeVisible();
  await page.goto(JSON.parse(body).url);
  await expect(cardWith(page, "touch x")).toHaveAttribute("data-selected");
  receiver.close();
});

test("a second project of one name is refused", async ({ page, project, server, expectedErrors }) => {
  expectedErrors.push(/409/);
  await page.goto("/projects");
  await page.getByLabel("Name").fill("Shop");
  await page.getByRole("button", { name: "Add the project" }).click();
  await expect(page.getByRole("alert")).toContainText(/shop/i);
  expect((await server.api("GET", "/projects")).items).toMatchObject([{ id: project.id }]);
});

test("a project opens on its sentence, how often it asks, and what about", async ({ page, project }) => {
  await project.setPolicy({ effects: { publish: "ask" } });
  for (const command of ["ls", "pwd", "git log"]) await project.run(command);
  await answered(project, "git push");
  await page.goto(`/projects/${project.id}`);
  await expect(page.locator(".sentence")).toHaveText("Asks before publishing; otherwise allows everything.");
  await expect(page.locator(".figure")).toHaveText([/^4calls/, "1asked (25%)", "0denied (0%)"]);
  await page.getByRole("link", { name: "Changes something shared" }).click();
  await expect(page.locator(".log-row")).toHaveText([/git push/]);
});

test("an effect that the policy allows is not named as a cause of asks", async ({ page, project }) => {
  await project.setPolicy({ effects: { read: "allow", fetch: "allow", publish: "ask" } });
  await answered(project, "curl example.com && git push");
  await page.goto(`/projects/${project.id}`);
  await expect(page.locator(".usage .badge")).toHaveText(["publish"]);
});

test("a machine is listed, and one click makes its directory a project with the policy that it had", async ({ page, server }) => {
  const { token } = await server.api("POST", "/machine-tokens", { name: "claude", host: "desk", version: "0.1.0" });
  const [agent, from] = [new Project(server, "catch-all", token), { origin: "example.com/dev/blog", host: "desk", version: "0.1.0" }];
  await agent.setPolicy({ shell: "parsed", deny: ["make"] });
  await agent.run("ls", from);
  await page.goto("/machines");
  await expect(page.locator(".machine").last()).toHaveText(/^deskownerclaude0\.1\.0just now$/);
  await page.goto("/projects/catch-all");
  await page.getByRole("button", { name: "Make it a project" }).click();
  await expect(page.getByRole("heading", { name: "blog", exact: true })).toBeVisible();
  const { decision, id } = await agent.run("make", from);
  expect(decision).toBe("deny");
  expect(page.url()).toContain((await server.api("GET", `/decisions/${id}`)).project_id);
});

test("an owner is told who loses access to a checkout, sees their calls denied, and takes it back", async ({ page, server, project }) => {
  const { link } = await invite(server, "bob", { projects: { [project.id]: "approver" } });
  const signedIn = await fetch(`${server.url}/ui/sign_in_by_link`, { method: "POST", body: new URL(link).searchParams });
  const bob = /=(\w+)/.exec(signedIn.headers.get("set-cookie"))[1];
  const { token } = await server.api("POST", "/machine-tokens", { name: "claude", host: "desk" }, { token: bob });
  const run = () => new Project(server, "", token).run("ls", { origin: "example.com/dev/blog" });
  await run();
  await page.goto("/projects/catch-all");
  const question = page.waitForEvent("dialog").then((dialog) => dialog.accept().then(() => dialog.message()));
  await page.getByRole("button", { name: "Make it a project" }).click();
  expect(await question).toContain("agents of bob will be denied");
  await expect(page.getByRole("heading", { name: "blog", exact: true })).toBeVisible();
  await expect(run()).rejects.toThrow(/403.*ask an owner for the role approver/);
  expect((await server.api("GET", "/decisions")).items[0]).toMatchObject({ code: "forbidden", person: "bob" });

  await page.getByRole("link", { name: "Move example.com/dev/blog" }).click();
  await expect(page.getByRole("listitem").filter({ hasText: "Give it to shop" })).toContainText("Allows everything");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Take it back to Everything else" }).click();
  await expect(page.getByRole("heading", { name: "Everything else" })).toBeVisible();
  expect((await run()).decision).toBe("allow");
});

test("the demo's agent raises real asks and hears the answers", async ({ stranger }) => {
  const demo = await Server.start(["demo", "--no-browser"]);
  try {
    const page = await stranger();
    await signIn(page, demo.link);
    const card = cardWith(page, "cargo test");
    await card.getByRole("textbox").fill("Not now.");
    await press(card, "Deny");
    await expect.poll(() => demo.output).toContain("Not now.");
    await expect(cardWith(page, "wants to change a file")).toBeVisible();
    await page.close();
  } finally {
    await demo.remove();
  }
});
