import type { AppliedObject } from "../../cluster/model.js";
import { isFromSecret } from "../../cluster/release-values.js";
import type { Workspace } from "../../cluster/workspace.js";
import {
  type FieldPath,
  isObject,
  type Json,
  type JsonObject,
  leavesOf,
  mapScalars,
  stringAt,
  valueAt,
} from "../../core/json.js";
import { hasCiphertext, isHelmRelease, isSecret, type KubeObject } from "../../core/kube-object.js";
import type { Release } from "../../helm/release.js";
import { type Render, render } from "../../helm/rendering/render.js";
import type { RenderedObject } from "../../helm/rendering/rendered.js";
import { coverDifferences, RANDOM } from "../../helm/rendering/variation.js";
import { isNamedLikeSecret, isToken, type Secrets, tokenFor } from "./secrets.js";

/** A kustomize patch that writes into a Secret's data, which may match nothing that preflux can see. */
function isSecretPatch(body: JsonObject, path: FieldPath, text: string): boolean {
  if (path.at(-1) !== "patch" || !/\b(data|stringData)\b/.test(text)) return false;
  return stringAt(body, ...path.slice(0, -1), "target", "kind") === "Secret" || /^kind: *"?Secret\b/m.test(text);
}

function maskedBody(
  object: KubeObject,
  secrets: Secrets,
  isSecretAt: (path: FieldPath) => boolean = () => false,
): JsonObject {
  const { sops: _sops, ...body } = object.body;
  // A Secret may also be written out inside another object, as among a chart's extra manifests.
  const isData = (path: FieldPath): boolean =>
    (isSecret(object) && String(path[2]).endsWith("last-applied-configuration")) ||
    path.some(
      (step, depth) =>
        (step === "data" || step === "stringData") &&
        (depth === 0 ? isSecret(object) : stringAt(body, ...path.slice(0, depth), "kind") === "Secret"),
    );
  const masked = mapScalars(body, (value, path): Json => {
    const text = String(value);
    if (value === null || value === RANDOM || (path.length === 1 && !isData(path))) return value;
    if (isData(path) || hasCiphertext(text) || isSecretAt(path) || isSecretPatch(body, path, text))
      return tokenFor(text);
    const covered = typeof value === "boolean" ? text : secrets.cover(text);
    return covered === text ? value : covered;
  });
  return isObject(masked) ? masked : {};
}

/**
 * An applied object with tokens in place of secrets. Where a release's chart was not rendered, nothing shows which
 * of its values end up in a Secret, so `guess` hides those that are named like one.
 */
export function maskApplied(object: AppliedObject, secrets: Secrets, guess: boolean): JsonObject {
  const written = "built" in object.provenance ? object.provenance.built.body : undefined;
  return maskedBody(object, secrets, (path) => {
    const isGuessed = guess && isHelmRelease(object) && path[1] === "values" && isNamedLikeSecret(path);
    const text = object.secretVariables.length > 0 ? (stringAt(written, ...path) ?? "") : "";
    // In a longer text the value is found by its content, so that the other lines still show.
    const usesSecret = object.secretVariables.some(
      (name) => text.includes(`\${${name}`) && (!text.includes("\n") || !text.includes(`\${${name}}`)),
    );
    return usesSecret || (isGuessed && typeof valueAt(object.body, ...path) !== "boolean");
  });
}

/** A field that holds a secret on one side of a diff does so on the other too, also if nothing else shows that. */
export function maskAlike(body: JsonObject | undefined, other: JsonObject | undefined): JsonObject | undefined {
  if (!body || !other) return body;
  const masked = mapScalars(body, (value, path) => {
    const isHiddenThere = isToken(stringAt(other, ...path) ?? "");
    return isHiddenThere && value !== null && !isToken(String(value)) ? tokenFor(String(value)) : value;
  });
  return isObject(masked) ? masked : body;
}

/** Whether a leaf of a release's composed values came from a Secret, through valuesFrom or through a variable. */
export function secretValueTest(release: Release): ((path: FieldPath, value: Json) => boolean) | undefined {
  const { layers, composed } = release.values();
  const variables = [release.object, ...layers.flatMap(({ object }) => object ?? [])].flatMap(
    ({ secretVariables, applierId }) =>
      secretVariables.flatMap(
        (name) => release.cluster.appliers.get(applierId)?.variables?.values.get(name)?.text || [],
      ),
  );
  if (variables.length === 0 && !layers.some(isFromSecret)) return undefined;
  return (path, value) => {
    const layer = layers[composed.assignmentsTo(path)[0]?.layer ?? -1];
    return (layer !== undefined && isFromSecret(layer)) || variables.some((text) => String(value).includes(text));
  };
}

/** Another value of the same shape: each letter and digit moves on by one. */
function shifted(value: Json): Json {
  if (typeof value === "number") return value + 1;
  const next = (character: string): string =>
    ({ z: "a", Z: "A", 9: "1" })[character] ?? String.fromCharCode(character.charCodeAt(0) + 1);
  return typeof value === "string"
    ? value.replace(/\{\{.*?\}\}|[a-zA-Z0-9]|[\u0080-\uffff]/g, (match) => (match.length > 1 ? match : next(match)))
    : value;
}

/** The words in which two texts differ, if they are otherwise alike. */
function differingWords(text: string, other: string): string[] {
  const [words, others] = [text.split(" "), other.split(" ")];
  return words.length === others.length ? words.filter((word, index) => word !== others[index]) : [];
}

function mapKeys(object: JsonObject, replace: (key: string) => string): JsonObject {
  const inner = (value: Json): Json =>
    Array.isArray(value) ? value.map(inner) : isObject(value) ? mapKeys(value, replace) : value;
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [replace(key), inner(value)]));
}

/**
 * A render's objects with tokens in place of secrets. To follow a Secret's values through any template function,
 * the chart is rendered once more with other values in their place: whatever differs came from them.
 */
export async function maskRender(
  workspace: Workspace,
  original: Render,
  secrets: Secrets,
): Promise<() => RenderedObject[]> {
  const { request, objects = [], failure } = original;
  const isSecretValue = secretValueTest(request.release);
  const found: string[] = [];
  const values =
    isSecretValue &&
    mapScalars(request.values, (value, path) => {
      if (value === null || !isSecretValue(path, value)) return value;
      found.push(String(value));
      return shifted(value);
    });
  const masked = (traced: readonly RenderedObject[]): RenderedObject[] =>
    traced.map((object) => ({ ...object, body: maskedBody(object, secrets) }));
  if (!isObject(values) || found.length === 0) return () => masked(objects);

  const other = await render(workspace, { ...request, values });
  for (const text of found) secrets.add(text, other.objects ? undefined : 1);
  if (failure && other.failure)
    for (const word of differingWords(failure.cause, other.failure.cause)) secrets.add(word);
  if (!other.objects) return () => masked(objects);
  const steadyKeys = new Set(other.objects.flatMap(({ body }) => [...leavesOf(body)].flatMap(([path]) => path)));
  const coverKey = (key: string): string => (steadyKeys.has(key) ? key : secrets.cover(key));
  const traced = coverDifferences(objects, other.objects, tokenFor, false);
  return () => masked(traced).map((object) => ({ ...object, body: mapKeys(object.body, coverKey) }));
}
