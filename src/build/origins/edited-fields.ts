// The reverse of `assignments`: the fields of built objects that the edited lines of a change assign to.

import { isCrd, withoutHashSuffix } from "../../flux/kube-object.js";
import { remember } from "../../lib/collections.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { type FieldPath, type Json, leavesOf, listAt, stepsOfPointer, stringAt, valueAt } from "../../lib/json.js";
import { isBootstrapFile } from "../../lib/paths.js";
import { bodyBeforeSubstitution, isBuilt, type Owner, originFileOf, type Resource } from "../declared/model.js";
import { type ClusterPair, inputsHash } from "../fleet.js";
import type { BuildInputs, KustomizeLayer } from "../kustomize/inputs.js";
import {
  documentsOfPatch,
  manifestsInReach,
  type Patch,
  type PatchDocument,
  patchesOf,
  patchesOn,
} from "../kustomize/patches.js";
import { originInPatch, originOfImage } from "./assignments.js";
import { generatedKeysOf } from "./generators.js";
import { containerImagesIn, imageEntriesOf, imageName, nameAfter } from "./images.js";
import { counterpartOf, manifestOf, type Origin, originInLayer } from "./origin.js";

/** A value that a line assigns to a field of an object. */
interface Written {
  readonly path: FieldPath;
  /** The path with each list item given by its name, or as `*`. It stays the same when items move. */
  readonly key: string;
  readonly value: Json;
  /** The value is only a part of the field, as a tag is of an image. */
  readonly isPart?: boolean;
  /** The strategic merge patch that holds the line, if one does. */
  readonly merge?: PatchDocument;
  /** Finding the line parses the file again, so it is left until a finding needs it. */
  origin(): Origin | undefined;
}

/** An assignment that the change adds, or whose value it edits. */
export interface EditedField extends Written {
  readonly object: Resource;
  /** The object at the base. */
  readonly before: Resource | undefined;
}

export function keyOfField(body: Json, path: FieldPath): string {
  const named = path.map((step, depth) =>
    typeof step === "number" ? [stringAt(body, ...path.slice(0, depth + 1), "name") ?? "*"] : step,
  );
  return JSON.stringify(named);
}

function inDocument(object: Resource, document: Json, originAt: (path: FieldPath) => Origin | undefined): Written[] {
  const built = bodyBeforeSubstitution(object);
  return [...leavesOf(document)].map(([at, value]) => ({
    path: counterpartOf(at, document, built),
    key: keyOfField(document, at),
    value,
    origin: () => originAt(at),
  }));
}

function inManifest(object: Resource): Written[] {
  const manifest = manifestOf(object);
  if (!manifest) return [];
  const { file, document, prefix, written } = manifest;
  return inDocument(object, written.body, (at) => ({ file, field: document.field([...prefix, ...at]) }));
}

function inOperation(object: Resource, operation: Json, originAt: (path: FieldPath) => Origin | undefined): Written[] {
  const built = bodyBeforeSubstitution(object);
  const [op, whole] = [stringAt(operation, "op"), valueAt(operation, "value")];
  const target = stepsOfPointer(stringAt(operation, "path") ?? "").map((step) =>
    /^\d+$/.test(step) ? Number(step) : step,
  );
  // Where an inserted item ends up shows only in the output.
  const isInsertion = op === "add" && (target.at(-1) === "-" || typeof target.at(-1) === "number");
  if (whole === undefined || isInsertion || (op !== "add" && op !== "replace")) return [];
  return [...leavesOf(whole)].map(([rest, value]) => {
    const path = [...target, ...rest];
    return { path, key: keyOfField(built, path), value, origin: () => originAt(["value", ...rest]) };
  });
}

const IDENTITY = /^(apiVersion|kind|metadata,name(space)?)$/;

function inPatches(object: Resource, patches: readonly Patch[]): Written[] {
  const { provenance } = object;
  if (!("built" in provenance)) return [];
  const { inputs, built, kustomization } = provenance;
  const likely = patches.filter((patch) => mayBeFor(patch, object));
  if (likely.length === 0) return [];
  return patchesOn(inputs, built, manifestOf(object)?.written, likely).flatMap((each) => {
    const { value } = each.document;
    const originAt = (at: FieldPath): Origin | undefined => originInPatch(each, kustomization, at);
    if (Array.isArray(value))
      return value.flatMap((operation, index) => inOperation(object, operation, (at) => originAt([index, ...at])));
    return inDocument(object, value, originAt)
      .filter(({ path }) => !IDENTITY.test(path.join()) && !path.some((step) => String(step).startsWith("$")))
      .map((written) => ({ ...written, merge: each }));
  });
}

/** A quick test that spares most objects the parsing of their manifest. */
function mayBeFor(patch: Patch, { kind, name }: Resource): boolean {
  if (patch.target) return !/^\w+$/.test(stringAt(patch.target, "kind") ?? "") || patch.target.kind === kind;
  return documentsOfPatch(patch).some(
    ({ value }) => stringAt(value, "kind") === kind && name.includes(stringAt(value, "metadata", "name") ?? ""),
  );
}

/** What a setting of a kustomization file assigns. `id` is equal at the base and the head unless it was edited. */
interface Setting {
  readonly id: string;
  on(object: Resource): Written[];
}

