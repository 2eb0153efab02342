import { describeObject, isSecret } from "../../flux/kube-object.js";
import { type Composed, composeValues } from "../../flux/values/compose.js";
import { type ValuesEntry, ValuesError } from "../../flux/values/layer.js";
import type { Behaviours } from "../../flux/versions/behaviours.js";
import { type JsonObject, listAt, objectAt, stringAt, valueAt } from "../../lib/json.js";
import { type Unknown, unknown } from "../../lib/unknown.js";
import { type DataEntry, readConfigData } from "./config-data.js";
import { isUnknownText, type Resource, type ResourceId } from "./model.js";
import type { ResourceIndex } from "./resource-index.js";

/** One entry of `valuesFrom`. */
export interface ValuesReference {
  readonly position: number;
  readonly ref: ResourceId;
  readonly key: string;
  readonly targetPath: string | undefined;
  readonly isOptional: boolean;
  readonly object: Resource | undefined;
  readonly data: DataEntry | undefined;
  readonly state: "read" | "encrypted" | "not-in-git" | "key-missing";
}

export interface ValuesFailure {
  readonly reference: ValuesReference;
  readonly cause: string;
  /** Within the entry's content. */
  readonly line: number | undefined;
}

/** The values that helm-controller hands to Helm. */
export interface ReleaseValues {
  readonly references: readonly ValuesReference[];
  /** The reference for each layer of `composed`, except the last layer, which is the inline values. */
  readonly layers: readonly ValuesReference[];
  readonly composed: Composed;
  readonly failure: ValuesFailure | undefined;
  /** The parts of the values that preflux cannot read. */
  readonly unknowns: readonly Unknown[];
  /** Changes whenever an unknown variable in the values may have changed. */
  readonly variablesHash: string;
}

export function valuesReferencesOf(release: Resource, index: ResourceIndex): ValuesReference[] {
  return listAt(release.body, "spec", "valuesFrom").map((entry, position) => {
    const { target, namespace } = release;
    const ref = { target, namespace, kind: stringAt(entry, "kind") ?? "", name: stringAt(entry, "name") ?? "" };
    const key = stringAt(entry, "valuesKey") || "values.yaml";
    const found = readConfigData(index, ref);
    const data = found?.entries.get(key);
    const withoutData = found?.hasAllKeys && !isUnknownText(release, key) ? "key-missing" : "not-in-git";
    const state = data ? (data.text === undefined ? "encrypted" : "read") : withoutData;
    const [targetPath, isOptional] = [stringAt(entry, "targetPath") || undefined, valueAt(entry, "optional") === true];
    return { position, ref, key, targetPath, isOptional, object: found?.object, data, state };
  });
}

export function isHidden({ state }: ValuesReference): boolean {
  return state === "encrypted" || state === "not-in-git";
}

export function isFromSecret({ object }: ValuesReference): boolean {
  return object !== undefined && isSecret(object);
}

/** The unknown variables that `text`, a part of `object`, uses. */
function unknownsIn(object: Resource | undefined, text: string): [string, string][] {
  return Object.entries(object?.unknowns ?? {}).filter(([name]) => text.includes(`\${${name}`));
}

export function releaseValues(release: Resource, index: ResourceIndex, behaviours: Behaviours): ReleaseValues {
  const references = valuesReferencesOf(release, index);
  const layers = references.filter(({ state }) => state === "read");
  const inline = objectAt(release.body, "spec", "values") ?? {};
  const entries = layers.map(({ data, targetPath, position }): ValuesEntry => {
    const literal = valueAt(release.body, "spec", "valuesFrom", position, "literal") === true;
    return { content: data?.text ?? "", targetPath, literal };
  });
  const hidden = references.filter(isHidden);
  const variables = new Map([
    ...unknownsIn(release, JSON.stringify(inline)),
    ...layers.flatMap(({ object, data }) => unknownsIn(object, data?.text ?? "")),
  ]);
  const unknowns = [
    ...hidden.map(({ ref, state }) =>
      state === "encrypted"
        ? unknown(state, `${describeObject(ref)} is encrypted`)
        : unknown("not-in-git", `${describeObject(ref)} is not in Git`),
    ),
    ...[...variables.keys()]
      .sort()
      .map((name) => unknown("unknown-variable", `the value of \${${name}} is not in Git`)),
    ...(release.isEncrypted ? [unknown("encrypted", "its inline values are encrypted")] : []),
  ];
  const variablesHash = JSON.stringify([...variables].sort());
  const result = compose({ references, layers, entries, inline }, behaviours);
  return { references, layers, unknowns, variablesHash, ...result };
}

interface Layers extends Pick<ReleaseValues, "references" | "layers"> {
  readonly entries: readonly ValuesEntry[];
  readonly inline: JsonObject;
}

function compose(given: Layers, behaviours: Behaviours): Pick<ReleaseValues, "composed" | "failure"> {
  const forgives = behaviours.optionalValuesForgiveMissingKey;
  const lacking = given.references.find(
    ({ state, isOptional }) => state === "key-missing" && !(isOptional && forgives),
  );
  const failure = lacking && { reference: lacking, cause: `has no key ${lacking.key}`, line: undefined };
  try {
    return { composed: composeValues(given.entries, given.inline, behaviours), failure };
  } catch (error) {
    const reference = error instanceof ValuesError ? given.layers[error.entry] : undefined;
    if (!reference || !(error instanceof ValuesError)) throw error;
    const emptied = given.entries.map(() => ({ content: "" }));
    const invalid = {
      reference,
      cause: `has a key ${reference.key} that cannot be used: ${error.message}`,
      line: error.line,
    };
    return { composed: composeValues(emptied, given.inline, behaviours), failure: failure ?? invalid };
  }
}
