import { LIMITS } from "./limits.js";

export type PathMatcher = (path: string) => boolean;

const MOST_ALTERNATIVES = 256;

/** Matching time grows with the power of the stars in one name. Says why a glob is refused, if it is. */
export function globExcess(pattern: string): string | undefined {
  // Braces may span a slash, and so put the stars of several names into one.
  const names = /\{[^}]*\//.test(pattern) ? [pattern] : pattern.split("/");
  return names.some((name) => (name.match(/\*+/g)?.length ?? 0) > LIMITS.globStars)
    ? `has more than the limit of ${LIMITS.globStars} stars in one name`
    : undefined;
}

/** Loads the glob library, which most runs do without. Ask `globExcess` before compiling a pattern. */
export async function globCompiler(): Promise<(pattern: string) => PathMatcher> {
  const { Minimatch } = await import("minimatch");
  const options = { dot: true, nonegate: true, noext: true, nocomment: true, braceExpandMax: MOST_ALTERNATIVES };
  return (pattern) => {
    const compiled = new Minimatch(pattern, options);
    return (path) => compiled.match(path);
  };
}