function settingsOf(inputs: BuildInputs, kustomization: Resource | undefined): Setting[] {
  const field = (object: Resource, path: FieldPath, value: Json, origin: Written["origin"]): Written => ({
    path,
    key: keyOfField(bodyBeforeSubstitution(object), path),
    value,
    origin,
  });
  const reach = new Map<KustomizeLayer, Set<string>>();
  const reaches = (layer: KustomizeLayer | undefined, { provenance }: Resource): boolean =>
    !layer ||
    ("built" in provenance &&
      remember(reach, layer, () => manifestsInReach(inputs, layer)).has(provenance.built.origin ?? ""));
  const entries = imageEntriesOf(inputs);
  const images = entries.flatMap((image, position) =>
    ["newName", "newTag", "digest"].flatMap((part): Setting | [] => {
      const value = stringAt(image.entry, part);
      if (!value) return [];
      const own = [image.name, nameAfter(image.entry)];
      const names = [
        ...own,
        ...entries.slice(position).flatMap(({ name, entry }) => (own.includes(name) ? nameAfter(entry) : [])),
      ];
      const origin = (): Origin | undefined => originOfImage(image, kustomization, part);
      const on = (object: Resource): Written[] =>
        containerImagesIn(bodyBeforeSubstitution(object))
          .filter(([, final]) => names.includes(imageName(final)) && reaches(image.layer, object))
          .map(([path]) => ({ ...field(object, path, value, origin), isPart: true }));
      return { id: `image ${image.name} ${value}`, on };
    }),
  );
  const replicas = inputs.layers.flatMap((layer) =>
    listAt(layer.written, "replicas").map((entry, index): Setting => {
      const [name, count = null] = [stringAt(entry, "name"), valueAt(entry, "count")];
      const isScaled = (object: Resource): boolean =>
        valueAt(object.body, "spec", "replicas") !== undefined &&
        (object.name === name || manifestOf(object)?.written.name === name) &&
        reaches(layer, object);
      const origin = (): Origin | undefined => originInLayer(layer, ["replicas", index, "count"]);
      return {
        id: `replicas ${name} ${count}`,
        on: (object) => (isScaled(object) ? [field(object, ["spec", "replicas"], count, origin)] : []),
      };
    }),
  );
  const namespaces = inputs.layers.flatMap((layer): Setting | [] => {
    const namespace = stringAt(layer.written, "namespace");
    if (!namespace) return [];
    const origin = (): Origin | undefined => originInLayer(layer, ["namespace"]);
    return {
      id: `namespace ${layer.path} ${namespace}`,
      on: (object) =>
        object.namespace && reaches(layer, object) ? [field(object, ["metadata", "namespace"], namespace, origin)] : [],
    };
  });
  const generated = generatedKeysOf(inputs).map(
    ({ name, key, text, origin }): Setting => ({
      id: `generator ${name} ${key} ${text}`,
      on: (object) =>
        object.kind === "ConfigMap" && withoutHashSuffix(object.name) === name
          ? [field(object, ["data", key], text, origin)]
          : [],
    }),
  );
  return [...images, ...replicas, ...namespaces, ...generated];
}

function editedIn(
  old: Owner | undefined,
  now: Owner,
  isEdited: (file: TreeFile | undefined) => boolean,
): EditedField[] {
  const { inputs } = now;
  if (!inputs || !isBuilt(now)) return [];
  const former = old && isBuilt(old) ? old.inputs : undefined;
  const idOf = ({ target, text }: Patch): string => JSON.stringify([target, text]);
  const [oldPatches, patches] = [former ? patchesOf(former) : [], patchesOf(inputs)];
  const [oldIds, ids] = [new Set(oldPatches.map(idOf)), new Set(patches.map(idOf))];
  const added = patches.filter((patch) =>
    former ? !oldIds.has(idOf(patch)) : isEdited(patch.file ?? patch.layer.file),
  );
  const removed = oldPatches.filter((patch) => !ids.has(idOf(patch)));
  const oldSettings = new Set(former && settingsOf(former, old?.manifest).map(({ id }) => id));
  const settings = settingsOf(inputs, now.manifest).filter(({ id }) => !oldSettings.has(id));
  const oldObjects = new Map(former && old?.objects.map((object) => [object.key, object]));
  return now.objects.flatMap((object) => {
    const file = originFileOf(object);
    if (isCrd(object)) return [];
    const isRewritten = isEdited(file) && !isBootstrapFile(file?.repoPath ?? "");
    const written = [...(isRewritten ? inManifest(object) : []), ...inPatches(object, added)];
    const before = oldObjects.get(object.key);
    const formerly =
      before && written.length > 0 ? [...(isRewritten ? inManifest(before) : []), ...inPatches(before, removed)] : [];
    const known = new Set(formerly.map(({ key, value }) => key + JSON.stringify(value)));
    return [
      ...written.filter(({ key, value }) => !known.has(key + JSON.stringify(value))),
      ...settings.flatMap((setting) => setting.on(object)),
    ].map((each) => ({ ...each, object, before }));
  });
}

const known = new WeakMap<ClusterPair["head"], EditedField[]>();

/** What the edited manifests, patches and kustomization files of a cluster assign. Builds nothing. */
export function editedFields({ base, head }: ClusterPair): EditedField[] {
  if (base === head) return [];
  const { otherTree } = head.revision;
  const isEdited = (file: TreeFile | undefined): boolean =>
    file?.repoPath !== undefined && otherTree?.files.get(file.repoPath)?.id !== file.id;
  return remember(known, head, () =>
    [...head.owners.values()].flatMap((owner) => {
      const old = base?.owners.get(owner.id);
      return inputsHash(old) === inputsHash(owner) ? [] : editedIn(old, owner, isEdited);
    }),
  );
}
