// Which placeholders are meant for Flux. Shells, Grafana, Spring and many other programs have the same syntax.

import type { Resource } from "../../../build/declared/model.js";
import { isFluxKustomization, isHelmRelease, isSecret } from "../../../flux/kube-object.js";
import { isBuiltInKind } from "../../../flux/tables/built-in-kinds.js";
import { type FieldPath, type Json, leavesOf, valueAt } from "../../../lib/json.js";

export interface Placeholder {
  readonly name: string;
  readonly path: FieldPath;
  /** The whole string that holds it. */
  readonly text: string;
}

const PLACEHOLDER = /(?<![$\\])\$\{([A-Za-z_]\w*)(?:(?::[=-]|=)[^}]*)?\}/g;

export function placeholdersIn(text: string, path: FieldPath): Placeholder[] {
  return [...text.matchAll(PLACEHOLDER)].map(([, name = ""]) => ({ name, path, text }));
}

export function placeholdersOf(body: Json): Placeholder[] {
  return [...leavesOf(body)].flatMap(([path, value]) => (typeof value === "string" ? placeholdersIn(value, path) : []));
}

export function isWholeValue({ text }: Placeholder): boolean {
  return /^\$\{[A-Z][A-Z\d_]+(:=[^}]*)?\}$/.test(text.trim());
}

function fieldOf({ path }: Placeholder): string {
  return path.filter((step) => typeof step === "string").join(".");
}

/** Flux writes these fields of a Kustomization into its build, so its own variables do apply to them. */
const PART_OF_THE_BUILD = /^spec\.(patches\w*|images|targetNamespace|namePrefix|nameSuffix)\b/;
/** Fields of built-in kinds that only Kubernetes reads. */
const READ_BY_KUBERNETES =
  /(\.(hosts?|image|(storage|ingress)ClassName|secretName|claimName|serviceAccountName|schedule|replicas|loadBalancerIP|externalName|storage|cpu|memory|nfs\.\w+)|Ref\.name)$/;
const HOST_NAMES =
  /^spec\.(hostnames|dnsNames|commonName|listeners\.hostname)$|^spec\.values\b.*\bingress\b.*\.host(s|name)?$/;
const SCRIPT = /\b(command|args|script)\b|\.(sh|bash|js|py|groovy)$/;

/** Whether a Kustomization passes the placeholder on: into its build, or as `NAME: ${NAME}` to keep it from being emptied. */
export function isPassedOn(object: Resource, placeholder: Placeholder): boolean {
  const { path, name } = placeholder;
  return isFluxKustomization(object) && (PART_OF_THE_BUILD.test(fieldOf(placeholder)) || path.at(-1) === name);
}

/** Whether the placeholder is in a field that no other program will expand. */
export function onlyFluxCouldExpand(object: Resource, placeholder: Placeholder): boolean {
  const field = fieldOf(placeholder);
  if (/^metadata\.(name|namespace)$/.test(field) || HOST_NAMES.test(field)) return true;
  if (field.startsWith("metadata.")) return field.startsWith("metadata.labels.");
  if (isSecret(object)) return isWholeValue(placeholder);
  if (isFluxKustomization(object)) return !field.includes("Expr");
  if (isHelmRelease(object)) return !/^spec\.(values|postRenderers|healthCheckExprs)\./.test(field);
  if (object.group.endsWith(".toolkit.fluxcd.io")) return !/Template|filterTags|resourceFilter/.test(field);
  return isBuiltInKind(object.kind) && object.kind !== "ConfigMap" && READ_BY_KUBERNETES.test(field);
}

/** Whether a program in the cluster may expand it: it is in a script, or `surroundings` set a variable of that name. */
export function mayBeExpandedLater(placeholder: Placeholder, surroundings: string): boolean {
  const { name, text } = placeholder;
  const isSet = new RegExp(`"name":"${name}"|"${name}":(?!"\\$\\{${name}\\b)|(?<!\\$\\{)(\\b|\\\\n)${name}(=|: )`).test(
    surroundings,
  );
  return isSet || text.startsWith("#!") || SCRIPT.test(fieldOf(placeholder));
}

/** Names that a shell, an image, Kubernetes or a chart commonly sets by itself. */
const SET_AT_RUN_TIME =
  /^(HOME|HOST(NAME|_IP)|PATH|PWD|USER|PORT|NAMESPACE|(MY|POD|NODE|K8S|KUBERNETES|DS|VAR)_\w+|\w+_(HOME|OPTS|PATH|SERVICE_\w+))$/;
const FOR_A_PROGRAM = /dashboard|datasource|relabel|alert|template|snippet|config|\.ini\b/i;

/**
 * Whether the placeholder is in a plain setting that only the object's own environment could fill in, and the object takes
 * none from elsewhere: an annotation, an env value or a release's value.
 */
export function isInPlainSetting(object: Resource, placeholder: Placeholder): boolean {
  const { name, text } = placeholder;
  if (!/^[A-Z][A-Z\d_]+$/.test(name) || SET_AT_RUN_TIME.test(name) || text.includes("\n")) return false;
  const field = fieldOf(placeholder);
  if (field.startsWith("metadata.annotations."))
    return isBuiltInKind(object.kind) && !/\s/.test(text) && !FOR_A_PROGRAM.test(field);
  const isSetting = isHelmRelease(object)
    ? field.startsWith("spec.values.") &&
      isWholeValue(placeholder) &&
      !FOR_A_PROGRAM.test(field) &&
      !valueAt(object.body, "spec", "valuesFrom")
    : isBuiltInKind(object.kind) && /ontainers\.env\.value$/.test(field);
  return (
    isSetting && !/envFrom|env\w*(Secret|ConfigMap|Vars(CM)?")|existingSecret|vault/i.test(JSON.stringify(object.body))
  );
}

/** Each `$NAME` in a value of one word. Flux substitutes nothing without braces. */
export function bareNamesOf(body: Json): Placeholder[] {
  return [...leavesOf(body)].flatMap(([path, text]) =>
    typeof text === "string" && !/\s/.test(text)
      ? [...text.matchAll(/(?<![$\\])\$([A-Z][A-Z\d_]+)\b/g)].map(([, name = ""]) => ({ name, path, text }))
      : [],
  );
}
