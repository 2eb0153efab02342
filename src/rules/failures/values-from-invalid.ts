import type { ProblemLocation } from "../../build/declared/locations.js";
import type { ValuesFailure } from "../../build/declared/release-values.js";
import type { Release } from "../../build/helm/release.js";
import { describeObject } from "../../flux/kube-object.js";
import { valueAt } from "../../lib/json.js";
import { nearest } from "../../lib/nearest.js";
import { failsRelease, type ProblemDetails } from "../../plan/problem.js";
import { addTuning, readValuesFrom } from "../examples/repository.js";
import { defineRule } from "../rule.js";

function unusableValues(release: Release, { reference, cause, line }: ValuesFailure): ProblemDetails {
  const { object: source, data, key, ref, position } = reference;
  const keys = source ? ["data", "stringData"].flatMap((field) => Object.keys(valueAt(source.body, field) ?? {})) : [];
  const meant = nearest(key, keys) ?? (keys.length === 1 ? keys[0] : undefined);
  const inSource: ProblemLocation[] = source
    ? [{ object: source, path: data?.path ?? ["data"], inside: line ? { line } : undefined, label: "" }]
    : [];
  const inRelease = { object: release.object, path: ["spec", "valuesFrom", position, "name"], label: "read from here" };
  const parseHelp = reference.targetPath
    ? "content for a targetPath goes through Helm's --set parser: escape each comma as \\,"
    : "the content must be a YAML map";
  return {
    ...failsRelease(release.object),
    detail: `${describeObject(ref)} ${key}`,
    message: `${describeObject(release.object)} cannot read its values: ${describeObject(ref)} ${cause}`,
    help: data ? parseHelp : `add the key${meant ? `, or set valuesKey: ${meant}` : ", or correct valuesKey"}`,
    notes: ["Flux will report ValuesError and leave the installed release as it is"],
    locations: [...inSource, inRelease],
  };
}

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
      change: [readValuesFrom("name: tuning, valuesKey: web")],
      at: "apps/web.yaml:6",
      names: "ConfigMap apps/tuning",
    },
    valid: { when: "with the default key", instead: [readValuesFrom("name: tuning")] },
  },
  release({ release }) {
    const { failure } = release.values();
    return failure ? [unusableValues(release, failure)] : [];
  },
});
