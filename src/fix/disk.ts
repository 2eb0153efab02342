import { randomUUID } from "node:crypto";
import {
  chmodSync,
  chownSync,
  lstatSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { remember } from "../core/collections.js";
import { messageOf, PrefluxError } from "../core/errors.js";
import type { Tree } from "../git/tree.js";
import { textOf } from "../sources/place.js";
import { decodeText } from "../yaml/text.js";
import { CannotFix } from "./attempt.js";
import { encodedLike } from "./lines.js";

export interface FileChange {
  readonly file: string;
  readonly before: Buffer;
  readonly after: Buffer;
}

/** The files on disk behind a working tree. They may have other line ends than Git has for them. */
export class Disk {
  private readonly root: string;
  private readonly tree: Tree;
  private readonly contents = new Map<string, Buffer>();

  constructor(root: string, tree: Tree) {
    this.root = realpathSync.native(root);
    this.tree = tree;
  }

  /** Throws `CannotFix` for a file that must not be written. */
  original(file: string): Buffer {
    return remember(this.contents, file, () => {
      const content = this.read(file);
      if (!Buffer.from(content.toString()).equals(content)) throw new CannotFix(`${file} is not in UTF-8`);
      if (decodeText(content) !== textOf(this.tree.files.get(file)))
        throw new CannotFix(`${file} is not on disk as it was checked: it has just changed, or Git filters it`);
      return content;
    });
  }

  changesTo(fixed: Tree, files: readonly string[]): FileChange[] {
    return files.map((file) => {
      const before = this.original(file);
      return { file, before, after: encodedLike(before, textOf(fixed.files.get(file))) };
    });
  }

  /** Every file is written out beside its original, and checked again, before the first takes its place. */
  write(changes: readonly FileChange[]): void {
    const staged = changes.map((change) => {
      const target = join(this.root, change.file);
      return { ...change, target, temporary: join(dirname(target), `.preflux-${randomUUID()}.tmp`) };
    });
    const removeStaged = (): void => {
      for (const { temporary } of staged) rmSync(temporary, { force: true });
    };
    const replaced: string[] = [];
    try {
      this.requireUnchanged(changes);
      for (const { target, temporary, after } of staged) writeLike(target, temporary, after);
      this.requireUnchanged(changes);
      for (const { file, target, temporary } of staged) {
        renameSync(temporary, target);
        replaced.push(file);
      }
    } catch (error) {
      removeStaged();
      const state = replaced.length === 0 ? "No file was changed" : `Only ${replaced.join(", ")} changed`;
      throw new PrefluxError(`cannot write the fixes: ${messageOf(error)}`, `${state}. Run preflux fix again.`);
    }
  }

  private requireUnchanged(changes: readonly FileChange[]): void {
    const changed = changes.find(({ file, before }) => !this.read(file).equals(before));
    if (changed) throw new CannotFix(`${changed.file} changed while preflux was working`);
  }

  private read(file: string): Buffer {
    const path = join(this.root, file);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) throw new CannotFix(`${file} is not on disk`);
    if (!stats.isFile() || this.isBehindLink(file)) throw new CannotFix(`${file} is a symlink, or lies behind one`);
    return readFileSync(path);
  }

  private isBehindLink(file: string): boolean {
    const parts = file.split("/");
    return parts.some((_, depth) => lstatSync(join(this.root, ...parts.slice(0, depth))).isSymbolicLink());
  }
}

function writeLike(model: string, path: string, content: Buffer): void {
  const { mode, uid, gid } = lstatSync(model);
  writeFileSync(path, content, { flag: "wx", mode: 0o600, flush: true });
  // Root in a container would otherwise take the user's file away.
  if (process.getuid?.() === 0 && lstatSync(path).uid !== uid) chownSync(path, uid, gid);
  chmodSync(path, mode);
}
