// Teaching Sayso a team's own program.
import { expect, expectAccessibleOnAPhoneToo, test } from "./support/fixtures.js";
import { waiting } from "./support/inbox.js";

const RECORD = `names = ["acmectl"]
commands = [{ names = ["status"], effects = ["read"] }, { names = ["drop"], effects = ["discard"], says = "drops a database" }]

[examples]
read = ["acmectl status"]
discard = ["acmectl drop"]
`;

test("an unknown program's card leads to a draft, whose record holds in every project and outlives other edits", { tag: "@plain" }, async ({ page, project, server, expectedErrors }) => {
  expectedErrors.push(/400/);
  const policy = { effects: { unknown: "ask", discard: "deny" } };
  await project.setPolicy(policy);
  const heard = project.run("acmectl status");
  await waiting(server, 1);
  await page.goto("/");
  await expectAccessibleOnAPhoneToo(page);
  await page.getByRole("link", { name: "Teach Sayso what acmectl does" }).click();
  const [text, save] = [page.getByRole("textbox", { name: "Record" }), page.getByRole("button", { name: "Check and save" })];
  await expect(text).toHaveValue(/names = \["acmectl"\]/);
  await expectAccessibleOnAPhoneToo(page);

  const draft = page.url();
  await text.fill(RECORD.replace(`read = ["acmectl status"]`, `read = ["acmectl drop"]`));
  await save.click();
  await expect(page.getByText(/Nothing was saved.*acmectl drop/)).toBeVisible();
  await page.goto(draft);
  await text.fill(RECORD);
  await save.click();
  await expect(page.getByRole("link", { name: "acmectl" })).toBeVisible();
  await expectAccessibleOnAPhoneToo(page);
  expect(await heard).toMatchObject({ decision: "allow" });
  expect(await (await server.addProject("blog", policy)).run("acmectl drop")).toMatchObject({ decision: "deny" });
  await expect(project.setPolicy({ records: { acmectl: RECORD } })).rejects.toThrow("only the baseline");

  await page.goto("/projects/baseline/policy");
  await page.getByText("Starter policies").click();
  await page.getByRole("button", { name: /^Use ?Recommended/ }).click();
  await page.getByRole("button", { name: /^Save/ }).click();
  await expect.poll(() => server.api("GET", "/baseline")).toMatchObject({ effects: expect.anything(), records: { acmectl: RECORD } });

  await page.getByRole("link", { name: "Records" }).click();
  await page.getByRole("button", { name: "Remove" }).click();
  await expect.poll(async () => (await server.api("GET", "/baseline")).records).toBeUndefined();
});
