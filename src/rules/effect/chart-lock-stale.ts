import { describeObject } from "../../core/kube-object.js";
import { clampPath } from "../../core/paths.js";
import { staleLocksIn, UPDATE_LOCK } from "../../helm/charts/lock.js";
import { isChartInSource, type Release } from "../../helm/release.js";
import { chartSourceOf } from "../../helm/resolving/resolve-chart.js";
import type { Observation } from "../../plan/observation.js";
import { inEachCluster } from "../rule.js";

async function observe(release: Release): Promise<Observation[]> {
  const { request, object } = release;
  const source = request && isChartInSource(request) ? await chartSourceOf(release, false) : undefined;
  if (!request || source?.relation !== "delivers" || !source.artifact) return [];
  const files = source.artifact.tree.subtree(clampPath(request.chart));
  return staleLocksIn(files).map(({ name, askedVersion, message, asked, locked }) => ({
    rule: "chart-lock-stale",
    subject: describeObject(object),
    detail: `${name} ${askedVersion}`,
    // A build that fails over this entry has the same cause.
    cause: message,
    message,
    help: UPDATE_LOCK,
    sites: [
      { place: asked, label: askedVersion && "asked for" },
      { place: locked, label: "what Flux uses" },
    ],
  }));
}

export const chartLockStale = inEachCluster(async ({ releases }) => (await Promise.all(releases.map(observe))).flat());
