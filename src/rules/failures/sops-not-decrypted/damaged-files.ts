// Edits made without sops, after which a file does not decrypt with any key.

import { bodyBeforeSubstitution, describeResource, type Resource } from "../../../build/declared/model.js";
import { patchesOf } from "../../../build/kustomize/patches.js";
import { hasCiphertext } from "../../../flux/kube-object.js";
import { orUndefined } from "../../../lib/errors.js";
import { type FieldPath, formatPath, type Json, leavesOf, objectAt, stringAt } from "../../../lib/json.js";
import { type ProblemDetails, rejected } from "../../../plan/problem.js";

type Leaf = [FieldPath, Json];

/** A repetition of a group can take exponential time in JavaScript, while Go's engine is linear. */
const RUNAWAY = /\)[*+{]|([*+?].*){6}/;

/** Whether sops takes the value at a path for ciphertext, by the setting in the file. Undefined if that is not known. */
function encryptedPaths(object: Resource): { setting: string; includes(path: FieldPath): boolean } | undefined {
  const sops = objectAt(object.body, "sops") ?? {};
  const [setting, other] = Object.keys(sops).filter((key) => /^(un)?encrypted_/.test(key) && sops[key]);
  const text = stringAt(sops, setting ?? "") ?? "";
  if (!setting || other || setting.includes("comment") || RUNAWAY.test(text)) return undefined;
  const pattern = setting.endsWith("_regex")
    ? orUndefined(() => new RegExp(text))
    : { test: (key: string) => key.endsWith(text) };
  const matches = (path: FieldPath): boolean => path.some((step) => typeof step === "string" && pattern?.test(step));
  return pattern && { setting, includes: (path) => matches(path) !== setting.startsWith("un") };
}

/** Flux decrypts a patch file before the build, so its `sops` block never reaches the object. */
function valuesOf(object: Resource): Leaf[] {
  const { provenance } = object;
  if (!("built" in provenance) || patchesOf(provenance.inputs).some(({ text }) => hasCiphertext(text))) return [];
  return [...leavesOf(bodyBeforeSubstitution(object))].filter(([path]) => path[0] !== "sops");
}

const isCiphertext = ([, value]: Leaf): boolean => typeof value === "string" && hasCiphertext(value);

function damaged(object: Resource, path: FieldPath, why: string, help: string, log: string): ProblemDetails {
  return {
    ...rejected(object),
    detail: "does not decrypt",
    message: `${describeResource(object)} does not decrypt with any key: ${why}`,
    help,
    notes: [`Flux will log: ${log}`],
    locations: [{ object, path, part: "key", label: "sops stops here" }],
  };
}

/** A plain value where the file says that there is ciphertext. */
export function plainValues(object: Resource): ProblemDetails[] {
  const encrypted = encryptedPaths(object);
  const isPlain = (leaf: Leaf): boolean => typeof leaf[1] === "string" && leaf[1] !== "" && !isCiphertext(leaf);
  const [path] = (encrypted && valuesOf(object).find((leaf) => isPlain(leaf) && encrypted.includes(leaf[0]))) ?? [];
  if (!path) return [];
  const help =
    path.length === 1
      ? "encrypt the file again, with encrypted_regex: ^(data|stringData)$"
      : "add values through sops, and do not patch them into an encrypted object";
  const why = `${formatPath(path)} is plain text, though ${encrypted?.setting} says that it is encrypted`;
  return [damaged(object, path, why, help, "does not match sops' data format")];
}

/** sops authenticates each value together with the keys that lead to it, so a renamed key breaks its value. */
export function renamedKeys(before: Resource, after: Resource): ProblemDetails[] {
  const keysOf = (path: FieldPath): string => path.filter((step) => typeof step === "string").join(":");
  const old = new Map(
    valuesOf(before)
      .filter(isCiphertext)
      .map(([path, value]) => [value, path]),
  );
  const kept = new Set(valuesOf(before).map(([path, value]) => `${keysOf(path)} ${value}`));
  const [path, value] =
    valuesOf(after).find(([path, value]) => old.has(value) && !kept.has(`${keysOf(path)} ${value}`)) ?? [];
  const former = old.get(value ?? null);
  if (!path || !former) return [];
  const why = `the value of ${formatPath(path)} was encrypted as ${formatPath(former)}`;
  return [
    damaged(
      after,
      path,
      why,
      "rename or copy the key through sops, which encrypts the value again",
      "message authentication failed",
    ),
  ];
}
