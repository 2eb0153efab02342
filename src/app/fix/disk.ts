import { accessSync, constants, lstatSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { remember } from "../../lib/collections.js";
import { errorMessage, PrefluxError } from "../../lib/errors.js";
import { textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import { decodeText } from "../../lib/yaml/text.js";
import { CannotFix } from "./attempt.js";
import { encodedLike } from "./lines.js";

export interface FileChange {
  readonly file: string;
  readonly before: Buffer;
  readonly after: Buffer;
}

/** The files of the working tree as they are on disk, where line endings may differ from Git's. */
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
      if (!Buffer.from(content.toString()).equals(content)) throw new CannotFix(`${file} is not saved as UTF-8`);
      if (decodeText(content) !== textOf(this.tree.files.get(file)))
        throw new CannotFix(
          `${file} differs on disk from the version that was checked: it has just changed, or a Git filter converts it`,
        );
      return content;
    });
  }

  changesTo(fixed: Tree, files: readonly string[]): FileChange[] {
    return files.map((file) => {
      const before = this.original(file);
      return { file, before, after: encodedLike(before, textOf(fixed.files.get(file))) };
    });
  }

  /** Writes nothing if one of the files has changed since it was read. */
  write(changes: readonly FileChange[]): void {
    const written: string[] = [];
    try {
      for (const { file, before } of changes) {
        if (!this.read(file).equals(before)) throw new CannotFix(`${file} changed while preflux was working`);
        // A fix may span several files, so a read-only directory must be found before the first write.
        accessSync(dirname(join(this.root, file)), constants.W_OK);
      }
      for (const { file, after } of changes) {
        writeFileAtomic.sync(join(this.root, file), after);
        written.push(file);
      }
    } catch (error) {
      const state = written.length === 0 ? "No file was changed" : `Only ${written.join(", ")} changed`;
      throw new PrefluxError(`cannot write the fixes: ${errorMessage(error)}`, `${state}. Run preflux fix again.`);
    }
  }

  private read(file: string): Buffer {
    const path = join(this.root, file);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) throw new CannotFix(`${file} is not on disk`);
    if (!stats.isFile() || this.isInLinkedDirectory(file))
      throw new CannotFix(`${file} is a symlink, or is in a symlinked directory`);
    return readFileSync(path);
  }

  private isInLinkedDirectory(file: string): boolean {
    const parts = file.split("/");
    return parts.some((_, depth) => lstatSync(join(this.root, ...parts.slice(0, depth))).isSymbolicLink());
  }
}
