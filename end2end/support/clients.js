// The runner of the real agent clients, which is among other people's files in `shared/` beside the checkout.
import { existsSync } from "node:fs";
import { resolve } from "node:path";

export const RUNNER = resolve(import.meta.dirname, "../../../shared/clients/run-real-client");

/** Without the runner its tests are skipped. In CI they run all the same, and fail. */
export const LACKS_RUNNER = !existsSync(RUNNER) && !process.env.CI;
