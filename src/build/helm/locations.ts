// The lines of a HelmRelease, or of its source, that choose its chart.

import type { FieldPath } from "../../lib/json.js";
import { valueAt } from "../../lib/json.js";
import type { FieldRef, ProblemLocation } from "../declared/locations.js";
import type { Release } from "./release.js";

/** Where a release names its chart, or one field of that. */
export function chartLocation(
  { request, object }: Release,
  path: FieldPath,
  label: string,
): FieldRef & ProblemLocation {
  if (!request) return { object, path: ["spec"], label };
  return { object: request.holder, path: [...request.specPath, ...(request.isBuilt ? path : ["name"])], label };
}

/** The line that picks the version of a published chart, or else the one that names the chart. */
export function versionLocation(release: Release, label: string): FieldRef & ProblemLocation {
  const { request, declared } = release;
  const source = request && !request.isBuilt ? declared.index.find(request.sourceRef) : undefined;
  const field = ["digest", "semver", "tag"].find((each) => valueAt(source?.body, "spec", "ref", each));
  if (source && field) return { object: source, path: ["spec", "ref", field], label };
  return chartLocation(release, [request?.sourceRef.kind === "HelmRepository" ? "version" : "chart"], label);
}
