import { type Json, listAt, stringAt } from "../../lib/json.js";
import type { Owner } from "./model.js";
import { objectKey, refFrom } from "./resource-index.js";

/** Whether one Kustomization applies a revision only after the other has. */
export function waitsForRevisionOf(dependant: Owner, dependency: Owner): boolean {
  const [own, other] = [dependant, dependency].map(({ source }) => source && objectKey(source.ref));
  const namesIt = (entry: Json): boolean =>
    !stringAt(entry, "readyExpr") && objectKey(refFrom(dependant, entry, "Kustomization")) === objectKey(dependency);
  return own !== undefined && own === other && listAt(dependant.spec, "dependsOn").some(namesIt);
}
