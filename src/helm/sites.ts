// The lines of a HelmRelease, or of its source, that choose its chart.

import type { FieldSite, Site } from "../cluster/sites.js";
import type { FieldPath } from "../core/json.js";
import { valueAt } from "../core/json.js";
import type { Release } from "./release.js";

/** Where a release names its chart, or one field of that. */
export function chartSite({ request, object }: Release, path: FieldPath, label: string): FieldSite & Site {
  if (!request) return { object, path: ["spec"], label };
  return { object: request.holder, path: [...request.specPath, ...(request.isBuilt ? path : ["name"])], label };
}

/** The line that picks the version of a published chart, or else the one that names the chart. */
export function versionSite(release: Release, label: string): FieldSite & Site {
  const { request, cluster } = release;
  const source = request && !request.isBuilt ? cluster.index.find(request.sourceRef) : undefined;
  const field = ["digest", "semver", "tag"].find((each) => valueAt(source?.body, "spec", "ref", each));
  if (source && field) return { object: source, path: ["spec", "ref", field], label };
  return chartSite(release, [request?.sourceRef.kind === "HelmRepository" ? "version" : "chart"], label);
}
