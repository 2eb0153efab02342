import { flagValueIn, isFlagOn } from "./flags.js";

/** What one running copy of a controller sees. */
export interface Watch {
  /** Undefined if it sees every namespace. */
  readonly namespace: string | undefined;
  /** A label selector. Empty if it sees every object. */
  readonly selector: string;
}

const ALL_NAMESPACES = "--watch-all-namespaces";

export function watchOf(namespace: string | null, args: readonly string[]): Watch {
  const isLimited = flagValueIn(args, ALL_NAMESPACES) !== undefined && !isFlagOn(args, ALL_NAMESPACES);
  return {
    namespace: (isLimited && namespace) || undefined,
    selector: flagValueIn(args, "--watch-label-selector") ?? "",
  };
}
