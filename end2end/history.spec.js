import { answered, download } from "./support/editor.js";
import { expect, expectAccessible, live, PHONE, signIn, test } from "./support/fixtures.js";

const commands = (page) => page.locator(".log-row .code");

test("decisions appear live, newest first, and the chart counts them", async ({ page, project }) => {
  await project.setPolicy({ deny: ["sudo"] });
  await page.goto("/history");
  await live(page);
  await expect(page.getByText("No decisions yet")).toBeVisible();
  for (const command of ["ls", "pwd", "sudo ls"]) await project.run(command);
  await expect(commands(page)).toHaveText(["sudo ls", "pwd", "ls"]);
  await expect(page.locator(".legend li")).toHaveText(["2 allow", "0 ask", "1 deny"]);
  await expect(page.locator(".log-heads")).toHaveText("DecisionCallEffectsWhyWhoWhen");
  await expect(page.locator(".log-row").first()).toContainText("Deny rule");
  await expectAccessible(page);
});

test("search and filters narrow the rows and the chart, and live in the address", async ({ page, server, project }) => {
  await project.setPolicy({ deny: ["cargo publish"] });
  for (const command of ["cargo test", "cargo publish", "ls"]) await project.run(command);
  await project.call("Read", { file_path: "Cargo.toml" });
  await (await server.addProject("blog")).run("cargo build");
  await page.goto("/history");
  await page.getByRole("searchbox").pressSequentially("carg");
  await expect(commands(page)).toHaveText(["cargo build", "Cargo.toml", "cargo publish", "cargo test"]);
  await page.getByLabel("Project", { exact: true }).selectOption("shop");
  await page.getByLabel("Decision", { exact: true }).selectOption("allow");
  await page.getByLabel("Tool").selectOption("Bash");
  await expect(page).toHaveURL(`/history?q=carg&project=${project.id}&decision=allow&tool=Bash`);
  await expect(commands(page)).toHaveText(["cargo test"]);
  await page.reload();
  await expect(commands(page)).toHaveText(["cargo test"]);
  await expect(page.locator(".legend li")).toHaveText(["1 allow", "0 ask", "0 deny"]);
  await page.getByRole("searchbox").fill(`'"; DROP TABLE --`);
  await expect(page.getByText("No decisions match")).toBeVisible();
});

test("dates, effect, person and answerer narrow the rows and the chart, and a quoted search is a phrase", async ({ page, project, stranger }) => {
  await project.setPolicy({ shell: "parsed", ask: ["git push *"] });
  await project.run("echo push git", { host: "desk" });
  await answered(project, "git push");
  for (const [query, expected] of [
    ["effect=publish&decision=allow", ["git push"]],
    ["answered_by=OWNER", ["git push"]],
    ["person=Owner&tool=bash&q=echo", ["echo push git"]],
    ['q="push git"', ["echo push git"]],
  ]) {
    await page.goto(`/history?${query}`);
    await expect(commands(page), query).toHaveText(expected);
  }
  await expect(page.locator(".log-row")).toContainText("owner on desk");

  const abroad = await stranger({ timezoneId: "Pacific/Kiritimati", storageState: await page.context().storageState() });
  const day = (ahead) => new Date(Date.now() + ahead * 86_400_000).toLocaleDateString("sv", { timeZone: "Pacific/Kiritimati" });
  await abroad.goto("/history");
  await abroad.getByLabel("Until").fill(day(-1));
  await expect(abroad.getByText("No decisions match")).toBeVisible();
  await expect(abroad.locator(".legend li")).toHaveText(["0 allow", "0 ask", "0 deny"]);
  await abroad.getByLabel("Since").fill(day(0));
  await abroad.getByLabel("Until").fill(day(0));
  await expect(commands(abroad)).toHaveCount(3);
  await expect(abroad.locator(".legend li")).toHaveText(["2 allow", "1 ask", "0 deny"]);
});

