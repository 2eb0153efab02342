import { isForced, isLeftAlone, isNeverUpdated } from "../../cluster/markers.js";
import { type AppliedObject, type Applier, type Cluster, isUnknownText } from "../../cluster/model.js";
import { remember } from "../../core/collections.js";
import { type FieldPath, formatPath, sameJson, stringAt, valueAt } from "../../core/json.js";
import { describeObject, qualifiedName, splitApiVersion } from "../../core/kube-object.js";
import { compareApiVersions, lifecycleOf } from "../../versions/compatibility.js";
import { removedFieldsIn } from "../../versions/serving/removed-fields.js";
import { isFluxGroup } from "../../versions/tables/lifecycle.js";
import { type Fault, rejected, type Site, specSite } from "../observation.js";
import { decryptionFaults } from "./decryption.js";
import { isEditable } from "./editable.js";
import { IF_A_REVERT, type ImmutableEdit, immutableEdit, refusalOf } from "./immutable-fields.js";
import { type InvalidLabel, invalidLabels, labelFieldsOf, unquotedLabels } from "./labels.js";
import { howToKeepText } from "./substitution.js";

const unknownTests = new Map<string, (text: string) => boolean>();

/** The same function for the same unknowns, so that validation can remember its answers. */
function unknownTestOf(object: AppliedObject): (text: string) => boolean {
  return remember(unknownTests, Object.keys(object.unknowns).join(), () => (text) => isUnknownText(object, text));
}

function dryRunFailure(object: AppliedObject, refusal: string): string {
  return `Flux will log: ${object.kind}/${qualifiedName(object)} dry-run failed (Invalid): ${refusal}`;
}

/** Whether the object is written here, in an API that some Flux has, and this cluster has a better one for it. */
function isMigratable(cluster: Cluster, object: AppliedObject): boolean {
  const { group, kind, apiVersion } = object;
  const { version } = splitApiVersion(apiVersion);
  const served = cluster.api.servedVersions(group, kind) ?? [];
  const hasSuccessor = served.some((each) => compareApiVersions(each, version) > 0);
  const isTooNew = served.length > 0 && !served.includes(version);
  return lifecycleOf(group, kind, version) !== undefined && (hasSuccessor || isTooNew) && isEditable(cluster, object);
}

/** A removed field that stayed behind when only the apiVersion was changed, as `flux migrate -f` does. */
function isLeftover(cluster: Cluster, object: AppliedObject, path: FieldPath): boolean {
  const removed = isFluxGroup(object.group) ? removedFieldsIn(object.kind, object.body) : [];
  return removed.some((field) => sameJson([...field], [...path])) && isEditable(cluster, object);
}

/** The usual advice on a number where text belongs is to quote it, which does not work for a placeholder. */
function helpWithRetyped({ body, provenance, uses }: AppliedObject, path: FieldPath): string | undefined {
  const written = "built" in provenance ? stringAt(provenance.built.body, ...path) : undefined;
  const use = uses.find(({ expression }) => expression === written);
  const isRetyped = use && ["number", "boolean"].includes(typeof valueAt(body, ...path));
  return isRetyped ? `quotes do not survive substitution: for text, ${howToKeepText(`\${${use.name}}`)}` : undefined;
}

async function apiFaults(cluster: Cluster, object: AppliedObject): Promise<Fault[]> {
  // What another cluster serves is not known here.
  if (object.target !== "" || !object.apiVersion || object.substitutionError) return [];
  const problems = await cluster.api.problemsOf(object, unknownTestOf(object));
  const subject = describeObject(object);
  return problems.map(({ rule, path, message, help, detail, fluxSays }): Fault => {
    const isRefused = rule === "api-not-served" || rule === "schema-invalid";
    const isRepairable = rule === "schema-invalid" ? isLeftover(cluster, object, path) : isMigratable(cluster, object);
    return {
      ...(isRefused ? rejected(object) : { subject, object }),
      rule,
      detail,
      message: `${subject} ${message}`,
      help: helpWithRetyped(object, path) ?? help,
      notes: fluxSays ? [`Flux will log: ${fluxSays}`] : [],
      sites: [{ object, path, label: "" }],
      repair: isRepairable ? { kind: "migrate-api", object } : undefined,
    };
  });
}

function namespaceSite(object: AppliedObject): Site {
  const written = "built" in object.provenance ? object.provenance.built.body : object.body;
  const field = stringAt(written, "metadata", "namespace") ? "namespace" : "name";
  return { object, path: ["metadata", field], label: "no namespace" };
}

