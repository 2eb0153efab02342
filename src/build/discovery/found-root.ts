import type { ClusterRoot } from "../declared/model.js";

/** An entry before it is named, which takes knowing all the others. */
export type FoundRoot = Omit<ClusterRoot, "name">;

/** An entry of which only the directory is known. */
export function bareEntry(path: string, foundBy: string): FoundRoot {
  const root = { namespace: null, name: undefined, spec: { path } };
  return {
    path,
    sourceRoot: "",
    foundBy,
    declaredAt: undefined,
    root,
    rootSource: undefined,
    isUnseen: true,
    parts: undefined,
  };
}
