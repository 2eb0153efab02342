import type { KubeObject } from "../../flux/kube-object.js";
import { type FieldPath, type Json, listAt } from "../../lib/json.js";

const POD_SPECS: readonly FieldPath[] = [
  ["spec"],
  ["spec", "template", "spec"],
  ["spec", "jobTemplate", "spec", "template", "spec"],
];

/** The containers and init containers of a built-in workload, each with its path. */
export function containersOf({ group, body }: KubeObject): [FieldPath, Json][] {
  if (group !== "" && group !== "apps" && group !== "batch") return [];
  return POD_SPECS.flatMap((spec) =>
    ["initContainers", "containers"].flatMap((list) =>
      listAt(body, ...spec, list).map((container, index): [FieldPath, Json] => [[...spec, list, index], container]),
    ),
  );
}
