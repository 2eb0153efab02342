import type { Declared } from "../../build/declared/model.js";
import type { Release } from "../../build/helm/release.js";
import { resolveChart } from "../../build/helm/resolving/resolve-chart.js";
import { isChart } from "../../build/helm/resolving/resolved-chart.js";
import type { Workspace } from "../../build/workspace.js";
import { describeObject } from "../../flux/kube-object.js";
import { unique } from "../../lib/collections.js";
import { isAtLeast, type Version } from "../../lib/version.js";
import { mayHaveStaleChart, ownReleases, releasesWhere, type Scene } from "./affected-resources.js";
import { BREAKING_CHANGES } from "./breaking-change-table.js";

/** A hazard that reaches something in a cluster. */
export interface BehaviourChange {
  /** The version that brings it; null for what any move of Flux does. */
  version: string | null;
  change: string;
  advice: string | null;
  /** `HelmRelease apps/web` */
  exposed: string[];
}

/** The charts of the releases that `isWanted`, as far as they can be had. */
export async function sceneOf(
  workspace: Workspace,
  declared: Declared,
  isWanted: (release: Release) => boolean | Promise<boolean> = () => true,
): Promise<Scene> {
  const charts = ownReleases(declared).map(async (release) => {
    const built = (await isWanted(release)) ? (await resolveChart(workspace, release)).built : undefined;
    return isChart(built) ? [[release, built] as const] : [];
  });
  return { declared, charts: new Map((await Promise.all(charts)).flat()) };
}

/** What behaves differently on `to` than on `from`, in either direction, where the cluster is exposed to it. */
export function behaviourChanges(scene: Scene, from: Version, to: Version): BehaviourChange[] {
  const ofVersions = Object.entries(BREAKING_CHANGES).flatMap(([version, breakingChanges]) =>
    breakingChanges.flatMap(({ change, advice = null, until, exposed }) => {
      const holdsOn = (flux: Version): boolean => isAtLeast(flux, version) && !(until && isAtLeast(flux, until));
      if (holdsOn(to) && !holdsOn(from)) return { version, change, advice, exposed };
      const isUndone = holdsOn(from) && !isAtLeast(to, version);
      return isUndone ? { version, change: `no longer so: ${change}`, advice: null, exposed } : [];
    }),
  );
  const ofRestart = {
    version: null,
    change:
      "source-controller restarts and rebuilds charts kept in Git, so edits that it ignored ship with the next upgrade",
    advice: "preflux audit lists such edits to the charts of this repository",
    exposed: releasesWhere(mayHaveStaleChart),
  };
  return [...ofVersions, ofRestart]
    .map((each) => ({ ...each, exposed: unique(each.exposed(scene).map(describeObject)).sort() }))
    .filter(({ exposed }) => exposed.length > 0);
}
