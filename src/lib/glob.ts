import { LIMITS } from "./limits.js";

export type PathMatcher = (path: string) => boolean;

const MOST_ALTERNATIVES = 256;

/** Why a glob is refused, if it is. Matching time grows exponentially with the number of stars in one path segment. */
export function globExcess(pattern: string): string | undefined {
  // Braces may span a slash, and so put the stars of several names into one.
  const names = /\{[^}]*\//.test(pattern) ? [pattern] : pattern.split("/");
  return names.some((name) => (name.match(/\*+/g)?.length ?? 0) > LIMITS.globStars)
    ? `has more than the limit of ${LIMITS.globStars} stars in one name`
    : undefined;
}

/** Loads the glob library, which most runs do not need. Check each pattern with `globExcess` first. */
export async function globCompiler(): Promise<(pattern: string) => PathMatcher> {
  const { Minimatch } = await import("minimatch");
  const options = { dot: true, nonegate: true, noext: true, nocomment: true, braceExpandMax: MOST_ALTERNATIVES };
  return (pattern) => {
    const compiled = new Minimatch(pattern, options);
    return (path) => compiled.match(path);
  };
}
