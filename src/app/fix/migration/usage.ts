import { type Declared, lineageOf, type Owner, originFileOf, type Resource } from "../../../build/declared/model.js";
import type { BuildInputs, KustomizeLayer } from "../../../build/kustomize/inputs.js";
import { targetSelects } from "../../../build/kustomize/patch-target.js";
import { manifestsInReach, type Patch, patchesOf } from "../../../build/kustomize/patches.js";
import { manifestOf } from "../../../build/origins/origin.js";
import { type KubeObject, toKubeObject } from "../../../flux/kube-object.js";
import { groupBy, remember, unique } from "../../../lib/collections.js";
import { textOf } from "../../../lib/files/span.js";
import type { Tree } from "../../../lib/git/tree.js";
import { type FieldPath, type JsonObject, objectAt, stringAt, valueAt } from "../../../lib/json.js";
import { splitDocuments } from "../../../lib/yaml/text.js";
import { type FileRole, isFluxApiVersion, type Mention, mentionsIn } from "./mentions.js";

/** An object's manifest in the working tree. */
export interface TreeManifest {
  /** The same for all objects that are built from one manifest. */
  readonly id: string;
  readonly file: string;
  readonly document: number;
  readonly path: FieldPath;
  readonly object: KubeObject;
}

export function idOf(file: string, document: number, path: FieldPath): string {
  return JSON.stringify([file, document, path]);
}

/** Undefined for an object that is generated, or whose file is not the one in the working tree. */
export function manifestInTree(object: Resource, tree: Tree, inner: FieldPath = []): TreeManifest | undefined {
  const { provenance } = object;
  if ("template" in provenance) return manifestInTree(provenance.template, tree, [...provenance.path, ...inner]);
  const manifest = manifestOf(object);
  const file = manifest?.file.repoPath;
  if (!manifest || file === undefined || textOf(tree.files.get(file)) !== textOf(manifest.file)) return undefined;
  const path = [...manifest.prefix, ...inner];
  const body = objectAt(manifest.document.value, ...path);
  const { line } = manifest.document.field([]).value;
  const document = splitDocuments(textOf(manifest.file)).findLastIndex(({ firstLine }) => firstLine <= line);
  return body && { id: idOf(file, document, path), file, document, path, object: toKubeObject(body) };
}

/** A Flux object in one cluster. */
export interface FluxObject {
  readonly declared: Declared;
  readonly object: Resource;
  readonly written: TreeManifest | undefined;
}

/** The use of a file by one build. */
export interface FileUse {
  readonly file: string;
  readonly declared: Declared;
  readonly owner: Owner;
  readonly inputs: BuildInputs;
  readonly role: FileRole;
  /** The path in the build's artifact. */
  readonly path: string;
}

/** A mention, and the objects in all clusters that it refers to. */
export interface ResolvedMention {
  readonly file: string;
  readonly mention: Mention;
  readonly instances: readonly FluxObject[];
  /** True for a patch that has no `target` in some build, so kustomize matches it by its own apiVersion. */
  readonly isUntargeted: boolean;
}

/** Which builds read each file, and which Flux objects the mentions in it refer to. */
export class UsageIndex {
  readonly instances: readonly FluxObject[];
  private readonly uses: ReadonlyMap<string, readonly FileUse[]>;
  private readonly tree: Tree;

  constructor(clusters: readonly Declared[], tree: Tree) {
    this.tree = tree;
    this.instances = clusters.flatMap((declared) =>
      declared.index.all
        .filter(({ apiVersion }) => isFluxApiVersion(apiVersion))
        .map((object) => ({ declared, object, written: manifestInTree(object, tree) })),
    );
    const uses = clusters.flatMap((declared) =>
      [...declared.owners.values()].flatMap((owner) => filesUsedBy(declared, owner)),
    );
    this.uses = groupBy(uses, ({ file }) => file);
  }

  readersOf(file: string): readonly FileUse[] {
    return this.uses.get(file) ?? [];
  }

  mentions(): ResolvedMention[] {
    const byCluster = groupBy(this.instances, ({ declared }) => declared);
    const byFile = groupBy(this.instances, ({ written }) => written?.file);
    const deletions = new Map<Owner, FluxObject[]>();
    const candidatesOf = (use: FileUse): Candidates => {
      const built = byCluster.get(use.declared) ?? [];
      return { built, deleted: remember(deletions, use.owner, () => deletedIn(use, built, byFile)) };
    };
    return [...this.uses].flatMap(([file, all]) => {
      const text = textOf(this.tree.files.get(file));
      if (!/fluxcd\.|version|valuesFile|patches[SJ]|validation|gitImplementation|accessFrom/.test(text)) return [];
      return [...groupBy(all, ({ role }) => role)].flatMap(([role, uses]) =>
        mentionsIn(text, role).flatMap((mention): ResolvedMention[] => {
          const matches = uses.flatMap((use) => matchesOf(mention, use, candidatesOf(use)));
          const instances = unique(matches.map(({ instance }) => instance));
          return matches.length > 0
            ? [{ file, mention, instances, isUntargeted: matches.some(({ target }) => !target) }]
            : [];
        }),
      );
    });
  }
}

