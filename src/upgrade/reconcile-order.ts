import { type AppliedObject, type Cluster, lineageOf } from "../cluster/model.js";
import { refFrom } from "../cluster/object-index.js";
import { sortedBy } from "../core/collections.js";
import { listAt, valueAt } from "../core/json.js";
import { ownReleases } from "./exposure.js";
import { shellWord } from "./shell-word.js";

function dependenciesOf({ index }: Cluster, object: AppliedObject): AppliedObject[] {
  return listAt(object.body, "spec", "dependsOn").flatMap(
    (entry) => index.find(refFrom(object, entry, object.kind)) ?? [],
  );
}

/** `objects` in their own order, but each after those that it depends on. A cycle is cut where it closes. */
function inDependencyOrder(cluster: Cluster, objects: readonly AppliedObject[]): AppliedObject[] {
  const seen = new Set<AppliedObject>();
  const visit = (object: AppliedObject): AppliedObject[] => {
    if (seen.has(object)) return [];
    seen.add(object);
    return [...dependenciesOf(cluster, object).flatMap(visit), object];
  };
  return objects.flatMap(visit);
}

/** Releases follow the order of the Kustomizations that apply them, where their own `dependsOn` leaves a choice. */
function orderedReleases(cluster: Cluster): AppliedObject[] {
  const kustomizations = inDependencyOrder(cluster, cluster.index.ofKind("Kustomization")).map(({ key }) => key);
  const rankOf = ({ applierId }: AppliedObject): string =>
    lineageOf(cluster, applierId)
      .toReversed()
      .map(({ id }) => String(kustomizations.indexOf(id) + 1).padStart(6, "0"))
      .join("");
  return inDependencyOrder(
    cluster,
    sortedBy(
      ownReleases(cluster).map(({ object }) => object),
      rankOf,
    ),
  );
}

/** `flux reconcile` refuses a suspended release, so those are left out. */
export function reconcileCommands(cluster: Cluster): string[] {
  return orderedReleases(cluster)
    .filter(({ body }) => valueAt(body, "spec", "suspend") !== true)
    .map(
      ({ name, namespace }) => `flux reconcile helmrelease ${shellWord(name)} -n ${shellWord(namespace ?? "default")}`,
    );
}