test("pages and exports reach every row once", async ({ page, project }) => {
  await Promise.all(Array.from({ length: 260 }, (_, n) => project.run(`echo ${n}`)));
  await page.goto("/history?q=echo");
  const first = await commands(page).allTextContents();
  await page.getByRole("link", { name: "Older" }).click();
  await expect(page).toHaveURL(/cursor=.*q=echo/);
  const second = await commands(page).allTextContents();
  const exported = (await download(page, "Export JSONL")).trimEnd().split("\n").map((line) => JSON.parse(line).input.command);
  expect(new Set(exported).size).toBe(260);
  expect(exported).toHaveLength(260);
  expect(exported.slice(0, 100)).toEqual([...first, ...second]);
});

test("the CSV follows the filters as soon as they are typed, and a formula stays text", async ({ page, project }) => {
  await project.run('=HYPERLINK("x","é")', { agent: "@bot" });
  await project.call("Read", { file_path: "a.txt" });
  await page.goto("/history");
  await page.getByRole("searchbox").fill("hyperlink");
  const lines = (await download(page, "Export CSV")).trimEnd().split("\r\n");
  expect(lines).toHaveLength(2);
  expect(lines[1]).toContain(`"'@bot","s1","Bash","'=HYPERLINK(""x"",""é"")","allow"`);
});

test("a decision's page explains it, with its revision, who answered and how fast", async ({ page, project, stranger }) => {
  await project.setPolicy({ shell: "parsed", ask: ["git push *"] });
  await answered(project, "echo '<b>\u202e' && git push", { decision: "deny", message: "Not on Friday" });
  await page.goto("/history");
  await expect(page.locator(".log-row > .badge")).toHaveText(["deny", "ask"]);
  await page.locator(".log-row").first().click();
  await expect(page.locator(".code-block")).toHaveText("echo '<b>\\u{202e}' && git push");
  await expect(page.locator("mark")).toHaveText("git push");
  await expect(page.locator(".verdict-head")).toContainText("Ask rule git push *");
  await expect(page.getByText("Denied by owner: Not on Friday")).toBeVisible();
  await expect(page.locator("dl")).toContainText(/Answered by\s*owner\s*Waited\s*[\d.]+ m?s.*Revision 2/);
  await expectAccessible(page);

  const phone = await stranger({ ...PHONE, storageState: await page.context().storageState() });
  for (const url of [page.url(), "/history"]) {
    await phone.goto(url);
    await expectAccessible(phone);
  }
});

test("someone with a role in one project sees no other's rows, counts or studies", async ({ server, project, stranger }) => {
  const blog = await server.addProject("blog");
  const { id } = await project.run("echo private");
  await blog.run("echo shared");
  const roles = { projects: { [blog.id]: "viewer" } };
  const { link } = await server.api("POST", "/people", { name: "Reader", email: "reader@example.com", roles });
  const reader = await stranger();
  await signIn(reader, link);
  await reader.goto("/history");
  await expect(commands(reader)).toHaveText(["echo shared"]);
  await expect(reader.locator(".legend li").first()).toHaveText("1 allow");
  expect(await download(reader, "Export JSONL")).not.toContain("private");
  const [{ name, value }] = await reader.context().cookies();
  const studies = ["policy", "policy/usage", "policy/local", "policy/revisions", "policy/export/policy.json", "suggestions"];
  for (const url of [`/history/${id}`, `/history/export.csv?project=${project.id}`, ...studies.map((end) => `/projects/${project.id}/${end}`)]) {
    expect((await reader.request.get(url, { headers: { cookie: `${name}=${value}` } })).status(), url).toBe(403);
  }
});

test("an address that is no search says what is wrong with it", async ({ page, expectedErrors }) => {
  expectedErrors.push(/400/);
  await page.goto("/history?decision=maybe");
  await expect(page.getByText(/not a search of the history.*maybe/)).toBeVisible();
});
