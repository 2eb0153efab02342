import { hasMarker, isLeftAlone } from "../../cluster/markers.js";
import {
  type AppliedObject,
  type Applier,
  type Cluster,
  hasOwnObjects,
  isUnknownText,
  originFileOf,
} from "../../cluster/model.js";
import { nameSite, specSite } from "../../cluster/sites.js";
import { objectAt } from "../../core/json.js";
import { describeObject, isSecret, qualifiedName } from "../../core/kube-object.js";
import { namedSubject, type ProblemDetails, rejected } from "../../plan/problem.js";
import { append } from "../examples/edits.js";
import { APPS, CLAIM } from "../examples/repository.js";
import { defineRule } from "../rule.js";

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

function notDecrypted(applier: Applier, object: AppliedObject): ProblemDetails {
  const owner = describeObject(applier);
  const subject = isWhollyEncrypted(object) ? namedSubject("", originFileOf(object)?.repoPath ?? "an object") : object;
  return {
    ...rejected(object),
    subject,
    detail: owner,
    cause: owner,
    message: `${describeObject(subject)} is encrypted, and ${owner}, which applies it, has no decryption`,
    help: "add spec.decryption with provider: sops to that Kustomization (children do not inherit it), or move the file out of its path",
    notes: [
      isWhollyEncrypted(object)
        ? "its kind and name are encrypted too, which Flux does not support: encrypt only data and stringData"
        : `Flux will log: ${object.kind}/${qualifiedName(object)} is SOPS encrypted, configuring decryption is required`,
    ],
    sites: [nameSite(object, "encrypted"), ...specSite(applier, ["path"], "applied from here, without decryption")],
  };
}

function neverDecrypted(cluster: Cluster, applier: Applier): ProblemDetails[] {
  const encrypted = mayDecrypt(applier) ? [] : applier.objects.filter((object) => needsDecryption(cluster, object));
  return encrypted.map((object) => notDecrypted(applier, object));
}

/** A Kustomization that applies its own manifest meets a new Secret with its old spec, and so never gets the new one. */
function decryptedTooLate(base: Cluster, head: Cluster, applier: Applier): ProblemDetails[] {
  const old = base.appliers.get(applier.id);
  if (!old?.manifest || mayDecrypt(old) || !mayDecrypt(applier) || applier.manifest?.applierId !== applier.id)
    return [];
  // With encrypted Secrets at the base, the cluster has had its decryption by some other way.
  if (neverDecrypted(base, old).length > 0) return [];
  return applier.objects
    .filter((object) => needsDecryption(head, object))
    .map((object) => {
      const problem = notDecrypted(applier, object);
      return {
        ...problem,
        message: `${describeObject(problem.subject)} is encrypted, and ${describeObject(applier)} fails on it before it can apply its own new decryption`,
        help: "use two merges: first the decryption, then the Secret; or run flux bootstrap again after the merge",
        sites: [nameSite(object, "encrypted"), ...specSite(applier, ["decryption"], "comes too late")],
      };
    });
}

export default defineRule({
  id: "sops-not-decrypted",
  category: "Will fail",
  severity: "error",
  summary: "An encrypted Secret is applied without decryption",
  why: "The whole Kustomization fails with `is SOPS encrypted, configuring decryption is required`.",
  firesWhen:
    "An encrypted Secret is applied by a Kustomization without `decryption`, which children do not inherit. A root that applies its own manifest needs it one merge earlier.",
  safeWay: "Add `decryption` to that Kustomization, or move the file out of its path.",
  headline: "Will fail",
  examples: {
    invalid: {
      change: [
        append(
          CLAIM,
          "---",
          "apiVersion: v1",
          "kind: Secret",
          "metadata: { name: login }",
          'stringData: { password: "ENC[AES256_GCM,data:Zm9v,type:str]" }',
          'sops: { mac: "ENC[AES256_GCM,data:YmFy,type:str]" }',
        ),
      ],
      at: "apps/uploads.yaml:11",
      names: "Secret apps/login",
    },
    valid: { when: "with decryption", also: [append(APPS, "  decryption: { provider: sops }")] },
  },
  owner(owner, { declared, before }) {
    if (!hasOwnObjects(owner)) return [];
    return [...neverDecrypted(declared, owner), ...(before ? decryptedTooLate(before.declared, declared, owner) : [])];
  },
});
