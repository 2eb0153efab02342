import type { Declared } from "../../build/declared/model.js";
import type { Release } from "../../build/helm/release.js";
import { resolveChart } from "../../build/helm/resolving/resolve-chart.js";
import { isChart } from "../../build/helm/resolving/resolved-chart.js";
import { describeObject } from "../../flux/kube-object.js";
import { unique } from "../../lib/collections.js";
import { isAtLeast, type Version } from "../../lib/version.js";
import { ownReleases } from "./affected-resources.js";
import { BREAKING_CHANGES, ON_RESTART } from "./breaking-change-table.js";

/** A breaking change that affects a cluster. */
export interface BehaviourChange {
  /** The version that brings it; null for what happens in every upgrade or downgrade. */
  version: string | null;
  change: string;
  advice: string | null;
  /** The affected resources: `HelmRelease apps/web`. */
  exposed: string[];
}

/** What behaves differently on `to` than on `from` and affects the cluster. Reads the charts that `readsChart` selects. */
export async function behaviourChanges(
  declared: Declared,
  from: Version,
  to: Version,
  readsChart: (release: Release) => boolean | Promise<boolean> = () => true,
): Promise<BehaviourChange[]> {
  const read = ownReleases(declared).map(async (release) => {
    const chart = (await readsChart(release)) ? await resolveChart(declared.request.workspace, release) : undefined;
    return chart && isChart(chart.built) ? [[release, chart.built] as const] : [];
  });
  const charts = new Map((await Promise.all(read)).flat());
  const ofVersions = Object.entries(BREAKING_CHANGES).flatMap(([version, breakingChanges]) =>
    breakingChanges.flatMap(({ change, advice = null, until, affects }) => {
      const holdsOn = (flux: Version): boolean => isAtLeast(flux, version) && !(until && isAtLeast(flux, until));
      if (holdsOn(to) && !holdsOn(from)) return { version, change, advice, affects };
      const isUndone = holdsOn(from) && !isAtLeast(to, version);
      return isUndone ? { version, change: `this is reverted: ${change}`, advice: null, affects } : [];
    }),
  );
  return [...ofVersions, { version: null, advice: null, ...ON_RESTART }]
    .map(({ version, change, advice, affects }) => {
      return { version, change, advice, exposed: unique(affects(declared, charts).map(describeObject)).sort() };
    })
    .filter(({ exposed }) => exposed.length > 0);
}
