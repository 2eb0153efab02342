import { scopeOfKnownKind } from "../../flux/api/cluster-api.js";
import { toKubeObject, withCommonMetadata } from "../../flux/kube-object.js";
import { substitute, type Variable, type VariableUse } from "../../flux/substitution/envsubst.js";
import { SubstitutionError } from "../../flux/substitution/error.js";
import { remember, unique } from "../../lib/collections.js";
import { sha256 } from "../../lib/hash.js";
import type { Cache } from "../../lib/host/cache.js";
import { isObject, type JsonObject, objectAt, stringAt, valueAt } from "../../lib/json.js";
import { bigIntegersIn, exactBody, type WithBigIntegers } from "../../lib/yaml/big-integers.js";
import { orYamlError, parseYaml } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";
import type { BuiltDocument } from "../kustomize/output.js";
import type { Owner, Provenance, Resource } from "./model.js";
import { objectKey } from "./resource-index.js";
import type { Variables } from "./variables.js";

type Substitution = Pick<Resource, "uses" | "unknowns" | "secretVariables" | "substitutionError">;
type OwnerSpec = Pick<Owner, "id" | "destination" | "spec">;

export const NO_SUBSTITUTION: Substitution = {
  uses: [],
  unknowns: {},
  secretVariables: [],
  substitutionError: undefined,
};
const OPT_OUT = "kustomize.toolkit.fluxcd.io/substitute";
const HAS_DEFAULT = /^\$\{\w+(:[=\-+?]|=)/;

function optsOut({ body }: BuiltDocument): boolean {
  return ["labels", "annotations"].some((field) => stringAt(body, "metadata", field, OPT_OUT) === "disabled");
}

export function substituteText(text: string, variables: Variables): { text: string; uses: VariableUse[] } {
  const isOpen = variables.isUnseen || variables.unreadable.length > 0;
  const lookUp = (name: string): Variable | undefined => {
    const value = variables.values.get(name);
    if (value?.text !== undefined) return { known: true, value: value.text };
    return value || isOpen ? { known: false } : undefined;
  };
  const result = substitute(text, lookUp);
  // A variable that nothing in Git sets gets its default value. Otherwise an edit to that default would not show.
  const maybeSet = result.uses.filter(({ name, outcome }) => outcome === "unknown" && !variables.values.has(name));
  const defaulted = new Set(maybeSet.map(({ name }) => name));
  for (const { name, expression } of maybeSet) if (!HAS_DEFAULT.test(expression)) defaulted.delete(name);
  return defaulted.size === 0 ? result : substitute(text, (name) => (defaulted.has(name) ? undefined : lookUp(name)));
}

function substituteIn(built: BuiltDocument, variables: Variables | undefined): Substitution & { text?: string } {
  if (!variables || built.text === undefined || optsOut(built)) return NO_SUBSTITUTION;
  if (variables.isUnseen && variables.values.size === 0) {
    const names = [...built.text.matchAll(/\$\{(\w+)/g)].map(([, name]) => [name, ""]);
    return { ...NO_SUBSTITUTION, unknowns: Object.fromEntries(names) };
  }
  try {
    const { text, uses } = substituteText(built.text, variables);
    const unknown = uses.filter(({ outcome }) => outcome === "unknown");
    const hashOfVariable = (name: string): string =>
      [
        variables.values.get(name)?.hash,
        ...unique(unknown.flatMap((use) => (use.name === name && !use.bare ? use.expression : []))),
      ].join("");
    return {
      text: text === built.text ? undefined : text,
      uses,
      unknowns: Object.fromEntries(unknown.map(({ name }) => [name, hashOfVariable(name)])),
      secretVariables: unique(uses.flatMap(({ name }) => (variables.values.get(name)?.isSecret ? name : []))),
      substitutionError: undefined,
    };
  } catch (error) {
    if (!(error instanceof SubstitutionError)) throw error;
    return variables.isUnseen ? NO_SUBSTITUTION : failedSubstitution(built, error);
  }
}

function failedSubstitution(built: BuiltDocument, substitutionError: Error): Substitution {
  const names = [...(built.text ?? "").matchAll(/\$\{(\w*)/g)].map(([, name]) => [name, ""]);
  return { ...NO_SUBSTITUTION, unknowns: Object.fromEntries(names), substitutionError };
}

/** Each run has its own `Cache`, so these results end with the run. */
const parsedTexts = new WeakMap<Cache, Map<string, (JsonObject | string)[]>>();

/** Parses each substituted text into an object, or an error message. Parsing is slow, so the results are cached. */
function parseSubstituted(texts: readonly string[], cache: Cache): (JsonObject | string)[] {
  if (texts.length === 0) return [];
  const key = sha256(["substituted 1", ...texts].join("\0"));
  const known = remember(parsedTexts, cache, () => new Map<string, (JsonObject | string)[]>());
  return remember(known, key, () => {
    const cached = cache.getJson<(JsonObject | string)[]>(key);
    if (cached) return cached;
    const results = texts.map((text) => {
      const value = orYamlError(() => parseYaml(text, "go"));
      return value instanceof YamlError ? value.message : isObject(value) ? value : "it is not a map";
    });
    cache.putJson(key, results);
    return results;
  });
}

export function toResource(
  { body, bigIntegers, hash }: WithBigIntegers & { hash: string },
  owner: OwnerSpec,
  provenance: Provenance,
  substitution: Substitution,
): Resource {
  const { apiVersion, group, kind, name, namespace: written } = toKubeObject(body);
  const namespace = scopeOfKnownKind(group, kind) === "cluster" ? null : written;
  const target = owner.destination;
  const { uses, unknowns, secretVariables, substitutionError } = substitution;
  return {
    apiVersion,
    group,
    kind,
    namespace,
    name,
    body,
    bigIntegers,
    target,
    key: objectKey({ target, kind, namespace, name }, group),
    hash,
    ownerId: owner.id,
    provenance,
    isEncrypted: valueAt(body, "sops", "mac") !== undefined,
    uses,
    unknowns,
    secretVariables,
    substitutionError,
  };
}

/** What kustomize-controller does to kustomize's output before it applies it. */
export function postBuild(
  built: readonly BuiltDocument[],
  owner: OwnerSpec & Pick<Owner, "variables" | "manifest"> & { inputs: NonNullable<Owner["inputs"]> },
  cache: Cache,
): Resource[] {
  const common = objectAt(owner.spec, "commonMetadata");
  const kept = built.filter(({ body }) => !stringAt(body, "apiVersion")?.startsWith("kustomize.config.k8s.io/"));
  const steps = kept.map((object) => ({ object, substitution: substituteIn(object, owner.variables) }));
  const parsed = parseSubstituted(
    steps.flatMap(({ substitution }) => substitution.text ?? []),
    cache,
  ).values();
  return steps.map(({ object, substitution }) => {
    const result = substitution.text === undefined ? object.body : (parsed.next().value ?? object.body);
    const isBroken = typeof result === "string";
    const body = withCommonMetadata(isBroken ? object.body : result, common);
    // The digits of a number from a Secret are not kept, so nothing can print them.
    const bigIntegers =
      substitution.text === undefined || substitution.secretVariables.length > 0
        ? object.bigIntegers
        : bigIntegersIn(substitution.text, body);
    const hash = body === object.body ? object.hash : sha256(JSON.stringify(exactBody({ body, bigIntegers })));
    const outcome = isBroken
      ? { ...failedSubstitution(object, new YamlError(result)), uses: substitution.uses }
      : substitution;
    const provenance = { inputs: owner.inputs, built: object, kustomization: owner.manifest };
    return toResource({ body, bigIntegers, hash }, owner, provenance, outcome);
  });
}
