import { lazy, remember } from "../core/collections.js";
import { digestOf } from "../core/digest.js";
import { type Json, type JsonObject, listAt, mapScalars, objectAt, stringAt, stringsAt } from "../core/json.js";
import { describeObject } from "../core/kube-object.js";
import { childPath, clampPath, resolveInside } from "../core/paths.js";
import { preloadYaml } from "../git/revisions.js";
import { memoryFile, Tree } from "../git/tree.js";
import type { Fetched } from "../remote/remote.js";
import { type ArchiveOptions, Artifact } from "../sources/artifact.js";
import { CopyError, capturesOf, generateArtifact, splitAlias } from "../sources/generated-artifact.js";
import { describeRef, type FollowedRef, findLocally, followedRef } from "../sources/git-ref.js";
import { repositoryIdentity } from "../sources/git-url.js";
import { type AppliedObject, type Entry, isUnknownText, type ObjectRef, type Side, type Source } from "./model.js";
import { type ObjectIndex, objectKey, refFrom } from "./object-index.js";
import type { Workspace } from "./workspace.js";

export interface SourceScope {
  readonly workspace: Workspace;
  readonly side: Side;
  readonly entry: Entry;
  readonly index: ObjectIndex;
  /** The source of the root Kustomization, which is this repository whatever its URL. */
  readonly rootRef: ObjectRef | undefined;
}

/** What is asked of a source. */
interface Ask {
  /** A path that is wanted from it. That it exists here shows that an undefined source is this repository. */
  readonly path: string;
  readonly fetch: boolean;
  /** The sources that are being resolved on the way to this one. */
  readonly via?: readonly string[];
}

interface Definition {
  readonly ref: ObjectRef;
  readonly object: AppliedObject | undefined;
  readonly spec: JsonObject | undefined;
}

const subtrees = new WeakMap<Tree, Map<string, Tree>>();

function subtreeOf(tree: Tree, directory: string): Tree {
  return remember(
    remember(subtrees, tree, () => new Map()),
    directory,
    () => tree.subtree(directory),
  );
}

function archiveOptions(spec: JsonObject | undefined): ArchiveOptions {
  const recurseSubmodules = spec?.recurseSubmodules === true;
  return {
    ignore: stringAt(spec, "ignore") ?? "",
    sparseCheckout: stringsAt(spec, "sparseCheckout"),
    recurseSubmodules,
  };
}

/** Works out which sources are this repository, and what each one's artifact holds. */
export class SourceResolver {
  private readonly scope: SourceScope;
  private readonly resolved = new Map<string, Promise<Source>>();
  private readonly ownUrls = lazy(() => {
    const rootUrl = stringAt(this.rootSpec(), "url");
    return new Set(
      [...this.scope.workspace.revisions.remoteUrls, ...(rootUrl ? [rootUrl] : [])].map(repositoryIdentity),
    );
  });

  constructor(scope: SourceScope) {
    this.scope = scope;
  }

  /** The ref that the cluster's root source follows, if Git shows it. */
  get rootFollows(): FollowedRef | undefined {
    const { rootRef } = this.scope;
    const { object, spec } =
      rootRef?.kind === "GitRepository" ? this.define(rootRef) : { object: undefined, spec: undefined };
    const ref = spec && followedRef(spec);
    return ref && !(object && isUnknownText(object, ref.value)) ? ref : undefined;
  }

  resolve(ref: ObjectRef, ask: Ask): Promise<Source> {
    const definition = this.define(ref);
    const isHere = this.isThisRepository(definition, ask.path);
    if (ask.via?.includes(objectKey(ref)))
      return Promise.resolve(this.unread(definition, "unknown", "it is made from itself"));
    const inner = { ...ask, via: [...(ask.via ?? []), objectKey(ref)] };
    return remember(this.resolved, `${inner.via}|${isHere}|${ask.fetch}`, () => this.read(definition, isHere, inner));
  }

