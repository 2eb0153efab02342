// A commit's files as one cache entry: a line of JSON that lists them, and then the output of `git cat-file --batch`.

import { uniqueBy } from "../../lib/collections.js";
import { type BlobStore, OversizedFile, Tree, type TreeFile, typeOfMode } from "../../lib/git/tree.js";
import type { RunResult } from "../../lib/host/process.js";
import { formatBytes, LIMITS } from "../../lib/limits.js";

export type LocalGit = (args: readonly string[], input?: string, maxOutputBytes?: number) => Promise<RunResult>;

interface Listing {
  readonly files: readonly { path: string; id: string; type: TreeFile["type"] }[];
  /** Where each blob starts and ends. One over the size limit is left out. */
  readonly spans: Record<string, [number, number]>;
}

const BATCH_OVERHEAD_BYTES = 64;

export async function packCommit(git: LocalGit, commit: string, subject: string): Promise<Buffer> {
  const output = async (...call: Parameters<LocalGit>): Promise<Buffer> => {
    const result = await git(...call);
    if (!result.ok) throw new Error(`${subject} cannot be read: ${result.stderr}`);
    return result.stdout;
  };
  const records = (await output(["ls-tree", "-r", "-l", "-z", commit])).toString();
  const entries = [...records.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0/g)]
    .map(([, mode = "", id = "", size, path = ""]) => ({ path, id, type: typeOfMode(mode), size: Number(size) }))
    // Git lets a tree hold names that it would never check out.
    .filter(({ path }) => !/(^|[\\/])(\.\.?|\.git|)([\\/]|$)/i.test(path));
  if (entries.length > LIMITS.archiveEntries)
    throw new Error(`${subject} has more than the limit of ${LIMITS.archiveEntries} files`);
  const readable = entries.filter(({ size }) => size <= LIMITS.fileBytes);
  if (readable.reduce((sum, { size }) => sum + size, 0) > LIMITS.unpackedBytes)
    throw new Error(`${subject} holds more than the limit of ${formatBytes(LIMITS.unpackedBytes)}`);

  const blobs = uniqueBy(readable, ({ id }) => id);
  const room = LIMITS.unpackedBytes + blobs.length * BATCH_OVERHEAD_BYTES;
  const batch = await output(["cat-file", "--batch"], blobs.map(({ id }) => `${id}\n`).join(""), room);
  const listing: Listing = { files: entries.map(({ path, id, type }) => ({ path, id, type })), spans: {} };
  let at = 0;
  for (const { id, size } of blobs) {
    const start = batch.indexOf("\n", at) + 1;
    listing.spans[id] = [start, start + size];
    at = start + size + 1;
  }
  return Buffer.concat([Buffer.from(`${JSON.stringify(listing)}\n`), batch]);
}

export function unpackCommit(packed: Buffer): Tree {
  const listingEnd = packed.indexOf("\n");
  const { files, spans } = JSON.parse(packed.toString("utf8", 0, listingEnd)) as Listing;
  const batch = packed.subarray(listingEnd + 1);
  const store: BlobStore = {
    read: (id) => {
      const span = spans[id];
      if (!span) throw new OversizedFile();
      return batch.subarray(...span);
    },
    preload: async () => {},
  };
  return new Tree(files.map(({ path, id, type }) => [path, { id, type, repoPath: undefined, store }]));
}
