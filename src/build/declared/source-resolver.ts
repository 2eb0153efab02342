import { describeObject } from "../../flux/kube-object.js";
import { remember } from "../../lib/collections.js";
import { withSubmodules } from "../../lib/git/submodules.js";
import { memoryFile, preloadYaml, Tree } from "../../lib/git/tree.js";
import { hashOf } from "../../lib/hash.js";
import { type Json, type JsonObject, listAt, objectAt, stringAt, stringsAt } from "../../lib/json.js";
import { childPath, clampPath } from "../../lib/paths.js";
import { because, type Unknown, unknown } from "../../lib/unknown.js";
import type { Fetched } from "../../load/remote/remote.js";
import { type ArchiveOptions, Artifact } from "../../load/sources/artifact.js";
import { CopyError, generateArtifact, splitAlias } from "../../load/sources/generated-artifact.js";
import { describeRef, findLocally, followedRef } from "../../load/sources/git-ref.js";
import type { FleetCheckout } from "../fleet-checkout.js";
import { isUnknownText, NOT_TOUCHED, type Resource, type ResourceId, type Source } from "./model.js";
import { objectKey, refFrom } from "./resource-index.js";
import { type Definition, SourceDefinitions, type SourceScope, sharedSubtree } from "./source-definitions.js";

/** What a Kustomization or a chart needs from a source. */
interface SourceRequest {
  /** The path to read. If the source's URL is unknown and the path exists here, the source is this repository. */
  readonly path: string;
  readonly fetch: boolean;
  /** The sources that are being resolved on the way to this one. */
  readonly via?: readonly string[];
}

/** Works out what each source's artifact holds. */
export class SourceResolver extends SourceDefinitions {
  private readonly resolved = new Map<string, Promise<Source>>();
  private readonly root = new Map<boolean, Promise<Source>>();

  /** The same sources, once they have fetched another revision of this repository. */
  at(revision: SourceScope["revision"]): SourceResolver {
    return new SourceResolver({ ...this.scope, revision });
  }

  resolve(ref: ResourceId, ask: SourceRequest): Promise<Source> {
    // Most look-ups are for the root source, which is this repository whatever the path.
    if (ask.via || ref.target !== "" || !this.isRootSource(ref)) return this.lookUp(ref, ask);
    return remember(this.root, ask.fetch, () => this.lookUp(ref, ask));
  }

  private lookUp(ref: ResourceId, ask: SourceRequest): Promise<Source> {
    const definition = this.define(ref);
    const { via = [] } = ask;
    if (via.includes(objectKey(ref)))
      return Promise.resolve(unread(definition, unknown("unsupported", "it is made from itself")));
    const isFleet = this.isFleet(definition, ask.path);
    const place = isFleet ? "fleet" : this.isThisRepository(definition, ask.path) ? "here" : "other";
    const inner = { ...ask, via: [...via, objectKey(ref)] };
    return remember(this.resolved, `${inner.via}|${place}|${ask.fetch}`, () => this.read(definition, place, inner));
  }

  private async read(definition: Definition, place: "here" | "fleet" | "other", ask: SourceRequest): Promise<Source> {
    const { ref, spec } = definition;
    const generated = ref.kind === "ExternalArtifact" ? this.generatorOf(ref) : undefined;
    if (generated) return this.readGenerated(ref, generated.generator, generated.artifact, ask);
    const { fleet } = this.scope.workspace;
    if (place !== "other" && ref.kind !== "ExternalArtifact")
      return place === "fleet" && fleet
        ? this.readFleet(definition, fleet, ask)
        : this.readThisRepository(definition, ask);
    const standIn = this.standIn(ref);
    if (standIn) return this.holding(definition, standIn, standIn.hash, ask);
    return spec ? this.readRemote(definition, ask) : unread(definition, unknown("not-in-git", "it is not in Git"));
  }

