// A scratch home with Sayso and the real agents on its PATH, and nothing else of this machine's.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { copyFile, mkdir, mkdtemp, readFile, realpath, rm, symlink } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { BIN } from "../support/server.js";

const execute = promisify(execFile);
const RUNNERS = resolve(import.meta.dirname, "../../../shared/clients");
const CLIENTS = resolve(process.env.SAYSO_CLIENTS ?? "");
/** Where Sayso's programs go. */
const INSTALLS = resolve(import.meta.dirname, "../../target/tmp");
/** The programs that the first runner does not find in `node_modules/.bin`. */
const PROGRAMS = { opencode: "opencode-linux-x64/bin/opencode" };

/** @returns {Promise<number>} */
async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (listener.address());
  await once(listener.close(), "close");
  return port;
}

export class Machine {
  token = "";

  /**
   * @param {string} home
   * @param {number} port
   */
  constructor(home, port) {
    this.home = home;
    this.bin = join(INSTALLS, basename(home));
    this.url = `http://127.0.0.1:${port}`;
    // With no service manager on this PATH, `install` starts the server in the background.
    this.env = { HOME: home, PATH: this.bin, SAYSO_LISTEN: `127.0.0.1:${port}` };
  }

  /** @param {string[]} agents */
  static async with(agents) {
    const machine = new Machine(await realpath(await mkdtemp(join(tmpdir(), "sayso-agents-"))), await freePort());
    await mkdir(machine.bin, { recursive: true });
    for (const name of ["sayso", "sayso-hook"]) {
      await copyFile(join(dirname(BIN), name), join(machine.bin, name));
    }
    for (const agent of agents) {
      await symlink(join(CLIENTS, "node_modules", PROGRAMS[agent] ?? `.bin/${agent}`), join(machine.bin, agent));
    }
    return machine;
  }

  /** @param {string[]} args */
  sayso(...args) {
    return this.saysoIn(this.home, ...args);
  }

  /**
   * @param {string} cwd
   * @param {string[]} args
   */
  async saysoIn(cwd, ...args) {
    return (await execute(join(this.bin, "sayso"), args, { env: this.env, cwd })).stdout;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {unknown} [body]
   */
  async api(method, path, body) {
    this.token ||= (await this.sayso("token", "create", "--role", "owner")).trim();
    const headers = { authorization: `Bearer ${this.token}`, "content-type": "application/json", connection: "close" };
    const response = await fetch(`${this.url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response.json();
  }

  /** @param {NodeJS.Signals} signal */
  async signalServer(signal) {
    process.kill(Number(await readFile(join(this.home, ".local/share/sayso/server.pid"), "utf8")), signal);
  }

  /**
   * Runs an agent to its end, and gives what its model was told and what its person saw.
   * @param {string} agent
   * @param {string} directory
   * @param {string | import("./calls.js").Call} call A shell command, or a call of any tool.
   * @param {string[]} more Further options for the runner.
   */
  async run(agent, directory, call, ...more) {
    const runner = join(RUNNERS, ["claude", "codex", "gemini"].includes(agent) ? "run-real-client" : "run-more-clients");
    const where = ["--clients", CLIENTS, "--project", directory, "--home", this.home];
    const what = typeof call === "string" ? ["--command", call] : ["--tool", call[0], JSON.stringify(call[1])];
    const { tool_result, output } = JSON.parse((await execute(runner, [agent, ...where, ...what, ...more])).stdout);
    return { told: JSON.stringify(tool_result), output };
  }

  async remove() {
    await this.sayso("uninstall", "--everything");
    for (const directory of [this.home, this.bin]) await rm(directory, { recursive: true, force: true });
  }
}
