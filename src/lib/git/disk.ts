import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { lazy } from "../collections.js";
import { errorMessage, orUndefined, PrefluxError } from "../errors.js";
import { sha256 } from "../hash.js";
import { LIMITS } from "../limits.js";
import { OversizedFile, Tree, type TreeFile } from "./tree.js";

function readOrExplain(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new PrefluxError(`cannot read ${file}: ${errorMessage(error)}`, "Make the file readable, or remove it.");
  }
}

/** Whether it is a regular file within the size limit. */
export function isReadableFile(file: string): boolean {
  const stats = orUndefined(() => lstatSync(file));
  return stats?.isFile() === true && stats.size <= LIMITS.fileBytes;
}

/** A file as it is on disk, read on first use. */
export function diskFile(file: string, repoPath: string | undefined): TreeFile | undefined {
  const stats = orUndefined(() => lstatSync(file));
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return undefined;
  const isReadable = isReadableFile(file);
  const content = lazy(() => readOrExplain(file));
  const id = lazy(() => (isReadable ? sha256(content()) : `unread:${stats.size}:${stats.mtimeMs}`));
  const read = (): Buffer => {
    if (!isReadable) throw new OversizedFile();
    return content();
  };
  return {
    get id(): string {
      return id();
    },
    type: stats.isFile() ? "file" : "symlink",
    repoPath,
    store: { read, preload: async () => {} },
  };
}

/** The files of a directory that Git does not manage. `isChecked` says whether findings may point into it. */
export async function directoryTree(directory: string, isChecked: boolean): Promise<Tree> {
  const { glob } = await import("glob");
  const ignore = ["**/.git/**", "**/node_modules/**"];
  const paths = await glob("**", { cwd: directory, dot: true, nodir: true, posix: true, ignore });
  return new Tree(
    paths.sort().flatMap((path) => {
      const file = diskFile(join(directory, path), isChecked ? path : undefined);
      return file ? [[path, file] as const] : [];
    }),
  );
}
