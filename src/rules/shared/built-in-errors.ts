// What the API server makes of a resource of a built-in kind, given who applies it and what preflux can see of it.

import { hasMarker } from "../../build/declared/markers.js";
import { describeResource, originFileOf, type Resource, unknownTestOf } from "../../build/declared/model.js";
import { isFromSecret } from "../../build/declared/release-values.js";
import type { RenderedRelease } from "../../build/helm/rendered-release.js";
import { fieldLocations } from "../../build/origins/locate.js";
import { withoutPositions } from "../../flux/api/api-problem.js";
import type { ApplyResult } from "../../flux/api/kubernetes/apply-method.js";
import type { FieldError } from "../../flux/api/kubernetes/field-error.js";
import { candidateMinors } from "../../flux/api/serving/built-in.js";
import { describeObject, isSecret } from "../../flux/kube-object.js";
import { builtInKinds } from "../../flux/tables/built-in-kinds.js";
import { remember } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import { leavesOf, objectAt, stringAt, valueAt } from "../../lib/json.js";
import { type ProblemDetails, rejected } from "../../plan/problem.js";
import type { ResourceContext } from "../rule.js";
import { helpWithRetyped } from "./api-problems.js";
import { type ChosenMethod, helmApplyMethod } from "./helm-apply-method.js";

type Outcome = ApplyResult & ChosenMethod;

const ACCEPTED: Outcome = { refused: [], dropped: [], method: "kustomization" };
const LONGEST_QUOTED_VALUE = 80;

export async function applyMethodOf(context: ResourceContext): Promise<ChosenMethod> {
  return context.helm ? helmApplyMethod(context.helm, context) : { method: "kustomization" };
}

/** Whether a report may quote the object's values. */
export function holdsNoSecrets(object: Resource, helm: RenderedRelease | undefined): boolean {
  const layers = helm?.release.values().layers ?? [];
  const holders = [object, helm?.release.object, ...layers.map((layer) => layer.object)];
  return !isSecret(object) && !layers.some(isFromSecret) && !holders.some((each) => each?.secretVariables.length);
}

/** Whether the cluster renders the chart with values, or results of `lookup`, that preflux does not have. */
export function hasUnseenInputs({ skips }: RenderedRelease): boolean {
  return skips.some(({ code }) => code !== "unsupported");
}