  /** The directory that the config puts in a source's place. */
  standIn(ref: ObjectRef): Tree | undefined {
    const { workspace, side } = this.scope;
    const mapped = Object.entries(workspace.settings.config.sources ?? {});
    if (mapped.length === 0) return undefined;
    const url = repositoryIdentity(stringAt(this.define(ref).spec, "url") ?? "");
    const names = [`${ref.kind}/${ref.namespace}/${ref.name}`, `${ref.kind}/${ref.name}`];
    const [, directory] = mapped.find(([key]) => names.includes(key) || repositoryIdentity(key) === url) ?? [];
    if (directory === undefined) return undefined;
    const inside = resolveInside("", directory);
    if (inside !== undefined && side.tree.isDirectory(inside)) return subtreeOf(side.tree, inside);
    return workspace.outsideSources.get(directory);
  }

  /** The ArtifactGenerator that makes an ExternalArtifact of this name, and the entry for it. */
  generatorOf(ref: ObjectRef): { generator: AppliedObject; artifact: Json } | undefined {
    for (const generator of this.scope.index.ofKind("ArtifactGenerator")) {
      if (generator.namespace !== ref.namespace || generator.target !== ref.target) continue;
      const artifact = this.artifactsOf(generator).find((each) => stringAt(each, "name") === ref.name);
      if (artifact) return { generator, artifact };
    }
    return undefined;
  }

  isRootSource(ref: ObjectRef): boolean {
    const { rootRef } = this.scope;
    return (
      rootRef !== undefined &&
      ref.kind === rootRef.kind &&
      ref.name === rootRef.name &&
      ref.namespace === rootRef.namespace
    );
  }

  private rootSpec(): JsonObject | undefined {
    return this.scope.rootRef && this.define(this.scope.rootRef).spec;
  }

  private define(ref: ObjectRef): Definition {
    const object = this.scope.index.find(ref);
    const implied = this.isRootSource(ref) ? this.scope.entry.rootSource?.spec : undefined;
    return { ref, object, spec: object ? (objectAt(object.body, "spec") ?? {}) : implied };
  }

  private isThisRepository({ ref, object, spec }: Definition, askedPath: string): boolean {
    if (this.isRootSource(ref) && (ref.target === "" || !object)) return true;
    const url = stringAt(spec, "url");
    if (spec && !(object && url && isUnknownText(object, url)))
      return this.ownUrls().has(repositoryIdentity(url ?? ""));
    const { side, entry } = this.scope;
    const path = childPath(entry.sourceRoot, clampPath(askedPath));
    const holds = (tree: Tree | undefined): boolean =>
      tree !== undefined && (tree.isDirectory(path) || tree.isFile(path));
    return path !== entry.sourceRoot && (holds(side.tree) || holds(side.otherTree));
  }

  private async read(definition: Definition, isHere: boolean, ask: Ask): Promise<Source> {
    const { ref, spec } = definition;
    const generated = ref.kind === "ExternalArtifact" ? this.generatorOf(ref) : undefined;
    if (generated) return this.readGenerated(definition, generated.generator, generated.artifact, ask);
    const standIn = isHere ? undefined : this.standIn(ref);
    if (standIn) return this.holding(definition, standIn, standIn.digest, ask);
    if (isHere && ref.kind !== "ExternalArtifact") return this.readThisRepository(definition, ask);
    return spec ? this.readRemote(definition, ask) : this.unread(definition, "unknown", "it is not in Git");
  }

  private delivers({ ref, object, spec }: Definition): boolean {
    if (!spec || this.isRootSource(ref)) return true;
    if (ref.kind !== "GitRepository") return digestOf(spec.ref) === digestOf(this.rootSpec()?.ref);
    const { type, value } = followedRef(spec);
    if (object && isUnknownText(object, value)) return true;
    const root = this.rootFollows;
    if (root) return root.type === type && root.value === value;
    const { revisions, settings } = this.scope.workspace;
    const branch = settings.targetBranch ?? revisions.defaultBranch;
    return type === "branch" && (branch ? value === branch : value === "main" || value === "master");
  }

