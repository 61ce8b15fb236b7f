// An ask that nobody was there to see.
import { execFile } from "node:child_process";
import { mkdir, readFile, realpath } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { LACKS_RUNNER, RUNNER } from "./support/clients.js";
import { PHONE, clickRepeatedly, expect, expectAccessible, live, signIn, test } from "./support/fixtures.js";
import { BIN, Project } from "./support/server.js";

const CLIENTS = process.env.SAYSO_CLIENTS ?? import.meta.dirname;
const POLICY = { approve: true, approval_timeout: 1 };
const execute = promisify(execFile);

const rowWith = (page, text) => page.locator("[data-source=missed] .live-row").filter({ hasText: text }).last();

test("an open inbox lists a missed ask, and repeated clicks allow it once", async ({ page, project }) => {
  await project.setPolicy(POLICY);
  await page.goto("/");
  await live(page);
  await expect(page.getByRole("heading", { name: "Missed" })).toBeHidden();
  await project.run("make <b>one</b>");
  await expect(page.getByRole("article")).toHaveCount(0);
  const row = rowWith(page, "make <b>one</b>");
  await clickRepeatedly(row.getByRole("button", { name: "Allow once" }));
  await expect(row).toContainText("Allowed once by owner");
  await expect(page.locator(".toast")).toContainText("make <b>one</b> will run once");
  expect((await project.run("make <b>one</b>")).code).toBe("approved");
  await expect(row).toHaveAttribute("data-gone");
  expect((await project.run("make <b>one</b>")).code).toBe("timeout");
});

test("a late link leads a phone to the missed ask, and a long one is allowed only where all of it shows", async ({ server, project, stranger }) => {
  await project.setPolicy(POLICY);
  const long = `echo ${"long ".repeat(8000)}; touch the-end`;
  await project.run(long);
  const [{ ask }] = (await server.api("GET", "/missed")).items;
  const phone = await stranger(PHONE);
  await signIn(phone, server.link);
  await expect(rowWith(phone, "echo long").getByRole("button", { name: "Allow once", includeHidden: true })).toBeDisabled();
  await expectAccessible(phone);

  await phone.goto("/standing");
  await phone.goto(`/#ask-${ask.id}`);
  await expect(phone.getByText("It is under Missed")).toBeVisible();
  await phone.locator("section").filter({ hasText: "long ; touch the-end" }).getByRole("button", { name: "Allow once" }).click();
  await expect(rowWith(phone, "echo long")).toContainText("Allowed once");
  expect((await project.run(long)).code).toBe("approved");
});

test("the real Claude Code's call is missed, allowed, and run on its retry once and only once", async ({ page, server }) => {
  test.skip(LACKS_RUNNER, `there is no ${RUNNER}`);
  test.setTimeout(180_000);
  const root = join(await realpath(server.home), "shop");
  await mkdir(root);
  await execute(BIN, ["install", "claude"], { cwd: root, env: server.env });
  await new Project(server, (await server.api("GET", "/projects")).items[0].id, "").setPolicy(POLICY);
  /** Gives what the model was told, and what the command has written so far. */
  const attempt = async (description) => {
    const call = JSON.stringify({ command: "echo ran >> runs", description });
    const { stdout } = await execute(RUNNER, ["claude", "--clients", CLIENTS, "--project", root, "--home", server.home, "--tool", "Bash", call]);
    return { told: JSON.stringify(JSON.parse(stdout).tool_result), runs: await readFile(join(root, "runs"), "utf8").catch(() => "") };
  };

  expect(await attempt("Note a run")).toEqual({ told: expect.stringContaining("you may make the very same call again"), runs: "" });
  await page.goto("/");
  await rowWith(page, "echo ran").getByRole("button", { name: "Allow once" }).click();
  await expect(rowWith(page, "echo ran")).toContainText("Allowed once");
  expect((await attempt("Try that again")).runs).toBe("ran\n");
  expect(await attempt("And once more")).toEqual({ told: expect.stringContaining("Nobody answered in time"), runs: "ran\n" });
});
