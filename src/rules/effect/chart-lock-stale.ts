import { staleLocksIn, UPDATE_LOCK } from "../../build/helm/charts/lock.js";
import { isChartInSource, type Release } from "../../build/helm/release.js";
import { chartSourceOf } from "../../build/helm/resolving/resolve-chart.js";
import { clampPath } from "../../lib/paths.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { append, replace } from "../examples/edits.js";
import { bumpChart, CHART } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { chartProblems } from "../shared/build-problems.js";

async function staleLocksOf(release: Release): Promise<ProblemDetails[]> {
  const { request, object } = release;
  const source = request && isChartInSource(request) ? await chartSourceOf(release, false) : undefined;
  if (!request || source?.relation !== "delivers" || !source.artifact) return [];
  const files = source.artifact.tree.subtree(clampPath(request.chart));
  return staleLocksIn(files).map(({ name, askedVersion, message, asked, locked }) => ({
    subject: object,
    detail: `${name} ${askedVersion}`,
    // A build that fails on this dependency has the same cause.
    cause: message,
    message,
    help: UPDATE_LOCK,
    locations: [
      { span: asked, label: askedVersion && "asked for" },
      { span: locked, label: "what Flux uses" },
    ],
  }));
}

const LOCK = "charts/web/Chart.lock";
const CACHE = "charts/cache/Chart.yaml";
const cacheAt = (version: string): string =>
  `dependencies: [{ name: cache, version: ${version}, repository: "file://../cache" }]`;

export default defineRule({
  id: "chart-lock-stale",
  category: "Will not take effect",
  severity: "error",
  summary: "Chart.lock overrides a dependency that Chart.yaml changed",
  why: "Where there is a Chart.lock, Flux takes the dependencies from it and never compares it with Chart.yaml.",
  firesWhen:
    "Chart.yaml asks for a dependency or version that the lock file does not give, or drops one that the lock file still has.",
  safeWay: "Run `helm dependency update`, and commit the lock file.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      merged: [
        append(CACHE, "{ apiVersion: v2, name: cache, version: 1.0.0 }"),
        append(CHART, cacheAt("1.0.0")),
        append(LOCK, cacheAt("1.0.0")),
      ],
      change: [replace(CHART, cacheAt("1.0.0"), cacheAt("2.x")), bumpChart],
      at: "charts/web/Chart.yaml:4",
      names: "cache 2.x",
    },
    valid: {
      when: "when the locked version is within the new range",
      instead: [replace(CHART, cacheAt("1.0.0"), cacheAt("1.x")), bumpChart],
    },
  },
  release: (helm) => chartProblems(helm, "chart-lock-stale"),
  async cluster({ releases }) {
    return (await Promise.all(releases.map(staleLocksOf))).flat();
  },
});
