import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { unique } from "../core/collections.js";

export function isExecutable(file: string): boolean {
  try {
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Every program of this name on PATH, in order. Relative entries would lead into the checked repository. */
export function findOnPath(name: string): string[] {
  const endings = process.platform === "win32" ? [".exe", ".cmd", ".bat"] : [""];
  const directories = (process.env.PATH ?? "").split(delimiter).map((entry) => entry.replace(/^"(.*)"$/, "$1"));
  return unique(directories.filter((directory) => isAbsolute(directory)))
    .flatMap((directory) => endings.map((ending) => join(directory, name + ending)))
    .filter(isExecutable);
}
