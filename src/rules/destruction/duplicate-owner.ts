import { nameLocation } from "../../build/declared/locations.js";
import { isNeverUpdated } from "../../build/declared/markers.js";
import type { Declared, Owner, Resource } from "../../build/declared/model.js";
import { describeObject, listObjects } from "../../flux/kube-object.js";
import { unique, uniqueBy } from "../../lib/collections.js";
import { differingPaths, type FieldPath, formatPath, isObject, leavesOf, valueAt } from "../../lib/json.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { addSettings, CLAIM, ROOT_SETTINGS } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { checkedResources } from "../shared/checked-resources.js";
import { sharedChartObjects } from "./duplicate-owner/chart-objects.js";
import { sharedReleaseNames } from "./duplicate-owner/release-names.js";

interface Copy {
  readonly object: Resource;
  readonly owner: Owner;
}

const OWNER_LABEL = /^kustomize\.toolkit\.fluxcd\.io\/(name|namespace)$/;

/** The copies of an object that their owners apply at every reconciliation, one for each owner. */
function appliedCopies({ owners }: Declared, copies: readonly Resource[]): Copy[] {
  return uniqueBy(copies, ({ ownerId }) => ownerId).flatMap((object) => {
    const owner = owners.get(object.ownerId);
    return owner && !owner.isUnseen && !isNeverUpdated(object) ? [{ object, owner }] : [];
  });
}

/** The first field in which two copies differ, other than those that Flux or the API server set anyway. */
function firstDifference(one: Resource, other: Resource): FieldPath | undefined {
  const isSetAnyway = (path: FieldPath): boolean =>
    path.join(".") === "metadata.namespace" || (path[1] === "labels" && OWNER_LABEL.test(String(path[2])));
  const holdsContent = ({ body }: Resource, path: FieldPath): boolean =>
    [...leavesOf(valueAt(body, ...path) ?? null, path)].some(
      ([leaf, value]) => value !== null && !(isObject(value) && leaf[0] === "metadata") && !isSetAnyway(leaf),
    );
  return differingPaths(one.body, other.body).find((path) => holdsContent(one, path) || holdsContent(other, path));
}

function conflict(first: Copy, other: Copy, path: FieldPath): ProblemDetails {
  const owners = [first, other].map(({ owner }) => describeObject(owner)).sort();
  return {
    subject: first.object,
    detail: owners.join(),
    cause: owners.join(),
    message: (subjects) => `${owners.join(" and ")} both apply ${listObjects(subjects)}, with different content`,
    help: "make the copies equal; to drop one, first protect the object from pruning in an earlier merge",
    notes: [`they differ in ${formatPath(path)}, and overwrite each other at every reconciliation, with no error`],
    locations: [other, first].map(({ object, owner }) => nameLocation(object, `applied by ${owner.name}`)),
  };
}

function amongKustomizations(declared: Declared, copies: readonly Resource[]): ProblemDetails[] {
  const [first, ...others] = copies.length > 1 ? appliedCopies(declared, copies) : [];
  for (const other of others) {
    const path = first && firstDifference(first.object, other.object);
    if (first && path) return [conflict(first, other, path)];
  }
  return [];
}

export default defineRule({
  id: "duplicate-owner",
  category: "Destroys",
  severity: "warning",
  summary: "One object or one Helm release has two owners",
  why: "The owners overwrite each other, with no error. Before Flux 2.4, Helm instead refuses an object that is not its own.",
  firesWhen:
    "Two Kustomizations or releases apply one object to one cluster with different content, or two HelmReleases have the same release name and storage namespace. An error where Helm will refuse to adopt the object.",
  safeWay: "Make the copies equal. Before you drop one, protect the object from pruning in an earlier merge.",
  examples: {
    invalid: {
      merged: [addSettings(CLAIM, "fast")],
      change: [addSettings(ROOT_SETTINGS, "safe")],
      at: "clusters/production/settings.yaml:4",
      names: "ConfigMap apps/settings",
    },
    valid: { when: "with equal content", instead: [addSettings(ROOT_SETTINGS, "fast")] },
  },
  async cluster(context) {
    const { declared } = context;
    const keys = unique((await checkedResources(context)).map(({ after }) => after.key));
    return [
      ...keys.flatMap((key) => amongKustomizations(declared, declared.index.byKey.get(key) ?? [])),
      ...sharedReleaseNames(context),
      ...(await sharedChartObjects(context)),
    ];
  },
});
