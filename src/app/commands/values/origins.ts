import {
  type FieldPath,
  isObject,
  type Json,
  type JsonObject,
  leavesOf,
  mapScalars,
  valueAt,
} from "../../../lib/json.js";
import type { ValueOrigin, ValueSource, ValuesResult } from "../../../report/terminal/values.js";
import type { ValueMask } from "./masking.js";
import { type LayerId, type Trace, type TracedValues, ValuesTracer } from "./trace.js";

interface Explained {
  readonly path: FieldPath;
  readonly winner: Trace | undefined;
  readonly losers: readonly Trace[];
}

function* branchesOf(value: Json, path: FieldPath = []): Generator<[FieldPath, Json]> {
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) return;
  if (path.length > 0) yield [path, value];
  if (isObject(value)) for (const [key, child] of Object.entries(value)) yield* branchesOf(child, [...path, key]);
}

function setsOneItem({ layer, via }: Trace): boolean {
  return typeof layer === "string" ? via === "patch" : "targetPath" in layer && layer.targetPath !== undefined;
}

/** Helm replaces a list whole, so an item overrides another only by a patch or a targetPath. */
function explainLeaf(tracer: ValuesTracer, path: FieldPath): Explained {
  const [winner, ...others] = tracer.tracesOf(path);
  const listEnd = path.findIndex((step) => typeof step === "number");
  if (!winner) return { path, winner, losers: [] };
  if (listEnd < 0)
    return { path, winner, losers: others.filter(({ value }) => !isObject(value) || !isObject(winner.value)) };
  const [list] = tracer.tracesOf(path.slice(0, listEnd));
  const isEditedInPlace = setsOneItem(winner) && (winner.via !== "patch" || list?.via !== "patch");
  return { path, winner, losers: isEditedInPlace ? others : [] };
}

function explainBranch(tracer: ValuesTracer, path: FieldPath, value: Json): Explained {
  const traces = tracer.tracesOf(path);
  const isEditedInPlace = traces.some((trace) => trace.via !== "patch" && setsOneItem(trace));
  const lists = isEditedInPlace ? [] : traces.slice(1);
  const losers = Array.isArray(value) ? lists : traces.filter((each) => !isObject(each.value) && each.value !== null);
  return { path, winner: undefined, losers };
}

/** The final values and their origins, with secrets hidden, and the layers that set any of them. */
export function explainValues(
  traced: TracedValues,
  mask: ValueMask,
): Pick<ValuesResult, "values" | "origins" | "removed"> & { winners: ReadonlySet<LayerId | undefined> } {
  const tracer = new ValuesTracer(traced);
  const final = traced.coalesced.values;
  const leaves = [...leavesOf(final)].flatMap(([path]) => (path.length > 0 ? [explainLeaf(tracer, path)] : []));
  const branches = [...branchesOf(final)].map(([path, value]) => explainBranch(tracer, path, value));
  const removed = [...leavesOf(traced.composed.values)]
    .filter(([path, value]) => value === null && valueAt(final, ...path) === undefined)
    .map(([path]) => explainLeaf(tracer, path));

  const toOrigin = ({ path, winner, losers }: Explained): ValueOrigin => {
    const toSource = (trace: Trace): ValueSource => ({
      value: mask(trace, path),
      location: trace.location,
      via: trace.via,
      variables: trace.variables.map(({ name, state, location }) => ({ name, state, location })),
    });
    return { path, setBy: winner ? toSource(winner) : null, overrides: losers.map(toSource) };
  };
  const secretPaths = new Set(leaves.flatMap(({ path, winner }) => (winner?.isSecret ? JSON.stringify(path) : [])));
  const shown = (value: Json, path: FieldPath): Json =>
    mask({ value, isSecret: secretPaths.has(JSON.stringify(path)) }, path);
  return {
    values: mapScalars(final, shown) as JsonObject,
    origins: [...leaves, ...branches].filter(({ winner, losers }) => winner ?? losers.length > 0).map(toOrigin),
    removed: removed.map(toOrigin),
    winners: new Set([...leaves, ...removed].map(({ winner }) => winner?.layer)),
  };
}
