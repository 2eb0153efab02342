import type { Applier } from "../../cluster/model.js";
import { describeObject } from "../../core/kube-object.js";
import { isYamlPath } from "../../core/paths.js";
import { directoriesWith, looksLikeManifest, outermostAround } from "../../kustomize/scan.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { textOf } from "../../sources/place.js";
import type { Change } from "../rule.js";
import { readersOf } from "./readers.js";

/** Changed files that only something below an unbuilt applier could read. */
export interface UnreadEdits {
  readonly reason: string;
  readonly paths: readonly string[];
}

const HAS_RELEASE = /helm\.toolkit\.fluxcd\.io\/v/;
const HAS_KUSTOMIZATION = /kustomize\.toolkit\.fluxcd\.io\/v/;

/** What is written for an applier: a ResourceSet's templates, or the files that a Kustomization would build. */
function writtenFor({ inputs, manifest }: Applier): string {
  if (!inputs) return manifest?.kind === "ResourceSet" ? JSON.stringify(manifest.body.spec) : "";
  const files = inputs.request.artifact.tree.entries(inputs.files.keys());
  return files
    .map(([, file]) => (file.repoPath !== undefined && isYamlPath(file.repoPath) ? textOf(file) : ""))
    .join("\n");
}

function pathsReadIn(change: Change): Set<string | undefined> {
  const charts = change.plans.flatMap(({ releases }) => releases.flatMap(({ charts }) => [charts?.base, charts?.head]));
  const chartFiles = charts.flatMap((chart) => [...(chart?.inputs?.files.values() ?? [])]);
  return new Set([...readersOf(change).flatMap(({ paths }) => paths), ...chartFiles.map(({ repoPath }) => repoPath)]);
}

/** An applier that builds on neither side hides its releases and Kustomizations, and so whatever those read. */
export function unreadEdits({ head }: ClusterPlan, change: Change): UnreadEdits[] {
  const hiding = [...head.appliers.values()]
    .filter(({ state, objects }) => (state === "failed" || state === "skipped") && objects.length === 0)
    .map((applier) => ({ applier, written: writtenFor(applier) }))
    .filter(({ written }) => HAS_RELEASE.test(written) || HAS_KUSTOMIZATION.test(written));
  if (hiding.length === 0) return [];

  const read = pathsReadIn(change);
  const charts = directoriesWith(change.head, "", ["Chart.yaml"]);
  const unread = change.changedPaths.filter((path) => change.head.isFile(path) && !read.has(path));
  return hiding.flatMap(({ applier, written }) => {
    const mayFeed = (path: string): boolean => {
      const chart = outermostAround(path, charts);
      if (written.includes(chart ?? path)) return true;
      // A hidden Kustomization may lead anywhere.
      const isManifest = isYamlPath(path) && looksLikeManifest(textOf(change.head.files.get(path)));
      return HAS_KUSTOMIZATION.test(written) && (chart !== undefined || isManifest);
    };
    const paths = unread.filter(mayFeed);
    const state = applier.state === "failed" ? "does not build" : "cannot be built here";
    const reason = `${describeObject(applier)} ${state}, and what it would apply may read the change`;
    return paths.length > 0 ? { reason, paths } : [];
  });
}