/** Values that preflux cannot see may leave a field empty or mangled, but they do not change what is written out. */
function isWrittenOut(object: Resource, { code, path }: FieldError, { release }: RenderedRelease): boolean {
  if (code === "unknown-field" || code === "invalid-label") return true;
  const value = valueAt(object.body, ...path);
  if (!value) return false;
  if (typeof value === "object") return code !== "broken-rule" && [...leavesOf(value)].every(([, leaf]) => leaf);
  const line = `${path.at(-1)}: ${value}`;
  return (
    [...leavesOf(release.values().composed.values)].some(([, leaf]) => String(leaf) === String(value)) ||
    textOf(originFileOf(object))
      .split("\n")
      .some((each) => each.replace(/["']/g, "").trimEnd().endsWith(line))
  );
}

/** Whether the manifest gives only some fields, and another party the rest. */
function isPartial(object: Resource, { owner }: ResourceContext): boolean {
  const annotations = Object.keys(objectAt(object.body, "metadata", "annotations") ?? {});
  if (owner?.kind === "ResourceSet") return annotations.some((key) => /^fluxcd\.controlplane\.io\/\w+From$/.test(key));
  // These are the ways to patch an add-on that came with the cluster.
  const isAddOn = object.namespace === "kube-system" && hasMarker(object, "prune", "disabled");
  return owner !== undefined && (isAddOn || hasMarker(object, "ssa", "merge"));
}

/** kustomize-controller replaces the object's labels or annotations if it adds to them and one is not a string. */
function isOverwritten({ code, path: [top, map] }: FieldError, { owner }: ResourceContext): boolean {
  const isRewritten = map === "labels" || (map === "annotations" && objectAt(owner?.spec, "commonMetadata", map));
  return owner !== undefined && code === "wrong-type" && top === "metadata" && Boolean(isRewritten);
}

function isSkippedCrd(object: Resource, helm: RenderedRelease | undefined): boolean {
  const skipsCrds = ["install", "upgrade"].some((action) => stringAt(helm?.release.spec, action, "crds") === "Skip");
  return skipsCrds && "role" in object && object.role === "crd";
}

async function apply(object: Resource, context: ResourceContext): Promise<Outcome> {
  const { declared, owner, helm } = context;
  if (!builtInKinds().has(`${object.group}/${object.kind}`) || object.substitutionError) return ACCEPTED;
  if (isSkippedCrd(object, helm)) return ACCEPTED;
  const isHere = object.target === "";
  if (isHere && declared.api.servingProblem(object)?.rule === "api-not-served") return ACCEPTED;
  const { applyBuiltIn } = await import("../../flux/api/kubernetes/apply-method.js");
  const minors = isHere ? candidateMinors(declared.flux, declared.kube) : candidateMinors(null, null);
  // Flux Operator is released on its own, so the Flux version says nothing about it.
  const flux = owner?.kind === "ResourceSet" ? null : declared.flux;
  const application = { flux, minors, isUnknown: unknownTestOf(object) };
  // Finding Helm's method may take another render, and does not matter if the stricter one accepts the object.
  if (helm && applyBuiltIn(object, { ...application, method: "helm-server-side" }).refused.length === 0)
    return ACCEPTED;
  const chosen = await applyMethodOf(context);
  const { refused, dropped } = applyBuiltIn(object, { ...application, method: chosen.method });
  const isCertain = (error: FieldError): boolean =>
    helm
      ? !hasUnseenInputs(helm) || isWrittenOut(object, error, helm)
      : !isOverwritten(error, context) && !(error.code === "broken-rule" && isPartial(object, context));
  return { ...chosen, refused: refused.filter(isCertain), dropped };
}

const outcomes = new WeakMap<ResourceContext, Map<Resource, Promise<Outcome>>>();

/** What is refused and what is dropped. Both are empty for a custom resource. */
export function builtInErrors(object: Resource, context: ResourceContext): Promise<Outcome> {
  const byObject = remember(outcomes, context, () => new Map<Resource, Promise<Outcome>>());
  return remember(byObject, object, () => apply(object, context));
}

/** Whether `label-invalid` reports the error: a label that is malformed, or lacks its quotes. */
export function isAboutLabel({ body }: Resource, { code, path }: FieldError): boolean {
  const isInLabels = /^(labels|matchLabels|nodeSelector)$/.test(String(path.at(-2)));
  const isInSelector = body.kind === "Service" && path.at(-2) === "selector";
  const isUnquoted = code === "wrong-type" && ["number", "boolean"].includes(typeof valueAt(body, ...path));
  return code === "invalid-label" || (isUnquoted && (isInLabels || isInSelector));
}

/** Names the field by its list items' names, which stay the same when the items move. */
function fieldIdentity({ body }: Resource, { path, code }: FieldError): string {
  const names = path.flatMap((step, index) =>
    typeof step === "number" ? (stringAt(body, ...path.slice(0, index + 1), "name") ?? []) : [],
  );
  return [withoutPositions(path), ...names, code].join(" ");
}

/** The parts of a problem that do not depend on whether the field is refused or dropped. */
export function describeFieldError(
  object: Resource,
  error: FieldError,
  { helm }: ResourceContext,
): Pick<ProblemDetails, "detail" | "cause" | "message" | "help" | "locations"> {
  const field = fieldIdentity(object, error);
  return {
    detail: helm ? `${describeObject(object)} ${field}` : field,
    cause: helm && `${helm.chart.name} ${"template" in object ? object.template : ""} ${object.kind} ${field}`,
    message: `${describeResource(object)} ${error.message}`,
    help: helpWithRetyped(object, error.path) ?? error.help,
    locations: fieldLocations(object, error.path).map((location) =>
      error.code === "unknown-field" && "object" in location && location.object === object
        ? { ...location, part: "key" }
        : location,
    ),
  };
}

function valueNote(object: Resource, { code, path }: FieldError, { helm }: ResourceContext): string[] {
  const value = valueAt(object.body, ...path);
  const text = value === undefined || typeof value === "object" ? "" : JSON.stringify(value);
  // An environment variable may be a credential wherever it comes from.
  const isQuotable = code !== "unknown-field" && path.at(-3) !== "env" && holdsNoSecrets(object, helm);
  return text && text.length <= LONGEST_QUOTED_VALUE && isQuotable ? [`the value is ${text}`] : [];
}

/** Why the API server refuses a resource of a built-in kind, apart from its labels. */
export async function builtInRefusals(object: Resource, context: ResourceContext): Promise<ProblemDetails[]> {
  const { refused, method, caveat } = await builtInErrors(object, context);
  const dependsOnMethod = ({ code }: FieldError): boolean =>
    method === "helm-server-side" && (code === "unknown-field" || code === "duplicate-key");
  return refused
    .filter((error) => !isAboutLabel(object, error))
    .map((error) => ({
      ...rejected(object),
      ...describeFieldError(object, error, context),
      notes: [...valueNote(object, error, context), ...(caveat && dependsOnMethod(error) ? [caveat] : [])],
    }));
}

/** Whether the user wrote the key: in a chart in Git, or in the release's values. */
function isUsersKey(object: Resource, { path }: FieldError, { release }: RenderedRelease): boolean {
  if (originFileOf(object)?.repoPath !== undefined) return true;
  return [...leavesOf(release.values().composed.values)].some(([keys]) => keys.includes(path.at(-1) ?? ""));
}

/** The unknown fields that are left out of a resource of a built-in kind, with no error. */
export async function builtInLosses(object: Resource, context: ResourceContext): Promise<ProblemDetails[]> {
  const { dropped, caveat } = await builtInErrors(object, context);
  const { helm } = context;
  return dropped.map((error) => {
    const described = describeFieldError(object, error, context);
    const isAuthorsSlip = helm && !isUsersKey(object, error, helm);
    return {
      ...described,
      subject: helm?.release.object ?? object,
      object: helm?.release.object ?? object,
      message: `${described.message}, which ${helm ? "the API server" : "Flux"} drops without an error`,
      notes: caveat ? [caveat] : [],
      droppedField: helm ? undefined : error.path,
      ...(isAuthorsSlip && { severity: "notice", help: `Only the chart's author can correct it. ${error.help}` }),
    };
  });
}
