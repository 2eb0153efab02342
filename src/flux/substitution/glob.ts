type Token = "*" | ((character: string) => boolean);

/**
 * The lengths of the prefixes of `text` that a glob matches, shortest first. Both are lists of characters.
 * This is Go's `path.Match` with no special role for `/`; a malformed glob matches nothing.
 */
export function matchingPrefixLengths(glob: readonly string[], text: readonly string[]): number[] {
  const unread = glob.toReversed();
  let ends = [0];
  while (unread.length > 0) {
    const token = takeToken(unread);
    const [first] = ends;
    if (!token || first === undefined) return [];
    ends =
      token === "*"
        ? Array.from({ length: text.length - first + 1 }, (_, index) => first + index)
        : ends.filter((end) => end < text.length && token(text[end] ?? "")).map((end) => end + 1);
  }
  return ends;
}

function takeToken(unread: string[]): Token | undefined {
  const next = unread.pop();
  if (next === "*") return next;
  if (next === "?") return () => true;
  if (next === "[") return takeClass(unread);
  const literal = next === "\\" ? unread.pop() : next;
  return literal === undefined ? undefined : (character) => character === literal;
}

function takeClass(unread: string[]): Token | undefined {
  const skip = (expected: string): boolean => unread.at(-1) === expected && unread.pop() !== undefined;
  const negated = skip("^");
  const ranges: [low: number, high: number][] = [];
  do {
    const low = takeBound(unread);
    const high = skip("-") ? takeBound(unread) : low;
    if (low === undefined || high === undefined) return undefined;
    ranges.push([low, high]);
  } while (!skip("]"));
  return (character) => {
    const code = character.codePointAt(0) ?? 0;
    return ranges.some(([low, high]) => low <= code && code <= high) !== negated;
  };
}

function takeBound(unread: string[]): number | undefined {
  const next = unread.pop();
  if (next === "-" || next === "]") return undefined;
  return (next === "\\" ? unread.pop() : next)?.codePointAt(0);
}
