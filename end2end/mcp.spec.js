// The official TypeScript clients, against the real server and executor.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { PHONE, expect, expectAccessible, live, open, signIn } from "./support/fixtures.js";
import { press } from "./support/inbox.js";
import { test } from "./support/mcp.js";
import { BIN } from "./support/server.js";

const INFO = { name: "test client", version: "1" };
const ASKED = ["write_file", "edit_file", "run_command", "start_command", "send_command_input", "kill_command"];
const YES = { action: "accept", content: { approve: true } };

const bearer = (project) => ({ requestInit: { headers: { authorization: `Bearer ${project.token}` } } });
const stdio = (server, project, executor) => ({
  command: BIN,
  args: ["mcp", executor.root, "--project", project.id],
  env: server.env,
});

/** A 2.x client whose user gives `answer(question)`. */
function conversing(answer) {
  const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } };
  const client = new v2.Client(INFO, options);
  client.setRequestHandler("elicitation/create", async ({ params }) => answer(params.message));
  return client;
}

/** Listing first makes the client check each result against its schema. `meanwhile` runs while a call waits. */
async function useAllTenTools(client, meanwhile = async () => {}) {
  const { tools } = await client.listTools();
  const used = new Set();
  const call = async (name, input) => {
    used.add(name);
    const [result] = await Promise.all([client.callTool({ name, arguments: input }), meanwhile(name)]);
    expect(result.isError, result.content[0].text).toBeFalsy();
    expect(JSON.parse(result.content[0].text)).toEqual(result.structuredContent);
    return result.structuredContent;
  };
  expect(await call("write_file", { path: "src/a.txt", content: "one\n" })).toMatchObject({ created: true });
  expect((await call("edit_file", { path: "src/a.txt", oldString: "one", newString: "two" })).diff).toContain("+two");
  expect(await call("read_file", { path: "src/a.txt" })).toMatchObject({ content: "two\n", totalLines: 1 });
  expect((await call("list_files", { recursive: true })).entries.map(({ path }) => path)).toEqual(["src", "src/a.txt"]);
  expect((await call("grep", { pattern: "tw." })).matches).toEqual([{ path: "src/a.txt", line: 1, text: "two" }]);
  expect(await call("run_command", { command: "cat a.txt", cwd: "src" })).toMatchObject({ exitCode: 0, stdout: "two\n" });
  const { processId } = await call("start_command", { command: "cat" });
  await call("send_command_input", { processId, data: "echoed" });
  await expect.poll(async () => (await call("get_command_output", { processId })).chunk).toBe("echoed\n");
  expect(await call("kill_command", { processId })).toMatchObject({ killed: true, exitCode: null });
  expect(tools.map(({ name }) => name).sort()).toEqual([...used].sort());
}

test("the 1.x client runs all ten tools, approved from the browser", async ({ page, project, executor }) => {
  await project.setPolicy({ approve: true });
  await page.goto("/");
  await live(page);
  // It offers elicitation, but its revision has no way to use that without a session.
  const client = new Client(INFO, { capabilities: { elicitation: {} } });
  await client.connect(new StreamableHTTPClientTransport(executor.endpoint, bearer(project)));
  await useAllTenTools(client, async (tool) => {
    if (!ASKED.includes(tool)) return;
    await press(page.getByRole("article").filter({ hasText: tool }), "Approve");
  });
  await client.close();
});

for (const transport of ["HTTP", "stdio"]) {
  test(`the 2.x client runs all ten tools over ${transport}, approved in its conversation`, async ({ server, project, executor }) => {
    await project.setPolicy({ approve: true });
    const questions = [];
    const client = conversing(async (question) => {
      questions.push(question);
      expect((await server.api("GET", "/approvals")).items).toEqual([]);
      return question.includes("touch") ? { action: "decline" } : YES;
    });
    await client.connect(
      transport === "HTTP"
        ? new v2.StreamableHTTPClientTransport(executor.endpoint, bearer(project))
        : new StdioV2(stdio(server, project, executor)),
    );
    expect(client.getNegotiatedProtocolVersion()).toBe("2026-07-28");
    await useAllTenTools(client);
    expect(questions.map((question) => /^Allow (\w+) in shop\?/.exec(question)[1])).toEqual(ASKED);
    expect(questions[2]).toContain("command: cat a.txt");

    const declined = await client.callTool({ name: "run_command", arguments: { command: "touch x" } });
    expect(declined).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("rejected") }] });
    expect(existsSync(join(executor.root, "x"))).toBe(false);
    await client.close();
  });
}

test("the 1.x client runs all ten tools over stdio, and outlives a restart of the server", async ({ server, project, executor }) => {
  const client = new Client(INFO);
  await client.connect(new StdioClientTransport(stdio(server, project, executor)));
  await useAllTenTools(client);

  const read = () => client.callTool({ name: "read_file", arguments: { path: "src/a.txt" } });
  await server.stop();
  await expect(read()).rejects.toThrow("Cannot reach the Sayso server");
  await server.start();
  await expect.poll(async () => (await read()).structuredContent?.content).toBe("two\n");

  await project.setPolicy({ permissions: { deny: ["Read(src/**)"] } });
  expect((await read()).content[0].text).toContain("deny_rule");
  await client.close();
});

