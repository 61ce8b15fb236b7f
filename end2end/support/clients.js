// The runner of the real agent clients, which is among other people's files in `shared/` beside the checkout.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";

export const RUNNER = resolve(import.meta.dirname, "../../../shared/clients/run-real-client");

/** Without the runner its tests are skipped. In CI they run all the same, and fail. */
export const LACKS_RUNNER = !existsSync(RUNNER) && !process.env.CI;

/**
 * Whether an agent's files in a scratch home hold this text. Some agents give a hook's words to the model in a message
 * of their own, which the runners do not report.
 * @param {string} home
 * @param {string} text
 */
export const isInTranscript = (home, text) => spawnSync("grep", ["-rqsF", "--exclude-dir=sayso", text, home]).status === 0;
