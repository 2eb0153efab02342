import { knownObject } from "../../build/declared/known-objects.js";
import type { Resource } from "../../build/declared/model.js";
import { describeObject, isFluxKustomization, qualifiedName } from "../../flux/kube-object.js";
import { groupBy, remember, uniqueBy } from "../../lib/collections.js";
import { type ProblemDetails, rejected } from "../../plan/problem.js";
import { wasUnbuilt } from "../../plan/touched.js";
import { append } from "../examples/edits.js";
import { APPS, SYNC } from "../examples/repository.js";
import { type ClusterContext, defineRule } from "../rule.js";
import { Prerequisites } from "./dependency-cycle/prerequisites.js";
import { canDepend, type Wait, type Waiter, waiterKey, waitsOf } from "./dependency-cycle/waits.js";

type Cycle = readonly [Wait, ...Wait[]];
type Graph = ReadonlyMap<string, readonly Wait[]>;

/** The waits that can be reached from these objects. */
function waitsFrom(keys: readonly string[], waitsOfKey: (key: string) => Wait[]): Wait[] {
  const reached = new Set(keys);
  const waits: Wait[] = [];
  for (const key of reached)
    for (const wait of waitsOfKey(key)) {
      waits.push(wait);
      reached.add(wait.to);
    }
  return waits;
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
      const isTooLate = last.until === "applied" && next.kind === "health";
      if (!isTooLate && !routes.has(next)) routes.set(next, [...route, next]);
    }
  }
  return undefined;
}

/** Cycles that share an object get one cause, because one wrong line can close several of them. */
function causesOf(cycles: readonly Cycle[]): (waiter: Waiter) => string {
  const groups = new Map<string, Set<string>>();
  for (const cycle of cycles) {
    const group = new Set(cycle.flatMap(({ from }) => [...(groups.get(from.key) ?? [from.key])]));
    for (const key of group) groups.set(key, group);
  }
  const names = new Map<Set<string> | undefined, string>();
  return ({ key }) => remember(names, groups.get(key), () => [...(groups.get(key) ?? [])].sort().join());
}

function helpFor(cycle: Cycle): string {
  const has = (wanted: Wait["kind"]): boolean => cycle.some(({ kind }) => kind === wanted);
  if (has("source")) return "apply the source from a Kustomization that does not wait for what needs it";
  if (has("creation"))
    return "a Kustomization cannot depend on what it has yet to apply: drop the dependsOn, or apply that from elsewhere";
  return has("health")
    ? "remove the dependsOn, because a child needs none on its parent, or turn off the parent's wait"
    : "remove one of the dependsOn entries";
}

function namesIn(cycle: Cycle): string {
  return [...cycle, cycle[0]].map(({ from }) => qualifiedName(from)).join(" → ");
}

/** The problem belongs to the object whose dependency starts the cycle. */
function describeCycle(cycle: Cycle, cause: string): ProblemDetails {
  const [{ object, kind }, next] = cycle;
  const state = next?.kind === "creation" ? "not found" : "is not ready";
  const source = cycle.find((wait) => wait.kind === "source");
  const log = `Flux will log every 30 seconds: dependency '${qualifiedName(next?.from ?? object)}' ${state}`;
  return {
    subject: object,
    cause,
    message: () => `${object.kind}s wait for each other, so none becomes ready: ${namesIn(cycle)}`,
    help: helpFor(cycle),
    notes: [
      ...(source ? [`${describeObject(source.from)} needs ${source.needs}, which is not applied yet`] : []),
      ...(kind === "dependency" ? [log] : []),
    ],
    locations: cycle.map(({ at }) => at),
    object,
    stops: isFluxKustomization(object) ? object.key : undefined,
    isFatal: true,
  };
}

/** The problem belongs to the object that is refused until its prerequisite arrives. */
function describeBlockedApply(cycle: Cycle): ProblemDetails {
  const [{ from, object, needs, fluxSays }] = cycle;
  const isOwnApply = cycle.slice(1).every(({ kind }) => kind === "creation");
  const owner = describeObject(from);
  const isOwner = object.key === from.key;
  return {
    ...rejected(object),
    stops: from.key,
    detail: "prerequisite",
    cause: `${from.key} ${needs}`,
    message: `${describeObject(object)} needs ${needs}, which never arrives: it waits for ${isOwner ? "that Kustomization" : `${owner}, whose apply fails on this object`}`,
    help: isOwner
      ? "apply the account and its bindings from the parent Kustomization"
      : isOwnApply
        ? "merge what it needs first, or move the object to a Kustomization of its own with dependsOn on this one"
        : "make the object's Kustomization depend on the one that brings what it needs, and not the other way round",
    notes: [
      ...(isOwnApply ? [] : [`the cycle is ${namesIn(cycle)}`]),
      ...(isOwnApply && !isOwner
        ? ["Flux dry-runs all of these objects before it applies any, so no retry helps"]
        : []),
      ...(fluxSays ? [`Flux will log: ${fluxSays}`] : []),
    ],
    locations: cycle.map(({ at }) => at),
  };
}

