import { type Declared, lineageOf, type Resource } from "../../build/declared/model.js";
import { refFrom } from "../../build/declared/resource-index.js";
import { sortedBy } from "../../lib/collections.js";
import { listAt, valueAt } from "../../lib/json.js";
import { ownReleases } from "./affected-resources.js";

function dependenciesOf({ index }: Declared, object: Resource): Resource[] {
  return listAt(object.body, "spec", "dependsOn").flatMap(
    (entry) => index.find(refFrom(object, entry, object.kind)) ?? [],
  );
}

/** `objects` in their own order, but each after those that it depends on. The entry that closes a cycle is ignored. */
function inDependencyOrder(declared: Declared, objects: readonly Resource[]): Resource[] {
  const seen = new Set<Resource>();
  const visit = (object: Resource): Resource[] => {
    if (seen.has(object)) return [];
    seen.add(object);
    return [...dependenciesOf(declared, object).flatMap(visit), object];
  };
  return objects.flatMap(visit);
}

/** Releases follow the order of the Kustomizations that apply them, where their own `dependsOn` leaves a choice. */
function orderedReleases(declared: Declared): Resource[] {
  const kustomizations = inDependencyOrder(declared, declared.index.ofKind("Kustomization")).map(({ key }) => key);
  const rankOf = ({ ownerId }: Resource): string =>
    lineageOf(declared, ownerId)
      .toReversed()
      .map(({ id }) => String(kustomizations.indexOf(id) + 1).padStart(6, "0"))
      .join("");
  const releases = ownReleases(declared).map(({ object }) => object);
  return inDependencyOrder(declared, sortedBy(releases, rankOf));
}

/** `flux reconcile` refuses a suspended release, so those are left out. */
export function reconcileCommands(declared: Declared): string[] {
  return orderedReleases(declared)
    .filter(({ body }) => valueAt(body, "spec", "suspend") !== true)
    .map(
      ({ name, namespace }) => `flux reconcile helmrelease ${shellWord(name)} -n ${shellWord(namespace ?? "default")}`,
    );
}

/** Names and paths come from the repository, and the commands that hold them get pasted into a shell. */
export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
