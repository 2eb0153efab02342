// One cause gives one finding, so faults that merely follow from another are dropped.
import { startsWithPath } from "../../core/json.js";
import { type Fault, wordsOf } from "../observation.js";
import { fieldsUsing } from "./substitution.js";

/** Whether `fault` is about a field that the unset variable of `unset` empties. */
function isEmptiedBy(unset: Fault, fault: Fault): boolean {
  const { object, detail: name = "" } = unset;
  if (!object || fault.rule === "variable-undefined" || !(fault.isFatal || fault.stops)) return false;
  const emptied = fieldsUsing(object, name);
  return fault.sites.some(
    (site) =>
      "object" in site &&
      site.object === object &&
      // A fault at `spec` as a whole could be about any field.
      emptied.some((path) => site.path.length > 1 && startsWithPath(path, site.path)),
  );
}

/** A blanked variable is an error when Flux then fails on what is left. */
function withEffectsOfBlanks(faults: readonly Fault[]): Fault[] {
  const effects = new Set<Fault>();
  const merged = faults.map((fault): Fault => {
    if (fault.rule !== "variable-undefined") return fault;
    const own = faults.filter((other) => isEmptiedBy(fault, other));
    for (const effect of own) effects.add(effect);
    const [effect] = own;
    if (!effect || fault.isFatal) return fault;
    const notes = [`as a result, ${wordsOf(effect)}`, ...(effect.notes ?? [])];
    return { ...fault, severity: "error", isFatal: true, stops: effect.stops, notes };
  });
  return merged.filter((fault) => !effects.has(fault));
}

export function withoutConsequences(faults: readonly Fault[]): Fault[] {
  const keysWith = (test: (fault: Fault) => boolean): Set<string | undefined> =>
    new Set(faults.filter(test).flatMap(({ object }) => object?.key ?? []));
  const neverSubstituted = keysWith(({ rule, isFatal }) => rule === "variable-undefined" && isFatal === true);
  const refused = keysWith(({ rule }) => ["schema-invalid", "api-not-served", "namespace-missing"].includes(rule));
  const isConsequence = ({ rule, object, stops }: Fault): boolean => {
    // A Kustomization that the API server refuses is never built, and looks nothing up.
    if (rule === "build-failed" && !object) return refused.has(stops);
    if (rule === "reference-missing" && refused.has(object?.key)) return true;
    return rule !== "variable-undefined" && neverSubstituted.has(object?.key);
  };
  return withEffectsOfBlanks(faults).filter((fault) => !isConsequence(fault));
}
