import { appliedInstance } from "../../../build/discovery/applied-instance.js";
import { listObjects } from "../../../flux/kube-object.js";
import { fluxKinds } from "../../../flux/tables/lifecycle.js";
import { DEFAULT_COMPONENTS } from "../../../flux/versions/detection/evidence.js";
import { groupBy } from "../../../lib/collections.js";
import { type JsonObject, stringsAt } from "../../../lib/json.js";
import type { CheckedCluster } from "../../rule.js";
import type { SyncProblem } from "./source-edits.js";

/** Undefined if a variable hides which they are. */
function componentsOf(spec: JsonObject): readonly string[] | undefined {
  const listed = stringsAt(spec, "components");
  if (typeof spec.components === "string" || listed.some((name) => name.includes("${"))) return undefined;
  return listed.length > 0 ? listed : DEFAULT_COMPONENTS;
}

/** The controllers that have objects to reconcile, and that the FluxInstance newly leaves out. */
export function droppedControllers({ base, head, brought }: CheckedCluster): SyncProblem[] {
  const instance = appliedInstance(head);
  const wanted = instance && componentsOf(instance.spec);
  if (!base || !instance || !wanted) return [];
  const earlier = appliedInstance(base);
  const running = earlier ? (componentsOf(earlier.spec) ?? []) : [...base.install.evidentComponents];
  const dropped = fluxKinds().filter(({ controller }) => running.includes(controller) && !wanted.includes(controller));
  // `api-not-served` reports the objects if nothing else in Git installs their controller.
  const reported = new Set(brought.flatMap(({ rule, object }) => (rule === "api-not-served" ? object?.key : [])));
  return [...groupBy(dropped, ({ controller }) => controller)].flatMap(([controller, kinds]) => {
    const objects = kinds.flatMap(({ kind, group }) => head.index.ofKind(kind, group)).filter(({ target }) => !target);
    if (objects.length === 0 || objects.some(({ key }) => reported.has(key))) return [];
    const { object, path, spec } = instance;
    return {
      detail: controller,
      message: `the FluxInstance leaves out ${controller}, so nothing will reconcile ${listObjects(objects)}`,
      help: spec.components
        ? `add ${controller} to components`
        : `set components to the defaults (${DEFAULT_COMPONENTS.join(", ")}) and ${controller}`,
      locations: [{ object, path: [...path, "components"], label: "replaces the controllers that run now" }],
    };
  });
}