function filesUsedBy(declared: Declared, owner: Owner): FileUse[] {
  const { inputs } = owner;
  if (!inputs) return [];
  // Among data files, only replacements and transformer configurations can select objects.
  const selecting = JSON.stringify(inputs.layers.map(({ content }) => [content.replacements, content.configurations]));
  return [...inputs.files].flatMap(([path, part]) => {
    const file = inputs.request.artifact.tree.files.get(path)?.repoPath;
    if (file === undefined || (part === "data" && !selecting.includes(path.split("/").at(-1) ?? ""))) return [];
    const role = part === "resource" ? "manifests" : part === "patch" ? "patch" : "configuration";
    return [{ file, declared, owner, inputs, role, path }];
  });
}

interface Candidates {
  /** The Flux objects of the cluster. */
  readonly built: readonly FluxObject[];
  /** Objects that a patch deletes from this build, taken from other clusters. Patches still have to match them. */
  readonly deleted: readonly FluxObject[];
}

function deletedIn(
  { owner, inputs }: FileUse,
  built: readonly FluxObject[],
  byFile: ReadonlyMap<string | undefined, readonly FluxObject[]>,
): FluxObject[] {
  const kept = new Set(built.flatMap(({ object, written }) => (object.ownerId === owner.id ? [written?.id] : [])));
  return inputs.request.artifact.tree
    .entries(inputs.layers.flatMap(({ manifests }) => manifests))
    .flatMap(([, { repoPath }]) => (repoPath === undefined ? [] : (byFile.get(repoPath) ?? [])))
    .filter(({ written }) => !kept.has(written?.id));
}

interface Match {
  readonly instance: FluxObject;
  readonly target: JsonObject | undefined;
}

const reaches = new WeakMap<KustomizeLayer, Set<string>>();
const patchLists = new WeakMap<BuildInputs, Patch[]>();

/** May match too many objects. That is safe, because the proof rejects an edit that changes something else. */
function matchesOf(mention: Mention, use: FileUse, { built: instances, deleted }: Candidates): Match[] {
  const { owner, inputs, path } = use;
  const matches = (candidates: readonly FluxObject[], target: JsonObject | undefined): Match[] =>
    candidates.filter((instance) => refersTo(mention, target, instance)).map((instance) => ({ instance, target }));
  if (mention.type === "reference") return matches(instances, undefined);
  if (mention.isInFluxSpec)
    return matches(instances, mention.target).filter(({ instance }) => receivesPatch(instance, mention, owner));
  const inReachOf = (layer: KustomizeLayer | undefined): FluxObject[] =>
    [...instances.filter(({ object }) => object.ownerId === owner.id), ...deleted].filter(({ object }) => {
      const origin = "built" in object.provenance && originFileOf(object) && object.provenance.built.origin;
      return !layer || !origin || remember(reaches, layer, () => manifestsInReach(inputs, layer)).has(origin);
    });
  const file = inputs.request.artifact.tree.files.get(path);
  const patches = use.role === "patch" ? remember(patchLists, inputs, () => patchesOf(inputs)) : [];
  const entries = patches.filter((patch) => patch.file === file);
  if (entries.length > 0) return entries.flatMap(({ layer, target }) => matches(inReachOf(layer), target));
  return matches(inReachOf(inputs.layers.find((layer) => layer.path === path)), mention.target);
}

/** Whether the object's Kustomization is a descendant of `reader`, and has a patch like the mentioned one. */
function receivesPatch({ declared, object }: FluxObject, { value, target }: Mention, reader: Owner): boolean {
  const [own, ...above] = lineageOf(declared, object.ownerId);
  const patches = JSON.stringify(["patches", "patchesStrategicMerge", "patchesJson6902"].map((key) => own?.spec[key]));
  const words = [stringAt(value, "version"), stringAt(value, "apiVersion"), stringAt(target ?? value, "kind")];
  return (
    above.some(({ id }) => id === reader.id) &&
    words.every((word) => !word || word.includes("$") || patches.includes(JSON.stringify(word).slice(1, -1)))
  );
}

function refersTo({ type, value }: Mention, target: JsonObject | undefined, { object, written }: FluxObject): boolean {
  const isNamed = (name: string | undefined): boolean =>
    name !== undefined &&
    (name === object.name ||
      name.includes("${") ||
      (written !== undefined && object.name.includes(name) && name.includes(written.object.name)) ||
      name === written?.object.name);
  if (type === "reference") {
    const name = stringAt(value, "name") ?? "*";
    return (
      (stringAt(value, "kind") ?? object.kind) === object.kind &&
      stringAt(value, "apiVersion")?.startsWith(`${object.group}/`) === true &&
      (name === "*" || isNamed(name))
    );
  }
  const selector = type === "selector" ? objectAt(value) : target;
  if (!selector) {
    const isSameKind = valueAt(value, "kind") === object.kind && valueAt(value, "apiVersion") === object.apiVersion;
    return isSameKind && isNamed(stringAt(value, "metadata", "name"));
  }
  // An intermediate overlay may see a name or namespace that is in neither the manifest nor the built object.
  const name = isNamed(stringAt(selector, "name")) ? "" : (selector.name ?? "");
  const relaxed = { ...selector, namespace: "", name };
  const isElsewhere = selector.namespace && written?.object.namespace === object.namespace;
  return [object, written?.object ?? object].some((form) => targetSelects(isElsewhere ? selector : relaxed, form));
}
