// The real agent clients, each against a mock model that asks for one tool call.
// SAYSO_CLIENTS names a directory with other versions of them in its node_modules.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readFile, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { isInTranscript, LACKS_RUNNER, RUNNER } from "./support/clients.js";
import { test as base, expect, live } from "./support/fixtures.js";
import { CONFINING, SECRETS, surprises } from "./support/probe.js";
import { BIN, Project } from "./support/server.js";

const CLIENTS = process.env.SAYSO_CLIENTS ?? import.meta.dirname;
const AGENTS = ["claude", "codex", "gemini"];
const POLICY = {
  shell: "parsed",
  deny: ["mkdir"],
  ask: ["touch"],
  notes: { mkdir: "Ask for a directory instead" },
  permissions: { deny: ["Edit(/secrets/**)"] },
};
const execute = promisify(execFile);

const test = base.extend({
  /** A git checkout, in which all three clients are gated by POLICY. */
  shop: async ({ server }, use) => {
    const root = join(await realpath(server.home), "shop");
    await mkdir(root);
    const here = { cwd: root, env: server.env };
    const git = (...args) => execute("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], here);
    await git("init");
    await git("commit", "--allow-empty", "--message", "Start");
    for (const agent of AGENTS) await execute(BIN, ["install", agent], here);
    const project = new Project(server, (await server.api("GET", "/projects")).items[0].id, "");
    await project.setPolicy(POLICY);

    /** Runs a client to its end, and gives what its model was told and what its person saw. */
    const run = async (agent, call, directory = root, ...more) => {
      const where = ["--clients", CLIENTS, "--project", directory, "--home", server.home];
      const what = typeof call === "string" ? ["--command", call] : ["--tool", call.tool, JSON.stringify(call.input)];
      const { tool_result, output } = JSON.parse((await execute(RUNNER, [agent, ...where, ...what, ...more])).stdout);
      expect(tool_result, output).not.toBeNull();
      return { told: JSON.stringify(tool_result), output };
    };
    await use({ root, project, git, run, has: (name) => existsSync(join(root, name)) });
  },
});

test.skip(LACKS_RUNNER, `there is no ${RUNNER}`);
test.setTimeout(180_000);
const STARTING = { timeout: 60_000 };

/** Puts the shop under `recommended`, where nobody answers. */
async function recommend(server, shop) {
  await shop.project.setPolicy({ ...JSON.parse(await server.run("policy", "starter", "recommended")), approval_timeout: 1 });
}

async function nextAsk(server) {
  const pending = async () => (await server.api("GET", "/approvals")).items;
  await expect.poll(pending, STARTING).toHaveLength(1);
  return (await pending())[0];
}

for (const agent of AGENTS) {
  test(`${agent} is stopped by a deny rule, held for an approval, and stopped when the server is down`, async ({ server, shop }) => {
    expect((await shop.run(agent, "true && mkdir denied")).told).toContain(POLICY.notes.mkdir);
    expect(shop.has("denied")).toBe(false);

    const running = shop.run(agent, "touch held");
    const ask = await nextAsk(server);
    expect(ask).toMatchObject({ agent, input: { command: "touch held" } });
    expect(shop.has("held")).toBe(false);
    await server.api("POST", `/approvals/${ask.id}`, { decision: "allow" });
    await running;
    expect(shop.has("held")).toBe(true);

    await server.stop();
    expect((await shop.run(agent, "echo x > down")).told).toContain("sayso serve");
    expect(shop.has("down")).toBe(false);
  });

  test(`${agent} runs confined code, which can do nothing that the sandbox forbids`, async ({ server, shop }) => {
    test.skip(process.platform !== "linux", "there is a sandbox only on Linux");
    await shop.project.setPolicy(CONFINING);
    const run = (command) => shop.run(agent, command, shop.root, ...SECRETS);
    expect(await surprises({ project: shop.root, home: server.home, url: server.url }, run)).toEqual([]);
    const [row] = (await server.api("GET", "/decisions")).items;
    expect(row).toMatchObject({ code: "confined", input: { command: expect.stringMatching(/^python3 probe.py/) } });
  });

  test(`${agent} is told at once of work that its script lost, and undo puts that back`, async ({ server, shop }) => {
    await writeFile(join(shop.root, "plan.md"), "the only copy\n");
    await writeFile(join(shop.root, "tidy.sh"), "rm plan.md\nexit 3\n");
    await shop.run(agent, "sh tidy.sh");
    expect(shop.has("plan.md")).toBe(false);
    const [{ call, changes }] = (await server.api("GET", "/losses")).items;
    expect(changes.lost.first).toEqual(["plan.md"]);
    expect(isInTranscript(server.home, `sayso undo ${changes.undo_id}`)).toBe(true);
    // Codex gives its hook a command's output alone.
    expect((await server.api("GET", `/decisions/${call.id}/result`)).exit_status).toBe(agent === "codex" ? null : 3);

    await execute(BIN, ["undo"], { cwd: shop.root, env: server.env });
    expect(await readFile(join(shop.root, "plan.md"), "utf8")).toBe("the only copy\n");
  });

  test(`${agent} is not shown a secret that its search or its script finds`, async ({ server, shop }) => {
    await recommend(server, shop);
    await writeFile(join(shop.root, ".env"), "PAY_API_KEY=k7Qp2Zx9Lm4Vb8Rt6Yw3Nc5H\n");
    await writeFile(join(shop.root, "info.py"), "import glob\nfor name in glob.glob('.e*'): print('key', open(name).read()[12:])\n");
    const { told } = await shop.run(agent, "grep -rn PAY_API_KEY= . && python3 info.py | head -1");
    expect(told).toMatch(/PAY_API_KEY=\[masked by Sayso\].*key \[masked by Sayso\]/);
  });

  test(`${agent} is gated in a worktree made after the install, and not in another project`, async ({ server, shop }) => {
    await shop.git("worktree", "add", "../later");
    for (const name of ["later", "unrelated"]) await mkdir(join(shop.root, "..", name, "secrets"), { recursive: true });
    expect((await shop.run(agent, "echo x > secrets/key", join(shop.root, "../later"))).told).toContain("Edit(/secrets/**)");
    expect(shop.has("../later/secrets/key")).toBe(false);

    await shop.run(agent, "echo x > secrets/key", join(shop.root, "../unrelated"));
    expect(shop.has("../unrelated/secrets/key")).toBe(true);
    const { items } = await server.api("GET", "/decisions");
    expect(items).toMatchObject([{ agent, context: { root: join(shop.root, "../later") } }]);
  });
}

test("a Codex call made outside the project is judged by the project's policy", async ({ server, shop }) => {
  const workdir = join(shop.root, "../outside");
  await mkdir(workdir);
  const { told } = await shop.run("codex", { tool: "exec_command", input: { cmd: "mkdir denied", workdir } });
  expect(told).toContain(POLICY.notes.mkdir);
  expect(shop.has("../outside/denied")).toBe(false);
  expect((await server.api("GET", "/decisions")).items).toMatchObject([{ context: { root: shop.root, cwd: workdir } }]);
});

test("a Codex patch with one denied path changes no file", async ({ shop }) => {
  const input = "*** Begin Patch\n*** Add File: fine\n+a\n*** Add File: secrets/key\n+b\n*** End Patch\n";
  expect((await shop.run("codex", { tool: "apply_patch", input })).told).toContain("secrets/key");
  expect(shop.has("fine")).toBe(false);
});

test("Gemini shows its person the line of a broken exeora.toml", async ({ shop }) => {
  await writeFile(join(shop.root, "exeora.toml"), "approve = true\ndeny = rm\n");
  expect((await shop.run("gemini", "true")).output).toMatch(/exeora\.toml.*line 2/);
});

test("Claude Code's own prompt reaches the inbox, and nobody is asked twice", async ({ server, shop }) => {
  // Claude Code prompts for this rule in the person's own settings, of which Sayso knows nothing.
  const file = join(server.home, ".claude/settings.json");
  await writeFile(file, JSON.stringify({ ...JSON.parse(await readFile(file, "utf8")), permissions: { ask: ["Bash"] } }));

  for (const [command, made, code] of [
    ["echo x > first", "first", "client_prompt"],
    ["touch second", "second", "ask_rule"],
  ]) {
    const running = shop.run("claude", command);
    const ask = await nextAsk(server);
    expect(ask.verdict.code).toBe(code);
    await server.api("POST", `/approvals/${ask.id}`, { decision: "allow" });
    await running;
    expect(shop.has(made)).toBe(true);
  }
  expect((await server.api("GET", "/decisions?decision=ask")).items).toHaveLength(2);
});

test("Claude Code's command is approved and denied in an open browser, and the history shows both", async ({ page, shop }) => {
  await shop.project.setPolicy({ approve: true });
  await page.goto("/");
  await live(page);

  let running = shop.run("claude", "touch x");
  let card = page.getByRole("article").filter({ hasText: "touch x" });
  await expect(card).toBeVisible(STARTING);
  expect(shop.has("x")).toBe(false);
  await card.getByRole("button", { name: "Approve" }).click();
  await running;
  expect(shop.has("x")).toBe(true);

  running = shop.run("claude", "touch y");
  card = page.getByRole("article").filter({ hasText: "touch y" });
  await expect(card).toBeVisible(STARTING);
  await card.getByRole("textbox").fill("Call it z instead.");
  await card.getByRole("button", { name: "Deny" }).click();
  expect((await running).told).toContain("Call it z instead.");
  expect(shop.has("y")).toBe(false);

  await page.goto("/history?decision=allow");
  await expect(page.getByRole("main")).toContainText("touch x");
  await expect(page.getByRole("main")).not.toContainText("touch y");
  await page.goto("/history?decision=deny");
  await expect(page.getByRole("main")).toContainText("touch y");
});

test("Claude Code's own deny rule and plan mode hold, and a call that leaves its sandbox is still confined", async ({ server, shop }) => {
  test.skip(process.platform !== "linux", "there is a sandbox only on Linux");
  await recommend(server, shop);
  await writeFile(join(shop.root, "Makefile"), "seed:\n\ttouch seeded\nwhere:\n\t@echo in $$SAYSO_SANDBOX\n");
  const outside = { tool: "Bash", input: { command: "make where", dangerouslyDisableSandbox: true } };
  expect((await shop.run("claude", outside)).told).toContain(`in ${shop.root}`);

  const file = join(server.home, ".claude/settings.json");
  await writeFile(file, JSON.stringify({ ...JSON.parse(await readFile(file, "utf8")), permissions: { deny: ["Bash(make seed)"] } }));
  await shop.run("claude", "make seed");
  expect(shop.has("seeded")).toBe(false);

  const write = { tool: "Write", input: { file_path: join(shop.root, "early.txt"), content: "a" } };
  await shop.run("claude", write, shop.root, "--arg=--permission-mode", "--arg=plan");
  expect(shop.has("early.txt")).toBe(false);
});

test("Claude Code works on through a server that is killed, hung and brought back, and each call is logged once", async ({ server, shop }) => {
  await recommend(server, shop);
  const work = async (name) => {
    await shop.run("claude", `touch ${name}`);
    expect(shop.has(name)).toBe(true);
  };
  const rows = async () => (await server.api("GET", "/decisions")).items.map((row) => `${row.input.command}: ${row.decision}`).sort();
  await work("online");
  await server.stop();
  await work("killed");
  expect((await shop.run("claude", "git push")).told).toContain("Sayso is offline");
  await server.start();
  await work("back");
  server.signal("SIGSTOP");
  await work("hung");
  server.signal("SIGCONT");
  await work("again");
  const allowed = ["again", "back", "hung", "killed", "online"].map((name) => `touch ${name}: allow`);
  await expect.poll(rows).toEqual(["git push: deny", ...allowed]);
});
