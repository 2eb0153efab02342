import { hasCiphertext, isSecret, type KubeObject } from "../../flux/kube-object.js";
import { sha256 } from "../../lib/hash.js";
import { type FieldPath, type JsonObject, objectAt } from "../../lib/json.js";
import { isUnknownText, type Resource, type ResourceId } from "./model.js";
import type { ResourceIndex } from "./resource-index.js";

export interface DataEntry {
  /** Undefined for ciphertext. */
  readonly text: string | undefined;
  /** Changes whenever the value may have changed. */
  readonly hash: string;
  readonly path: FieldPath;
}

/** What a ConfigMap or Secret holds, as far as Git shows it. */
export interface ConfigData {
  readonly object: Resource;
  readonly entries: ReadonlyMap<string, DataEntry>;
  /** False when something in the cluster may add keys. */
  readonly hasAllKeys: boolean;
}

/** The decoded `data` and `stringData` of a ConfigMap or Secret. */
export function plainEntriesOf(object: KubeObject): { key: string; text: string; path: FieldPath }[] {
  return (isSecret(object) ? ["data", "stringData"] : ["data"]).flatMap((field) =>
    Object.entries(objectAt(object.body, field) ?? {}).map(([key, value]) => {
      const written = typeof value === "string" ? value : value === null ? "" : JSON.stringify(value);
      const isEncoded = isSecret(object) && field === "data" && /^[\w+/=\s-]*$/.test(written);
      return { key, text: isEncoded ? Buffer.from(written, "base64").toString() : written, path: [field, key] };
    }),
  );
}

/** Objects that are only seeded from Git, or filled in by another controller. */
function isFilledElsewhere(object: Resource): boolean {
  const annotations = objectAt(object.body, "metadata", "annotations") ?? {};
  const ssa = String(annotations["kustomize.toolkit.fluxcd.io/ssa"]).toLowerCase();
  const isEmpty = plainEntriesOf(object).length === 0;
  return ["merge", "ifnotpresent", "ignore"].includes(ssa) || (isEmpty && Object.keys(annotations).length > 0);
}

function sealedEntries(sealed: Resource): ConfigData {
  const fields: FieldPath[] = [
    ["spec", "encryptedData"],
    ["spec", "template", "data"],
  ];
  const entries = fields.flatMap((field) =>
    Object.entries<unknown>(objectAt(sealed.body, ...field) ?? ({} as JsonObject)).map(
      ([key, value]) => [key, { text: undefined, hash: sha256(String(value)), path: [...field, key] }] as const,
    ),
  );
  return { object: sealed, entries: new Map(entries), hasAllKeys: true };
}

export function readConfigData(index: ResourceIndex, ref: ResourceId): ConfigData | undefined {
  const object = index.find(ref);
  if (!object) {
    const sealed = ref.kind === "Secret" ? index.find({ ...ref, kind: "SealedSecret" }) : undefined;
    return sealed && sealedEntries(sealed);
  }
  const plain = plainEntriesOf(object);
  // A Secret generated from an encrypted env file has `sops_` keys, which decryption removes.
  const isFromEncryptedEnv = plain.some(({ key }) => key === "sops_mac");
  const entries = plain
    .filter(({ key }) => !(isFromEncryptedEnv && key.startsWith("sops_")))
    .map(({ key, text, path }) => {
      const unknowns = isUnknownText(object, text) ? JSON.stringify(object.unknowns) : "";
      return [key, { text: hasCiphertext(text) ? undefined : text, hash: sha256(text + unknowns), path }] as const;
    });
  return { object, entries: new Map(entries), hasAllKeys: !isFilledElsewhere(object) };
}

/** The keys of a ConfigMap or Secret. Undefined if something in the cluster may add more. */
export function dataKeysOf(object: Resource): string[] | undefined {
  const keys = ["data", "stringData", "binaryData"].flatMap((field) => Object.keys(objectAt(object.body, field) ?? {}));
  const marks = ["annotations", "labels"].flatMap((field) =>
    Object.keys(objectAt(object.body, "metadata", field) ?? {}),
  );
  const isInjected = marks.some((key) => /inject|generat|replicat|reflect|copyFrom|service-account|patch/.test(key));
  // An empty one is a placeholder that a job or an operator fills in.
  return keys.length === 0 || isInjected || isFilledElsewhere(object) ? undefined : keys;
}