  private async readThisRepository(definition: Definition, ask: Ask): Promise<Source> {
    const { side, entry, workspace } = this.scope;
    const isRootKind = definition.ref.kind === (this.scope.rootRef?.kind ?? definition.ref.kind);
    const tree = subtreeOf(side.tree, isRootKind ? entry.sourceRoot : "");
    if (this.delivers(definition))
      return { ...(await this.holding(definition, tree, side.revision, ask)), relation: "delivers" };
    const { repository } = workspace.revisions;
    const isGit = definition.ref.kind === "GitRepository";
    const commit = repository && isGit && (await findLocally(repository, followedRef(definition.spec ?? {})));
    const source = commit
      ? await this.holding(definition, await pinnedTree(await repository.treeAt(commit)), commit, ask)
      : await this.readRemote(definition, ask);
    return { ...source, relation: "pinned", unpinned: Artifact.archive(tree, archiveOptions(definition.spec)) };
  }

  private async readRemote(definition: Definition, ask: Ask): Promise<Source> {
    const { ref, object, spec = {} } = definition;
    const url = stringAt(spec, "url") ?? "";
    if (ref.kind !== "GitRepository" && ref.kind !== "OCIRepository") {
      return this.unread(
        definition,
        "unknown",
        `preflux does not fetch a ${ref.kind}; map it under sources in .prefluxrc`,
      );
    }
    if (object && isUnknownText(object, url + JSON.stringify(spec.ref ?? {}))) {
      return this.unread(definition, "unknown", "its URL or ref depends on a variable from outside Git");
    }
    if (!ask.fetch) return this.unread(definition, "unfetched", "it is remote, and the change does not touch it");
    const { remote } = this.scope.workspace;
    const texts = Object.entries(objectAt(spec, "ref") ?? {}).filter(([, value]) => typeof value === "string" && value);
    const request = { url, ref: Object.fromEntries(texts) as Record<string, string> };
    const answer: Fetched<{ files: Tree; commit?: string; digest?: string }> = await (ref.kind === "GitRepository"
      ? remote.git(request)
      : remote.ociArtifact({
          ...request,
          mediaType: stringAt(spec, "layerSelector", "mediaType"),
          insecure: spec.insecure === true,
        }));
    if (answer.status !== "ok")
      return this.unread(definition, answer.status === "missing" ? "missing" : "unknown", answer.reason);
    return this.holding(definition, answer.value.files, answer.value.commit ?? answer.value.digest ?? "", ask);
  }

  private artifactsOf(generator: AppliedObject): Json[] {
    const artifacts = listAt(generator.body, "spec", "artifacts");
    const pattern = stringAt(generator.body, "spec", "pathPattern");
    if (!pattern) return artifacts;
    return capturesOf(splitAlias(pattern)[1], this.scope.side.tree).flatMap((captures) =>
      artifacts.map((artifact) =>
        mapScalars(artifact, (value, [field]) => {
          const filled =
            typeof value === "string" ? value.replace(/\{(\w+)\}/g, (all, name) => captures[name] ?? all) : value;
          return field === "name" ? String(filled).toLowerCase() : filled;
        }),
      ),
    );
  }

