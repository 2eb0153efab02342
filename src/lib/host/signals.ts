import { constants } from "node:os";

/** Exiting, rather than dying of a signal, runs the handlers that stop children and remove temporary files. */
export function exitOnSignals(): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
}
