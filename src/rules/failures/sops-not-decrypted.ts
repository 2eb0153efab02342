import { nameLocation, specLocation } from "../../build/declared/locations.js";
import { hasMarker, isLeftAlone } from "../../build/declared/markers.js";
import {
  type Declared,
  hasOwnObjects,
  isUnknownText,
  type Owner,
  originFileOf,
  type Resource,
} from "../../build/declared/model.js";
import { describeObject, isSecret, qualifiedName } from "../../flux/kube-object.js";
import { objectAt } from "../../lib/json.js";
import { namedSubject, type ProblemDetails, rejected } from "../../plan/problem.js";
import { append } from "../examples/edits.js";
import { APPS, CLAIM } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { belongsToOperator } from "../shared/checked-resources.js";
import { plainValues, renamedKeys } from "./sops-not-decrypted/damaged-files.js";

function mayDecrypt({ isUnseen, kind, spec }: Owner): boolean {
  return isUnseen || kind !== "Kustomization" || objectAt(spec, "decryption") !== undefined;
}

function isWhollyEncrypted(object: Resource): boolean {
  return isUnknownText(object, object.kind);
}

/** A custom resource may have a `sops` field for its own operator to decrypt. */
function needsDecryption({ behaviours }: Declared, object: Resource): boolean {
  const optsOut = behaviours.canOptOutOfDecryption && hasMarker(object, "decrypt", "disabled");
  const isForFlux = !belongsToOperator(object) || isWhollyEncrypted(object);
  return object.isEncrypted && isForFlux && !optsOut && !isLeftAlone(object);
}

function decrypts(declared: Declared, owner: Owner | undefined, object: Resource): boolean {
  return (
    objectAt(owner?.spec, "decryption") !== undefined && needsDecryption(declared, object) && !isWhollyEncrypted(object)
  );
}

function notDecrypted(owner: Owner, object: Resource): ProblemDetails {
  const applying = describeObject(owner);
  const subject = isWhollyEncrypted(object) ? namedSubject("", originFileOf(object)?.repoPath ?? "an object") : object;
  return {
    ...rejected(object),
    subject,
    detail: applying,
    cause: applying,
    message: `${describeObject(subject)} is encrypted, and ${applying}, which applies it, has no decryption`,
    help: "add spec.decryption with provider: sops to that Kustomization (children do not inherit it), or move the file out of its path",
    notes: [
      isWhollyEncrypted(object)
        ? "its kind and name are encrypted too, which Flux does not support: encrypt only data and stringData"
        : isSecret(object)
          ? `Flux will log: ${object.kind}/${qualifiedName(object)} is SOPS encrypted, configuring decryption is required`
          : "Flux sends the ciphertext and the sops field to the API server as they are",
    ],
    locations: [
      nameLocation(object, "encrypted"),
      ...specLocation(owner, ["path"], "applied from here, without decryption"),
    ],
  };
}

function neverDecrypted(declared: Declared, owner: Owner): ProblemDetails[] {
  const encrypted = mayDecrypt(owner) ? [] : owner.objects.filter((object) => needsDecryption(declared, object));
  return encrypted.map((object) => notDecrypted(owner, object));
}

/** A Kustomization that applies its own manifest builds with its old spec. It fails before it gets `decryption`. */
function decryptedTooLate(base: Declared, head: Declared, owner: Owner): ProblemDetails[] {
  const old = base.owners.get(owner.id);
  if (!old?.manifest || mayDecrypt(old) || !mayDecrypt(owner) || owner.manifest?.ownerId !== owner.id) return [];
  // With encrypted Secrets at the base, decryption must have been set up outside Git.
  if (neverDecrypted(base, old).length > 0) return [];
  return owner.objects
    .filter((object) => needsDecryption(head, object))
    .map((object) => {
      const problem = notDecrypted(owner, object);
      return {
        ...problem,
        message: `${describeObject(problem.subject)} is encrypted, and ${describeObject(owner)} fails on it before it can apply its own new decryption`,
        help: "use two merges: first the decryption, then the Secret; or run flux bootstrap again after the merge",
        locations: [nameLocation(object, "encrypted"), ...specLocation(owner, ["decryption"], "comes too late")],
      };
    });
}

export default defineRule({
  id: "sops-not-decrypted",
  category: "Will fail",
  severity: "error",
  summary: "An object that SOPS encrypted is not decrypted",
  why: "The whole Kustomization fails with `is SOPS encrypted, configuring decryption is required`.",
  firesWhen:
    "An encrypted Secret, or another object of Kubernetes or Flux, is applied by a Kustomization without `decryption`, which children do not inherit. A Kustomization that applies its own manifest needs `decryption` one merge earlier. Also when an edit made without sops keeps the file from decrypting: a plain value among the encrypted ones, or a renamed key.",
  safeWay:
    "Add `decryption` to that Kustomization, or move the file out of its path. Edit encrypted files through sops.",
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
  resource: (object, { declared, owner }) => (decrypts(declared, owner, object) ? plainValues(object) : []),
  update: (before, after, { declared, owner }) => (decrypts(declared, owner, after) ? renamedKeys(before, after) : []),
});
