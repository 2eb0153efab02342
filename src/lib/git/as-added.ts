// Reads files of the working tree as `git add` would store them, with clean filters and line ends applied by Git.
import { PrefluxError } from "../errors.js";
import { run } from "../host/process.js";
import { withScratch } from "../host/scratch.js";
import { type GitInvocation, ObjectStore } from "./object-store.js";
import type { TreeFile } from "./tree.js";

const HASH_OBJECT = ["-c", "core.safecrlf=false", "-c", "core.compression=0", "hash-object", "-w", "--stdin-paths"];

/** Git reads one path a line, and takes C quoting. */
function quoted(path: string): string {
  return `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`;
}

/** `paths` are regular files. Their blobs go to a temporary directory, so the repository is not written to. */
export async function readAsAdded(git: GitInvocation, paths: readonly string[]): Promise<[string, TreeFile][]> {
  if (paths.length === 0) return [];
  return withScratch(async (objects) => {
    const env = { ...git.env, GIT_OBJECT_DIRECTORY: objects };
    const input = paths.map(quoted).join("");
    const result = await run("git", [...git.args, ...HASH_OBJECT], { cwd: git.cwd, env, input });
    if (!result.ok) {
      throw new PrefluxError(
        `Git cannot read an uncommitted file: ${result.stderr.split("\n").at(-1)}`,
        "Make sure that `git add` works for it, or remove it.",
      );
    }
    const ids = result.stdout.toString().trim().split("\n");
    const store = new ObjectStore({ ...git, env });
    await store.preload(ids);
    return paths.map((path, index) => [path, { id: ids[index] ?? "", type: "file", repoPath: path, store }]);
  });
}
