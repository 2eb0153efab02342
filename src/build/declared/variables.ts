import { isSecret } from "../../flux/kube-object.js";
import { sha256 } from "../../lib/hash.js";
import { type JsonObject, listAt, objectAt, stringAt, valueAt } from "../../lib/json.js";
import type { Facts } from "../../load/cluster-facts/facts.js";
import { readConfigData } from "./config-data.js";
import { isMadeByAnyOf, possibleMakers } from "./made-elsewhere.js";
import { isUnknownText, type Resource, type ResourceId } from "./model.js";
import type { ResourceIndex } from "./resource-index.js";

interface VariableValue {
  /** Undefined when the name is known and the value is not. */
  readonly text: string | undefined;
  readonly hash: string;
  /** The object that sets it: a ConfigMap, a Secret or the Kustomization. Undefined if it is not in Git. */
  readonly setBy: Resource | undefined;
  readonly path: readonly (string | number)[];
  readonly isSecret: boolean;
}

/** The postBuild variables of one Kustomization. */
export interface Variables {
  readonly values: ReadonlyMap<string, VariableValue>;
  /** Sources that may set further variables, because Git does not show all their keys. */
  readonly unreadable: readonly ResourceId[];
  /** The Kustomization's spec is not in Git: any variable may be set, and substitution may not run at all. */
  readonly isUnseen: boolean;
  readonly hash: string;
}

interface Holder extends ResourceId {
  readonly spec: JsonObject;
  readonly manifest: Resource | undefined;
  readonly isUnseen: boolean;
}

/** Undefined when substitution does not run. `isPruned` says that the change deletes an object that `index` lacks. */
export function variablesOf(
  holder: Holder,
  index: ResourceIndex,
  facts: Facts,
  isPruned: (ref: ResourceId) => boolean,
): Variables | undefined {
  const postBuild = objectAt(holder.spec, "postBuild");
  if (!postBuild && !holder.isUnseen) return undefined;
  const values = new Map<string, VariableValue>();
  const unreadable: ResourceId[] = [];
  const set = (name: string, value: VariableValue): void => {
    // A value that holds an unknown variable is unknown as a whole, or its `${NAME}` would count as literal text.
    const isPartial = value.text !== undefined && value.setBy && isUnknownText(value.setBy, value.text);
    const hash = isPartial ? sha256(value.hash + JSON.stringify(value.setBy.unknowns)) : value.hash;
    values.set(name, { ...value, hash, text: isPartial ? undefined : value.text?.replaceAll("\n", "") });
  };
  for (const entry of listAt(postBuild, "substituteFrom")) {
    const ref = {
      target: holder.target,
      namespace: holder.namespace,
      kind: stringAt(entry, "kind") ?? "",
      name: stringAt(entry, "name") ?? "",
    };
    const data = readConfigData(index, ref);
    if (!data && valueAt(entry, "optional") === true && isPruned(ref)) continue;
    const isOutside = !data && facts.observed && ref.target === "" && !isPruned(ref);
    const known = isOutside ? facts.objectOf({ ...ref, group: "" }) : undefined;
    const keys = known === "absent" ? (valueAt(entry, "optional") === true ? [] : undefined) : known?.keys;
    for (const name of keys ?? []) {
      const text = known === "absent" ? undefined : stringAt(known?.data, name);
      const hash = sha256(text ?? `${ref.kind} ${ref.name} ${name}`);
      set(name, { text, hash, path: [], setBy: undefined, isSecret: ref.kind === "Secret" });
    }
    // What a controller makes from an object in Git may gain keys with this very change.
    if (keys ? isMadeByAnyOf(possibleMakers(index, ref), ref) : !data?.hasAllKeys) unreadable.push(ref);
    for (const [name, { text, hash, path }] of data?.entries ?? []) {
      if (data) set(name, { text, hash, path, setBy: data.object, isSecret: isSecret(data.object) });
    }
  }
  const manifest = holder.manifest;
  for (const [name, value] of Object.entries(objectAt(postBuild, "substitute") ?? {})) {
    const path = ["spec", "postBuild", "substitute", name];
    const text = value === null ? "" : String(value);
    const written = manifest && "built" in manifest.provenance ? stringAt(manifest.provenance.built.body, ...path) : "";
    const isFromSecret = manifest?.secretVariables.some((secret) => written?.includes(`\${${secret}`)) ?? false;
    set(name, { text, hash: sha256(text), path, setBy: manifest, isSecret: isFromSecret });
  }
  const isOpen = holder.isUnseen || unreadable.length > 0;
  for (const [name, text] of Object.entries(facts.variables)) {
    const isWanted = values.has(name) ? values.get(name)?.text === undefined : isOpen || values.size > 0;
    if (isWanted)
      set(name, { text, hash: values.get(name)?.hash ?? sha256(text), path: [], setBy: undefined, isSecret: false });
  }
  if (values.size === 0 && !isOpen && valueAt(postBuild, "substituteStrategy") !== "Always") return undefined;
  const hashes = [...values].map(([name, { hash, isSecret }]) => [name, hash, isSecret]);
  const hash = sha256(JSON.stringify([hashes, unreadable, holder.isUnseen]));
  return { values, unreadable, isUnseen: holder.isUnseen, hash };
}
