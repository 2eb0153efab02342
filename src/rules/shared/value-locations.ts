import type { ProblemLocation } from "../../build/declared/locations.js";
import type { Resource } from "../../build/declared/model.js";
import { documentsOf, spanInFile } from "../../lib/files/span.js";
import { type FieldPath, type Json, leavesOf, valueAt } from "../../lib/json.js";
import { clampPath } from "../../lib/paths.js";

/** The locations of a field. If the release's own values have its text, the line of that value comes first. */
export function locationsOf(object: Resource, path: FieldPath, label: string): ProblemLocation[] {
  const field = { object, path, label };
  const text = valueAt(object.body, ...path);
  if (!("release" in object.provenance) || typeof text !== "string") return [field];
  const { release } = object.provenance.request;
  const pathIn = (values: Json | undefined): FieldPath[] => {
    const found = [...leavesOf(values ?? null)].filter(([, value]) => value === text);
    // With several such values, the one under a key that the field's own path has.
    const related = found.filter(([at]) => at.some((step) => typeof step === "string" && path.includes(step)));
    return (found.length > 1 ? related : found).slice(0, 1).map(([at]) => at);
  };
  const inline = pathIn(release.spec.values).map((at) => ({ object: release.object, path: ["spec", "values", ...at] }));
  const inFiles = (release.request?.valuesFiles ?? []).toReversed().flatMap((name) => {
    const file = release.declared.revision.tree.files.get(clampPath(name));
    return file ? pathIn(documentsOf(file, "go")[0]?.value).map((at) => ({ span: spanInFile(file, at) })) : [];
  });
  const [value] = [...inline, ...inFiles];
  return value
    ? [
        { ...value, label },
        { ...field, label: "" },
      ]
    : [field];
}
