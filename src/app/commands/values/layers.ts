// The valuesFrom entries and inline values of a release, composed as far as Git shows them.
import { plainEntriesOf } from "../../../build/declared/config-data.js";
import { isFromSecret, type ValuesReference } from "../../../build/declared/release-values.js";
import type { Release } from "../../../build/helm/release.js";
import { spanOf } from "../../../build/origins/locate.js";
import { HIDDEN } from "../../../build/secrets/texts.js";
import { describeObject } from "../../../flux/kube-object.js";
import { type Composed, composeValues } from "../../../flux/values/compose.js";
import { ValuesError } from "../../../flux/values/layer.js";
import { isObject, mapScalars, objectAt, valueAt } from "../../../lib/json.js";
import { readableDocuments } from "../../../lib/yaml/parse.js";
import type { ValuesLayer } from "../../../report/terminal/values.js";
import { lineOf } from "../line-of.js";

export const ENCRYPTED = "<encrypted>";
export const NOT_IN_GIT = "<not in Git>";

export interface UserValues {
  /** Its layers are the valuesFrom entries, by position, and then the inline values. */
  readonly composed: Composed;
  /** The positions of entries that do not parse. */
  readonly invalid: ReadonlySet<number>;
}

export function contentOf({ object, key }: ValuesReference): string {
  return (object && plainEntriesOf(object).findLast((entry) => entry.key === key)?.text) ?? "";
}

/**
 * Content for an unreadable entry that shows which values it sets: from its targetPath, or the keys that SOPS leaves
 * readable.
 */
function standIn(reference: ValuesReference): string {
  const { state, targetPath, isOptional } = reference;
  if (state === "encrypted" && targetPath) return ENCRYPTED;
  if (state === "not-in-git" && targetPath && !isOptional) return NOT_IN_GIT;
  const document = state === "encrypted" ? readableDocuments(contentOf(reference), "go")[0]?.value : undefined;
  if (!isObject(document)) return "";
  const { sops: _sops, ...values } = document;
  return JSON.stringify(mapScalars(values, (value) => (String(value).startsWith("ENC[") ? ENCRYPTED : value)));
}

/** Helm's `--set` parser reads the text after a comma as another key, which would reveal part of the secret. */
function withStrayKeysHidden(content: string): string {
  return content.startsWith("{") ? content : content.replace(/(?<!\\),[^,=]*=/g, `,${HIDDEN}=`);
}

export function userValuesOf({ object, declared, values }: Release, showSecrets: boolean): UserValues {
  const inline = objectAt(object.body, "spec", "values") ?? {};
  const entries = values().references.map((reference) => {
    const text = reference.data?.text ?? standIn(reference);
    const content = !showSecrets && reference.targetPath && isFromSecret(reference) ? withStrayKeysHidden(text) : text;
    const literal = valueAt(object.body, "spec", "valuesFrom", reference.position, "literal") === true;
    return reference.state === "read" || content ? { content, targetPath: reference.targetPath, literal } : { content };
  });
  const invalid = new Set<number>();
  for (;;) {
    try {
      const usable = entries.map((entry, position) => (invalid.has(position) ? { content: "" } : entry));
      return { composed: composeValues(usable, inline, declared.behaviours), invalid };
    } catch (error) {
      if (!(error instanceof ValuesError) || invalid.has(error.entry)) throw error;
      invalid.add(error.entry);
    }
  }
}

type Status = Pick<ValuesLayer, "state" | "remark">;

/** The status of a layer that could be read. */
export function effectOf(hasValues: boolean, hasWon: boolean): Status {
  if (!hasValues) return { state: "empty", remark: "empty" };
  return hasWon
    ? { state: "used", remark: null }
    : { state: "overridden", remark: "wholly overridden: none of its values reaches the chart" };
}

function statusOf(release: Release, reference: ValuesReference, user: UserValues, hasWon: boolean): Status {
  const { state, key, isOptional, position } = reference;
  const hasValues = Object.keys(user.composed.layers[position] ?? {}).length > 0;
  const effect = effectOf(hasValues, hasWon);
  if (state === "key-missing") {
    return isOptional && release.declared.behaviours.optionalValuesForgiveMissingKey
      ? { state: "skipped", remark: `silently skipped: it is optional and has no key ${key}` }
      : { state: "invalid", remark: `has no key ${key}` };
  }
  if (user.invalid.has(position)) return { state: "invalid", remark: "cannot be used" };
  if (state === "read") return effect;
  const cause = state === "encrypted" ? "encrypted" : "not in Git";
  if (effect.state === "overridden") return { ...effect, remark: `${cause}, and ${effect.remark}` };
  const shown = hasValues
    ? "only where its values land is shown"
    : "its values are not shown, and beat the layers before it";
  const ifAbsent = isOptional ? "Flux skips it if the cluster lacks it" : "Helm does not run until the cluster has it";
  return { state, remark: `${cause}: ${shown}${state === "not-in-git" ? `; ${ifAbsent}` : ""}` };
}

export function referenceLocation(release: Release, { object, data, position }: ValuesReference): string | null {
  const location = object
    ? { object, path: data?.path ?? ["metadata", "name"] }
    : { object: release.object, path: ["spec", "valuesFrom", position, "name"] };
  return lineOf(spanOf({ ...location, label: "" }));
}

export function referenceLayer(
  release: Release,
  reference: ValuesReference,
  user: UserValues,
  hasWon: boolean,
): ValuesLayer {
  const { ref, key, targetPath } = reference;
  return {
    title: `valuesFrom ${describeObject(ref)}, key ${key}${targetPath ? `, targetPath ${targetPath}` : ""}`,
    location: referenceLocation(release, reference),
    ...statusOf(release, reference, user, hasWon),
  };
}
