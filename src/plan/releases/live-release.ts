// A release as helm-controller sees it when only part of a change has reached the cluster.

import { isNeverUpdated } from "../../build/declared/markers.js";
import type { Resource } from "../../build/declared/model.js";
import { partsOf, type Release, releaseOf } from "../../build/helm/release.js";
import { sourceSuspension, suspensionOf } from "../blocked-by.js";
import type { Touch } from "../touched.js";
import type { PlanContext } from "./release-plan.js";

/** Adds the ConfigMaps and Secrets that leave Git but stay in the cluster, where the release still reads them. */
export function withOrphans({ objects }: PlanContext, base: Release | undefined, head: Release): Release {
  const orphans = base ? partsOf(base).filter(({ key }) => objects.changes.get(key)?.change === "orphan") : [];
  const values = orphans.filter(({ kind }) => kind === "Secret" || kind === "ConfigMap");
  if (values.length === 0) return head;
  return releaseOf(
    { ...head.declared, index: head.declared.index.withBuilt([...head.declared.index.built, ...values]) },
    head.object,
  );
}

/** Whether the chart's source or the HelmChart does not receive the change. */
export function isChartBlocked({ pair, objects }: PlanContext, head: Release, { sources }: Touch): boolean {
  const isSpecBlocked = sources.head?.relation !== "delivers" && objects.blocked.has(sources.head?.object?.key ?? "");
  return isSpecBlocked || Boolean(sourceSuspension(pair, sources.head) ?? suspensionOf(pair, head.request?.holder));
}

export function isPartBlocked({ pair, objects }: PlanContext, part: Resource): boolean {
  return objects.blocked.has(part.key) || isNeverUpdated(part) || suspensionOf(pair, part) !== undefined;
}

/** The release at the head, except that the objects that `isOld` selects, and optionally the chart, are the base's. */
export function withPartsOfBase(
  base: Release,
  head: Release,
  isOld: (part: Resource) => boolean,
  isChartOld: boolean,
): Release {
  const old = [...partsOf(base), ...partsOf(head)].filter(isOld);
  const kept = old.flatMap(({ key }) => base.declared.index.get(key) ?? []);
  const index = head.declared.index.withBuilt([
    ...head.declared.index.built.filter(({ key }) => !old.some((part) => part.key === key)),
    ...kept,
  ]);
  const { sources } = (isChartOld ? base : head).declared;
  return releaseOf({ ...head.declared, index, sources }, index.get(head.object.key) ?? base.object);
}
