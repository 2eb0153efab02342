import type { Behaviours } from "../../flux/versions/behaviours.js";
import { lazy, remember } from "../../lib/collections.js";
import type { Tree } from "../../lib/git/tree.js";
import { hashOf } from "../../lib/hash.js";
import { type Json, type JsonObject, listAt, mapScalars, objectAt, stringAt } from "../../lib/json.js";
import { baseName, childPath, clampPath, resolveInside } from "../../lib/paths.js";
import { capturesOf, splitAlias } from "../../load/sources/generated-artifact.js";
import { type FollowedRef, followedRef } from "../../load/sources/git-ref.js";
import { repositoryIdentity } from "../../load/sources/git-url.js";
import type { Workspace } from "../workspace.js";
import { type ClusterRoot, isUnknownText, type Resource, type ResourceId, type Revision } from "./model.js";
import { objectKey, type ResourceIndex, refFrom } from "./resource-index.js";

export interface SourceScope {
  readonly workspace: Workspace;
  readonly revision: Revision;
  readonly clusterRoot: ClusterRoot;
  readonly index: ResourceIndex;
  readonly behaviours: Behaviours;
  /** The source of the root Kustomization, which is this repository whatever its URL. */
  readonly rootRef: ResourceId;
}

/** A source as Git defines it. If it is not in Git it has no object, and only the root source then has a spec. */
export interface Definition {
  readonly ref: ResourceId;
  readonly object: Resource | undefined;
  readonly spec: JsonObject | undefined;
}

const subtrees = new WeakMap<Tree, Map<string, Tree>>();

/** The same object each time, so that its artifact is made once. */
export function sharedSubtree(tree: Tree, directory: string): Tree {
  const known = remember(subtrees, tree, () => new Map<string, Tree>());
  return remember(known, directory, () => tree.subtree(directory));
}

/** Decides which sources are this repository, and which of those follow the ref that the change merges into. */
export class SourceDefinitions {
  protected readonly scope: SourceScope;
  /** The URLs of the repository that the root source reads: this one, or under `--fleet` the fleet. */
  private readonly rootUrls = lazy(() => {
    const { fleet, revisions } = this.scope.workspace;
    const rootUrl = stringAt(this.define(this.scope.rootRef).spec, "url");
    const urls = [...(fleet ?? revisions).remotes.map(({ url }) => url), ...(rootUrl ? [rootUrl] : [])];
    return new Set(urls.map(repositoryIdentity));
  });

  constructor(scope: SourceScope) {
    this.scope = scope;
  }

  /** The ref of this repository that the cluster's root source follows, if Git shows it. */
  get rootFollows(): FollowedRef | undefined {
    return this.scope.workspace.fleet ? undefined : knownRef(this.define(this.scope.rootRef));
  }

  /** The branches of this repository whose commits the cluster deploys: the root's, or else those of its other sources. */
  get followedBranches(): string[] {
    const root = this.rootFollows;
    const others = root ? [] : this.scope.index.ofKind("GitRepository").map((source) => this.define(source));
    const refs = [root, ...others.filter((each) => this.isThisRepository(each, "")).map(knownRef)];
    return refs.flatMap((ref) => (ref?.type === "branch" ? ref.value : []));
  }

  /** The directory of this repository that the paths in its sources count from. */
  get sourceRoot(): string {
    return this.scope.workspace.fleet ? "" : this.scope.clusterRoot.sourceRoot;
  }

  /** Whether a source holds files of this repository: by its URL, as a stand-in, or through another source. */
  readsThisRepository(ref: ResourceId, path: string, via: readonly string[] = []): boolean {
    const definition = this.define(ref);
    const isReadByPath = ref.kind !== "HelmRepository" && ref.kind !== "ExternalArtifact";
    if (isReadByPath && this.isThisRepository(definition, path)) return true;
    const [standIn] = this.standIn(ref)?.files.values() ?? [];
    if (standIn) return standIn.repoPath !== undefined;
    const generator = ref.kind === "ExternalArtifact" ? this.generatorOf(ref)?.generator : undefined;
    const inputs = generator
      ? listAt(generator.body, "spec", "sources").map((source) => refFrom(generator, source))
      : listAt(definition.spec, "include").map((each) => refFrom(ref, objectAt(each, "repository"), "GitRepository"));
    const key = objectKey(ref);
    return !via.includes(key) && inputs.some((input) => this.readsThisRepository(input, "", [...via, key]));
  }

  isRootSource({ kind, namespace, name }: ResourceId): boolean {
    const { rootRef } = this.scope;
    return kind === rootRef.kind && name === rootRef.name && namespace === rootRef.namespace;
  }

  /** The directory that `sources` in `.prefluxrc` maps this source to. */
  standIn(ref: ResourceId): Tree | undefined {
    const { workspace, revision } = this.scope;
    const mapped = Object.entries(workspace.settings.config.sources ?? {});
    if (mapped.length === 0) return undefined;
    const url = repositoryIdentity(stringAt(this.define(ref).spec, "url") ?? "");
    const names = [`${ref.kind}/${ref.namespace}/${ref.name}`, `${ref.kind}/${ref.name}`];
    const [, directory] = mapped.find(([key]) => names.includes(key) || repositoryIdentity(key) === url) ?? [];
    if (directory === undefined) return undefined;
    const inside = resolveInside("", directory);
    if (inside !== undefined && revision.tree.isDirectory(inside)) return sharedSubtree(revision.tree, inside);
    return workspace.outsideSources.get(directory);
  }

