import type { AppliedObject, Cluster } from "../../cluster/model.js";
import { objectKey, refFrom } from "../../cluster/object-index.js";
import { groupBy } from "../../core/collections.js";
import { type FieldPath, listAt, stringAt, valueAt } from "../../core/json.js";
import { describeObject, isFluxKustomization, isHelmRelease, qualifiedName } from "../../core/kube-object.js";
import type { Fault } from "../observation.js";
import { referencesOf } from "./references.js";

/** `from` cannot be ready before `to` is. */
interface Wait {
  readonly from: AppliedObject;
  readonly to: string;
  readonly path: FieldPath;
  readonly isDependency: boolean;
}

function waitsIn(cluster: Cluster): Wait[] {
  const dependencies = referencesOf(cluster)
    // An expression can let a dependency pass that is not ready.
    .filter(({ field, holder, path }) => field === "dependsOn" && !stringAt(holder.body, ...path, "readyExpr"))
    .map(({ holder, ref, path }) => ({
      from: holder,
      to: objectKey(ref),
      path: [...path, "name"],
      isDependency: true,
    }));
  if (dependencies.length === 0) return [];
  const health = [...cluster.appliers.values()].flatMap(({ manifest, spec, objects, destination }): Wait[] => {
    if (!manifest || !isFluxKustomization(manifest)) return [];
    if (valueAt(spec, "wait") === true) {
      const children = objects.filter(
        (object) => (isFluxKustomization(object) || isHelmRelease(object)) && object.key !== manifest.key,
      );
      return children.map(({ key }) => ({ from: manifest, to: key, path: ["spec", "wait"], isDependency: false }));
    }
    return listAt(spec, "healthChecks").map((check, index) => {
      const to = objectKey(refFrom({ ...manifest, target: destination }, check));
      return { from: manifest, to, path: ["spec", "healthChecks", index, "name"], isDependency: false };
    });
  });
  return [...dependencies, ...health];
}

/** Takes away whatever waits for nothing that is left, until only cycles and what leads into them remain. */
function withoutDeadEnds(waits: readonly Wait[]): Map<string, Wait[]> {
  const outgoing = groupBy(waits, ({ from }) => from.key);
  const incoming = groupBy(waits, ({ to }) => to);
  const pending = new Map([...outgoing].map(([key, own]) => [key, own.length]));
  const settled = [...incoming.keys()].filter((key) => !outgoing.has(key));
  for (const key of settled) {
    for (const { from } of incoming.get(key) ?? []) {
      pending.set(from.key, (pending.get(from.key) ?? 0) - 1);
      if (pending.get(from.key) === 0) settled.push(from.key);
    }
  }
  return new Map([...outgoing].filter(([key]) => pending.get(key) !== 0));
}

function shortestCycle(start: Wait, graph: ReadonlyMap<string, readonly Wait[]>): Wait[] | undefined {
  const routes = new Map([[start.to, [start]]]);
  for (const [key, route] of routes) {
    if (key === start.from.key) return route;
    for (const wait of graph.get(key) ?? []) if (!routes.has(wait.to)) routes.set(wait.to, [...route, wait]);
  }
  return undefined;
}

export function cycleFaults(cluster: Cluster): Fault[] {
  const graph = withoutDeadEnds(waitsIn(cluster));
  const covered = new Set<Wait>();
  return [...graph.values()].flat().flatMap((start): Fault[] => {
    const cycle = start.isDependency && !covered.has(start) ? shortestCycle(start, graph) : undefined;
    if (!cycle) return [];
    for (const wait of cycle) covered.add(wait);
    const names = [...cycle, start].map(({ from }) => qualifiedName(from)).join(" → ");
    const cause = cycle
      .map(({ from }) => from.key)
      .sort()
      .join();
    const viaHealth = cycle.some(({ isDependency }) => !isDependency);
    return cycle
      .filter(({ isDependency }) => isDependency)
      .map(({ from }) => ({
        rule: "dependency-cycle",
        subject: describeObject(from),
        cause,
        message: () => `${from.kind}s wait for each other, so none becomes ready: ${names}`,
        help: viaHealth
          ? "drop the dependsOn, which a child does not need on its parent, or turn off the parent's wait"
          : "remove one of the dependsOn entries",
        notes: [
          `Flux will log, every 30 seconds for ever: dependency '${qualifiedName(cycle[1]?.from ?? from)}' is not ready`,
        ],
        sites: cycle.map((wait) => ({
          object: wait.from,
          path: wait.path,
          label: wait.isDependency ? "waits for this" : "waits for what it applies",
        })),
        object: from,
        stops: isFluxKustomization(from) ? from.key : undefined,
        isFatal: true,
      }));
  });
}
