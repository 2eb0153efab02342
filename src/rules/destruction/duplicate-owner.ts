import { isNeverUpdated } from "../../cluster/markers.js";
import type { AppliedObject, Applier, Cluster } from "../../cluster/model.js";
import { uniqueBy } from "../../core/collections.js";
import { differingPaths, type FieldPath, formatPath, isObject, leavesOf, valueAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import { nameSite, type Observation } from "../../plan/observation.js";
import { inEachCluster } from "../rule.js";

interface Claim {
  readonly object: AppliedObject;
  readonly owner: Applier;
}

const OWNER_LABEL = /^kustomize\.toolkit\.fluxcd\.io\/(name|namespace)$/;

/** The owners that write their own version of an object on every run. */
function claimsOn({ appliers }: Cluster, copies: readonly AppliedObject[]): Claim[] {
  return uniqueBy(copies, ({ applierId }) => applierId).flatMap((object) => {
    const owner = appliers.get(object.applierId);
    return owner && !owner.isUnseen && !isNeverUpdated(object) ? [{ object, owner }] : [];
  });
}

/** The first field in which two copies differ, other than those that Flux or the API server set anyway. */
function firstDifference(one: AppliedObject, other: AppliedObject): FieldPath | undefined {
  const isSetAnyway = (path: FieldPath): boolean =>
    path.join(".") === "metadata.namespace" || (path[1] === "labels" && OWNER_LABEL.test(String(path[2])));
  const holdsContent = ({ body }: AppliedObject, path: FieldPath): boolean =>
    [...leavesOf(valueAt(body, ...path) ?? null, path)].some(
      ([leaf, value]) => value !== null && !(isObject(value) && leaf[0] === "metadata") && !isSetAnyway(leaf),
    );
  return differingPaths(one.body, other.body).find((path) => holdsContent(one, path) || holdsContent(other, path));
}

function observe(first: Claim, rival: Claim, path: FieldPath): Observation {
  const owners = [first, rival].map(({ owner }) => describeObject(owner)).sort();
  return {
    rule: "duplicate-owner",
    subject: describeObject(first.object),
    detail: owners.join(),
    cause: owners.join(),
    message: (subjects) => `${owners.join(" and ")} both apply ${listOf(subjects)}, with different content`,
    help: "make the copies equal; to drop one, first protect the object from pruning in an earlier merge",
    notes: [`they differ in ${formatPath(path)}, and overwrite each other on every run with no error`],
    sites: [rival, first].map(({ object, owner }) => nameSite(object, `applied by ${owner.name}`)),
  };
}

export const duplicateOwner = inEachCluster(({ cluster }) =>
  [...cluster.index.byKey.values()].flatMap((copies) => {
    const [first, ...rivals] = copies.length > 1 ? claimsOn(cluster, copies) : [];
    if (!first) return [];
    for (const rival of rivals) {
      const path = firstDifference(first.object, rival.object);
      if (path) return [observe(first, rival, path)];
    }
    return [];
  }),
);