  /** The ArtifactGenerator that makes an ExternalArtifact of this name, and the entry for it. */
  generatorOf(ref: ResourceId): { generator: Resource; artifact: Json } | undefined {
    for (const generator of this.scope.index.ofKind("ArtifactGenerator")) {
      if (generator.namespace !== ref.namespace || generator.target !== ref.target) continue;
      const trees = [this.scope.revision.tree, this.scope.workspace.fleet?.tree];
      const artifacts = trees.flatMap((tree) => (tree ? artifactsOf(generator, tree) : []));
      const artifact = artifacts.find((each) => stringAt(each, "name") === ref.name);
      if (artifact) return { generator, artifact };
    }
    return undefined;
  }

  protected define(ref: ResourceId): Definition {
    const object = this.scope.index.find(ref);
    const implied = this.isRootSource(ref) ? this.scope.clusterRoot.rootSource?.spec : undefined;
    return { ref, object, spec: object ? (objectAt(object.body, "spec") ?? {}) : implied };
  }

  /** Compares URLs. A source whose URL is unknown counts as this repository if the requested path exists here. */
  protected isThisRepository(definition: Definition, askedPath: string): boolean {
    const { revision, workspace } = this.scope;
    const trees = [revision.tree, revision.otherTree];
    if (!workspace.fleet) return this.isRootRepository(definition, askedPath, trees);
    if (this.isFleet(definition, askedPath)) return false;
    const own = workspace.revisions.remotes.map(({ url }) => repositoryIdentity(url));
    const url = knownUrl(definition);
    if (url !== undefined) return own.includes(url);
    // Many repositories have a directory such as deploy, so the name in the URL must fit too if it can be read.
    const name = baseName(repositoryIdentity(stringAt(definition.spec, "url") ?? ""));
    const mayBeNamed = !/^[\w.-]+$/.test(name) || own.some((each) => baseName(each) === name);
    return definition.ref.kind === "GitRepository" && mayBeNamed && hasPath(trees, "", askedPath);
  }

  /** Whether a source is the repository that `--fleet` names. */
  protected isFleet(definition: Definition, askedPath: string): boolean {
    const { fleet } = this.scope.workspace;
    return fleet !== undefined && this.isRootRepository(definition, askedPath, [fleet.tree]);
  }

  private isRootRepository(definition: Definition, askedPath: string, trees: readonly (Tree | undefined)[]): boolean {
    const { ref, object } = definition;
    if (this.isRootSource(ref) && (ref.target === "" || !object)) return true;
    const url = knownUrl(definition);
    if (url !== undefined && this.rootUrls().has(url)) return true;
    return (url === undefined || this.mayBeFork(url)) && hasPath(trees, this.scope.clusterRoot.sourceRoot, askedPath);
  }

  /** Whether a source that is the fleet follows the ref that its checkout stands for. */
  protected followsFleetCheckout(definition: Definition): boolean {
    const [own, root] = [knownRef(definition), knownRef(this.define(this.scope.rootRef))];
    if (!own) return true;
    return root ? root.type === own.type && root.value === own.value : own.type === "branch";
  }

  /** Without a root source to compare with, a remote of the same host and name may be a fork or a former owner. */
  private mayBeFork(url: string): boolean {
    const { clusterRoot, workspace } = this.scope;
    const withoutOwner = (each: string): string => repositoryIdentity(each).replace(/\/.*\//, "/");
    const isNamesake = (workspace.fleet ?? workspace.revisions).remotes.some(
      (remote) => withoutOwner(remote.url) === withoutOwner(url),
    );
    return clusterRoot.parts !== undefined && isNamesake;
  }

  /** Whether a source that is this repository follows the same ref as the cluster's root source. */
  protected delivers({ ref, object, spec }: Definition): boolean {
    if (!spec || this.isRootSource(ref)) return true;
    if (ref.kind !== "GitRepository") return hashOf(spec.ref) === hashOf(this.define(this.scope.rootRef).spec?.ref);
    const { type, value } = followedRef(spec);
    if (object && isUnknownText(object, value)) return true;
    const root = this.rootFollows;
    if (root) return root.type === type && root.value === value;
    const { revisions, settings } = this.scope.workspace;
    const branch = settings.targetBranch ?? revisions.defaultBranch;
    return type === "branch" && (branch ? value === branch : value === "main" || value === "master");
  }
}

function knownUrl({ object, spec }: Definition): string | undefined {
  const url = stringAt(spec, "url") ?? "";
  return spec && !(object && isUnknownText(object, url)) ? repositoryIdentity(url) : undefined;
}

function knownRef({ ref, object, spec }: Definition): FollowedRef | undefined {
  const followed = ref.kind === "GitRepository" && spec ? followedRef(spec) : undefined;
  return followed && object && isUnknownText(object, followed.value) ? undefined : followed;
}

/** Whether one of the trees has the path. The root does not count, since every repository has one. */
function hasPath(trees: readonly (Tree | undefined)[], root: string, askedPath: string): boolean {
  const path = childPath(root, clampPath(askedPath));
  return path !== root && trees.some((tree) => tree?.isDirectory(path) || tree?.isFile(path));
}

/** With a `pathPattern`, each entry of `artifacts` stands for one artifact for each directory that matches. */
function artifactsOf(generator: Resource, tree: Tree): Json[] {
  const artifacts = listAt(generator.body, "spec", "artifacts");
  const pattern = stringAt(generator.body, "spec", "pathPattern");
  if (!pattern) return artifacts;
  const filled = (artifact: Json, captures: Readonly<Record<string, string>>): Json =>
    mapScalars(artifact, (value, [field]) => {
      if (typeof value !== "string") return value;
      const text = value.replace(/\{(\w+)\}/g, (placeholder, name: string) => captures[name] ?? placeholder);
      return field === "name" ? text.toLowerCase() : text;
    });
  return capturesOf(splitAlias(pattern)[1], tree).flatMap((captures) =>
    artifacts.map((each) => filled(each, captures)),
  );
}