function namespaceFaults({ api }: Cluster, applier: Applier): Fault[] {
  const lacksNamespace = (object: AppliedObject): boolean =>
    object.namespace === null && !isLeftAlone(object) && api.scopeOf(object.group, object.kind) === "namespaced";
  const objects = applier.isUnseen ? [] : applier.objects.filter(lacksNamespace);
  // When many lack one, the namespace was meant to be set for all of them at once.
  const isShared = objects.length > 1;
  return objects.map((object) => ({
    ...rejected(object),
    rule: "namespace-missing",
    cause: isShared ? applier.id : undefined,
    message: `${describeObject(object)} has no namespace, and Flux gives it none, so ${describeObject(applier)} fails`,
    help: "set metadata.namespace, or targetNamespace on the Kustomization",
    notes: [`Flux will log: ${object.kind}/${object.name} namespace not specified`],
    sites: [namespaceSite(object), ...(isShared ? specSite(applier, ["path"], "sets no targetNamespace") : [])],
  }));
}

/** Flux sets an object's own labels anew, and what substitution retypes has a rule of its own. */
function unquotedInnerLabels(object: AppliedObject): InvalidLabel[] {
  const written = "built" in object.provenance ? object.provenance.built.body : object.body;
  const fields = labelFieldsOf(object).filter(([top]) => top === "spec");
  return unquotedLabels(object, fields).filter(({ path }) => stringAt(written, ...path) === undefined);
}

function labelFaults(applier: Applier, object: AppliedObject): Fault[] {
  const labels = [...invalidLabels(object, unknownTestOf(object)), ...unquotedInnerLabels(object)];
  return labels.map(({ path, key, value, cause }) => {
    const common = ["commonMetadata", "labels", key];
    const isCommon = applier.manifest && stringAt(applier.spec, ...common) === value;
    return {
      ...rejected(object),
      rule: "label-invalid",
      detail: key,
      cause: `${key}=${value}`,
      message: `the label ${key} of ${describeObject(object)} ${cause}`,
      help:
        stringAt(object.body, ...path) === undefined
          ? "put it in quotes"
          : "a label's value has at most 63 letters, digits, '-', '_' and '.'; use an annotation for anything else",
      notes: [dryRunFailure(object, `${formatPath(path.slice(0, -1))}: Invalid value`)],
      sites: isCommon ? specSite(applier, common, "") : [{ object, path, label: "" }],
    };
  });
}

/** What the API server, or the controller just before it, would refuse among an applier's objects. */
export async function admissionFaults(cluster: Cluster, applier: Applier): Promise<Fault[]> {
  const faults: Fault[] = [];
  for (const object of applier.objects) {
    if (isLeftAlone(object)) continue;
    faults.push(...(await apiFaults(cluster, object)), ...labelFaults(applier, object));
  }
  return [...faults, ...decryptionFaults(cluster, applier), ...namespaceFaults(cluster, applier)];
}

function immutableFault(applier: Applier, object: AppliedObject, edit: ImmutableEdit): Fault {
  const field = formatPath(edit.field);
  const holdsData = /^(PersistentVolume|StatefulSet)/.test(object.kind);
  const isShrunk = field.endsWith("storage");
  return {
    ...rejected(object),
    rule: "immutable-field",
    detail: field,
    // One line, such as a common label, can make the same edit to many objects.
    cause: JSON.stringify([edit.path.at(-1), valueAt(object.body, ...edit.path) ?? applier.id]),
    message: `${field} of ${describeObject(object)} cannot be ${isShrunk ? "lowered" : "changed"}, so ${describeObject(applier)} fails`,
    help: holdsData
      ? "undo the edit, or create an object of another name and move the data over"
      : "give the object a new name, or annotate it kustomize.toolkit.fluxcd.io/force: enabled to have Flux delete and recreate it",
    notes: [dryRunFailure(object, refusalOf(object, edit)), IF_A_REVERT],
    sites: [{ object, path: edit.path, label: "edited" }],
  };
}

/** Updates that the API server refuses because of what is already there. */
export function immutableFaults(base: Cluster, applier: Applier): Fault[] {
  if (applier.isUnseen) return [];
  return applier.objects.flatMap((object) => {
    const copies = base.index.byKey.get(object.key);
    const before = copies?.find(({ applierId }) => applierId === applier.id) ?? copies?.[0];
    if (!before || before.digest === object.digest || isNeverUpdated(object) || isForced(object, applier)) return [];
    const edit = immutableEdit(before, object, (text) => isUnknownText(object, text) || isUnknownText(before, text));
    return edit ? [immutableFault(applier, object, edit)] : [];
  });
}
