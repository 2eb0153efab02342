import { uniqueBy } from "../../../lib/collections.js";
import type { Json } from "../../../lib/json.js";
import { isObject, objectAt, startsWithPath, valueAt } from "../../../lib/json.js";
import type { Version } from "../../../lib/version.js";
import { isAtLeast } from "../../../lib/version.js";
import type { KubeObject } from "../../kube-object.js";
import type { IsUnknown } from "../api-problem.js";
import type { FieldError } from "./field-error.js";
import { NEWEST_MINOR, typeOfKind } from "./types.js";
import { isSameError, validateBuiltIn } from "./validate.js";

/** kustomize-controller always uses server-side apply. Helm does from Flux 2.8, for releases that it installs. */
export type ApplyMethod = "kustomization" | "helm-server-side" | "helm-client-side";

type Kind = Pick<KubeObject, "apiVersion" | "kind">;

/** The minor of k8s.io/api in kustomize-controller's go.mod, by the minor of Flux 2. */
const COMPILED_MINORS = [27, 27, 28, 30, 31, 32, 33, 34, 35, 36];

/** fluxcd/pkg ssa/utils.go SetNativeKindsDefaults, in ssa v0.28.2 to v0.32.1. */
const DECODED_BEFORE_2_2 =
  /^(v1\/(Pod|Secret|Service)|apps\/v1\/(DaemonSet|Deployment|ReplicaSet|StatefulSet)|autoscaling\/v2\w*\/\w+)$/;

/** fluxcd/pkg ssa/normalize/normalize.go UnstructuredListWithScheme skips these from ssa v0.36.0 (Flux 2.2.3). */
const ROLES = /^rbac\.authorization\.k8s\.io\/v1\/(Cluster)?Role$/;

/** The groups that client-go's scheme lacks. */
const OUTSIDE_CLIENT_GO = /^(apiextensions|apiregistration)\.k8s\.io\//;

/**
 * The Kubernetes minor whose Go types kustomize-controller passes an object through before it applies it, which drops
 * every other field. Undefined if the object is applied as it is. An unknown Flux behaves like the newest.
 */
function decodingMinor({ apiVersion, kind }: Kind, flux: Version | null): number | undefined {
  const api = `${apiVersion}/${kind}`;
  const isSince = (floor: string): boolean => !flux || isAtLeast(flux, floor);
  // Each minor of Flux follows one of Kubernetes.
  const newest = COMPILED_MINORS.length - 1;
  const index = flux ? (isSince("2.0") ? flux.minor : 0) : newest;
  const minor = COMPILED_MINORS[index] ?? NEWEST_MINOR + index - newest;
  if (!isSince("2.2")) return DECODED_BEFORE_2_2.test(api) ? minor : undefined;
  if (OUTSIDE_CLIENT_GO.test(api) || (ROLES.test(api) && isSince("2.2.3"))) return undefined;
  return typeOfKind(apiVersion, kind, Math.min(minor, NEWEST_MINOR)) && minor;
}

export interface Application {
  readonly method: ApplyMethod;
  readonly flux: Version | null;
  /** The Kubernetes minors that the cluster may have. */
  readonly minors: readonly number[];
  readonly isUnknown: IsUnknown;
}

export interface ApplyResult {
  /** Why the apply fails. */
  readonly refused: FieldError[];
  /** Unknown fields that are left out with no error. */
  readonly dropped: FieldError[];
}

/** Go may leave such a value out when it writes an object. */
const isZero = (value: Json | undefined): boolean =>
  !value || ((Array.isArray(value) || isObject(value)) && Object.keys(value).length === 0);

const isUnknownField = ({ code }: FieldError): boolean => code === "unknown-field";

/** The fields that kustomize-controller drops, which include those that are newer than it is. */
function droppedByFlux(object: KubeObject, minor: number, { flux, isUnknown }: Application): FieldError[] {
  const unknownIn = (each: number): FieldError[] => validateBuiltIn(object, [each], isUnknown).filter(isUnknownField);
  const dropped = unknownIn(minor);
  const neverKnown = dropped.length > 0 && minor < NEWEST_MINOR ? unknownIn(NEWEST_MINOR) : dropped;
  return dropped.map((error) =>
    neverKnown.some(({ path }) => startsWithPath(error.path, path))
      ? error
      : { ...error, help: `${error.help} Flux ${flux?.text} was built for Kubernetes 1.${minor}: upgrade Flux.` },
  );
}

function sortErrors(object: KubeObject, errors: FieldError[], application: Application): ApplyResult {
  const { method, flux } = application;
  if (method === "helm-client-side") {
    const refused = errors.filter((error) => !isUnknownField(error) && error.code !== "duplicate-key");
    return { refused, dropped: errors.filter(isUnknownField) };
  }
  const minor = method === "kustomization" ? decodingMinor(object, flux) : undefined;
  if (minor === undefined) return { refused: errors, dropped: [] };
  const dropped = droppedByFlux(object, minor, application);
  const isSent = (error: FieldError): boolean =>
    !dropped.some(({ path }) => startsWithPath(error.path, path)) &&
    !(isUnknownField(error) && isZero(valueAt(object.body, ...error.path)));
  return { refused: errors.filter(isSent), dropped };
}

function withKeyRenamed(object: KubeObject, { path }: FieldError, key: string): KubeObject {
  const body = structuredClone(object.body);
  const holder = objectAt(body, ...path.slice(0, -1)) ?? {};
  holder[key] ??= valueAt(body, ...path) ?? null;
  return { ...object, body };
}

/** Trying one spelling costs a copy of the object and another validation. */
const MOST_MISSPELLINGS_TRIED = 10;

/** A misspelt key is one mistake, however many rules the object breaks because the right key is missing. */
function blameMisspellings(object: KubeObject, result: ApplyResult, { minors, isUnknown }: Application): ApplyResult {
  let { refused, dropped } = result;
  const misspellings = [...refused, ...dropped].filter((error) => isUnknownField(error) && error.meant);
  for (const misspelling of misspellings.slice(0, MOST_MISSPELLINGS_TRIED)) {
    const broken = refused.filter(({ code }) => code === "broken-rule");
    if (broken.length === 0) break;
    const remaining = validateBuiltIn(withKeyRenamed(object, misspelling, misspelling.meant ?? ""), minors, isUnknown);
    const effects = broken.filter((error) => !remaining.some((other) => isSameError(error, other)));
    if (!effects[0]) continue;
    const others = refused.filter((error) => error !== misspelling && !effects.includes(error));
    refused = [{ ...misspelling, message: `${misspelling.message}, so it ${effects[0].message}` }, ...others];
    dropped = dropped.filter((error) => error !== misspelling);
  }
  return { refused, dropped };
}

/** Nothing is lost with a field that has no value, or with one that by convention only holds YAML anchors. */
function isLoss({ body }: KubeObject, { path }: FieldError): boolean {
  const value = valueAt(body, ...path);
  const holdsAnchors = path.length === 1 && /^(x-|\.)/.test(String(path[0]));
  return !holdsAnchors && (value === 0 || value === false || !isZero(value));
}

/** What comes of the errors of a built-in object, given who applies it. Each field has at most one error. */
export function applyBuiltIn(object: KubeObject, application: Application): ApplyResult {
  const errors = validateBuiltIn(object, application.minors, application.isUnknown);
  const { refused, dropped } = blameMisspellings(object, sortErrors(object, errors, application), application);
  return {
    refused: uniqueBy(refused, ({ path }) => JSON.stringify(path)),
    dropped: dropped.filter((error) => isLoss(object, error)),
  };
}
