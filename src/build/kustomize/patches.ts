import { type KubeObject, toKubeObject } from "../../flux/kube-object.js";
import { isBuiltInKind } from "../../flux/tables/built-in-kinds.js";
import { boundedMemo, remember } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { type FieldPath, type Json, type JsonObject, listAt, objectAt, stringAt } from "../../lib/json.js";
import { resolveInside } from "../../lib/paths.js";
import type { YamlDocument } from "../../lib/yaml/document.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import type { LayerEntry } from "./entries.js";
import type { BuildInputs, KustomizeLayer } from "./inputs.js";
import { isInlineYaml } from "./kustomization-file.js";
import type { BuiltDocument } from "./output.js";
import { targetSelects } from "./patch-target.js";

/** One entry of `patches`, `patchesStrategicMerge` or `patchesJson6902`. */
export interface Patch extends LayerEntry {
  readonly target: JsonObject | undefined;
  /** The file that holds the patch; undefined when it is written inline. */
  readonly file: TreeFile | undefined;
  readonly text: string;
}

const PATCH_FIELDS = ["patchesStrategicMerge", "patches", "patchesJson6902"] as const;

/** A build's patches, in the order in which kustomize applies them. */
export function patchesOf(inputs: BuildInputs): Patch[] {
  const { tree } = inputs.request.artifact;
  const read = (layer: KustomizeLayer, entry: Json, path: FieldPath): Patch => {
    const isPath = typeof entry === "string" && !isInlineYaml({ role: "patch", entry, path });
    const named = isPath ? entry : stringAt(entry, "path");
    const file = named ? tree.files.get(resolveInside(layer.directory, named) ?? "") : undefined;
    const text = named ? textOf(file) : (stringAt(entry) ?? stringAt(entry, "patch") ?? "");
    return { layer, path, target: objectAt(entry, "target"), file, text };
  };
  return inputs.layers.flatMap((layer) =>
    PATCH_FIELDS.flatMap((field) =>
      listAt(layer.content, field).map((entry, index) => read(layer, entry, [field, index])),
    ),
  );
}

const parsed = boundedMemo<string, YamlDocument[]>(2000);

/** A patch's documents: maps for a strategic merge, or one list of JSON operations. */
export function documentsOfPatch({ text }: Patch): YamlDocument[] {
  return remember(parsed, text, () => readableDocuments(text, "kustomize").filter(({ value }) => value !== null));
}

/** Every manifest that a layer's patches can reach. A component's reach those of the layers that list it. */
export function manifestsInReach(inputs: BuildInputs, layer: KustomizeLayer): Set<string> {
  const layers = new Set([layer]);
  for (const each of layers) {
    if (each.isComponent) for (const parent of inputs.layers) if (parent.children.includes(each)) layers.add(parent);
  }
  for (const each of layers) for (const child of each.children) layers.add(child);
  return new Set([...layers].flatMap((each) => [each.path, ...each.manifests]));
}

export interface PatchDocument {
  readonly patch: Patch;
  readonly document: YamlDocument;
}

/** The patch documents that select an object, as built or as `written`, in the order in which they apply. */
export function patchesOn(
  inputs: BuildInputs,
  built: BuiltDocument,
  written: KubeObject | undefined,
  among: readonly Patch[] = patchesOf(inputs),
): PatchDocument[] {
  const forms = [toKubeObject(built.body), ...(written ? [written] : [])];
  return among.flatMap((patch) => {
    if (built.origin && !manifestsInReach(inputs, patch.layer).has(built.origin)) return [];
    const selects = ({ value }: YamlDocument, form: KubeObject): boolean =>
      patch.target
        ? targetSelects(patch.target, form)
        : form.kind === stringAt(value, "kind") && form.name === stringAt(value, "metadata", "name");
    return documentsOfPatch(patch)
      .filter((document) => forms.some((form) => selects(document, form)))
      .map((document) => ({ patch, document }));
  });
}

/** Built-in kinds with no list that is merged by key, but for the few that `KEYED_LISTS` names. */
const PLAIN_KINDS =
  /^(Namespace|ServiceAccount|ConfigMap|Secret|Ingress|NetworkPolicy|PersistentVolume(Claim)?|(Cluster)?Role(Binding)?)$/;
const KEYED_LISTS = /finalizers|ownerReferences|secrets|status|\$(retainKeys|setElementOrder)/;

function mayMergeByKey(patch: Patch): boolean {
  const hasKeyedLists = (kind: string): boolean =>
    isBuiltInKind(kind) && (!PLAIN_KINDS.test(kind) || KEYED_LISTS.test(patch.text));
  if (patch.target && !hasKeyedLists(stringAt(patch.target, "kind") || ".*")) return false;
  const documents = documentsOfPatch(patch);
  const merges = ({ value }: YamlDocument): boolean =>
    !Array.isArray(value) && (patch.target !== undefined || hasKeyedLists(stringAt(value, "kind") ?? ".*"));
  return documents.length === 0 || documents.some(merges);
}

/**
 * Kustomize spends most of a build parsing the Kubernetes OpenAPI schema, which tells it only by which key to merge
 * the lists of built-in kinds. A build that merges no patch into such a list gives the same output without it.
 */
export function needsKubernetesSchema(inputs: BuildInputs): boolean {
  const hasOwnRules = ({ content }: KustomizeLayer): boolean =>
    ["openapi", "transformers", "generators", "validators"].some((field) => content[field]);
  return inputs.layers.some(hasOwnRules) || patchesOf(inputs).some(mayMergeByKey);
}
