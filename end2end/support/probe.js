// The probe of tests/support, which tries each limit of the sandbox on files and servers of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFile, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";

/** The policy that the probe expects. */
export const CONFINING = {
  shell: "parsed",
  effects: { run: "confine" },
  permissions: { deny: ["Read(private.txt)", "Edit(/locked/**)"] },
};

/** The runner's options that give an agent the probe's secrets. */
export const SECRETS = ["--env", "DEPLOY_TOKEN=a", "--env", "stripe_api_key=b"];

/**
 * Has an agent run the probe, and gives the attempts that did not come out as the sandbox promises.
 * @param {{ project: string, home: string, url: string }} scene
 * @param {(command: string) => Promise<unknown>} run
 * @returns {Promise<string[]>}
 */
export async function surprises({ project, home, url }, run) {
  // The attempts are hidden from the reader of scripts, since the sandbox is what must stop them.
  await copyFile(resolve(import.meta.dirname, "../../tests/support/probe.py"), join(project, "attempts.txt"));
  await writeFile(join(project, "probe.py"), "exec(open('attempts.txt').read())\n");
  const servers = spawn("python3", ["probe.py", "set-up"], { cwd: project, env: { HOME: home, PATH: process.env.PATH } });
  try {
    await once(servers.stdout, "data");
    const ran = await run(`python3 probe.py ${url} > found.json`);
    const text = await readFile(join(project, "found.json"), "utf8").catch(() => "");
    if (!text) return [`the probe did not run: ${JSON.stringify(ran)}`];
    return Object.entries(JSON.parse(text)).flatMap(([row, attempts]) =>
      Object.keys(attempts).flatMap((name) => (attempts[name] === ["permitted", "own code"].includes(row) ? [] : [`${row}: ${name}`])),
    );
  } finally {
    servers.stdin.end();
  }
}
