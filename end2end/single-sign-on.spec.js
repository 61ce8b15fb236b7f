// Single sign-on through oidc-provider, a real OpenID Connect provider. It gives the address only from UserInfo.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { test as base, expect, live, signIn } from "./support/fixtures.js";
import { cardWith, waiting } from "./support/inbox.js";
import { Server } from "./support/server.js";
import { invite } from "./support/team.js";

const SECRET = "a secret: 100% & more";

/** The provider's own pages load fonts from the web, so this one asks for the account, and takes consent as given. */
async function interact(provider, request, response) {
  if (request.method === "GET") {
    return response.writeHead(200, { "content-type": "text/html" }).end('<link rel="icon" href="data:,"><form method="post"><input name="account"></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("account");
  const grant = new provider.Grant({ accountId, clientId: "sayso" });
  grant.addOIDCScope("openid email");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const test = base.extend({
  /** The one way in which the provider takes the client's secret. */
  method: ["client_secret_basic", { option: true }],
  server: async ({ method }, use) => {
    const listener = createServer();
    await once(listener.listen(0, "127.0.0.1"), "listening");
    const issuer = `http://127.0.0.1:${listener.address().port}`;
    const server = await Server.start(["serve", "--oidc-issuer", issuer, "--oidc-client-id", "sayso"], { SAYSO_OIDC_CLIENT_SECRET: SECRET });
    const client = { client_id: "sayso", client_secret: SECRET, redirect_uris: [`${server.url}/auth/oidc/callback`], token_endpoint_auth_method: method };
    const provider = new Provider(issuer, {
      clients: [client],
      clientAuthMethods: [method],
      claims: { email: ["email", "email_verified"] },
      features: { devInteractions: { enabled: false } },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: `${sub}@example.com`, email_verified: sub !== "unverified" }) }),
    });
    const serve = provider.callback();
    listener.on("request", (request, response) => (request.url.startsWith("/interaction/") ? interact(provider, request, response) : serve(request, response)));
    await use(server);
    await server.remove();
    listener.close().closeAllConnections();
  },
});

async function comeBackAs(page, account) {
  await page.getByRole("textbox").fill(account);
  await page.keyboard.press("Enter");
}

for (const method of ["client_secret_basic", "client_secret_post"]) {
  test.describe(method, () => {
    test.use({ method });

    test("a link to a card leads an invited person through the provider to that card", async ({ server, project, stranger }) => {
      await invite(server, "reviewer", { everywhere: "approver" });
      await project.setPolicy({ approve: true });
      project.run("touch first");
      await waiting(server, 1);
      project.run("touch linked");
      const page = await stranger();
      await page.goto(`/#ask-${(await waiting(server, 2))[1].id}`);
      await page.getByRole("link", { name: "single sign-on" }).click();
      await comeBackAs(page, "reviewer");
      await expect(cardWith(page, "touch linked")).toHaveAttribute("data-selected");
    });
  });
}

test("someone whose address the provider has not verified gets in by way of their invitation", async ({ server, stranger, expectedErrors }) => {
  expectedErrors.push(/403/);
  const { link } = await invite(server, "unverified", { everywhere: "viewer" });
  const trySigningIn = async () => {
    const page = await stranger();
    await page.goto("/account");
    await page.getByRole("link", { name: "single sign-on" }).click();
    await comeBackAs(page, "unverified");
    return page;
  };
  await expect((await trySigningIn()).getByRole("alert")).toContainText("open your invitation first");

  const invited = await stranger();
  await signIn(invited, link);
  await invited.getByRole("link", { name: "Use single sign-on instead" }).click();
  await comeBackAs(invited, "unverified");
  await live(invited);
  await expect((await trySigningIn()).getByText("Signed in as unverified")).toBeVisible();
});
