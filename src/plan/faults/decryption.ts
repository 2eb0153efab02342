import { hasMarker, isLeftAlone } from "../../cluster/markers.js";
import { type AppliedObject, type Applier, type Cluster, isUnknownText, originFileOf } from "../../cluster/model.js";
import { objectAt } from "../../core/json.js";
import { describeObject, isSecret, qualifiedName } from "../../core/kube-object.js";
import { type Fault, nameSite, rejected, specSite } from "../observation.js";

function mayDecrypt({ isUnseen, kind, spec }: Applier): boolean {
  return isUnseen || kind !== "Kustomization" || objectAt(spec, "decryption") !== undefined;
}

function isWhollyEncrypted(object: AppliedObject): boolean {
  return isUnknownText(object, object.kind);
}

function needsDecryption({ behaviours }: Cluster, object: AppliedObject): boolean {
  const optsOut = behaviours.canOptOutOfDecryption && hasMarker(object, "decrypt", "disabled");
  return object.isEncrypted && (isSecret(object) || isWhollyEncrypted(object)) && !optsOut && !isLeftAlone(object);
}

function notDecrypted(applier: Applier, object: AppliedObject): Fault {
  const owner = describeObject(applier);
  const subject = isWhollyEncrypted(object) ? (originFileOf(object)?.repoPath ?? "an object") : describeObject(object);
  return {
    ...rejected(object),
    rule: "sops-not-decrypted",
    subject,
    detail: owner,
    cause: owner,
    message: `${subject} is encrypted, and ${owner}, which applies it, has no decryption`,
    help: "add spec.decryption with provider: sops to that Kustomization (children do not inherit it), or move the file out of its path",
    notes: [
      isWhollyEncrypted(object)
        ? "its kind and name are encrypted too, which Flux does not support: encrypt only data and stringData"
        : `Flux will log: ${object.kind}/${qualifiedName(object)} is SOPS encrypted, configuring decryption is required`,
    ],
    sites: [nameSite(object, "encrypted"), ...specSite(applier, ["path"], "applied from here, without decryption")],
  };
}

export function decryptionFaults(cluster: Cluster, applier: Applier): Fault[] {
  const encrypted = mayDecrypt(applier) ? [] : applier.objects.filter((object) => needsDecryption(cluster, object));
  return encrypted.map((object) => notDecrypted(applier, object));
}

/** A Kustomization that applies its own manifest meets a new Secret with its old spec, and so never gets the new one. */
export function lateDecryptionFaults(base: Cluster, head: Cluster, applier: Applier): Fault[] {
  const old = base.appliers.get(applier.id);
  if (!old?.manifest || mayDecrypt(old) || !mayDecrypt(applier) || applier.manifest?.applierId !== applier.id)
    return [];
  // With encrypted Secrets at the base, the cluster has had its decryption by some other way.
  if (decryptionFaults(base, old).length > 0) return [];
  return applier.objects
    .filter((object) => needsDecryption(head, object))
    .map((object) => {
      const fault = notDecrypted(applier, object);
      return {
        ...fault,
        message: `${fault.subject} is encrypted, and ${describeObject(applier)} fails on it before it can apply its own new decryption`,
        help: "use two merges: first the decryption, then the Secret; or run flux bootstrap again after the merge",
        sites: [nameSite(object, "encrypted"), ...specSite(applier, ["decryption"], "comes too late")],
      };
    });
}
