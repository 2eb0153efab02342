// Versions and ranges as Helm and Flux read them (Masterminds/semver 3). npm's semver differs on commas, `!=`,
// pre-releases and short versions.

export interface ChartVersion {
  readonly major: number;
  readonly minor: number;
  readonly patch: number;
  /** Empty when there is none, as is `metadata`. */
  readonly prerelease: string;
  readonly metadata: string;
  /** Major, minor and patch as digits, which stay exact past 2^53. */
  readonly digits: readonly [string, string, string];
}

interface Constraint {
  readonly operator: string;
  /** With zeros for the parts that were left out. */
  readonly bound: ChartVersion;
  /** How many leading parts were given as numbers: 2 for `1.2` and `1.2.x`. */
  readonly given: number;
}

const MAX_VERSION_LENGTH = 256;
const MAX_RANGE_LENGTH = 512;
const MAX_ALTERNATIVES = 32;

const LABELS = String.raw`[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`;
const VERSION = new RegExp(String.raw`^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-(${LABELS}))?(?:\+(${LABELS}))?$`);
const THREE_PARTS = /^v?(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:[-+]|$)/;
const PART = "[0-9xX*|]+";
const PATTERN = String.raw`v?${PART}(?:\.${PART}){0,2}(?:-${LABELS})?(?:\+${LABELS})?`;
const HYPHEN_RANGE = new RegExp(` *(${PATTERN}) +- +(${PATTERN}) *`, "g");
const TERM = new RegExp(`(!=|>=|=>|<=|=<|~>|[=><~^]|) *(${PATTERN})(?: *$| *, *(?=[^ ])| +)`, "gy");

/** Lenient, like Helm: `v1`, `1.2` and `1.02.3` are versions. */
export function parseChartVersion(text: string): ChartVersion | undefined {
  const match = text.length > MAX_VERSION_LENGTH ? null : VERSION.exec(text);
  if (!match) return undefined;
  const [, major = "0", minor = "0", patch = "0", prerelease = "", metadata = ""] = match;
  if (![major, minor, patch].every(isUint64) || /(^|\.)0\d+(\.|$)/.test(prerelease)) return undefined;
  const digits = [`${BigInt(major)}`, `${BigInt(minor)}`, `${BigInt(patch)}`] as const;
  return { major: Number(major), minor: Number(minor), patch: Number(patch), prerelease, metadata, digits };
}

/** A full three-part version with an optional `v`: the only kind that Flux lets a range match. */
export function isExactVersion(text: string): boolean {
  return THREE_PARTS.test(text) && parseChartVersion(text) !== undefined;
}

/** Flux's version suffix, which replaces any metadata and normalises the rest: `v1.2+abc` gives `1.2.0+META`. */
export function withBuildMetadata(text: string, metadata: string): string | undefined {
  const version = parseChartVersion(text);
  if (!version) return undefined;
  const { digits, prerelease } = version;
  const result = `${digits.join(".")}${prerelease && `-${prerelease}`}${metadata && `+${metadata}`}`;
  return VERSION.test(result) ? result : undefined;
}

/** Negative when `a` comes first. Metadata plays no part. */
export function compareChartVersions(a: ChartVersion, b: ChartVersion): number {
  return compareParts(a, b, 3) || comparePrereleases(a.prerelease, b.prerelease);
}

export function isValidRange(range: string): boolean {
  return parseRange(range) !== undefined;
}

/** Undefined if either does not parse. */
export function satisfies(version: string, range: string): boolean | undefined {
  const parsed = parseChartVersion(version);
  const alternatives = parseRange(range);
  return parsed && alternatives?.some((terms) => meetsAll(parsed, terms));
}

/**
 * The version that Flux picks: an exact match, or else the highest full version in the range. An empty range is `*`.
 */
export function highestMatch(versions: readonly string[], range: string): string | undefined {
  if (range !== "" && versions.includes(range)) return range;
  return highestInRange(versions, range || "*").at(-1);
}

/** The highest full versions in the range, in the order given. There are several if they differ only in metadata. */
export function highestInRange(versions: readonly string[], range: string): string[] {
  const alternatives = parseRange(range) ?? [];
  let highest: ChartVersion | undefined;
  let texts: string[] = [];
  for (const text of versions) {
    const version = THREE_PARTS.test(text) ? parseChartVersion(text) : undefined;
    if (!version || !alternatives.some((terms) => meetsAll(version, terms))) continue;
    const order = highest ? compareChartVersions(version, highest) : 1;
    if (order > 0) [highest, texts] = [version, [text]];
    else if (order === 0) texts.push(text);
  }
  return texts;
}

