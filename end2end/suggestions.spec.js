import { answered } from "./support/editor.js";
import { expect, expectAccessible, test } from "./support/fixtures.js";

const thrice = (command) => [command, command, command];

test.beforeEach(({ project }) => project.setPolicy({ approve: true, shell: "parsed", ask: ["git fetch *"] }));

test("a habit becomes a suggestion, and accepting it ends those prompts", async ({ page, project }) => {
  for (const command of ["cargo test", "cargo test --lib", "cargo test -q", "cargo test | tail"]) await answered(project, command);
  await page.goto(`/projects/${project.id}/suggestions`);
  await expect(page.locator(".suggestion")).toHaveText([/Bash\(cargo test \*\).*Approved 4 times.*saved 3 prompts/]);
  await expectAccessible(page);
  await page.getByRole("button", { name: "Always allow" }).click();
  await expect(page.getByRole("status")).toContainText("A call with other parts still asks");
  expect(await project.run("cargo test --doc")).toMatchObject({ decision: "allow", code: "standing_approval" });
});

test("nothing is suggested from a refusal, an ask rule, a mask or a program that runs any code", async ({ page, project }) => {
  const never = ["cargo build", "git fetch", "deploy --password hunter2222", "TOKEN=ab deploy", "python x.py", "node -e 1", "bash x.sh", "npx cowsay"];
  for (const command of [...never, "git status"].flatMap(thrice)) await answered(project, command);
  await answered(project, "ls && cargo build --release", { decision: "deny" });
  await page.goto(`/projects/${project.id}/suggestions`);
  await expect(page.locator(".suggestion h3")).toHaveText(["Allow Bash(git status *)?"]);
});

test("a suggestion is withdrawn from an open page when such a call is refused", async ({ page, project }) => {
  for (const command of thrice("cargo test")) await answered(project, command);
  await page.goto(`/projects/${project.id}/suggestions`);
  await expect(page.getByRole("button", { name: "Always allow" })).toBeVisible();
  await answered(project, "cargo test --release", { decision: "deny" });
  await expect(page.getByRole("button", { name: "Always allow" })).toBeHidden();
});
