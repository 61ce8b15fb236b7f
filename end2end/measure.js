// Prints the dashboard's figures: `SAYSO_BIN=../target/release/sayso npm run measure`.
import { live, test } from "./support/fixtures.js";
import { waiting } from "./support/inbox.js";

const PENDING = 1000;
const CALLS = 200;
const POLICY = { approve: true, approval_timeout: 3600 };

/** Runs in the page: puts calls one at a time, and times each until the frame after its text is in `selector`. */
async function timeCalls({ token, selector, calls }) {
  const times = [];
  for (let n = 0; n < calls; n++) {
    const [command, caller] = [`make timed-${n}-end`, new AbortController()];
    const shown = new Promise((resolve) => {
      const watcher = new MutationObserver((changes) => {
        const added = changes.flatMap((change) => [...change.addedNodes]);
        if (!added.some((node) => node.matches?.(selector) && node.textContent.includes(command))) return;
        watcher.disconnect();
        requestAnimationFrame(resolve);
      });
      watcher.observe(document.body, { childList: true, subtree: true });
    });
    const request = { method: "POST", headers: { authorization: `Bearer ${token}`, "content-type": "application/json" }, credentials: "omit" };
    const started = performance.now();
    fetch("/api/v1/decide", { ...request, body: JSON.stringify({ tool: "Bash", input: { command } }), signal: caller.signal }).catch(() => {});
    await shown;
    times.push(performance.now() - started);
    caller.abort();
    await new Promise((resolve) => setTimeout(resolve, 250));
  }
  return times.sort((a, b) => a - b);
}

test("from a call to its card", async ({ page, project, server }) => {
  test.setTimeout(600_000);
  await project.setPolicy(POLICY);
  const theirs = await server.addColleague(await server.addProject("busy", POLICY));
  for (let n = 1; n <= PENDING; n++) {
    theirs.run(`make job${n}`);
    if (n % 100 === 0) await waiting(server, n);
  }
  // Among one's own agents the call gets a card. Among everyone's it is the last in line, and gets a row.
  for (const [whose, selector] of [["mine", "article"], ["all", ".queued"]]) {
    await page.goto(`/?agents=${whose}`);
    await live(page);
    await page.waitForTimeout(2000);
    const times = await page.evaluate(timeCalls, { token: project.token, selector, calls: CALLS });
    const [p50, p99] = [0.5, 0.99].map((share) => times[Math.ceil(share * CALLS) - 1].toFixed(1));
    console.log(`call to ${selector}, with ${PENDING} asks pending: p50 ${p50} ms, p99 ${p99} ms`);
  }
});
