import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { remember } from "../collections.js";
import { sha256 } from "../hash.js";
import { temporarySpaceError } from "../host/scratch.js";
import { formatBytes, LIMITS } from "../limits.js";
import { isWithin, isYamlPath } from "../paths.js";

export interface BlobStore {
  /** Throws `OversizedFile` past the size limit. */
  read(id: string): Buffer;
  /** Fetches many blobs at once, so that reading them is quick. */
  preload(ids: readonly string[]): Promise<void>;
}

export class OversizedFile extends Error {
  override readonly message: string = `it is larger than the limit of ${formatBytes(LIMITS.fileBytes)}`;
}

export interface TreeFile {
  /** Equal ids mean equal content. */
  readonly id: string;
  readonly type: "file" | "symlink" | "submodule";
  /** Where the user edits this file, if it is in the checked repository. Survives copies and moves between trees. */
  readonly repoPath: string | undefined;
  /** For a file of another checkout, its path there. Messages may name it, but nothing edits or links to it. */
  readonly outsidePath?: string;
  readonly store: BlobStore;
}

export function typeOfMode(gitMode: string | undefined): TreeFile["type"] {
  return gitMode === "120000" ? "symlink" : gitMode === "160000" ? "submodule" : "file";
}

export function memoryFile(content: Buffer | string, repoPath?: string): TreeFile {
  const bytes = typeof content === "string" ? Buffer.from(content) : content;
  return { id: sha256(bytes), type: "file", repoPath, store: { read: () => bytes, preload: async () => {} } };
}

/** Whether a file is the user's own, in the checked repository or another checkout, and not a published one. */
export function isUsersFile({ repoPath, outsidePath }: TreeFile): boolean {
  return (repoPath ?? outsidePath) !== undefined;
}

export function contentOf(file: TreeFile): Buffer {
  return file.store.read(file.id);
}

/** An immutable set of files: a revision, a Flux artifact or a chart. */
export class Tree {
  readonly files: ReadonlyMap<string, TreeFile>;
  private sortedPaths: string[] | undefined;
  private knownHash: string | undefined;

  /** A map is kept as it is, and must not be changed afterwards. */
  constructor(files: Iterable<readonly [string, TreeFile]> = []) {
    this.files = files instanceof Map ? files : new Map(files);
  }

  static fromContents(contents: Iterable<readonly [string, Buffer | string]>): Tree {
    return new Tree([...contents].map(([path, content]) => [path, memoryFile(content)]));
  }

  get paths(): readonly string[] {
    this.sortedPaths ??= [...this.files.keys()].sort();
    return this.sortedPaths;
  }

  /** Equal hashes mean equal paths and contents. */
  get hash(): string {
    this.knownHash ??= sha256(this.paths.map((path) => `${path}\0${this.files.get(path)?.id}`).join("\0"));
    return this.knownHash;
  }

  isFile(path: string): boolean {
    return this.files.get(path)?.type === "file";
  }

  isDirectory(path: string): boolean {
    return path === "" || (this.paths[this.firstAtOrAfter(`${path}/`)]?.startsWith(`${path}/`) ?? false);
  }

  /** Every path below `directory`, sorted. */
  pathsUnder(directory: string): readonly string[] {
    if (directory === "") return this.paths;
    // "0" is the character after "/".
    return this.paths.slice(this.firstAtOrAfter(`${directory}/`), this.firstAtOrAfter(`${directory}0`));
  }

  read(path: string): Buffer | undefined {
    const file = this.files.get(path);
    return file?.type === "file" ? contentOf(file) : undefined;
  }

  /** The tree whose root is `directory`. */
  subtree(directory: string): Tree {
    if (directory === "") return this;
    const entries = this.entries(this.pathsUnder(directory));
    return new Tree(entries.map(([path, file]) => [path.slice(directory.length + 1), file]));
  }

  filter(keep: (path: string, file: TreeFile) => boolean): Tree {
    const kept = new Map<string, TreeFile>();
    this.files.forEach((file, path) => {
      if (keep(path, file)) kept.set(path, file);
    });
    return kept.size === this.files.size ? this : new Tree(kept);
  }

  entries(paths: Iterable<string>): [string, TreeFile][] {
    const found: [string, TreeFile][] = [];
    for (const path of paths) {
      const file = this.files.get(path);
      if (file) found.push([path, file]);
    }
    return found;
  }

  async preload(paths: Iterable<string> = this.files.keys()): Promise<void> {
    const byStore = new Map<BlobStore, string[]>();
    for (const path of paths) {
      const file = this.files.get(path);
      if (file?.type === "file") remember(byStore, file.store, () => []).push(file.id);
    }
    await Promise.all([...byStore].map(([store, ids]) => store.preload(ids)));
  }

  /** Writes the regular files below `directory`. Symlinks are never written, so nothing can lead out of it. */
  async writeTo(directory: string): Promise<void> {
    await this.preload();
    const made = new Set<string>();
    for (const [path, file] of this.files) {
      if (file.type !== "file" || path.split(/[\\/]/).includes("..")) continue;
      const target = join(directory, path);
      const content = contentOf(file);
      try {
        if (!made.has(dirname(target))) mkdirSync(dirname(target), { recursive: true });
        made.add(dirname(target));
        writeFileSync(target, content);
      } catch (error) {
        throw temporarySpaceError(error);
      }
    }
  }

  /** The symlink or submodule at `path` or at one of its parents. */
  linkAt(path: string): [string, TreeFile] | undefined {
    return [...this.files].find(([candidate, file]) => file.type !== "file" && isWithin(path, candidate));
  }

  private firstAtOrAfter(path: string): number {
    const paths = this.paths;
    let [low, high] = [0, paths.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((paths[middle] ?? "") < path) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

const comparisons = new WeakMap<Tree, WeakMap<Tree, string[]>>();

/** Paths that are added, removed or edited between two trees, sorted. */
export function changedPaths(before: Tree, after: Tree): readonly string[] {
  const withAfter = remember(comparisons, after, () => new WeakMap<Tree, string[]>());
  return remember(withAfter, before, () => compare(before, after));
}

function compare(before: Tree, after: Tree): string[] {
  const changed: string[] = [];
  after.files.forEach((file, path) => {
    const old = before.files.get(path);
    if (old?.id !== file.id || old.type !== file.type) changed.push(path);
  });
  for (const path of before.files.keys()) if (!after.files.has(path)) changed.push(path);
  return changed.sort();
}

/** Other small files that most runs read. Read alone, each would start Git. */
const READ_WITH_YAML = /(\.(sourceignore|prefluxrc|tpl|env)|\/NOTES\.txt)$/;

export function preloadYaml(tree: Tree): Promise<void> {
  return tree.preload(tree.paths.filter((path) => isYamlPath(path) || READ_WITH_YAML.test(path)));
}
