import { nameLocation } from "../../build/declared/locations.js";
import { isNeverUpdated } from "../../build/declared/markers.js";
import type { Declared, Owner, Resource } from "../../build/declared/model.js";
import { describeObject, listObjects } from "../../flux/kube-object.js";
import { uniqueBy } from "../../lib/collections.js";
import { differingPaths, type FieldPath, formatPath, isObject, leavesOf, valueAt } from "../../lib/json.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { append } from "../examples/edits.js";
import { CLAIM, configMap } from "../examples/repository.js";
import { defineRule } from "../rule.js";

interface Claim {
  readonly object: Resource;
  readonly owner: Owner;
}

const OWNER_LABEL = /^kustomize\.toolkit\.fluxcd\.io\/(name|namespace)$/;

/** The owners that write their own version of an object on every run. */
function claimsOn({ owners }: Declared, copies: readonly Resource[]): Claim[] {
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

function observe(first: Claim, rival: Claim, path: FieldPath): ProblemDetails {
  const owners = [first, rival].map(({ owner }) => describeObject(owner)).sort();
  return {
    subject: first.object,
    detail: owners.join(),
    cause: owners.join(),
    message: (subjects) => `${owners.join(" and ")} both apply ${listObjects(subjects)}, with different content`,
    help: "make the copies equal; to drop one, first protect the object from pruning in an earlier merge",
    notes: [`they differ in ${formatPath(path)}, and overwrite each other on every run with no error`],
    locations: [rival, first].map(({ object, owner }) => nameLocation(object, `applied by ${owner.name}`)),
  };
}

/** In the directory of the root Kustomization. */
const AT_ROOT = "clusters/production/settings.yaml";
const settings = (mode: string): string[] => configMap("name: settings, namespace: apps", `mode: ${mode}`);

export default defineRule({
  id: "duplicate-owner",
  category: "Destroys",
  severity: "warning",
  summary: "Two Kustomizations apply one object with different content",
  why: "The two Kustomizations overwrite each other on every run, with no error.",
  firesWhen: "Two Kustomizations apply one object to one cluster with different content.",
  safeWay: "Make the copies equal. Before you drop one, protect the object from pruning in an earlier merge.",
  examples: {
    invalid: {
      merged: [append(CLAIM, ...settings("fast"))],
      change: [append(AT_ROOT, ...settings("safe"))],
      at: "clusters/production/settings.yaml:4",
      names: "ConfigMap apps/settings",
    },
    valid: { when: "with equal content", instead: [append(AT_ROOT, ...settings("fast"))] },
  },
  cluster({ declared }) {
    return [...declared.index.byKey.values()].flatMap((copies) => {
      const [first, ...rivals] = copies.length > 1 ? claimsOn(declared, copies) : [];
      if (!first) return [];
      for (const rival of rivals) {
        const path = firstDifference(first.object, rival.object);
        if (path) return [observe(first, rival, path)];
      }
      return [];
    });
  },
});
