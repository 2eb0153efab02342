import { posix } from "node:path";

// Paths inside a repository or an artifact use `/` on every platform, have no leading `./`, and the root is "".

/** Most paths have no empty, `.` or `..` step past a leading `./`, and need no normalising. */
function asWritten(path: string): string | undefined {
  const steps = path.startsWith("./") ? path.slice(2) : path;
  return /(^|\/)\.{0,2}(\/|$)/.test(steps) ? undefined : steps;
}

/** Resolves `path` from the root as Flux does: a leading `/` and surplus `..` stop at the root. */
export function clampPath(path: string): string {
  return asWritten(path) ?? posix.normalize(`/${path}`).replace(/^\/+|\/+$/g, "");
}

/** Resolves `path` from `directory`; undefined if it is absolute or leaves the root. */
export function resolveInside(directory: string, path: string): string | undefined {
  if (path.startsWith("/")) return undefined;
  const plain = asWritten(path);
  if (plain !== undefined && asWritten(directory) === directory) return childPath(directory, plain);
  const joined = posix.join(directory || ".", path).replace(/\/+$/, "");
  if (joined === ".." || joined.startsWith("../")) return undefined;
  return joined === "." ? "" : joined;
}

export function childPath(directory: string, name: string): string {
  return directory && name ? `${directory}/${name}` : directory || name;
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** Whether `path` is `directory` or lies below it. */
export function isWithin(path: string, directory: string): boolean {
  return directory === "" || path === directory || (path.startsWith(directory) && path[directory.length] === "/");
}

export function relativePath(fromDirectory: string, to: string): string {
  return posix.relative(`/${fromDirectory}`, `/${to}`) || ".";
}

export function isYamlPath(path: string): boolean {
  return path.endsWith(".yaml") || path.endsWith(".yml");
}

/** One of the two files that `flux bootstrap` writes. */
export function isBootstrapFile(path: string): boolean {
  return /(^|\/)gotk-(components|sync)\.ya?ml$/.test(path);
}