test("a client that gives up on a call withdraws its ask", async ({ server, project, executor }) => {
  await project.setPolicy({ approve: true });
  const pending = async () => (await server.api("GET", "/approvals")).items.length;
  for (const transport of [
    new StreamableHTTPClientTransport(executor.endpoint, bearer(project)),
    new StdioClientTransport(stdio(server, project, executor)),
  ]) {
    const [client, abort] = [new Client(INFO), new AbortController()];
    await client.connect(transport);
    const call = client.callTool({ name: "run_command", arguments: { command: "touch x" } }, undefined, abort);
    await expect.poll(pending).toBe(1);
    abort.abort();
    await expect(call).rejects.toThrow();
    await expect.poll(pending).toBe(0);
    await client.close();
  }
});

test("a client hears progress while its call waits for a person", async ({ server, project, executor }) => {
  await project.setPolicy({ approve: true });
  const client = new Client(INFO);
  await client.connect(new StreamableHTTPClientTransport(executor.endpoint, bearer(project)));
  const onprogress = async () => {
    const [ask] = (await server.api("GET", "/approvals")).items;
    await server.api("POST", `/approvals/${ask.id}`, { decision: "allow" });
  };
  const call = { name: "run_command", arguments: { command: "echo done" } };
  const result = await client.callTool(call, undefined, { onprogress });
  expect(result.structuredContent.stdout).toBe("done\n");
  await client.close();
});

/** Keeps what an OAuth client keeps, and listens on loopback for the browser's return. */
async function oauthProvider() {
  const listener = createServer((_, response) => response.end("Done")).listen(0, "127.0.0.1").unref();
  await once(listener, "listening");
  const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;
  const kept = {};
  return {
    kept,
    redirectUrl,
    clientMetadata: { client_name: "Chat <b>app</b>", redirect_uris: [redirectUrl] },
    state: () => "a state & more",
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    redirectToAuthorization: (url) => void (kept.page = url.href),
    invalidateCredentials: () => void (kept.tokens = undefined),
  };
}

async function decide(page, authProvider, button) {
  await expect(page.getByRole("heading", { name: "Let Chat <b>app</b> work in shop?" })).toBeVisible();
  await page.getByRole("button", { name: button }).click();
  await page.waitForURL(`${authProvider.redirectUrl}?*`);
  const { searchParams } = new URL(page.url());
  expect(searchParams.get("state")).toBe("a state & more");
  return searchParams;
}

for (const [version, SomeClient, Transport, Unauthorized] of [
  ["1.x", Client, StreamableHTTPClientTransport, UnauthorizedError],
  ["2.x", v2.Client, v2.StreamableHTTPClientTransport, v2.UnauthorizedError],
]) {
  test(`the ${version} client signs in through OAuth, refreshes, and is revoked`, async ({ page, server, executor }) => {
    const authProvider = await oauthProvider();
    const transport = () => new Transport(executor.endpoint, { authProvider });
    const first = transport();
    await expect(new SomeClient(INFO).connect(first)).rejects.toThrow(Unauthorized);

    await page.goto(authProvider.kept.page);
    expect((await decide(page, authProvider, "Deny")).get("error")).toBe("access_denied");
    await page.goto(authProvider.kept.page);
    const answer = await decide(page, authProvider, "Allow");
    await first.finishAuth(version === "1.x" ? answer.get("code") : answer);

    const client = new SomeClient(INFO);
    await client.connect(transport());
    await useAllTenTools(client);

    const before = authProvider.kept.tokens;
    authProvider.kept.tokens = { ...before, access_token: "no longer valid" };
    expect((await client.listTools()).tools).toHaveLength(10);
    expect(authProvider.kept.tokens.refresh_token).not.toBe(before.refresh_token);

    const grant = (await server.api("GET", "/tokens")).items.find(({ name }) => name === "Chat <b>app</b> (OAuth)");
    await server.api("DELETE", `/tokens/${grant.id}`);
    await expect(client.callTool({ name: "list_files", arguments: {} })).rejects.toThrow(Unauthorized);
    await client.close();
  });
}

test("on a phone, someone who is signed out signs in and comes back to the consent page", async ({ server, executor, stranger }) => {
  const authProvider = await oauthProvider();
  const transport = new StreamableHTTPClientTransport(executor.endpoint, { authProvider });
  await expect(new Client(INFO).connect(transport)).rejects.toThrow(UnauthorizedError);
  const page = await stranger(PHONE);
  await open(page, authProvider.kept.page);
  const next = new URL(page.url()).searchParams.get("next");
  await signIn(page, `${server.link}&next=${encodeURIComponent(next)}`);
  await expectAccessible(page);
  expect((await decide(page, authProvider, "Allow")).has("code")).toBe(true);
});