  private async readThisRepository(definition: Definition, ask: SourceRequest): Promise<Source> {
    const { revision, workspace, rootRef } = this.scope;
    const { ref, spec = {} } = definition;
    const { repository } = workspace.revisions;
    const checkOut = async (files: Tree, other?: Tree): Promise<Tree> =>
      repository && spec.recurseSubmodules === true ? withSubmodules(repository, files, other) : files;
    const sourceRoot = ref.kind === rootRef.kind ? this.sourceRoot : "";
    const tree = sharedSubtree(await checkOut(revision.tree, revision.otherTree), sourceRoot);
    if (this.delivers(definition)) {
      return { ...(await this.holding(definition, tree, revision.id, ask)), relation: "delivers" };
    }
    const commit = repository && ref.kind === "GitRepository" && (await findLocally(repository, followedRef(spec)));
    const source = commit
      ? await this.holding(definition, await pinnedTree(await checkOut(await repository.treeAt(commit))), commit, ask)
      : await this.readRemote(definition, ask);
    return { ...source, relation: "pinned", unpinned: Artifact.archive(tree, archiveOptions(spec)) };
  }

  private async readFleet(
    definition: Definition,
    { tree, repository }: FleetCheckout,
    ask: SourceRequest,
  ): Promise<Source> {
    const { ref, spec = {} } = definition;
    const { clusterRoot, rootRef } = this.scope;
    const isCheckedOut = this.followsFleetCheckout(definition);
    const commit = !isCheckedOut && repository && (await findLocally(repository, followedRef(spec)));
    if (!isCheckedOut && !commit) return this.readRemote(definition, ask);
    const files = commit ? await pinnedTree(await repository.treeAt(commit)) : tree;
    const whole = repository && spec.recurseSubmodules === true ? await withSubmodules(repository, files) : files;
    const sourceRoot = ref.kind === rootRef.kind ? clusterRoot.sourceRoot : "";
    return this.holding(definition, sharedSubtree(whole, sourceRoot), commit || "fleet", ask);
  }

  private async readRemote(definition: Definition, ask: SourceRequest): Promise<Source> {
    const { ref, object, spec = {} } = definition;
    if (ref.kind !== "GitRepository" && ref.kind !== "OCIRepository") {
      const reason = `preflux fetches no ${ref.kind}; map it under sources in .prefluxrc`;
      return unread(definition, unknown("unsupported", reason));
    }
    if (object && isUnknownText(object, JSON.stringify([spec.url, spec.ref]))) {
      return unread(definition, unknown("unknown-variable", "its URL or ref depends on a variable from outside Git"));
    }
    if (!ask.fetch) return unread(definition, unknown("not-fetched", `it is remote, and ${NOT_TOUCHED.reason}`));
    const answer = await fetchSource(this.scope, ref.kind, spec);
    if (answer.status === "unreachable") return unread(definition, answer);
    if (answer.status === "missing") return unread(definition, unknown("build-failed", answer.reason), true);
    const { value } = answer;
    return this.holding(definition, value.files, "commit" in value ? value.commit : value.digest, ask);
  }

