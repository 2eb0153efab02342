// An object that a chart renders, and that a Kustomization or another release has too.

import { nameLocation } from "../../../build/declared/locations.js";
import { isNeverUpdated } from "../../../build/declared/markers.js";
import { isUnknownText, type Resource } from "../../../build/declared/model.js";
import type { Release } from "../../../build/helm/release.js";
import { describeObject, listObjects, qualifiedName } from "../../../flux/kube-object.js";
import { groupBy, unique, uniqueBy } from "../../../lib/collections.js";
import { type FieldPath, formatPath, isObject, leavesOf, stringAt, valueAt } from "../../../lib/json.js";
import { isNamedAfter } from "../../../plan/cluster.js";
import { type ProblemDetails, rejected } from "../../../plan/problem.js";
import type { ClusterContext } from "../../rule.js";
import { checkedResources, hasUnseenOwner, lacksValues } from "../../shared/checked-resources.js";

function releaseBehind({ provenance }: Resource): Release | undefined {
  return "release" in provenance ? provenance.request.release : undefined;
}

/** Helm neither owns nor adopts hooks and the CRDs in `crds/`. */
function isOwned(object: Resource): boolean {
  return "role" in object ? object.role === "resource" : !isNeverUpdated(object);
}

function describeOwner({ declared, before }: ClusterContext, object: Resource): string {
  const { ownerId } = object;
  const owner = releaseBehind(object)?.object ?? declared.owners.get(ownerId) ?? before?.declared.owners.get(ownerId);
  return describeObject(owner ?? object);
}

/** A Kustomization may add fields to a chart's object on purpose, so only a field that both set is a conflict. */
function contestedField(one: Resource, other: Resource): FieldPath | undefined {
  return [...leavesOf(one.body)].find(([path, value]) => {
    const theirs = valueAt(other.body, ...path) ?? null;
    const isSet = value !== null && theirs !== null && !isObject(value) && !Array.isArray(value);
    return (
      isSet &&
      path[0] !== "apiVersion" &&
      path.join() !== "metadata,namespace" &&
      String(theirs) !== String(value) &&
      !isUnknownText(one, String(value)) &&
      !isUnknownText(other, String(theirs))
    );
  })?.[0];
}

function refusesToAdopt({ before }: ClusterContext, release: Release, existing: Resource): boolean {
  const action = before?.declared.index.get(release.object.key) ? "upgrade" : "install";
  if (release.declared.behaviours.helmTakesOwnership && valueAt(release.spec, action, "disableTakeOwnership") !== true)
    return false;
  const mark = (field: string, key: string): string | undefined => stringAt(existing.body, "metadata", field, key);
  const owner = releaseBehind(existing)?.identity ?? {
    name: mark("labels", "app.kubernetes.io/managed-by") === "Helm" && mark("annotations", "meta.helm.sh/release-name"),
    namespace: mark("annotations", "meta.helm.sh/release-namespace"),
  };
  return owner.name !== release.identity.name || owner.namespace !== release.identity.namespace;
}

function notAdopted(
  context: ClusterContext,
  object: Resource,
  existing: Resource,
  { identity }: Release,
): ProblemDetails {
  return {
    ...rejected(object),
    severity: "error",
    detail: object.key,
    message: `the chart of ${describeOwner(context, object)} renders ${describeObject(object)}, which ${describeOwner(context, existing)} created, and Helm will not adopt it`,
    help: `in an earlier merge, delete the object, or give it the label app.kubernetes.io/managed-by: Helm and the annotations meta.helm.sh/release-name: ${identity.name} and meta.helm.sh/release-namespace: ${identity.namespace}`,
    notes: [
      "Flux will log: invalid ownership metadata",
      "from Flux 2.4 Helm adopts it, unless disableTakeOwnership is set",
    ],
    locations: [nameLocation(object, "rendered here"), nameLocation(existing, "already in the cluster")],
  };
}

function contested(context: ClusterContext, object: Resource, other: Resource): ProblemDetails[] {
  const path = contestedField(object, other);
  if (!path) return [];
  const owners = [object, other].map((each) => describeOwner(context, each)).sort();
  return [
    {
      subject: object,
      detail: owners.join(),
      cause: owners.join(),
      message: (subjects) => `${owners.join(" and ")} both apply ${listObjects(subjects)}, with different content`,
      help: "let one of them own it: rename one copy, or change the chart's copy through its values or a post-renderer",
      notes: [`they differ in ${formatPath(path)}; whichever runs last wins, and removing either deletes the object`],
      locations: [object, other].map((each) => nameLocation(each, `applied by ${describeOwner(context, each)}`)),
    },
  ];
}

/** The other releases that are likely to render the object: one that it is named after, or one of the same chart. */
function rivalsOf({ cluster }: ClusterContext, object: Resource): Release[] {
  const own = releaseBehind(object);
  if (own && object.name.includes(own.identity.name) && object.namespace === null) return [];
  const chartOf = ({ request }: Release): string | undefined => request?.chart || request?.sourceRef.name;
  const named = cluster.releasesNamed(object, (name) => object.name.includes(name));
  const hasFixedName = own !== undefined && !isNamedAfter(own, object.name);
  const alike = hasFixedName ? cluster.releasesIn(object).filter((each) => chartOf(each) === chartOf(own)) : [];
  return unique([...named, ...alike]).filter((each) => each.object.key !== object.ownerId);
}

export async function sharedChartObjects(context: ClusterContext): Promise<ProblemDetails[]> {
  const { cluster, declared, before, deleted, everything } = context;
  const isKnown = (object: Resource): boolean =>
    isOwned(object) &&
    !lacksValues(object) &&
    !hasUnseenOwner(declared, object) &&
    !isUnknownText(object, qualifiedName(object));
  const added = (await checkedResources(context)).flatMap((each) =>
    each.before || !isKnown(each.after) ? [] : each.after,
  );
  const addedByKey = groupBy(added, ({ key }) => key);
  const isNew = new Set(context.changes.flatMap((each) => (before && !each.before ? each.after : [])));

  const check = async (object: Resource): Promise<ProblemDetails[]> => {
    const release = releaseBehind(object);
    const rendered = everything ? [] : (await cluster.renderedByAll(rivalsOf(context, object))).found;
    const applied = release && !deleted.has(object.key) && cluster.applied.get(object.key);
    const storageOf = (each: Resource): string => JSON.stringify(releaseBehind(each)?.identity ?? each.ownerId);
    const other = [...(applied ? [applied] : []), ...rendered, ...(addedByKey.get(object.key) ?? [])].find(
      (each) =>
        each.key === object.key &&
        storageOf(each) !== storageOf(object) &&
        isKnown(each) &&
        (release || releaseBehind(each)),
    );
    if (!other) return [];
    // What the same merge adds on both sides may come in either order. Of two releases, the later one fails.
    const existing = releaseBehind(other) ? other : before?.declared.index.get(object.key) && other;
    if (release && isNew.has(object) && existing && refusesToAdopt(context, release, existing))
      return [notAdopted(context, object, existing, release)];
    const isOrphan = !releaseBehind(other) && !declared.index.get(other.key);
    return isOrphan ? [] : contested(context, object, other);
  };
  const problems = (await Promise.all(added.map(check))).flat();
  return uniqueBy(problems, ({ subject, detail }) => `${describeObject(subject)} ${detail}`);
}
