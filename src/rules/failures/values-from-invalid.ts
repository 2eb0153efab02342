import type { ProblemLocation } from "../../build/declared/locations.js";
import type { ValuesFailure } from "../../build/declared/release-values.js";
import type { Release } from "../../build/helm/release.js";
import { describeObject } from "../../flux/kube-object.js";
import { valueAt } from "../../lib/json.js";
import { nearest } from "../../lib/nearest.js";
import { failsRelease, type ProblemDetails } from "../../plan/problem.js";
import { append, replace } from "../examples/edits.js";
import { configMap, RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";

function unusableValues(release: Release, { reference, cause, line }: ValuesFailure): ProblemDetails {
  const { object: holder, data, key, ref, position } = reference;
  const keys = holder ? ["data", "stringData"].flatMap((field) => Object.keys(valueAt(holder.body, field) ?? {})) : [];
  const meant = nearest(key, keys) ?? (keys.length === 1 ? keys[0] : undefined);
  const inHolder: ProblemLocation[] = holder
    ? [{ object: holder, path: data?.path ?? ["data"], inside: line ? { line } : undefined, label: "" }]
    : [];
  const parseHelp = reference.targetPath
    ? "content for a targetPath goes through Helm's --set parser: escape each comma as \\,"
    : "the content must be a YAML map";
  return {
    ...failsRelease(release.object),
    detail: `${describeObject(ref)} ${key}`,
    message: `${describeObject(release.object)} cannot compose its values: ${describeObject(ref)} ${cause}`,
    help: data ? parseHelp : `add the key${meant ? `, or set valuesKey: ${meant}` : ", or correct valuesKey"}`,
    notes: ["Flux will report ValuesError and leave the installed release as it is"],
    locations: [
      ...inHolder,
      { object: release.object, path: ["spec", "valuesFrom", position, "name"], label: "read from here" },
    ],
  };
}

const addTuning = append(RELEASE, ...configMap("name: tuning", 'values.yaml: "tag: two"'));
const readTuning = (fields: string): string[] => ["spec:", `  valuesFrom: [{ kind: ConfigMap, ${fields} }]`];

export default defineRule({
  id: "values-from-invalid",
  category: "Will fail",
  severity: "error",
  summary: "A valuesFrom object lacks its key, or its content does not parse",
  why: "The release reports `ValuesError` and stays as it is.",
  firesWhen: "A `valuesFrom` object in Git lacks a required key, or its content does not parse.",
  safeWay: "Make `valuesKey` and the key agree. Content for a `targetPath` needs its commas escaped.",
  headline: "Will fail",
  examples: {
    invalid: {
      merged: [addTuning],
      change: [replace(RELEASE, "spec:", ...readTuning("name: tuning, valuesKey: web"))],
      at: "apps/web.yaml:6",
      names: "ConfigMap apps/tuning",
    },
    valid: { when: "with the default key", instead: [replace(RELEASE, "spec:", ...readTuning("name: tuning"))] },
  },
  release({ release }) {
    const { failure } = release.values();
    return failure ? [unusableValues(release, failure)] : [];
  },
});
