import { spawn } from "node:child_process";

/**
 * Runs Sayso's hook before or after one call. Before a call, every failure blocks it.
 * @param {object} payload
 * @param {string} cwd The directory where the agent was started.
 * @param {AbortSignal} [signal] Ends the hook, which withdraws its ask.
 * @returns {Promise<{ block: boolean, reason?: string, command?: string, notice?: string, context?: string }>}
 */
function askSayso(payload, cwd, signal) {
  return new Promise((resolve) => {
    const fail = (cause) => resolve({ block: true, reason: `${NOT_RUN} (${cause})` });
    const hook = spawn(COMMAND[0], COMMAND.slice(1), { cwd, signal, stdio: ["pipe", "pipe", "ignore"] });
    const chunks = [];
    hook.on("error", fail);
    hook.stdin.on("error", fail);
    hook.stdout.on("data", (chunk) => chunks.push(chunk));
    hook.on("close", (status) => {
      try {
        const answer = JSON.parse(Buffer.concat(chunks).toString());
        resolve({ ...answer, block: status !== 0 || answer.block !== false });
      } catch {
        fail(`exit status ${status}`);
      }
    });
    hook.stdin.end(JSON.stringify(payload));
  });
}
