import { isNeverUpdated } from "../../build/declared/markers.js";
import type { Declared, Resource } from "../../build/declared/model.js";
import { ResourceIndex } from "../../build/declared/resource-index.js";
import { type Release, releaseOf } from "../../build/helm/release.js";
import { sourceSuspension, suspensionOf } from "../holds.js";
import type { Surroundings } from "./obstacles.js";
import { partsOf, type Touch } from "./parts.js";

function without(declared: Declared, parts: readonly Resource[]): Resource[] {
  return declared.index.all.filter(({ key }) => !parts.some((part) => part.key === key));
}

/** The release with those of its objects that leave Git but stay in the cluster, where Flux still reads them. */
export function withOrphans({ objects }: Surroundings, base: Release | undefined, head: Release): Release {
  const orphans = base ? partsOf(base).filter(({ key }) => objects.changes.get(key)?.change === "orphan") : [];
  const values = orphans.filter(({ kind }) => kind === "Secret" || kind === "ConfigMap");
  if (values.length === 0) return head;
  return releaseOf(
    { ...head.declared, index: new ResourceIndex([...head.declared.index.all, ...values]) },
    head.object,
  );
}

/** Whether the chart's source, or the HelmChart, stays where it was. */
export function isChartHeld({ pair, objects }: Surroundings, head: Release, { sources }: Touch): boolean {
  const isSpecHeld = sources.head?.relation !== "delivers" && objects.withheld.has(sources.head?.object?.key ?? "");
  return isSpecHeld || Boolean(sourceSuspension(pair, sources.head) ?? suspensionOf(pair, head.request?.holder));
}

export function isPartHeld({ pair, objects }: Surroundings, part: Resource): boolean {
  return objects.withheld.has(part.key) || isNeverUpdated(part) || suspensionOf(pair, part) !== undefined;
}

/** The head's release, with the objects for which `isOld` holds, and perhaps its chart, as they were at the base. */
export function withPartsOfBase(
  base: Release,
  head: Release,
  isOld: (part: Resource) => boolean,
  isChartOld: boolean,
): Release {
  const old = [...partsOf(base), ...partsOf(head)].filter(isOld);
  const kept = old.flatMap(({ key }) => base.declared.index.get(key) ?? []);
  const index = new ResourceIndex([...without(head.declared, old), ...kept]);
  const { sources } = (isChartOld ? base : head).declared;
  return releaseOf({ ...head.declared, index, sources }, index.get(head.object.key) ?? base.object);
}

/** The release as helm-controller will see it: each part that waits is as it was at the base. */
export function withoutHeldParts(around: Surroundings, base: Release, head: Release, touch: Touch): Release {
  return withPartsOfBase(base, head, (part) => isPartHeld(around, part), isChartHeld(around, head, touch));
}