  private async readGenerated(
    definition: Definition,
    generator: AppliedObject,
    artifact: Json,
    ask: Ask,
  ): Promise<Source> {
    const inputs = new Map<string, Source>();
    for (const step of listAt(artifact, "copy")) {
      const [alias, from] = splitAlias(stringAt(step, "from") ?? "");
      const declared = listAt(generator.body, "spec", "sources").find((source) => stringAt(source, "alias") === alias);
      const path = from.replace(/[^/]*[*?[{].*/, "");
      if (declared && !inputs.has(alias))
        inputs.set(alias, await this.resolve(refFrom(generator, declared), { ...ask, path }));
    }
    const sources = [...inputs.values()];
    const blank = this.unread({ ...definition, object: generator, spec: { artifact } }, "unknown", "");
    const made: Source = {
      ...blank,
      relation: sources.some(({ relation }) => relation === "delivers") ? "delivers" : "elsewhere",
      signature: digestOf([artifact, sources.map(({ signature }) => signature)]),
      chain: [generator, ...sources.flatMap(({ chain }) => chain)],
      unread: sources.find(({ unread }) => unread)?.unread,
    };
    if (made.unread) return made;
    try {
      const trees = new Map([...inputs].map(([alias, source]) => [alias, source.artifact?.tree ?? new Tree()]));
      const files = await generateArtifact(artifact, trees);
      const [revisionAlias] = splitAlias(stringAt(artifact, "revision") ?? "");
      return {
        ...made,
        artifact: Artifact.verbatim(files),
        revision: inputs.get(revisionAlias)?.revision ?? files.digest,
      };
    } catch (error) {
      if (!(error instanceof CopyError)) throw error;
      return {
        ...made,
        unread: { kind: "unknown", reason: `${describeObject(generator)} was not followed: ${error.message}` },
      };
    }
  }

  /** A source whose checkout is `tree`. What it includes is copied in before the ignore rules apply. */
  private async holding(definition: Definition, tree: Tree, revision: string, ask: Ask): Promise<Source> {
    const source = { ...this.unread(definition, "unknown", ""), revision };
    let checkout = tree;
    for (const include of listAt(definition.spec, "include")) {
      const ref = refFrom(definition.ref, objectAt(include, "repository"), "GitRepository");
      const from = clampPath(stringAt(include, "fromPath") ?? "");
      const to = clampPath(stringAt(include, "toPath") ?? ref.name);
      // What cannot be read is marked like a submodule, so that only builds which need it are skipped.
      const included = (await this.resolve(ref, { ...ask, path: from, fetch: true })).artifact?.tree;
      checkout = included ? graft(checkout, included, from, to) : withUnreadDirectory(checkout, to);
    }
    const options = archiveOptions(definition.spec);
    const artifact = Artifact.archive(checkout, checkout === tree ? options : { ...options, recurseSubmodules: true });
    return { ...source, artifact, unread: undefined };
  }

  private unread({ ref, object, spec }: Definition, kind: NonNullable<Source["unread"]>["kind"], why: string): Source {
    const { interval: _interval, timeout: _timeout, suspend: _suspend, ...fetches } = spec ?? {};
    const signature = digestOf([objectKey(ref), fetches]);
    return {
      ref,
      object,
      relation: "elsewhere",
      follows: ref.kind === "GitRepository" && spec ? describeRef(followedRef(spec)) : "another ref",
      artifact: undefined,
      unread: { kind, reason: `${describeObject(ref)} was not read: ${why}` },
      unpinned: undefined,
      revision: digestOf([spec?.url, ref.kind === "GitRepository" && spec ? followedRef(spec) : spec?.ref]),
      signature,
      chain: object ? [object] : [],
    };
  }
}

const pinnedTrees = new WeakMap<Tree, Promise<Tree>>();

/** Files at another ref cannot be edited in this change, so findings do not point into them. */
function pinnedTree(tree: Tree): Promise<Tree> {
  return remember(pinnedTrees, tree, async () => {
    await preloadYaml(tree);
    return new Tree([...tree.files].map(([path, file]) => [path, { ...file, repoPath: undefined }]));
  });
}

function graft(tree: Tree, included: Tree, from: string, to: string): Tree {
  const files = included.isFile(from)
    ? included.entries([from]).map(([, file]) => ["", file] as const)
    : included.subtree(from).files;
  return new Tree([...tree.files, ...[...files].map(([path, file]) => [childPath(to, path), file] as const)]);
}

function withUnreadDirectory(tree: Tree, path: string): Tree {
  return new Tree([...tree.files, [path, { ...memoryFile(""), type: "submodule" }]]);
}
