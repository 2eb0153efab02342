// The moves of a chart or an image that a reviewer must not take for a routine update.

import { compareChartVersions, parseChartVersion } from "../lib/semver.js";
import { type ImageEdit, splitImage } from "./images.js";

export interface Jump {
  /** `chart web` */
  readonly what: string;
  readonly from: string;
  readonly to: string;
  readonly direction: "down" | "major";
}

interface NamedVersion {
  readonly name?: string | undefined;
  readonly version?: string | undefined;
}

/** From here on, a first number is a year or a build. */
const LOWEST_YEAR = 1000;

function jumpOf(what: string, from: string, to: string, [old = "", now = ""] = [from, to]): Jump | undefined {
  const [a, b] = [parseChartVersion(old), parseChartVersion(now)];
  if (!a || !b) return undefined;
  if (compareChartVersions(b, a) < 0) return { what, from, to, direction: "down" };
  const majorOf = (text: string): number => Number.parseInt(text.replace(/^v/, ""), 10);
  const isMajor = majorOf(now) > majorOf(old) && majorOf(now) < LOWEST_YEAR;
  return isMajor ? { what, from, to, direction: "major" } : undefined;
}

/** The numbers of a tag such as `v1.2-alpine`. A longer number on its own may be a build or a commit. */
function numbersOf(tag: string): string[] {
  return /^v?(\d+(?:\.\d+){1,2}|\d{1,2})(?![\da-z])/i.exec(tag)?.[1]?.split(".") ?? [];
}

export function jumpOfImage({ before, after }: Pick<ImageEdit, "before" | "after">): Jump | undefined {
  const [old, now] = [splitImage(before ?? ""), splitImage(after ?? "")];
  const [from = "", to = ""] = [old, now].map(({ version }) => version.split("@")[0]);
  // `1.2` follows `1.2.3`, so only the numbers that both have are compared.
  const length = Math.min(numbersOf(from).length, numbersOf(to).length);
  if (old.name !== now.name || length === 0) return undefined;
  const [a = "", b = ""] = [from, to].map((tag) => numbersOf(tag).slice(0, length).map(Number).join("."));
  return jumpOf(`image ${now.name}`, from, to, [a, b]);
}

export function jumpOfChart(release: string, old?: NamedVersion, now?: NamedVersion): Jump | undefined {
  if (!old?.version || !now?.version || old.name !== now.name) return undefined;
  return jumpOf(`chart ${now.name ?? release}`, old.version, now.version);
}

/** A downgrade matters more than a major version. */
export function directionOfImages(
  edits: readonly Pick<ImageEdit, "before" | "after">[],
): Jump["direction"] | undefined {
  const directions = edits.flatMap((edit) => jumpOfImage(edit)?.direction ?? []);
  return directions.includes("down") ? "down" : directions[0];
}
