import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { errorMessage, PrefluxError } from "../errors.js";

const live = new Set<string>();

const WHOLE = { recursive: true, force: true, maxRetries: 3 };

function removeAll(): void {
  for (const directory of live) rmSync(directory, WHOLE);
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
    await rm(directory, WHOLE);
    live.delete(directory);
    if (live.size === 0) process.off("exit", removeAll);
  }
}
