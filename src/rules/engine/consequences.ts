// One cause gives one finding, so problems that merely follow from another are dropped.
import { sameJson, startsWithPath } from "../../lib/json.js";
import { messageOf, type Problem } from "../../plan/problem.js";
import { fieldsUsing } from "../shared/placeholders.js";

/** Whether `problem` is about a field that the unset variable of `unset` empties. */
function isEmptiedBy(unset: Problem, problem: Problem): boolean {
  const { object, detail: name = "" } = unset;
  if (
    !object ||
    problem.rule === "variable-undefined" ||
    !(problem.isFatal || problem.stops || problem.rule === "image-invalid")
  )
    return false;
  const emptied = fieldsUsing(object, name);
  return problem.locations.some(
    (location) =>
      "object" in location &&
      location.object === object &&
      // A problem at `spec` as a whole could be about any field.
      emptied.some((path) => location.path.length > 1 && startsWithPath(path, location.path)),
  );
}

/** Whether `problem` is a failure at the field that `cause` points at. */
function failsAtSameField({ locations: [own] }: Problem, problem: Problem): boolean {
  if (!own || !("object" in own) || !(problem.isFatal || problem.stops || problem.rule === "image-invalid"))
    return false;
  return problem.locations.some(
    (each) => "object" in each && each.object === own.object && sameJson([...each.path], [...own.path]),
  );
}

/** Whether `problem` is the refusal of a container that a patch adds by misnaming one. */
function isInAddedContainer({ object, locations: [name] }: Problem, problem: Problem): boolean {
  if (!object || !name || !("object" in name) || !problem.isFatal) return false;
  return problem.locations.some(
    (each) => "object" in each && each.object === object && startsWithPath(each.path, name.path.slice(0, -1)),
  );
}

const CAUSES: Readonly<Record<string, (cause: Problem, effect: Problem) => boolean>> = {
  "variable-undefined": isEmptiedBy,
  "variable-retyped": failsAtSameField,
  "variable-not-substituted": failsAtSameField,
  "patch-matches-nothing": isInAddedContainer,
};

/** A mistake in a variable or patch is an error if it makes Flux fail. That failure becomes a note on it. */
function withEffectsAsNotes(problems: readonly Problem[]): Problem[] {
  const effects = new Set<Problem>();
  const merged = problems.map((problem): Problem => {
    const causes = CAUSES[problem.rule];
    if (!causes) return problem;
    const own = problems.filter((other) => causes(problem, other));
    for (const effect of own) effects.add(effect);
    const [effect] = own;
    if (!effect || problem.isFatal) return problem;
    const notes = [`as a result, ${messageOf(effect)}`, ...(effect.notes ?? [])];
    return {
      ...problem,
      severity: "error",
      isFatal: true,
      isNew: undefined,
      object: problem.object ?? effect.object,
      stops: effect.stops,
      notes,
    };
  });
  return merged.filter((problem) => !effects.has(problem));
}

export function withoutConsequences(problems: readonly Problem[]): Problem[] {
  const keysWith = (test: (problem: Problem) => boolean): Set<string | undefined> =>
    new Set(problems.filter(test).flatMap(({ object }) => object?.key ?? []));
  const neverSubstituted = keysWith(({ rule, isFatal }) => rule === "variable-undefined" && isFatal === true);
  const refused = keysWith(({ rule }) => ["schema-invalid", "api-not-served", "namespace-missing"].includes(rule));
  const unsynced = new Set(problems.flatMap(({ rule, stops }) => (rule === "sync-broken" ? stops : [])));
  const isConsequence = ({ rule, object, stops }: Problem): boolean => {
    // A Kustomization that the API server refuses is never built, and looks nothing up.
    if (rule === "build-failed" && !object) return refused.has(stops) || unsynced.has(stops);
    if (rule === "reference-missing" && refused.has(object?.key)) return true;
    return rule !== "variable-undefined" && neverSubstituted.has(object?.key);
  };
  return withEffectsAsNotes(problems).filter((problem) => !isConsequence(problem));
}
