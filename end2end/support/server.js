// The real `sayso` binary, with a scratch home and scratch data.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

export const BIN = resolve(process.env.SAYSO_BIN ?? join(import.meta.dirname, "../../target/debug/sayso"));

const LINK = /(https?:\S+\/signin\?\S+)\s/;

/** @typedef {{ decision: string, code: string, reason: string, id: number }} Outcome */

export class Server {
  url = "";
  /** The one-time link that the server printed. */
  link = "";
  /** An owner's token. */
  token = "";
  /** All that it has printed. */
  output = "";
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #process;
  /** @type {string[]} */
  #args;

  /**
   * @param {string} home
   * @param {string[]} args
   */
  constructor(home, args) {
    this.home = home;
    this.data = join(home, "data");
    this.env = { PATH: process.env.PATH, HOME: home, TMPDIR: home, SAYSO_DATA: this.data };
    this.#args = args;
  }

  /**
   * @param {string[]} args The subcommand and its options.
   * @param {Record<string, string>} [variables] More of its environment.
   */
  static async start(args = ["serve"], variables = {}) {
    const server = new Server(await mkdtemp(join(tmpdir(), "sayso-e2e-")), args);
    Object.assign(server.env, variables);
    await server.start();
    if (args[0] === "serve") server.token = (await server.run("token", "create", "--role", "owner")).trim();
    return server;
  }

  /** Starts it, on the port that it had if it ran before. */
  async start() {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const child = (this.#process = spawn(BIN, [...this.#args, "--listen", listen], { env: this.env, cwd: this.home }));
    const start = this.output.length;
    this.link = await new Promise((resolve, reject) => {
      for (const stream of [child.stdout, child.stderr]) {
        stream.setEncoding("utf8").on("data", (text) => {
          this.output += text;
          const link = LINK.exec(this.output.slice(start));
          if (link) resolve(link[1]);
        });
      }
      child.on("error", reject).on("close", () => reject(new Error(`sayso stopped:\n${this.output}`)));
    });
    this.url = new URL(this.link).origin;
  }

  /** @param {NodeJS.Signals} signal */
  async stop(signal = "SIGKILL") {
    const child = this.#process;
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    child.kill(signal);
    await once(child, "exit");
  }

  /** Freezes it or lets it go on, with its connections left open. @param {"SIGSTOP" | "SIGCONT"} signal */
  signal(signal) {
    this.#process?.kill(signal);
  }

  async remove() {
    await this.stop();
    await rm(this.home, { recursive: true, force: true });
  }

  /**
   * Runs a subcommand against this server's data, and gives what it printed.
   * @param {string[]} args
   */
  async run(...args) {
    return (await promisify(execFile)(BIN, args, { env: this.env, cwd: this.home })).stdout;
  }

  /** Another one-time link for the owner. */
  async newLink() {
    return LINK.exec(await this.run("open"))?.[1] ?? "";
  }

  /**
   * Calls the API, as the owner unless a token is given, and throws on an error.
   * @param {string} method
   * @param {string} path After `/api/v1`.
   * @param {unknown} [body]
   * @param {{ token?: string, signal?: AbortSignal }} [options]
   * @returns {Promise<any>}
   */
  async api(method, path, body, { token = this.token, signal } = {}) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(`${this.url}/api/v1${path}`, { method, headers, body: JSON.stringify(body), signal });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return text && JSON.parse(text);
  }

  /**
   * @param {string} name
   * @param {object} [policy]
   */
  async addProject(name, policy) {
    const { id } = await this.api("POST", "/projects", { name });
    const project = new Project(this, id, (await this.api("POST", `/projects/${id}/tokens`, { name: "laptop" })).token);
    if (policy) await project.setPolicy(policy);
    return project;
  }

  /**
   * The same project, with an agent of another person's.
   * @param {Project} project
   */
  async addColleague({ id }) {
    const token = (await this.run("token", "create", "--role", "approver", "--name", "colleague")).trim();
    return new Project(this, id, (await this.api("POST", `/projects/${id}/tokens`, { name: "ci" }, { token })).token);
  }
}

/** A project, and an agent of the owner's in it. */
export class Project {
  /**
   * @param {Server} server
   * @param {string} id
   * @param {string} token
   */
  constructor(server, id, token) {
    this.server = server;
    this.id = id;
    this.token = token;
  }

  /** @param {object} policy */
  setPolicy(policy) {
    return this.server.api("PUT", `/projects/${this.id}/policy`, policy);
  }

  /**
   * Puts a call. For an ask, the promise settles when someone answers.
   * @param {string} tool
   * @param {object} input
   * @param {{ signal?: AbortSignal, [field: string]: unknown }} [more] Other fields of the request.
   * @returns {Promise<Outcome>}
   */
  call(tool, input, { signal, ...more } = {}) {
    const request = { tool, input, agent: "claude", session_id: "s1", root: "/home/dev/shop", ...more };
    const outcome = this.server.api("POST", "/decide", request, { token: this.token, signal });
    // A test may end with an ask still waiting.
    outcome.catch(() => {});
    return outcome;
  }

  /**
   * Reports what came of an allowed call, as a hook does afterwards.
   * @param {Outcome} outcome
   * @param {object} result
   */
  report({ id }, result) {
    return this.server.api("POST", "/results", { decision: id, ...result }, { token: this.token });
  }

  /**
   * @param {string} command
   * @param {{ signal?: AbortSignal, [field: string]: unknown }} [more]
   */
  run(command, more) {
    return this.call("Bash", { command }, more);
  }
}
