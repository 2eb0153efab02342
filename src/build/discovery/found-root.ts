import type { ClusterRoot } from "../declared/model.js";

/** A cluster root without a name. Names are chosen once all roots are known. */
export type FoundRoot = Omit<ClusterRoot, "name">;

/** A cluster root of which only the directory is known. */
export function bareRoot(path: string, foundBy: string): FoundRoot {
  const root = { namespace: null, name: undefined, spec: { path } };
  return { path, sourceRoot: "", foundBy, root, isUnseen: true };
}
