import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { errorMessage, PrefluxError } from "../errors.js";

const live = new Set<string>();

function remove(directory: string): void {
  rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
  live.delete(directory);
}

function removeAll(): void {
  for (const directory of live) remove(directory);
}

export function temporarySpaceError(error: unknown): PrefluxError {
  return new PrefluxError(
    `cannot write temporary files under ${tmpdir()}: ${errorMessage(error)}`,
    "Free some space there, or point TMPDIR at a writable directory.",
  );
}

/** Runs `work` with a private temporary directory, which is removed afterwards, even if the process exits first. */
export async function withScratch<Result>(work: (directory: string) => Promise<Result>): Promise<Result> {
  let directory: string;
  try {
    directory = realpathSync.native(mkdtempSync(join(tmpdir(), "preflux-")));
  } catch (error) {
    throw temporarySpaceError(error);
  }
  if (live.size === 0) process.once("exit", removeAll);
  live.add(directory);
  try {
    return await work(directory);
  } finally {
    remove(directory);
    if (live.size === 0) process.off("exit", removeAll);
  }
}
