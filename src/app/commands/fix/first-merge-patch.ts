import { join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Workspace } from "../../../build/workspace.js";
import { errorMessage, PrefluxError } from "../../../lib/errors.js";
import { changedPaths, type Tree } from "../../../lib/git/tree.js";
import { patchFor } from "../../fix/patch.js";

/**
 * The patch from the base to `edited`. Undefined if it would show a secret, since a partial patch would not be safe to
 * merge.
 */
export function patchBetween(base: Tree, edited: Tree, canShow: (line: string) => boolean): string | undefined {
  const patches = changedPaths(base, edited).map((file) => {
    const [before = Buffer.alloc(0), after = Buffer.alloc(0)] = [base.read(file), edited.read(file)];
    return patchFor({ file, before, after }, canShow);
  });
  return patches.includes(undefined) ? undefined : patches.join("");
}

/** Saves the patch in Git's directory, where it survives a change of branch and cannot be committed by accident. */
export function savePatch({ revisions }: Workspace, patch: string): string {
  const file = join(resolve(revisions.root, revisions.repository?.gitDirectory ?? ""), "preflux-first-merge.patch");
  try {
    writeFileAtomic.sync(file, patch);
    return file;
  } catch (error) {
    throw new PrefluxError(
      `cannot write the first merge to ${file}: ${errorMessage(error)}`,
      "Run preflux fix --dry-run, which prints it.",
    );
  }
}
