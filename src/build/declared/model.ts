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
import type { Facts } from "../../load/cluster-facts/facts.js";
import type { ClusterSettings } from "../../load/config/settings.js";
import type { Artifact } from "../../load/sources/artifact.js";
import type { RenderRequest } from "../helm/rendering/render.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import type { BuiltDocument } from "../kustomize/output.js";
import type { BuildProblem } from "../kustomize/problem.js";
import type { DeclareRequest } from "./declare.js";
import type { Deferred } from "./deferral.js";
import type { FieldRef } from "./locations.js";
import type { ResourceIndex } from "./resource-index.js";
import type { SourceResolver } from "./source-resolver.js";
import type { Variables } from "./variables.js";

/** The files at the base or at the head of a change. */
export interface Revision {
  readonly tree: Tree;
  /** Stands for the commit: equal at the base and the head only if nothing changed. */
  readonly id: string;
  /** The files at the other revision. They show whether a missing path was moved or never existed. */
  readonly otherTree?: Tree;
}

export interface ResourceId {
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
  /** The cluster that the object is in: empty for the one being checked, else the kubeConfig that leads there. */
  readonly target: string;
}

/** The directory that a cluster's root Kustomization syncs. */
export interface ClusterRoot {
  readonly name: string;
  /** From the repository's root. */
  readonly path: string;
  /**
   * The directory that the root source's paths are relative to. Set when an OCI artifact is made from a subdirectory.
   */
  readonly sourceRoot: string;
  /** How the cluster was discovered, for `doctor`. */
  readonly foundBy: string;
  readonly declaredAt?: Span;
  /** The root Kustomization, as far as it is known before anything is built. */
  readonly root: { readonly namespace: string | null; readonly name: string | undefined; readonly spec: JsonObject };
  /** The root source, when it is described but is not itself in Git. */
  readonly rootSource?: ResourceId & { readonly spec: JsonObject };
  /** The FluxInstance that declares it, which may be one that is applied by hand. */
  readonly instance?: KubeObject;
  /** Discovery did not find the root Kustomization's spec. The build may still find it. */
  readonly isUnseen: boolean;
  /** For an inferred cluster, the parts that are built separately: each is a directory, or some files in one. */
  readonly parts?: readonly { readonly directory: string; readonly files?: readonly string[] }[];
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

/** An object as Flux would send it to the API server, without the owner labels. */
export interface Resource extends KubeObject, ResourceId, WithBigIntegers {
  /** Its identity in Flux's inventory, which leaves out the API version. */
  readonly key: string;
  readonly hash: string;
  readonly ownerId: string;
  readonly provenance: Provenance;
  readonly isEncrypted: boolean;
  readonly uses: readonly VariableUse[];
  /** Variables with unknown values, left as `${NAME}`. Each has a hash that changes when its value may have. */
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
  readonly artifact?: Artifact;
  /** Why there is no artifact. `isMissing` means that Flux will not get one either. */
  readonly unread?: Unknown & { readonly isMissing?: boolean };
  /** For a pinned source, what it would hold if it followed this revision. */
  readonly unpinned?: Artifact;
  /** Changes whenever Flux would see a new revision. */
  readonly revision: string;
  /** Changes whenever the spec asks for other content. */
  readonly specHash: string;
  /** The source's own object, and those that it is made from. */
  readonly chain: readonly Resource[];
}

/** Applies objects and prunes them. A HelmRelease is listed only if its chart renders Flux objects. */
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
  /**
   * A `partial` build lacks its remote resources. If `failed` or `skipped`, `objects` are those of the base, if any.
   */
  readonly state: "built" | "partial" | "failed" | "skipped";
  readonly objects: readonly Resource[];
  readonly problems: readonly BuildProblem[];
  /** Set if it fails and `objects` are what it builds without these files and directories. */
  readonly builtWithout?: readonly string[];
  /** What could not be checked about it. */
  readonly skips: readonly Unknown[];
  /** It needs a remote source or base that this build was told not to fetch. */
  readonly wantsFetch: boolean;
  /**
   * Set if the change does not touch it and it has not been built. Reading `state`, `objects`, `problems`,
   * `builtWithout` or `skips` then has it built, so a loop over all owners should leave these out.
   */
  readonly deferred?: Deferred;
}

export interface Declared {
  /** The arguments of `declare`. Change one and call it again to get, say, the same cluster on another Flux version. */
  readonly request: DeclareRequest;
  readonly clusterRoot: ClusterRoot;
  readonly revision: Revision;
  readonly settings: ClusterSettings;
  readonly facts: Facts;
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

/** Whether preflux knows which objects the owner applies at this revision. */
export function isBuilt(owner: Owner): boolean {
  return owner.state === "built" || owner.state === "partial";
}

/** Whether its objects come from this revision, even if from a build that leaves out the broken files. */
export function hasOwnObjects(owner: Owner): boolean {
  return isBuilt(owner) || owner.builtWithout !== undefined;
}

/** Whether a string in `object` holds ciphertext, a random value or a variable whose value is unknown. */
export function isUnknownText(object: Resource, text: string): boolean {
  if (hasCiphertext(text) || text.includes(RANDOM)) return true;
  return text.includes("${") && Object.keys(object.unknowns).some((name) => text.includes(`\${${name}`));
}

/** The owner that the object with this key defines. The root's id is not a key, since it may have no manifest. */
export function ownerDefinedBy({ owners }: Pick<Declared, "owners">, key: string): Owner | undefined {
  const [root] = owners.values();
  return owners.get(key) ?? (root?.manifest?.key === key ? root : undefined);
}

/** Whether the owner deletes what its build no longer has. */
export function isPruning(owner: Owner): boolean {
  return owner.state === "built" && owner.spec.prune === true && owner.spec.suspend !== true;
}

/** The owner, its parent, and so on up to the root. */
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

/** Replaces a value that the chart generates anew in every render. */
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
