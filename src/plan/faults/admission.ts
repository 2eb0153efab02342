import { type AppliedObject, type Applier, type Cluster, isUnknownText } from "../../cluster/model.js";
import { remember } from "../../core/collections.js";
import { formatPath, objectAt, valueAt } from "../../core/json.js";
import { describeObject, isSecret } from "../../core/kube-object.js";
import { hasMarker, isLeftAlone, isNeverUpdated } from "../markers.js";
import { type Fault, nameSite, rejected, specSite } from "../observation.js";
import { immutableEdit } from "./immutable-fields.js";
import { invalidLabels } from "./labels.js";

const unknownTests = new Map<string, (text: string) => boolean>();

/** The same function for the same unknowns, so that validation can remember its answers. */
function unknownTestOf(object: AppliedObject): (text: string) => boolean {
  return remember(unknownTests, Object.keys(object.unknowns).join(), () => (text) => isUnknownText(object, text));
}

async function apiFaults(cluster: Cluster, object: AppliedObject): Promise<Fault[]> {
  // What another cluster serves is not known here.
  if (object.target !== "" || !object.apiVersion || object.substitutionError) return [];
  const problems = await cluster.api.problemsOf(object, unknownTestOf(object));
  const subject = describeObject(object);
  return problems.map(({ rule, path, message, help, detail, fluxSays }): Fault => {
    const isRefused = rule === "api-not-served" || rule === "schema-invalid";
    const isMigratable =
      rule !== "schema-invalid" && object.group.endsWith(".toolkit.fluxcd.io") && !/not installed/.test(message);
    return {
      ...(isRefused ? rejected(object) : { subject, object }),
      rule,
      detail,
      message: `${subject} ${message}`,
      help,
      notes: fluxSays ? [`Flux will log: ${fluxSays}`] : [],
      sites: [{ object, path, label: "" }],
      repair: isMigratable ? { kind: "migrate-api", object } : undefined,
    };
  });
}

function namespaceFault(cluster: Cluster, applier: Applier, object: AppliedObject): Fault[] {
  if (object.namespace !== null || applier.isUnseen || cluster.api.scopeOf(object.group, object.kind) !== "namespaced")
    return [];
  const message = `${describeObject(object)} has no namespace, and Flux gives it none, so ${describeObject(applier)} fails`;
  const notes = [`Flux will log: ${object.kind}/${object.name} namespace not specified`];
  const help = "set metadata.namespace, or targetNamespace on the Kustomization";
  return [
    { ...rejected(object), rule: "namespace-missing", message, help, notes, sites: [nameSite(object, "no namespace")] },
  ];
}

function decryptionFault(applier: Applier, object: AppliedObject): Fault[] {
  const isDecrypted =
    applier.isUnseen || applier.kind !== "Kustomization" || objectAt(applier.spec, "decryption") !== undefined;
  if (!object.isEncrypted || !isSecret(object) || isDecrypted || hasMarker(object, "decrypt", "disabled")) return [];
  return [
    {
      ...rejected(object),
      rule: "sops-not-decrypted",
      detail: describeObject(applier),
      message: `${describeObject(object)} is encrypted, and ${describeObject(applier)}, which applies it, has no decryption`,
      help: "add spec.decryption with provider: sops to that Kustomization (children do not inherit it), or move the file out of its path",
      notes: [
        `Flux will log: ${object.kind}/${object.namespace}/${object.name} is SOPS encrypted, configuring decryption is required`,
      ],
      sites: [nameSite(object, "encrypted"), ...specSite(applier, ["path"], "applied from here, without decryption")],
    },
  ];
}

function labelFaults(object: AppliedObject): Fault[] {
  return invalidLabels(object, unknownTestOf(object)).map(({ path, key, cause }) => ({
    ...rejected(object),
    rule: "label-invalid",
    detail: key,
    message: `the label ${key} of ${describeObject(object)} ${cause}`,
    help: "a label's value has at most 63 letters, digits, '-', '_' and '.'; use an annotation for anything else",
    sites: [{ object, path, label: "" }],
  }));
}

/** What the API server, or the controller just before it, would refuse among an applier's objects. */
export async function admissionFaults(cluster: Cluster, applier: Applier): Promise<Fault[]> {
  const faults: Fault[] = [];
  for (const object of applier.objects) {
    if (isLeftAlone(object)) continue;
    faults.push(
      ...(await apiFaults(cluster, object)),
      ...namespaceFault(cluster, applier, object),
      ...decryptionFault(applier, object),
      ...labelFaults(object),
    );
  }
  return faults;
}

export function isForced(applier: Applier, object: AppliedObject): boolean {
  return valueAt(applier.spec, "force") === true || hasMarker(object, "force", "enabled");
}

/** Updates that the API server refuses because of what is already there. */
export function immutableFaults(base: Cluster, applier: Applier): Fault[] {
  return applier.objects.flatMap((object): Fault[] => {
    const before = base.index.get(object.key);
    if (
      !before ||
      before.digest === object.digest ||
      applier.isUnseen ||
      isNeverUpdated(object) ||
      isForced(applier, object)
    )
      return [];
    const edit = immutableEdit(before, object, (text) => isUnknownText(object, text) || isUnknownText(before, text));
    if (!edit) return [];
    const field = formatPath(edit.field);
    const holdsData = /^(PersistentVolume|StatefulSet)/.test(object.kind);
    return [
      {
        ...rejected(object),
        rule: "immutable-field",
        detail: field,
        message: `${field} of ${describeObject(object)} cannot be ${field.endsWith("storage") ? "lowered" : "changed"}, so ${describeObject(applier)} fails`,
        help: holdsData
          ? "undo the edit, or create an object of another name and move the data over"
          : "give the object a new name, or annotate it kustomize.toolkit.fluxcd.io/force: enabled to have Flux delete and recreate it",
        notes: [
          `Flux will log: ${object.kind}/${object.namespace ?? ""}/${object.name} dry-run failed (Invalid): ${field}: field is immutable`,
        ],
        sites: [{ object, path: edit.path, label: "edited" }],
      },
    ];
  });
}