  private async readGenerated(
    ref: ResourceId,
    generator: Resource,
    artifact: Json,
    ask: SourceRequest,
  ): Promise<Source> {
    const inputs = new Map<string, Source>();
    for (const step of listAt(artifact, "copy")) {
      const [alias, from] = splitAlias(stringAt(step, "from") ?? "");
      const declared = listAt(generator.body, "spec", "sources").find((source) => stringAt(source, "alias") === alias);
      if (!declared || inputs.has(alias)) continue;
      const path = from.replace(/[^/]*[*?[{].*/, "");
      inputs.set(alias, await this.resolve(refFrom(generator, declared), { ...ask, path }));
    }
    const sources = [...inputs.values()];
    const made: Source = {
      ...described({ ref, object: generator, spec: undefined }),
      relation: sources.some(({ relation }) => relation === "delivers") ? "delivers" : "elsewhere",
      specHash: hashOf([artifact, sources.map(({ specHash }) => specHash)]),
      chain: [generator, ...sources.flatMap(({ chain }) => chain)],
      unread: sources.find((source) => source.unread)?.unread,
    };
    if (made.unread) return made;
    try {
      const trees = new Map([...inputs].map(([alias, source]) => [alias, source.artifact?.tree ?? new Tree()]));
      const files = await generateArtifact(artifact, trees);
      const [revisionAlias] = splitAlias(stringAt(artifact, "revision") ?? "");
      const revision = inputs.get(revisionAlias)?.revision ?? files.hash;
      return { ...made, artifact: Artifact.verbatim(files), revision };
    } catch (error) {
      if (!(error instanceof CopyError)) throw error;
      const reason = `${describeObject(generator)} was not followed: ${error.message}`;
      return { ...made, unread: unknown("unsupported", reason) };
    }
  }

  /** A source whose checkout is `tree`. What it includes is copied in before the ignore rules apply. */
  private async holding(definition: Definition, tree: Tree, revision: string, ask: SourceRequest): Promise<Source> {
    let checkout = tree;
    let options = archiveOptions(definition.spec);
    for (const include of listAt(definition.spec, "include")) {
      const ref = refFrom(definition.ref, objectAt(include, "repository"), "GitRepository");
      const from = clampPath(stringAt(include, "fromPath") ?? "");
      const to = clampPath(stringAt(include, "toPath") ?? ref.name);
      const included = (await this.resolve(ref, { ...ask, path: from, fetch: true })).artifact?.tree;
      // An include that cannot be read is treated like a missing submodule, so only the builds that need it are
      // skipped.
      checkout = new Tree([...checkout.files, ...(included ? moved(included, from, to) : [[to, UNREAD] as const])]);
      if (!included) options = { ...options, recurseSubmodules: true };
    }
    return { ...described(definition), revision, artifact: Artifact.archive(checkout, options) };
  }
}

const UNREAD = { ...memoryFile(""), type: "submodule" } as const;

function moved(tree: Tree, from: string, to: string): Tree["files"] {
  const entries = tree.entries([from, ...tree.pathsUnder(from)]);
  return new Map(entries.map(([path, file]) => [clampPath(childPath(to, path.slice(from.length))), file]));
}

function archiveOptions(spec: JsonObject | undefined): ArchiveOptions {
  return {
    ignore: stringAt(spec, "ignore") ?? "",
    sparseCheckout: stringsAt(spec, "sparseCheckout"),
    recurseSubmodules: spec?.recurseSubmodules === true,
  };
}

function fetchSource(
  { workspace: { remote }, behaviours }: SourceScope,
  kind: string,
  spec: JsonObject,
): Promise<Fetched<{ files: Tree } & ({ commit: string } | { digest: string })>> {
  const fields = Object.entries(objectAt(spec, "ref") ?? {}).flatMap(([field, value]) =>
    typeof value === "string" && value ? [[field, value]] : [],
  );
  const request = { url: stringAt(spec, "url") ?? "", ref: Object.fromEntries(fields) };
  if (kind === "GitRepository") return remote.git(request);
  return remote.ociArtifact({
    ...request,
    mediaType: stringAt(spec, "layerSelector", "mediaType"),
    readsBuildMetadata: behaviours.readsBuildMetadataInTags,
    insecure: spec.insecure === true,
  });
}

/** The facts about a source that need no files. */
function described({ ref, object, spec }: Definition): Source {
  const { interval: _interval, timeout: _timeout, suspend: _suspend, ...fetches } = spec ?? {};
  const gitRef = ref.kind === "GitRepository" && spec ? followedRef(spec) : undefined;
  return {
    ref,
    object,
    relation: "elsewhere",
    follows: gitRef ? describeRef(gitRef) : "another ref",
    revision: hashOf([spec?.url, gitRef ?? spec?.ref]),
    specHash: hashOf([objectKey(ref), fetches]),
    chain: object ? [object] : [],
  };
}

function unread(definition: Definition, why: Unknown, isMissing = false): Source {
  return {
    ...described(definition),
    unread: { ...because(`${describeObject(definition.ref)} was not read`, why), isMissing },
  };
}

const pinnedTrees = new WeakMap<Tree, Promise<Tree>>();

/** Files at another ref cannot be edited in this change, so findings do not point into them. */
function pinnedTree(tree: Tree): Promise<Tree> {
  return remember(pinnedTrees, tree, async () => {
    await preloadYaml(tree);
    return new Tree([...tree.files].map(([path, file]) => [path, { ...file, repoPath: undefined }]));
  });
}
