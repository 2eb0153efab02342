import type { Declared, Owner, Resource } from "../../build/declared/model.js";
import { objectKey, refFrom } from "../../build/declared/resource-index.js";
import { isFluxKustomization, isHelmRelease, qualifiedName } from "../../flux/kube-object.js";
import { groupBy, remember } from "../../lib/collections.js";
import { type FieldPath, listAt, stringAt } from "../../lib/json.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { wasUnbuilt } from "../../plan/touched.js";
import { append } from "../examples/edits.js";
import { APPS, SYNC } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { referencesOf } from "../shared/references.js";

/** `from` cannot be ready before `to` is or, for a `creation`, before `to` has applied it. */
interface Wait {
  readonly from: Resource;
  readonly to: string;
  readonly path: FieldPath;
  readonly kind: "dependency" | "health" | "creation";
}

type Cycle = readonly [Wait, ...Wait[]];
type Graph = ReadonlyMap<string, readonly Wait[]>;

const LABELS = {
  dependency: "waits for this",
  health: "waits for what it applies",
  creation: "is not created until its parent applies",
} as const;

function canDepend(object: Resource): boolean {
  return isFluxKustomization(object) || isHelmRelease(object);
}

function healthWaits({ manifest: from, spec, objects, destination }: Owner): Wait[] {
  if (!from || !isFluxKustomization(from)) return [];
  if (spec.wait === true) {
    const children = objects.filter((object) => canDepend(object) && object.key !== from.key);
    return children.map(({ key }) => ({ from, to: key, path: ["spec", "wait"], kind: "health" }));
  }
  return listAt(spec, "healthChecks").map((check, index) => {
    const to = objectKey(refFrom({ ...from, target: destination }, check));
    return { from, to, path: ["spec", "healthChecks", index, "name"], kind: "health" };
  });
}

/** `isCreated` is true for the objects that the cluster does not have yet. */
function waitsIn(declared: Declared, isCreated: (object: Resource) => boolean): Wait[] {
  const dependencies = referencesOf(declared)
    // A readyExpr can accept a dependency that is not ready.
    .filter(({ field, object, path }) => field === "dependsOn" && !stringAt(object.body, ...path, "readyExpr"))
    .map(({ object, ref, path }): Wait => {
      return { from: object, to: objectKey(ref), path: [...path, "name"], kind: "dependency" };
    });
  if (dependencies.length === 0) return [];
  const creations = declared.index.all
    .filter((object) => canDepend(object) && isCreated(object))
    .map((from): Wait => ({ from, to: from.ownerId, path: ["metadata", "name"], kind: "creation" }));
  return [...dependencies, ...[...declared.owners.values()].flatMap(healthWaits), ...creations];
}

/** Removes the objects that can become ready, until only cycles and the objects that wait for them remain. */
function withoutDeadEnds(waits: readonly Wait[]): Graph {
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

function shortestCycle(start: Wait, graph: Graph): Cycle | undefined {
  const routes = new Map<Wait, Cycle>([[start, [start]]]);
  for (const [last, route] of routes) {
    if (last.to === start.from.key) return route;
    for (const next of graph.get(last.to) ?? []) {
      // A Kustomization applies before it checks health.
      const isTooLate = last.kind === "creation" && next.kind === "health";
      if (!isTooLate && !routes.has(next)) routes.set(next, [...route, next]);
    }
  }
  return undefined;
}

/** Cycles that share an object get one cause, because one wrong line can close several of them. */
function causesOf(cycles: readonly Cycle[]): (object: Resource) => string {
  const groups = new Map<string, Set<string>>();
  for (const cycle of cycles) {
    const group = new Set(cycle.flatMap(({ from }) => [...(groups.get(from.key) ?? [from.key])]));
    for (const key of group) groups.set(key, group);
  }
  const names = new Map<Set<string> | undefined, string>();
  return ({ key }) => remember(names, groups.get(key), () => [...(groups.get(key) ?? [])].sort().join());
}

function helpFor(cycle: Cycle): string {
  if (cycle.some(({ kind }) => kind === "creation"))
    return "a Kustomization cannot depend on what it has yet to apply: drop the dependsOn, or apply that from elsewhere";
  return cycle.some(({ kind }) => kind === "health")
    ? "remove the dependsOn, because a child needs none on its parent, or turn off the parent's wait"
    : "remove one of the dependsOn entries";
}

/** The problem belongs to the object whose dependency starts the cycle. */
function describeCycle(cycle: Cycle, cause: string): ProblemDetails {
  const [{ from }, next] = cycle;
  const names = [...cycle.map((wait) => wait.from), from].map(qualifiedName).join(" → ");
  const state = next?.kind === "creation" ? "not found" : "is not ready";
  return {
    subject: from,
    cause,
    message: () => `${from.kind}s wait for each other, so none becomes ready: ${names}`,
    help: helpFor(cycle),
    notes: [`Flux will log every 30 seconds: dependency '${qualifiedName(next?.from ?? from)}' ${state}`],
    locations: cycle.map(({ from: object, path, kind }) => ({ object, path, label: LABELS[kind] })),
    object: from,
    stops: isFluxKustomization(from) ? from.key : undefined,
    isFatal: true,
  };
}

export default defineRule({
  id: "dependency-cycle",
  category: "Will fail",
  severity: "error",
  summary: "dependsOn can never become ready",
  why: "Flux does not detect cycles. It logs `dependency … is not ready` every 30 seconds, indefinitely.",
  firesWhen:
    "`dependsOn` leads back to where it started, directly, through `wait` or `healthChecks`, or through a child that is yet to be applied.",
  safeWay: "Remove one of the entries. A child needs no `dependsOn` on the parent that applies it.",
  headline: "Will fail",
  examples: {
    invalid: {
      change: [append(APPS, "  dependsOn: [{ name: flux-system }]"), append(SYNC, "  wait: true")],
      at: "clusters/production/apps.yaml:9",
      names: "flux-system/apps",
    },
    valid: { when: "when the parent does not wait", instead: [append(APPS, "  dependsOn: [{ name: flux-system }]")] },
  },
  cluster({ declared, before }) {
    const base = before?.declared;
    const isCreated = ({ key, ownerId }: Resource): boolean =>
      base !== undefined && !base.index.get(key) && !wasUnbuilt(base, declared, ownerId);
    const graph = withoutDeadEnds(waitsIn(declared, isCreated));
    const dependencies = [...graph.values()].flat().filter(({ kind }) => kind === "dependency");
    const cycles = dependencies.map((start) => shortestCycle(start, graph)).filter((cycle) => cycle !== undefined);
    const causeOf = causesOf(cycles);
    return cycles.map((cycle) => describeCycle(cycle, causeOf(cycle[0].from)));
  },
});
