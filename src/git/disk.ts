import { createHash } from "node:crypto";
import { lstatSync, readFileSync, type Stats } from "node:fs";
import { join } from "node:path";
import { lazy } from "../core/collections.js";
import { messageOf, PrefluxError } from "../core/errors.js";
import { LIMITS } from "../core/limits.js";
import { oversizedFile } from "./object-store.js";
import { Tree, type TreeFile } from "./tree.js";

function statOf(file: string): Stats | undefined {
  try {
    return lstatSync(file);
  } catch {
    return undefined;
  }
}

function readOrExplain(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new PrefluxError(`cannot read ${file}: ${messageOf(error)}`, "Make the file readable, or remove it.");
  }
}

/** How the repository around a file would store it. */
export interface DiskReading {
  readonly algorithm: "sha1" | "sha256";
  readonly idInGit?: () => string;
}

function blobId(content: Buffer, { algorithm }: DiskReading): string {
  return createHash(algorithm).update(`blob ${content.length}\0`).update(content).digest("hex");
}

/** Under `core.autocrlf` or a `text` attribute, Flux will get plain line feeds where the disk has CRLF. */
function withLineEndsOfGit(content: Buffer, reading: DiskReading): Buffer {
  if (!reading.idInGit || !content.includes("\r\n") || content.includes(0)) return content;
  const converted = Buffer.from(content.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
  return reading.idInGit() === blobId(converted, reading) ? converted : content;
}

/** A file as it is on disk, read on first use. Its id is the one that Git would give it. */
export function diskFile(
  file: string,
  repoPath: string | undefined,
  reading: DiskReading = { algorithm: "sha1" },
): TreeFile | undefined {
  const stats = statOf(file);
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return undefined;
  const isReadable = stats.isFile() && stats.size <= LIMITS.fileBytes;
  const content = lazy(() => withLineEndsOfGit(readOrExplain(file), reading));
  const id = lazy(() => (isReadable ? blobId(content(), reading) : `unread:${stats.size}:${stats.mtimeMs}`));
  const read = (): Buffer => {
    if (!isReadable) throw oversizedFile();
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
