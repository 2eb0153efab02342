import type { IsUnknown } from "../../flux/api/api-problem.js";
import type { ClusterApi } from "../../flux/api/cluster-api.js";
import { describeObject, hasCiphertext, type KubeObject } from "../../flux/kube-object.js";
import type { VariableUse } from "../../flux/substitution/envsubst.js";
import type { Behaviours } from "../../flux/versions/behaviours.js";
import type { FluxInstall } from "../../flux/versions/detect.js";
import { remember } from "../../lib/collections.js";
import type { Span } from "../../lib/files/span.js";
import type { Tree, TreeFile } from "../../lib/git/tree.js";
import type { FieldPath, JsonObject } from "../../lib/json.js";
import { type Unknown, unknown } from "../../lib/unknown.js";
import type { Version } from "../../lib/version.js";
import type { WithBigIntegers } from "../../lib/yaml/big-integers.js";
import type { ClusterSettings } from "../../load/config/settings.js";
import type { Artifact } from "../../load/sources/artifact.js";
import type { RenderRequest } from "../helm/rendering/render.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import type { BuiltDocument } from "../kustomize/output.js";
import type { BuildProblem } from "../kustomize/problem.js";
import type { DeclareRequest } from "./declare.js";
import type { FieldRef } from "./locations.js";
import type { ResourceIndex } from "./resource-index.js";
import type { SourceResolver } from "./source-resolver.js";
import type { Variables } from "./variables.js";

/** One side of the change. */
export interface Revision {
  readonly tree: Tree;
  /** Equal on both sides only if nothing changed. */
  readonly id: string;
  /** The other side's files, to tell a path that moved from one that was never here. */
  readonly otherTree?: Tree;
}

export interface ResourceId {
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
  /** The cluster that the object is in: empty for the one being checked, else the kubeConfig that leads there. */
  readonly target: string;
}

/** Where Flux starts in a cluster. */
export interface ClusterRoot {
  readonly name: string;
  /** From the repository's root. */
  readonly path: string;
  /** The directory that the root source's paths count from; not the root when an OCI artifact is made of a folder. */
  readonly sourceRoot: string;
  /** How the entry was found, for `doctor`. */
  readonly foundBy: string;
  readonly declaredAt: Span | undefined;
  /** The root Kustomization, as far as it is known before anything is built. */
  readonly root: { readonly namespace: string | null; readonly name: string | undefined; readonly spec: JsonObject };
  /** The root source, when it is described but is not itself in Git. */
  readonly rootSource: (ResourceId & { readonly spec: JsonObject }) | undefined;
  /** The FluxInstance that declares it, which may be one that is applied by hand. */
  readonly instance?: KubeObject;
  /** Nothing in Git says what the root Kustomization's spec is, unless the build turns it up. */
  readonly isUnseen: boolean;
  /** For an inferred entry, the parts that are built one by one, each a directory or some files in one. */
  readonly parts: readonly { readonly directory: string; readonly files?: readonly string[] }[] | undefined;
}

export type Provenance =
  | { readonly inputs: BuildInputs; readonly built: BuiltDocument; readonly kustomization: Resource | undefined }
  | { readonly template: Resource; readonly path: FieldPath }
  | {
      /** The HelmRelease whose chart renders the object. */
      readonly release: Resource;
      /** The render that the object came from. */
      readonly request: RenderRequest;
      readonly templateFile: TreeFile | undefined;
      /** The field that selects the chart. */
      readonly selectedAt: FieldRef;
    };

/** An object as Flux would send it to the API server, but for the owner labels. */
export interface Resource extends KubeObject, ResourceId, WithBigIntegers {
  /** What Flux's inventory knows it by, which leaves out the API version. */
  readonly key: string;
  readonly hash: string;
  readonly ownerId: string;
  readonly provenance: Provenance;
  readonly isEncrypted: boolean;
  readonly uses: readonly VariableUse[];
  /** Variables whose values preflux cannot see and left as `${NAME}`, each with a mark that moves when it may have. */
  readonly unknowns: Readonly<Record<string, string>>;
  /** Variables that were filled in from a Secret. */
  readonly secretVariables: readonly string[];
  /** Set when substitution fails on this object, whose body is then the unsubstituted one. */
  readonly substitutionError: Error | undefined;
}

export interface Source {
  readonly ref: ResourceId;
  readonly object: Resource | undefined;
  /** Whether a merge of this change reaches the source: `pinned` is this repository at another ref. */
  readonly relation: "delivers" | "pinned" | "elsewhere";
  /** `tag v1.0.0` */
  readonly follows: string;
  readonly artifact: Artifact | undefined;
  /** Why there is no artifact. `missing` means that Flux will not get one either. */
  readonly unread: (Unknown & { readonly isMissing?: boolean }) | undefined;
  /** For a pinned source, what it would hold if it followed this side. */
  readonly unpinned: Artifact | undefined;
  /** Moves whenever Flux would see a new revision. */
  readonly revision: string;
  /** Moves whenever the source is told to fetch something else. */
  readonly specHash: string;
  /** The source's own object, and those that it is made from. */
  readonly chain: readonly Resource[];
}

