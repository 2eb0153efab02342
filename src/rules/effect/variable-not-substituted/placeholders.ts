// Which placeholders are meant for Flux. Shells, Grafana, Spring and many other programs have the same syntax.

import type { Resource } from "../../../build/declared/model.js";
import { isFluxKustomization, isHelmRelease, isSecret } from "../../../flux/kube-object.js";
import { isBuiltInKind } from "../../../flux/tables/built-in-kinds.js";
import { type FieldPath, type Json, leavesOf } from "../../../lib/json.js";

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
