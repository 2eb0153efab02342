import type { Behaviours } from "../../flux/versions/behaviours.js";
import { lazy, remember } from "../../lib/collections.js";
import type { Tree } from "../../lib/git/tree.js";
import { hashOf } from "../../lib/hash.js";
import { type Json, type JsonObject, listAt, mapScalars, objectAt, stringAt } from "../../lib/json.js";
import { childPath, clampPath, resolveInside } from "../../lib/paths.js";
import { capturesOf, splitAlias } from "../../load/sources/generated-artifact.js";
import { type FollowedRef, followedRef } from "../../load/sources/git-ref.js";
import { repositoryIdentity } from "../../load/sources/git-url.js";
import type { Workspace } from "../workspace.js";
import { type ClusterRoot, isUnknownText, type Resource, type ResourceId, type Revision } from "./model.js";
import type { ResourceIndex } from "./resource-index.js";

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
  private readonly ownUrls = lazy(() => {
    const rootUrl = stringAt(this.define(this.scope.rootRef).spec, "url");
    const urls = [...this.scope.workspace.revisions.remotes.map(({ url }) => url), ...(rootUrl ? [rootUrl] : [])];
    return new Set(urls.map(repositoryIdentity));
  });

  constructor(scope: SourceScope) {
    this.scope = scope;
  }

  /** The ref that the cluster's root source follows, if Git shows it. */
  get rootFollows(): FollowedRef | undefined {
    const { ref, object, spec } = this.define(this.scope.rootRef);
    const followed = ref.kind === "GitRepository" && spec ? followedRef(spec) : undefined;
    return followed && object && isUnknownText(object, followed.value) ? undefined : followed;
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
      const artifacts = artifactsOf(generator, this.scope.revision.tree);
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
  protected isThisRepository({ ref, object, spec }: Definition, askedPath: string): boolean {
    if (this.isRootSource(ref) && (ref.target === "" || !object)) return true;
    const url = stringAt(spec, "url") ?? "";
    if (spec && !(object && isUnknownText(object, url))) return this.ownUrls().has(repositoryIdentity(url));
    const { revision, clusterRoot } = this.scope;
    const path = childPath(clusterRoot.sourceRoot, clampPath(askedPath));
    const holds = (tree: Tree | undefined): boolean =>
      tree !== undefined && (tree.isDirectory(path) || tree.isFile(path));
    return path !== clusterRoot.sourceRoot && (holds(revision.tree) || holds(revision.otherTree));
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
