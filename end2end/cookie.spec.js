// A browser sends a cookie to every port of a host.
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, live, signIn, test } from "./support/fixtures.js";

test("a dev server on loopback receives no cookie, and links to the server's address still open signed in", async ({ server, stranger }) => {
  const received = [];
  const devServer = createServer((request, response) => {
    received.push(request.headers);
    response.end("hello");
  });
  await once(devServer.listen(0, "127.0.0.1").unref(), "listening");
  const page = await stranger();
  await signIn(page, server.link);
  const { hostname } = new URL(page.url());
  for (const host of ["127.0.0.1", "localhost", "sayso.localhost"]) {
    await page.evaluate((url) => location.assign(url), `http://${host}:${devServer.address().port}/`);
    await expect(page.locator("body")).toHaveText("hello");
    await page.goto(`${server.url}/sessions#here`);
    await live(page);
    await expect(page).toHaveURL(`http://${hostname}:${new URL(server.url).port}/sessions#here`);
  }
  devServer.close();
  expect(received.filter((headers) => headers.cookie)).toEqual([]);
  expect(JSON.stringify(received)).not.toContain(hostname);

  const other = await stranger();
  await signIn(other, await server.newLink());
  expect(new URL(other.url()).hostname).not.toBe(hostname);
});