/** Flux gets past a missing prerequisite that is not part of a cycle, but only by failing and trying again. */
function describeRetry({ from, object, needs, at }: Wait): ProblemDetails {
  return {
    severity: "notice",
    subject: object,
    detail: "retry",
    cause: `${from.key} ${needs}`,
    message: `${describeObject(object)} needs ${needs}, so ${describeObject(from)} may fail until a retry finds it`,
    help: "add a dependsOn on the Kustomization that brings it, and set wait on that one",
    locations: [at],
  };
}

/** A cluster that is new to Git may be running already, and so have what seems to be missing. */
function onEmptyCluster(problem: ProblemDetails): ProblemDetails {
  const notes = [
    ...(problem.notes ?? []),
    "this happens only on an empty cluster, not on one that already has these objects",
  ];
  return { ...problem, severity: "warning", notes, stops: undefined, isFatal: false };
}

async function findCycles(context: ClusterContext): Promise<ProblemDetails[]> {
  const { declared, cluster, before, resources, isNewCluster = false } = context;
  const base = before?.declared;
  const isCreated = (object: Resource): boolean =>
    (base ? !base.index.get(object.key) && !wasUnbuilt(base, declared, object.ownerId) : isNewCluster) &&
    typeof knownObject(declared, object) !== "object";
  const prerequisites = new Prerequisites(context, isCreated);
  const needed = base || isNewCluster ? await prerequisites.waits() : [];
  const byOwner = groupBy(needed, ({ from }) => from.key);
  // A new cycle passes through something that the change edits, or through the owner that gains it.
  const edited = base
    ? resources.filter(canDepend)
    : ["Kustomization", "HelmRelease"].flatMap((kind) => declared.index.ofKind(kind));
  const gaining = edited.filter(({ key, ownerId }) => base?.index.get(key)?.ownerId !== ownerId);
  const starts = [
    ...edited.map(({ key }) => waiterKey(declared, key)),
    ...gaining.map(({ ownerId }) => ownerId),
    ...byOwner.keys(),
  ];
  const graph = withoutDeadEnds(
    waitsFrom(starts, (key) => [...waitsOf(declared, key, isCreated), ...(byOwner.get(key) ?? [])]),
  );
  const cyclesFrom = (...kinds: Wait["kind"][]): Cycle[] =>
    [...graph.values()].flat().flatMap((wait) => {
      const cycle = kinds.includes(wait.kind) ? shortestCycle(wait, graph) : undefined;
      return cycle ? [cycle] : [];
    });
  const blocked = cyclesFrom("prerequisite");
  const cycles = uniqueBy(
    [
      ...cyclesFrom("dependency"),
      ...cyclesFrom("source").filter((cycle) => cycle.every(({ until }) => until === "applied")),
    ].filter((cycle) => cycle.every(({ kind }) => kind !== "prerequisite")),
    ([{ at }]) => at,
  );
  const causeOf = causesOf(cycles);
  const graded = (cycle: Cycle, problem: ProblemDetails): ProblemDetails =>
    isNewCluster && cycle.some(({ kind }) => kind !== "dependency" && kind !== "health")
      ? onEmptyCluster(problem)
      : problem;
  const retried = needed.filter(
    (wait) =>
      base &&
      wait.until === "ready" &&
      !blocked.some(([first]) => first === wait) &&
      !cluster.appliesBefore(wait.to, wait.from.key),
  );
  return [
    ...cycles.map((cycle) => graded(cycle, describeCycle(cycle, causeOf(cycle[0].from)))),
    ...blocked.map((cycle) => graded(cycle, describeBlockedApply(cycle))),
    ...retried.map(describeRetry),
    ...(await prerequisites.inCharts()),
  ];
}

export default defineRule({
  id: "dependency-cycle",
  category: "Will fail",
  severity: "error",
  summary: "Something waits for itself, and can never become ready",
  why: "Flux does not detect cycles. It logs `dependency … is not ready` every 30 seconds, indefinitely. It also dry-runs a whole stage before it applies any of it, so an object that lacks its CRD keeps the release beside it from ever bringing that CRD.",
  firesWhen:
    "`dependsOn` leads back to where it started, directly, through `wait` or `healthChecks`, or through a child or source that is yet to be applied. Or an object blocks the very apply that would bring its CRD, namespace or account. A warning in a cluster that the change adds, and a notice when a retry gets past it.",
  safeWay:
    "Remove one of the entries. A child needs no `dependsOn` on the parent that applies it. Put custom resources in a Kustomization that depends on the one with their operator.",
  headline: "Will fail",
  examples: {
    invalid: {
      change: [append(APPS, "  dependsOn: [{ name: flux-system }]"), append(SYNC, "  wait: true")],
      at: "clusters/production/apps.yaml:9",
      names: "flux-system/apps",
    },
    valid: { when: "when the parent does not wait", instead: [append(APPS, "  dependsOn: [{ name: flux-system }]")] },
  },
  cluster: findCycles,
});
