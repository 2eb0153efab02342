import { exitOnSignals } from "../../lib/host/signals.js";
import { runAction } from "./run.js";

// A newer push cancels the job, and a self-hosted runner keeps whatever that leaves behind.
exitOnSignals();
process.exitCode = await runAction();
