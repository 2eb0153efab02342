import { type AppliedObject, type Applier, type Cluster, lineageOf, originFileOf } from "../../cluster/model.js";
import { groupBy, remember, unique } from "../../core/collections.js";
import { type FieldPath, type JsonObject, objectAt, stringAt, valueAt } from "../../core/json.js";
import { type KubeObject, toKubeObject } from "../../core/kube-object.js";
import { manifestOf } from "../../findings/origin.js";
import type { Tree } from "../../git/tree.js";
import type { BuildInputs, Layer } from "../../kustomize/inputs.js";
import { targetSelects } from "../../kustomize/patch-target.js";
import { manifestsInReach, type Patch, patchesOf } from "../../kustomize/patches.js";
import { textOf } from "../../sources/place.js";
import { splitDocuments } from "../../yaml/text.js";
import { type FileRole, isFluxApiVersion, type Mention, mentionsIn } from "./mentions.js";

/** Where in the working tree an object is written. */
export interface Written {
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
export function manifestInTree(object: AppliedObject, tree: Tree, inner: FieldPath = []): Written | undefined {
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
export interface Instance {
  readonly cluster: Cluster;
  readonly object: AppliedObject;
  readonly written: Written | undefined;
}

/** One build's reading of a file. */
export interface Reading {
  readonly file: string;
  readonly cluster: Cluster;
  readonly applier: Applier;
  readonly inputs: BuildInputs;
  readonly role: FileRole;
  /** The path in the build's artifact. */
  readonly path: string;
}

/** A mention, and the objects of all clusters that it is about. */
export interface Link {
  readonly file: string;
  readonly mention: Mention;
  readonly instances: readonly Instance[];
  /** For a patch: some build finds its object by the patch's own apiVersion, as it has no `target`. */
  readonly isUntargeted: boolean;
}

/** Which clusters read which files, and what in those files is about which Flux object. */
export class Usage {
  readonly instances: readonly Instance[];
  private readonly readings: ReadonlyMap<string, readonly Reading[]>;
  private readonly tree: Tree;

  constructor(clusters: readonly Cluster[], tree: Tree) {
    this.tree = tree;
    this.instances = clusters.flatMap((cluster) =>
      cluster.index.all
        .filter(({ apiVersion }) => isFluxApiVersion(apiVersion))
        .map((object) => ({ cluster, object, written: manifestInTree(object, tree) })),
    );
    const readings = clusters.flatMap((cluster) =>
      [...cluster.appliers.values()].flatMap((applier) => readingsBy(cluster, applier)),
    );
    this.readings = groupBy(readings, ({ file }) => file);
  }

  readersOf(file: string): readonly Reading[] {
    return this.readings.get(file) ?? [];
  }

  links(): Link[] {
    const byCluster = groupBy(this.instances, ({ cluster }) => cluster);
    const byFile = groupBy(this.instances, ({ written }) => written?.file);
    const deletions = new Map<Applier, Instance[]>();
    const candidatesOf = (reading: Reading): Candidates => {
      const built = byCluster.get(reading.cluster) ?? [];
      return { built, deleted: remember(deletions, reading.applier, () => deletedIn(reading, built, byFile)) };
    };
    return [...this.readings].flatMap(([file, all]) => {
      const text = textOf(this.tree.files.get(file));
      if (!/fluxcd\.|version|valuesFile|patches[SJ]|validation|gitImplementation|accessFrom/.test(text)) return [];
      return [...groupBy(all, ({ role }) => role)].flatMap(([role, readings]) =>
        mentionsIn(text, role).flatMap((mention): Link[] => {
          const aims = readings.flatMap((reading) => aimsOf(mention, reading, candidatesOf(reading)));
          const instances = unique(aims.map(({ instance }) => instance));
          return aims.length > 0
            ? [{ file, mention, instances, isUntargeted: aims.some(({ target }) => !target) }]
            : [];
        }),
      );
    });
  }
}

function readingsBy(cluster: Cluster, applier: Applier): Reading[] {
  const { inputs } = applier;
  if (!inputs) return [];
  // Of the files that are only data, replacements and transformer configurations are the ones that select objects.
  const selecting = JSON.stringify(inputs.layers.map(({ content }) => [content.replacements, content.configurations]));
  return [...inputs.files].flatMap(([path, part]) => {
    const file = inputs.request.artifact.tree.files.get(path)?.repoPath;
    if (file === undefined || (part === "data" && !selecting.includes(path.split("/").at(-1) ?? ""))) return [];
    const role = part === "resource" ? "manifests" : part === "patch" ? "patch" : "configuration";
    return [{ file, cluster, applier, inputs, role, path }];
  });
}

interface Candidates {
  /** The Flux objects of the cluster. */
  readonly built: readonly Instance[];
  /** Those that the build reads and a patch then deletes, as other clusters have them. Patches still aim at them. */
  readonly deleted: readonly Instance[];
}

function deletedIn(
  { applier, inputs }: Reading,
  built: readonly Instance[],
  byFile: ReadonlyMap<string | undefined, readonly Instance[]>,
): Instance[] {
  const kept = new Set(built.flatMap(({ object, written }) => (object.applierId === applier.id ? [written?.id] : [])));
  return inputs.request.artifact.tree
    .entries(inputs.layers.flatMap(({ manifests }) => manifests))
    .flatMap(([, { repoPath }]) => (repoPath === undefined ? [] : (byFile.get(repoPath) ?? [])))
    .filter(({ written }) => !kept.has(written?.id));
}

interface Aim {
  readonly instance: Instance;
  readonly target: JsonObject | undefined;
}

const reaches = new WeakMap<Layer, Set<string>>();
const patchLists = new WeakMap<BuildInputs, Patch[]>();

/** Errs towards too many objects: the rebuild shows whether an edit changed something else. */
function aimsOf(mention: Mention, reading: Reading, { built: instances, deleted }: Candidates): Aim[] {
  const { applier, inputs, path } = reading;
  const aims = (candidates: readonly Instance[], target: JsonObject | undefined): Aim[] =>
    candidates.filter((instance) => isAbout(mention, target, instance)).map((instance) => ({ instance, target }));
  if (mention.type === "reference") return aims(instances, undefined);
  if (mention.isHandedDown)
    return aims(instances, mention.target).filter(({ instance }) => isHandedTo(instance, mention, applier));
  const inReachOf = (layer: Layer | undefined): Instance[] =>
    [...instances.filter(({ object }) => object.applierId === applier.id), ...deleted].filter(({ object }) => {
      const origin = "built" in object.provenance && originFileOf(object) && object.provenance.built.origin;
      return !layer || !origin || remember(reaches, layer, () => manifestsInReach(inputs, layer)).has(origin);
    });
  const file = inputs.request.artifact.tree.files.get(path);
  const patches = reading.role === "patch" ? remember(patchLists, inputs, () => patchesOf(inputs)) : [];
  const entries = patches.filter((patch) => patch.file === file);
  if (entries.length > 0) return entries.flatMap(({ layer, target }) => aims(inReachOf(layer), target));
  return aims(inReachOf(inputs.layers.find((layer) => layer.path === path)), mention.target);
}

/** Whether the object's Kustomization is below `reader` and has a patch like the one mentioned. */
function isHandedTo({ cluster, object }: Instance, { value, target }: Mention, reader: Applier): boolean {
  const [own, ...above] = lineageOf(cluster, object.applierId);
  const patches = JSON.stringify(["patches", "patchesStrategicMerge", "patchesJson6902"].map((key) => own?.spec[key]));
  const words = [stringAt(value, "version"), stringAt(value, "apiVersion"), stringAt(target ?? value, "kind")];
  return (
    above.some(({ id }) => id === reader.id) &&
    words.every((word) => !word || word.includes("$") || patches.includes(JSON.stringify(word).slice(1, -1)))
  );
}

function isAbout({ type, value }: Mention, target: JsonObject | undefined, { object, written }: Instance): boolean {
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
  // A layer between the manifest and the result may see the object in a third namespace, or by a third name.
  const loose = { ...selector, namespace: "", name: isNamed(stringAt(selector, "name")) ? "" : (selector.name ?? "") };
  const isElsewhere = selector.namespace && written?.object.namespace === object.namespace;
  return [object, written?.object ?? object].some((form) => targetSelects(isElsewhere ? selector : loose, form));
}
