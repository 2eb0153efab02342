/** A Flux or Kubernetes version. */
export interface Version {
  readonly major: number;
  readonly minor: number;
  /** Null when only the minor is known, which then stands for its newest patch. */
  readonly patch: number | null;
  /** As it was given, without a leading `v`: `2.6`, `1.30.4-eks-a737599`. */
  readonly text: string;
}

export function parseVersion(input: string): Version | undefined {
  const match = /^v?((\d+)\.(\d+)(?:\.(\d+))?(?:[-+][0-9A-Za-z.+-]*)?)$/.exec(input.trim());
  if (!match?.[1]) return undefined;
  const patch = match[4] === undefined ? null : Number(match[4]);
  return { major: Number(match[2]), minor: Number(match[3]), patch, text: match[1] };
}

/** Parses a version that the program itself supplies. */
export function version(text: string): Version {
  const parsed = parseVersion(text);
  if (!parsed) throw new Error(`${text} is not a version`);
  return parsed;
}

/** `2.6` */
export function minorOf({ major, minor }: Version): string {
  return `${major}.${minor}`;
}

export function compareMinors(a: Version, b: Version): number {
  return a.major - b.major || a.minor - b.minor;
}

/** Whether `given` is `floor` or later. A floor of `2.6` means 2.6.0. */
export function isAtLeast(given: Version, floor: string): boolean {
  const least = version(floor);
  return (compareMinors(given, least) || (given.patch ?? Infinity) - (least.patch ?? 0)) >= 0;
}