function parseRange(range: string): Constraint[][] | undefined {
  if (range.length > MAX_RANGE_LENGTH) return undefined;
  const texts = range
    .replace(/[\t\n\f\r]/g, " ")
    .replace(HYPHEN_RANGE, ">= $1, <= $2 ")
    .split("||");
  const alternatives = texts.map(parseTerms);
  return texts.length <= MAX_ALTERNATIVES && alternatives.every((terms) => terms !== undefined)
    ? alternatives
    : undefined;
}

function parseTerms(padded: string): Constraint[] | undefined {
  const text = padded.replace(/^ +/, "");
  const matches = [...text.matchAll(TERM)];
  if (text === "" || matches.map(([whole]) => whole).join("") !== text) return undefined;
  const terms = matches.map(([, operator = "", pattern = ""]) => parseTerm(operator, pattern));
  return terms.every((term) => term !== undefined) ? terms : undefined;
}

function parseTerm(operator: string, pattern: string): Constraint | undefined {
  const [, core = "", prerelease = ""] = /^v?([^-+]+)(-[^+]+)?/.exec(pattern) ?? [];
  const parts = core.split(".");
  const wildcard = parts.findIndex((part) => /^[xX*]$/.test(part));
  const given = wildcard < 0 ? parts.length : wildcard;
  const bound = parseChartVersion(`${parts.slice(0, given).join(".") || "0"}${prerelease}`);
  return bound && { operator, bound, given };
}

function meetsAll(version: ChartVersion, terms: readonly Constraint[]): boolean {
  if (version.prerelease && !terms.some(({ bound }) => bound.prerelease)) return false;
  return terms.every((term) => meets(version, term));
}

function meets(version: ChartVersion, { operator, bound, given }: Constraint): boolean {
  const order = compareChartVersions(version, bound);
  const orderIn = (parts: number): number => compareParts(version, bound, parts);
  const isShort = given === 1 || given === 2;
  switch (operator) {
    case "!=":
      if (given === 2) return orderIn(2) !== 0 || version.prerelease !== bound.prerelease;
      return (isShort ? orderIn(given) : order) !== 0;
    case ">":
      return (isShort ? orderIn(given) : order) > 0;
    case "<":
      return order < 0;
    case ">=":
    case "=>":
      return order >= 0;
    case "<=":
    case "=<":
      return (given === 3 ? order : orderIn(given || 2)) <= 0;
    case "^":
      return order >= 0 && orderIn(bound.major > 0 || given === 1 ? 1 : bound.minor > 0 || given === 2 ? 2 : 3) === 0;
    default:
      if (given === 3 && !operator.startsWith("~")) return order === 0;
      // `*` and `~0.0.0` have no upper end.
      if (!isShort && bound.digits.every((part) => part === "0")) return order >= 0;
      return order >= 0 && orderIn(given === 1 ? 1 : 2) === 0;
  }
}

function compareParts(a: ChartVersion, b: ChartVersion, count: number): number {
  for (let index = 0; index < count; index++) {
    const order = compareLabels(a.digits[index] ?? "", b.digits[index] ?? "");
    if (order !== 0) return order;
  }
  return 0;
}

function comparePrereleases(a: string, b: string): number {
  if (a === "" || b === "") return Number(a === "") - Number(b === "");
  const [left, right] = [a.split("."), b.split(".")];
  for (let index = 0; index < Math.min(left.length, right.length); index++) {
    const order = compareLabels(left[index] ?? "", right[index] ?? "");
    if (order !== 0) return order;
  }
  return left.length - right.length;
}

/** Numbers, which have no leading zeros here, go by value and before words. */
function compareLabels(a: string, b: string): number {
  if (a === b) return 0;
  if (isUint64(a) !== isUint64(b)) return isUint64(a) ? -1 : 1;
  return (isUint64(a) && a.length - b.length) || (a < b ? -1 : 1);
}

function isUint64(text: string): boolean {
  return /^\d+$/.test(text) && (text.length < 20 || BigInt(text) < 2n ** 64n);
}
