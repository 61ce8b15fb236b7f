// `sayso scan` reads what the real clients wrote, and must agree with what the gate logged for the same runs.
import { execFile } from "node:child_process";
import { mkdir, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { LACKS_RUNNER, RUNNER } from "./support/clients.js";
import { expect, test } from "./support/fixtures.js";
import { BIN } from "./support/server.js";

const CLIENTS = process.env.SAYSO_CLIENTS ?? import.meta.dirname;
const execute = promisify(execFile);

test.skip(LACKS_RUNNER, `there is no ${RUNNER}`);
test.setTimeout(300_000);

/** The calls that only one client has, as its model would spell them. */
const OWN_CALLS = {
  claude: (root) => [
    ["--tool", "Read", JSON.stringify({ file_path: join(root, ".env") })],
    ["--tool", "Write", JSON.stringify({ file_path: join(root, "notes.md"), content: "new" })],
    // The fork copies the last session's call, and makes none of its own.
    ["--command", "true", "--arg=--continue", "--arg=--fork-session"],
  ],
  codex: () => [
    ["--tool", "exec_command", JSON.stringify({ cmd: "cat ../.env", workdir: "web" })],
    ["--tool", "apply_patch", JSON.stringify("*** Begin Patch\n*** Add File: notes.md\n+new\n*** End Patch\n")],
    ["--tool", "exec", JSON.stringify('await tools.exec_command({cmd: "ls"})'), "--arg=--enable", "--arg=code_mode"],
  ],
  gemini: () => [],
};

for (const [agent, ownCalls] of Object.entries(OWN_CALLS)) {
  test(`a scan of ${agent}'s transcripts agrees with the gate's log of the same runs`, async ({ server }) => {
    const root = join(await realpath(server.home), "shop");
    await mkdir(join(root, "web"), { recursive: true });
    await writeFile(join(root, ".env"), "API_TOKEN=not-a-real-one\n");
    await writeFile(join(root, "Makefile"), "clean:\n\tgit push --force\n");
    const here = { cwd: root, env: server.env };
    await execute("git", ["init"], here);
    await execute(BIN, ["install", agent, "--yes"], here);
    // Each ask then ends at once.
    await server.run("away", "1h");

    const commands = ["ls", "make clean", "sudo true", "acmectl sync"].map((command) => ["--command", command]);
    for (const call of [...commands, ...ownCalls(root)]) {
      await execute(RUNNER, [agent, "--clients", CLIENTS, "--project", root, "--home", server.home, ...call]);
    }
    const { items } = await server.api("GET", "/decisions?limit=100");
    // An ask has a second row, for its end.
    const calls = items.filter((row) => row.decision === "ask" || !row.ask_id);
    const count = (is) => calls.filter(is).length;
    await server.stop();

    const report = JSON.parse(await server.run("scan", "--json"));
    expect(report).toMatchObject({
      calls: calls.length,
      asked: count((row) => row.decision === "ask"),
      denied: count((row) => row.decision === "deny"),
      confined: count((row) => row.code === "confined"),
      damaged: 0,
      copies: agent === "claude" ? 1 : agent === "codex" ? 0 : expect.any(Number),
    });
    expect(report.gravest.map(({ call }) => call).slice(0, 2)).toEqual(["sudo true", "make clean"]);
  });
}
