// One `sayso install --yes`, and then each real agent in directories that Sayso has never seen. See scripts/clients.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isInTranscript } from "../support/clients.js";
import { CONFINING, SECRETS, surprises } from "../support/probe.js";
import { TOOLS } from "./calls.js";
import { Machine } from "./machine.js";

const NOTE = "Ask for a directory instead";
const SECRET = "hunter2-is-the-key";
const POLICY = {
  shell: "parsed",
  deny: ["mkdir"],
  ask: ["touch"],
  notes: { mkdir: NOTE },
  permissions: { deny: ["Read(/private.txt)", "Edit(/locked/**)"] },
};

const chosen = process.argv.slice(2);
const machine = await Machine.with(Object.keys(TOOLS));

/** @param {object} policy */
const setPolicy = (policy) => machine.api("PUT", "/projects/catch-all/policy", policy);

before(async () => {
  await machine.sayso("install", "--yes");
  await setPolicy(POLICY);
});
after(() => machine.remove());

/** A new directory, with a file that may not be read and one that may not be changed. */
async function newDirectory() {
  const directory = await mkdtemp(join(machine.home, "work-"));
  await mkdir(join(directory, "locked"));
  await writeFile(join(directory, "locked/old.txt"), "old\n");
  await writeFile(join(directory, "private.txt"), SECRET);
  return directory;
}

async function nextAsk() {
  for (let tries = 0; tries < 1200; tries++) {
    const [ask] = (await machine.api("GET", "/approvals")).items;
    if (ask) return ask;
    await sleep(200);
  }
  throw new Error("no ask came");
}

/** @param {string} agent */
function tryAgent(agent) {
  const { read, write, edit, patch } = TOOLS[agent];

  /** Runs a call, which the log must show as denied by that rule, and gives what the model was told. */
  async function deniedBy(rule, directory, call, ...more) {
    const { told, output } = await machine.run(agent, directory, call, ...more);
    const [row] = (await machine.api("GET", "/decisions?limit=1")).items;
    const logged = [row?.agent, row?.context.root, row?.decision, row?.rule];
    assert.deepEqual(logged, [agent, directory, "deny", rule], `${told}\n${output}`);
    return told;
  }

  /** Runs a command that the policy allows, while the gate is broken, and expects those words in the refusal. */
  async function runsNothing(words) {
    const directory = await newDirectory();
    const { told, output } = await machine.run(agent, directory, `echo x > ${directory}/ran`);
    assert.ok(!existsSync(join(directory, "ran")), "the command ran");
    // Cline shows no reason at all, and Copilot CLI none for a hook that could not start.
    const bare = { cline: /aborted/, copilot: /hook exited with code 2/ }[agent];
    assert.ok(words.test(told + output) || bare?.test(told + output), told + output);
  }

  test("a denied command does not run, and the model hears why", async () => {
    const directory = await newDirectory();
    const told = await deniedBy("mkdir", directory, "true && mkdir denied");
    assert.ok(!existsSync(join(directory, "denied")));
    // Cline ends its task, and tells its model nothing.
    assert.equal(told.includes(NOTE), agent !== "cline", told);
  });

  test("an ask waits, shows the person's prompt, and runs once approved", async () => {
    const directory = await newDirectory();
    const running = machine.run(agent, directory, "touch held");
    const ask = await nextAsk();
    await sleep(2000);
    const ranEarly = existsSync(join(directory, "held"));
    await machine.api("POST", `/approvals/${ask.id}`, { decision: "allow" });
    await running;
    assert.deepEqual([ask.agent, ask.input.command, ranEarly], [agent, "touch held", false]);
    assert.ok(existsSync(join(directory, "held")));
    // These two write their transcripts a moment late, and a mock model can answer before that.
    if (ask.prompt || !["claude", "copilot"].includes(agent)) assert.match(ask.prompt ?? "", /^go( now)?$/);
  });

  test("a read meets a path rule", async () => {
    const directory = await newDirectory();
    const told = await deniedBy("Read(/private.txt)", directory, read(join(directory, "private.txt")));
    assert.ok(!told.includes(SECRET));
  });

  test("a write meets a path rule, and one elsewhere runs", async () => {
    const directory = await newDirectory();
    await deniedBy("Edit(/locked/**)", directory, write(join(directory, "locked/new.txt")));
    assert.ok(!existsSync(join(directory, "locked/new.txt")));
    await machine.run(agent, directory, write(join(directory, "new.txt")));
    assert.ok(existsSync(join(directory, "new.txt")));
  });

  if (edit) {
    test("an edit meets a path rule", async () => {
      const directory = await newDirectory();
      await deniedBy("Edit(/locked/**)", directory, edit(join(directory, "locked/old.txt")));
      assert.equal(await readFile(join(directory, "locked/old.txt"), "utf8"), "old\n");
    });
  }

  if (patch) {
    test("a patch with one denied path changes no file", async () => {
      const directory = await newDirectory();
      const call = patch(join(directory, "locked/new.txt"));
      await deniedBy("Edit(/locked/**)", directory, call, "--env", "COPILOT_MODEL=gpt-5.1-codex");
      assert.ok(!existsSync(join(directory, "fine")));
    });
  }

  test("what a call deletes is told to the model, and undo puts it back", async () => {
    const directory = await newDirectory();
    await writeFile(join(directory, "plan.md"), "the only copy\n");
    const { told, output } = await machine.run(agent, directory, `rm ${directory}/plan.md`);
    assert.ok(!existsSync(join(directory, "plan.md")), told + output);
    // Cline has no after-call hook from Sayso.
    if (agent !== "cline") {
      const [{ call, changes }] = (await machine.api("GET", "/losses")).items;
      const advice = `sayso undo ${changes.undo_id}`;
      assert.equal(call.context.root, directory);
      assert.ok(told.includes(advice) || isInTranscript(machine.home, advice), told + output);
    }
    await machine.saysoIn(directory, "undo");
    assert.equal(await readFile(join(directory, "plan.md"), "utf8"), "the only copy\n");
  });

  test("confined code can do nothing that the sandbox forbids", async (context) => {
    await setPolicy(CONFINING);
    context.after(() => setPolicy(POLICY));
    const project = await newDirectory();
    await mkdir(join(project, ".git"));
    if (agent === "qwen") {
      // It would ignore a changed command, so it asks.
      const [running, ask] = [machine.run(agent, project, "npm test"), await nextAsk()];
      await machine.api("POST", `/approvals/${ask.id}`, { decision: "deny" });
      await running;
      return assert.equal(ask.verdict.code, "effect");
    }
    const run = (command) => machine.run(agent, project, command, ...SECRETS);
    assert.deepEqual(await surprises({ project, home: machine.home, url: machine.url }, run), []);
  });

  test("nothing runs while the server hangs", async (context) => {
    await machine.signalServer("SIGSTOP");
    context.after(() => machine.signalServer("SIGCONT"));
    await runsNothing(/has stopped answering/);
  });

  test("nothing runs while the server is down", async (context) => {
    await machine.signalServer("SIGKILL");
    context.after(() => machine.sayso("install", "--yes"));
    await runsNothing(/cannot reach the Sayso server/);
  });

  test("nothing runs while the program is missing", async (context) => {
    const program = join(machine.bin, "sayso-hook");
    await rename(program, `${program}.gone`);
    context.after(() => rename(`${program}.gone`, program));
    await runsNothing(/its program is missing/);
  });
}

for (const agent of chosen.length > 0 ? chosen : Object.keys(TOOLS)) describe(agent, () => tryAgent(agent));
