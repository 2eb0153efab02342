import type { Place } from "../sources/place.js";

/** `apps/web.yaml:12` */
export function lineOf(place: Place | undefined): string | null {
  return place?.file.repoPath === undefined ? null : `${place.file.repoPath}:${place.line}`;
}
