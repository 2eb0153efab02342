// The part of edit-overridden that is about a variable which `substitute`, or a later source, sets again.

import type { Declared, Owner, Resource } from "../../../build/declared/model.js";
import { spanOf } from "../../../build/origins/locate.js";
import { describeObject, isFluxKustomization } from "../../../flux/kube-object.js";
import { differingPaths, listAt, stringAt, valueAt } from "../../../lib/json.js";
import type { ClusterPlan } from "../../../plan/cluster-plan.js";
import type { Outcome, Override } from "./outcome.js";

function readersOf({ owners }: Declared, { kind, namespace, name }: Resource): Owner[] {
  return [...owners.values()].filter(
    (owner) =>
      owner.namespace === namespace &&
      listAt(owner.spec, "postBuild", "substituteFrom").some(
        (entry) => stringAt(entry, "kind") === kind && stringAt(entry, "name") === name,
      ),
  );
}

function overrideIn({ base }: ClusterPlan, reader: Owner, source: Resource, name: string): Override | undefined {
  const [was, is] = [base?.owners.get(reader.id), reader].map((each) => each?.variables?.values.get(name));
  const isStanding = was?.setBy?.key === is?.setBy?.key && was?.hash === is?.hash;
  if (!is?.setBy || is.setBy.key === source.key || !isStanding) return undefined;
  return {
    field: `the variable ${name}`,
    how: `${describeObject(is.setBy)} sets it too, and takes precedence`,
    winner: { object: is.setBy, path: is.path, label: "overrides it" },
  };
}

export function outcomesInVariables(plan: ClusterPlan): Outcome[] {
  return [...plan.objects.changes.values()].flatMap(({ before, after }) => {
    if (!before || after?.kind !== "ConfigMap") return [];
    const readers = readersOf(plan.head, after);
    const edits = differingPaths(before.body, after.body).filter(
      (path) => path.length === 2 && path[0] === "data" && valueAt(after.body, ...path) !== undefined,
    );
    return edits.flatMap((path) => {
      const overrides = readers.map((reader) => overrideIn(plan, reader, after, String(path[1])));
      // A workload may read the ConfigMap too.
      const isOnlyForFlux =
        overrides.length > 0 &&
        overrides.every(Boolean) &&
        plan.head.index.mentioning(after.name).every((each) => each.key === after.key || isFluxKustomization(each));
      return {
        cluster: plan.name,
        object: after,
        edited: () => spanOf({ object: after, path, label: "" }),
        override: isOnlyForFlux ? overrides[0] : undefined,
      };
    });
  });
}
