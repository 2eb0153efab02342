import { delimiter, isAbsolute, join } from "node:path";
import which from "which";
import { unique } from "../collections.js";

/** The directories on PATH. Relative entries are left out, because they would lead into the checked repository. */
export function searchPath(): string[] {
  const entries = (process.env.PATH ?? "").split(delimiter).map((entry) => entry.replace(/^"(.*)"$/, "$1"));
  return unique(entries.filter((entry) => isAbsolute(entry)));
}

/** Every program of this name on PATH, in order, as absolute paths. */
export function findOnPath(name: string): string[] {
  // Given a bare name, `which` would try the working directory first on Windows, as Windows itself does.
  return searchPath().flatMap((directory) => which.sync(join(directory, name), { nothrow: true }) ?? []);
}

export function isExecutable(file: string): boolean {
  return which.sync(file, { nothrow: true }) !== null;
}