/** Something that applies objects and prunes them. A HelmRelease is listed as one only if it renders Flux objects. */
export interface Owner extends ResourceId {
  readonly id: string;
  readonly kind: "Kustomization" | "ResourceSet" | "HelmRelease";
  /** Undefined for a root that is not in Git. */
  readonly manifest: Resource | undefined;
  readonly parentId: string | undefined;
  readonly spec: JsonObject;
  /** Its real spec is not in Git, so its namespace, variables, decryption and pruning are unknown. */
  readonly isUnseen: boolean;
  /** The cluster that its objects go to. */
  readonly destination: string;
  readonly source: Source | undefined;
  readonly inputs: BuildInputs | undefined;
  readonly variables: Variables | undefined;
  /** A `partial` build lacks its remote resources. With the last two, `objects` are those of the base, if any. */
  readonly state: "built" | "partial" | "failed" | "skipped";
  readonly objects: readonly Resource[];
  readonly problems: readonly BuildProblem[];
  /** Set if it fails and `objects` are what it builds without these files and directories. */
  readonly builtWithout?: readonly string[];
  /** What could not be checked about it. */
  readonly skips: readonly Unknown[];
  /** Something remote was left unfetched because nobody had asked for it. */
  readonly wantsFetch: boolean;
}

export interface Declared {
  /** What it was built from, for building it again with one thing changed. */
  readonly request: DeclareRequest;
  readonly clusterRoot: ClusterRoot;
  readonly revision: Revision;
  readonly settings: ClusterSettings;
  /** Parents before their children. */
  readonly owners: ReadonlyMap<string, Owner>;
  readonly index: ResourceIndex;
  readonly sources: SourceResolver;
  readonly install: FluxInstall;
  readonly flux: Version | null;
  readonly kube: Version | null;
  readonly behaviours: Behaviours;
  readonly api: ClusterApi;
}

/** Why something remote was not fetched, though it could have been. */
export const NOT_TOUCHED = unknown("not-fetched", "the change does not touch it");

/** Whether preflux knows what the applier's objects are on this side. */
export function isBuilt(owner: Owner): boolean {
  return owner.state === "built" || owner.state === "partial";
}

/** Whether its objects come from this revision, if need be from a build that leaves out the files at fault. */
export function hasOwnObjects(owner: Owner): boolean {
  return isBuilt(owner) || owner.builtWithout !== undefined;
}

/** Whether a text of `object` stands for a value that preflux cannot see. */
export function isUnknownText(object: Resource, text: string): boolean {
  if (hasCiphertext(text) || text.includes(RANDOM)) return true;
  return text.includes("${") && Object.keys(object.unknowns).some((name) => text.includes(`\${${name}`));
}

/** The applier and those that lead to it, nearest first. */
export function lineageOf(declared: Pick<Declared, "owners">, id: string | undefined): Owner[] {
  const lineage: Owner[] = [];
  for (let owner = declared.owners.get(id ?? ""); owner; owner = declared.owners.get(owner.parentId ?? "")) {
    if (lineage.includes(owner)) break;
    lineage.push(owner);
  }
  return lineage;
}

/** The file that an object came from, if kustomize said which. */
export function originFileOf({ provenance }: Resource): TreeFile | undefined {
  if ("release" in provenance) return provenance.templateFile;
  if ("template" in provenance) return originFileOf(provenance.template);
  return provenance.inputs.request.artifact.tree.files.get(provenance.built.origin ?? "");
}

/** Stands for a value that the chart makes up anew in every render. */
export const RANDOM = "<random>";

const unknownTests = new WeakMap<Resource["unknowns"], IsUnknown>();
const isOpaque: IsUnknown = (text) => hasCiphertext(text) || text.includes(RANDOM);

/** `isUnknownText` for one object. Validation remembers its results for each function, so functions are reused. */
export function unknownTestOf(object: Resource): IsUnknown {
  if (Object.keys(object.unknowns).length === 0) return isOpaque;
  return remember(unknownTests, object.unknowns, () => (text) => isUnknownText(object, text));
}

/** The object before Flux substituted variables in it. */
export function bodyBeforeSubstitution({ provenance, body }: Resource): JsonObject {
  return "built" in provenance ? provenance.built.body : body;
}

export function isFromChart({ provenance }: Resource): boolean {
  return "release" in provenance;
}

/** `Service apps/web`, or `Service apps/web in the chart of HelmRelease apps/web` */
export function describeResource(object: Resource): string {
  const { provenance } = object;
  const chart = "release" in provenance ? ` in the chart of ${describeObject(provenance.release)}` : "";
  return describeObject(object) + chart;
}
