// Makes the pictures in docs/images from the real product: `npm run screenshots`.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, live, PHONE, signIn, test } from "./support/fixtures.js";
import { waiting } from "./support/inbox.js";

const EDIT = {
  file_path: "src/cart.rs",
  old_string: "pub fn total(&self) -> Cents {\n    self.lines.iter().map(|line| line.amount().round()).sum()\n}",
  new_string: "pub fn total(&self) -> Cents {\n    self.lines.iter().map(Line::amount).sum::<Amount>().round()\n}",
};

const save = (page, name) => page.screenshot({ path: join(import.meta.dirname, `../docs/images/${name}.png`), animations: "disabled" });

/** Gives the chart an hour to draw, by making calls and then moving them back in time. */
async function earlierWork(project) {
  const commands = ["cargo test", "git status", "rg total src", "cargo clippy", "git diff", "cargo build", "ls src"];
  for (let n = 0; n < 150; n++) await project.run(n % 47 === 9 ? "sudo apt install jq" : commands[n % commands.length], { session_id: "2c41d0be" });
  const spread = "UPDATE tool_permission_log SET created_at = strftime('%Y-%m-%dT%H:%M:%f000Z', created_at, (20 * id + 100 * sin(id / 6.0) - 3300) || ' seconds')";
  execFileSync("sqlite3", ["-cmd", ".timeout 5000", join(project.server.data, "sayso.db"), spread]);
}

test.use({ viewport: { width: 1280, height: 920 }, deviceScaleFactor: 2 });

test("the README's pictures", async ({ page, project, server, stranger }) => {
  const recommended = JSON.parse(await server.run("policy", "starter", "recommended"));
  const permissions = { ...recommended.permissions, ask: ["Edit(migrations/**)"], allow: ["Bash(gh pr create *)"] };
  await project.setPolicy({ ...recommended, permissions });
  const session = { session_id: "7f3a9c12", host: "laptop", branch: "cart-rounding", prompt: "Fix the rounding of the cart's total, and open a pull request." };
  const answered = async (command, decision) => {
    const outcome = project.run(command, session);
    await server.api("POST", `/approvals/${(await waiting(server, 1))[0].id}`, { decision });
    await outcome;
  };
  await earlierWork(project);
  await project.call("Read", { file_path: "src/cart.rs" }, session);
  const changed = (undo_id, ...first) => ({ undo_id, changed: { count: first.length, first } });
  await project.report(await project.run("cargo add rust_decimal", session), { exit_status: 0, changes: changed("3f9c02d1", "Cargo.lock", "Cargo.toml") });
  await answered("cat .env", "deny");
  await project.report(await project.call("Edit", EDIT, session), { changes: changed("81be77a0", "src/cart.rs") });
  await answered("git push origin cart-rounding", "allow");
  await project.run("sudo make install", session);
  await project.report(await project.run("cargo test cart", session), { exit_status: 0, changes: {} });
  await project.run("git diff --stat", session);

  const loss = "Cargo.lock, Cargo.toml, src/cart.rs. Undo covers this.";
  project.call("Bash", { command: "git fetch && git reset --hard origin/main", description: "Start again from main" }, { ...session, loss });
  await waiting(server, 1);
  const other = { agent: "codex", session_id: "b81e04d7", host: "laptop", branch: "main", prompt: "Release 2.4.1.", push_target: "origin/main" };
  project.run("git push --follow-tags", other);
  await waiting(server, 2);
  await page.goto("/");
  await live(page);
  await save(page, "inbox");
  await page.emulateMedia({ colorScheme: "dark" });
  await save(page, "inbox-dark");
  await page.emulateMedia({ colorScheme: "light" });

  const phone = await stranger({ ...PHONE, viewport: { width: 390, height: 844 }, deviceScaleFactor: 2, colorScheme: "dark" });
  await signIn(phone, await server.newLink());
  await live(phone);
  await save(phone, "phone");

  await page.goto("/history?range=hour");
  await expect(page.getByText("cargo test cart").first()).toBeVisible();
  await expect(page.locator(".legend")).toBeVisible();
  await live(page);
  await save(page, "history");

  await page.goto(`/projects/${project.id}/session?id=${session.session_id}`);
  await live(page);
  await save(page, "session");

  await page.goto(`/projects/${project.id}/policy`);
  await live(page);
  await page.getByLabel("Command or path").fill("git diff --stat && git push origin main; sudo make install");
  await expect(page.locator(".verdict")).toContainText("sudo");
  await save(page, "editor");
});
