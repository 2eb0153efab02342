import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { ReadEntry } from "tar";
import { errorMessage } from "../errors.js";
import { Tree } from "../git/tree.js";
import { formatBytes, LIMITS } from "../limits.js";
import { parentOf, resolveInside } from "../paths.js";

/** The message is a clause about "the archive", to go after the name of the file. */
export class ArchiveError extends Error {}

const GZIP = "1f8b";
const ZSTD = "28b52ffd";
const NOT_TAR = "the archive is not a tar or tar.gz file";
const REGULAR_FILES = new Set(["File", "OldFile", "ContiguousFile"]);
const CHUNK_BYTES = 1024 * 1024;
const MAX_PATH_LENGTH = 4096;

/** The regular files of a tar or tar.gz. Links and devices are dropped. Throws `ArchiveError`. */
export async function unpackArchive(bytes: Buffer): Promise<Tree> {
  return toTree(await readFiles(bytes));
}

/** A packaged chart, rooted at its Chart.yaml. Throws `ArchiveError`. */
export async function unpackChart(bytes: Buffer): Promise<Tree> {
  const files = (await readFiles(bytes)).map(([name, content]): [string, Buffer] => {
    if (!name.includes("/")) throw new ArchiveError(`the archive has ${quote(name)} outside the chart's directory`);
    return [name.slice(name.indexOf("/") + 1), content];
  });
  const chart = toTree(files);
  if (!chart.isFile("Chart.yaml")) throw new ArchiveError("the archive has no Chart.yaml in its top directory");
  return chart;
}

/** Adds the name of the download to the error, if unpacking fails. */
export function unpackFrom(subject: string, unpacking: Promise<Tree>): Promise<Tree> {
  return unpacking.catch((error: unknown) => {
    throw new Error(`${subject} cannot be unpacked: ${errorMessage(error)}`);
  });
}

function toTree(files: readonly [string, Buffer][]): Tree {
  const tree = Tree.fromContents(files.map(([name, content]) => [pathInside(name), content]));
  const clash = tree.paths.find((path) => tree.isDirectory(path));
  if (clash !== undefined) throw new ArchiveError(`the archive has ${quote(clash)} as both a file and a directory`);
  return tree;
}

function pathInside(name: string): string {
  const path = /^[a-z]:\/|\0/i.test(name) ? undefined : resolveInside("", name);
  if (!path) throw new ArchiveError(`the archive has an entry outside its root: ${quote(name)}`);
  if (parentOf(path).split("/").length > LIMITS.nesting || path.length > MAX_PATH_LENGTH)
    throw new ArchiveError(`the archive has a path that is too long or too deep: ${quote(name)}`);
  return path;
}

async function readFiles(bytes: Buffer): Promise<[string, Buffer][]> {
  const [{ Parser }, tar] = await Promise.all([import("tar"), decompress(bytes)]);
  // The parser would inflate these by itself, without a bound.
  if (startsWith(tar, GZIP) || startsWith(tar, ZSTD)) throw new ArchiveError(NOT_TAR);
  const files: [string, Buffer][] = [];
  let failure: ArchiveError | undefined;
  let entries = 0;
  const countEntry = (): void => {
    if (++entries > LIMITS.archiveEntries)
      failure ??= new ArchiveError(`the archive has more than the limit of ${LIMITS.archiveEntries} entries`);
  };
  const collect = (entry: ReadEntry): void => {
    countEntry();
    if (!REGULAR_FILES.has(entry.type)) return void entry.resume();
    if (entry.size > LIMITS.fileBytes) {
      const limit = formatBytes(LIMITS.fileBytes);
      failure ??= new ArchiveError(`the archive has ${quote(entry.path)}, which is over the limit of ${limit}`);
    }
    const chunks: Buffer[] = [];
    entry.on("data", (chunk) => chunks.push(chunk));
    // Helm on Windows once wrote backslashes.
    entry.on("end", () => files.push([entry.path.replaceAll("\\", "/"), Buffer.concat(chunks)]));
  };
  const parser = new Parser({ strict: true, onReadEntry: collect });
  parser.on("ignoredEntry", countEntry).on("meta", countEntry);
  parser.on("error", (error) => {
    failure ??= new ArchiveError(entries === 0 ? NOT_TAR : `the archive is damaged (${errorMessage(error)})`);
  });
  for (let at = 0; at < tar.length && !failure; at += CHUNK_BYTES) parser.write(tar.subarray(at, at + CHUNK_BYTES));
  if (!failure) parser.end();
  if (failure) throw failure;
  if (entries === 0) throw new ArchiveError(NOT_TAR);
  return files;
}

async function decompress(bytes: Buffer): Promise<Buffer> {
  const tooLarge = `the archive unpacks to more than the limit of ${formatBytes(LIMITS.unpackedBytes)}`;
  if (bytes.length > LIMITS.unpackedBytes) throw new ArchiveError(tooLarge);
  if (!startsWith(bytes, GZIP)) return bytes;
  try {
    return await promisify(gunzip)(bytes, { maxOutputLength: LIMITS.unpackedBytes, chunkSize: CHUNK_BYTES });
  } catch (error) {
    if (error instanceof RangeError) throw new ArchiveError(tooLarge);
    throw new ArchiveError(`the archive is damaged (${errorMessage(error)})`);
  }
}

function startsWith(bytes: Buffer, hex: string): boolean {
  return bytes.toString("hex", 0, hex.length / 2) === hex;
}

function quote(name: string): string {
  return JSON.stringify(name.slice(0, 120));
}
