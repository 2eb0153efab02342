import { type Declared, isBuilt, isFromChart, type Owner } from "./model.js";
import { Outline } from "./outline.js";
import { objectKey } from "./resource-index.js";

/** A deferred owner is counted from its files even if it would fail, so one that fails at both revisions is too. */
function outlineOf(owner: Owner, before: Owner | undefined): Outline | undefined {
  if (owner.deferred) return owner.deferred.outline;
  const hasBuilt = isBuilt(owner) || (before !== undefined && isBuilt(before));
  return hasBuilt || !owner.inputs ? undefined : Outline.of(owner.inputs, owner);
}

/** How many HelmReleases Git declares for a cluster. This builds nothing. */
export function countReleases({ index, owners, request }: Declared): number {
  const built = index.ofKindWhere("HelmRelease", () => false).filter((object) => !isFromChart(object));
  const unbuilt = [...owners.values()].flatMap((owner) =>
    (outlineOf(owner, request.previous?.owners.get(owner.id))?.objects ?? [])
      .filter(({ kind, group }) => kind === "HelmRelease" && group === "helm.toolkit.fluxcd.io")
      .map((object) => objectKey({ ...object, target: owner.destination })),
  );
  return new Set([...built.map(({ key }) => key), ...unbuilt]).size;
}
