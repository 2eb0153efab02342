import type { Behaviours } from "../../flux/versions/behaviours.js";
import { remember } from "../../lib/collections.js";
import { PrefluxError } from "../../lib/errors.js";
import { changedPaths } from "../../lib/git/tree.js";
import { objectAt, stringAt } from "../../lib/json.js";
import { LIMITS } from "../../lib/limits.js";
import { isWithin } from "../../lib/paths.js";
import { unknown } from "../../lib/unknown.js";
import type { ClusterSettings } from "../../load/config/settings.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import type { Workspace } from "../workspace.js";
import { builtObjectsOf, type Demands, deferredOwner, type UnbuiltOwner } from "./deferral.js";
import { buildKustomization, destinationOf, failedOwner, NOTHING_BUILT, type PendingOwner } from "./kustomization.js";
import { isMadeElsewhere } from "./made-elsewhere.js";
import { isProtectedFromPruning } from "./markers.js";
import {
  type ClusterRoot,
  type Declared,
  isBuilt,
  isPruning,
  type Owner,
  originFileOf,
  type Resource,
  type ResourceId,
  type Revision,
} from "./model.js";
import { ResourceIndex, refFrom } from "./resource-index.js";
import { buildResourceSet } from "./resource-set.js";
import { SourceResolver } from "./source-resolver.js";
import { variablesOf } from "./variables.js";
import { type Wanted, WantedOwners } from "./wanted-owners.js";

export interface WalkRequest {
  readonly workspace: Workspace;
  readonly clusterRoot: ClusterRoot;
  readonly revision: Revision;
  readonly settings: ClusterSettings;
  readonly behaviours: Behaviours;
  /** Whether an owner's remote sources and bases may be fetched. */
  readonly fetches: (ownerId: string) => boolean;
  /** The cluster at the base. An owner that does not build leaves its objects from there running. */
  readonly previous?: Declared;
  /** The owners that fail at this revision and build after the change. What they left running is unknown. */
  readonly repaired?: ReadonlySet<string>;
  /** Build only these owners. */
  readonly only?: ReadonlySet<string>;
  /** The objects that charts add to the walk, by the key of their HelmRelease. */
  readonly fromCharts?: ReadonlyMap<string, readonly Resource[]>;
  /** If set, the owners that the change does not touch are built only once they are demanded. */
  readonly deferral?: Deferral;
}

/** What the walks of one cluster at one revision share. */
export interface Deferral {
  readonly demands: Demands;
  /** The owners of earlier walks, by the hash of their job. */
  readonly known: Map<Behaviours, Map<string, Owner>>;
}

export type Walked = Pick<Declared, "owners" | "index" | "sources">;

interface Job {
  readonly wanted: Wanted;
  /** Changes whenever the owner has to be built again. */
  readonly hash: string;
  /** It lacks a source or variables that another build may yet bring. */
  readonly isWaiting: boolean;
  readonly run: () => Promise<Owner> | Owner;
}

const DEFAULT_SOURCE: ResourceId = { target: "", kind: "GitRepository", namespace: "flux-system", name: "flux-system" };
const MOST_ROUNDS = 4 * LIMITS.depth;

/**
 * Builds a cluster from its root. Each build may define more Kustomizations, sources and variables, even its own,
 * so this repeats until no owner's inputs change.
 */
export async function walkCluster(request: WalkRequest): Promise<Walked> {
  const { workspace, clusterRoot, previous, only } = request;
  const remoteUrls = (workspace.fleet ?? workspace.revisions).remotes.map(({ url }) => url);
  const wantedOwners = new WantedOwners(clusterRoot, remoteUrls, new Set(request.fromCharts?.keys()));
  const [built, hashes] = [new Map<string, Owner>(), new Map<string, string>()];
  const settled = new Set<string>();
  for (let round = 0; ; ) {
    const wanted = wantedOwners.given(built, only);
    refuseTooMany(clusterRoot, wanted);
    const owners = new Map<string, Owner>();
    for (const { id } of wanted) if (built.has(id)) owners.set(id, built.get(id) as Owner);
    const index = ResourceIndex.of(owners.values());
    const rootRef = rootSourceOf(clusterRoot, wanted[0]);
    const walked = { owners, index, sources: new SourceResolver({ ...request, index, rootRef }) };

    const jobs = await Promise.all(wanted.map((each) => jobFor(request, walked, each)));
    // These jobs may lack a source or variables that a deferred owner holds.
    const demanded = jobs.filter(({ wanted: { id } }) => isDemanded(request, owners.get(id)));
    const stale = jobs.filter(({ wanted: { id }, hash }) => hashes.get(id) !== hash && !settled.has(id));
    const due = demanded.length > 0 ? demanded : worthRunning(stale);
    if (due.length === 0) return walked;
    if (demanded.length === 0 && round++ > MOST_ROUNDS) return withUnstableSkipped(walked, due);
    const runs = due.map(async ({ wanted: { id }, hash, run }) => {
      const owner = await run();
      if (brokeItsOwnSource(built.get(id), owner)) settled.add(id);
      built.set(id, owner.deferred || isBuilt(owner) ? owner : withStillRunning(owner, previous?.owners.get(id)));
      hashes.set(id, hash);
    });
    await Promise.all(runs);
  }
}

/** Whether an owner is still deferred although something needs it. */
export function isDemanded(
  { deferral, clusterRoot }: Omit<WalkRequest, "behaviours">,
  owner: Owner | undefined,
): boolean {
  return owner?.deferred !== undefined && deferral?.demands.in(clusterRoot.name).has(owner.id) === true;
}

/** Whether the change edits what a build reads. Any file in its directory counts, as one revision may lack the file. */
function isEdited({ files, directory }: BuildInputs, { tree, otherTree = tree }: Revision): boolean {
  return changedPaths(tree, otherTree).some((path) => files.has(path) || isWithin(path, directory));
}

/** An owner that does not build prunes nothing. */
function withStillRunning(owner: Owner, before: Owner | undefined): Owner {
  const keys = new Set(owner.objects.map(({ key }) => key));
  const running = before?.objects.filter(({ key }) => !keys.has(key)) ?? [];
  return { ...owner, objects: [...owner.objects, ...running] };
}

/**
 * Whether an owner applied a source that breaks its own build. Flux keeps that source, so the base's is not tried
 * again.
 */
function brokeItsOwnSource(earlier: Owner | undefined, now: Owner): boolean {
  const isOwn = builtObjectsOf(earlier).some((object) => object === now.source?.object);
  return (
    isOwn && now.state === "failed" && earlier?.state === "built" && earlier.source?.specHash !== now.source?.specHash
  );
}

function rootSourceOf(clusterRoot: ClusterRoot, root: Wanted | undefined): ResourceId {
  const named = objectAt(root?.spec, "sourceRef");
  return root && named ? refFrom(root, named) : (clusterRoot.rootSource ?? DEFAULT_SOURCE);
}

/** The limit is preflux's and not Flux's, so this is an error of the run and not a finding. */
function refuseTooMany(clusterRoot: ClusterRoot, wanted: readonly Wanted[]): void {
  const limit = LIMITS.clusterKustomizations;
  if (wanted.length <= limit) return;
  const manifest = wanted[limit]?.manifest;
  const file = manifest && originFileOf(manifest)?.repoPath;
  throw new PrefluxError(
    `the cluster ${clusterRoot.name} has more than the limit of ${limit} Kustomizations${file ? `; the first past it is in ${file}` : ""}`,
    "Check it in parts with --path, or leave it out with --cluster.",
  );
}

/** Whether the change prunes an object: the base has it, and its owner now builds without it. */
function isPrunedAway(
  { workspace, previous, clusterRoot }: WalkRequest,
  { owners, index }: Walked,
  ref: ResourceId,
): boolean {
  const object = previous?.index.find(ref);
  const owner = object && owners.get(object.ownerId);
  if (!object || !owner || !isPruning(owner)) return false;
  return !isProtectedFromPruning(object, owner) && !isMadeElsewhere(index, ref, workspace.factsOf(clusterRoot.name));
}

async function jobFor(request: WalkRequest, walked: Walked, wanted: Wanted): Promise<Job> {
  const { workspace, clusterRoot, behaviours, fetches, previous } = request;
  const { index, sources } = walked;
  const { id, namespace, name, target, manifest, spec, parentId, scan } = wanted;
  const isUnseen = !manifest && clusterRoot.isUnseen;
  const pending = ({ kind = "Kustomization", source, variables }: Partial<PendingOwner>): PendingOwner => {
    const destination = destinationOf(wanted, spec);
    return { id, kind, namespace, name, target, manifest, spec, parentId, isUnseen, destination, source, variables };
  };
  const own = `${manifest?.hash}|${JSON.stringify(manifest?.unknowns)}|${parentId}`;
  const ready = (owner: Owner, hash = own): Job => ({ wanted, hash, isWaiting: false, run: () => owner });
  // A Kustomization can generate new ones without end.
  if (wanted.depth > LIMITS.depth) {
    const cause = `it is nested deeper than the limit of ${LIMITS.depth} Kustomizations`;
    return ready(failedOwner(pending({}), cause, "flatten the hierarchy", "path"));
  }
  const rendered = request.fromCharts?.get(id);
  if (rendered) {
    // Helm deletes what a chart no longer renders.
    const release = { ...pending({ kind: "HelmRelease" }), ...NOTHING_BUILT, spec: { prune: true } };
    return ready({ ...release, state: "built", objects: rendered });
  }
  if (manifest?.kind === "ResourceSet") {
    const owner = buildResourceSet(pending({ kind: "ResourceSet" }), manifest, index);
    const hash = [own, ...owner.skips.map(({ reason }) => reason), ...owner.objects.map(({ hash }) => hash)].join();
    return ready(owner, hash);
  }

  const fetch = fetches(id);
  const sourceRef = parentId === undefined ? rootSourceOf(clusterRoot, wanted) : refFrom(wanted, spec.sourceRef);
  const source = await sources.resolve(sourceRef, { path: stringAt(spec, "path") ?? "", fetch });
  const holder = { kind: wanted.kind, namespace, name, target, manifest, spec, isUnseen };
  const variables = variablesOf(holder, index, request.workspace.factsOf(clusterRoot.name), (ref) =>
    isPrunedAway(request, walked, ref),
  );
  const lacksSource = source.chain.length === 0 && !sources.isRootSource(sourceRef);
  const before = previous?.owners.get(id);
  // One failure must not hide the change's other mistakes, so the rest is built.
  const buildsRemainder = (inputs: BuildInputs): boolean =>
    !request.repaired?.has(id) &&
    (!before || before.state === "failed" || isBuilt(before)) &&
    (parentId === undefined || isEdited(inputs, request.revision));
  const hash = `${own}|${source.specHash}|${source.relation}|${source.revision}|${source.unread?.reason}|${variables?.hash}`;
  const build = (): Promise<Owner> => {
    const owner = pending({ source, variables });
    const defer = (inputs: BuildInputs, wantsFetch: boolean): Owner | undefined =>
      deferIfUntouched(request, { ...owner, inputs, wantsFetch });
    const builtBefore = (): boolean => before !== undefined && isBuilt(before);
    const options = { behaviours, fetch, scan, earlier: before?.inputs, buildsRemainder, builtBefore, defer };
    return buildKustomization(workspace, owner, options);
  };
  return {
    wanted,
    hash,
    isWaiting: lacksSource || (variables?.unreadable.length ?? 0) > 0,
    run: () => buildOnce(request, `${id}|${fetch}|${hash}`, build),
  };
}

function deferIfUntouched(request: WalkRequest, owner: UnbuiltOwner): Owner | undefined {
  const { deferral, clusterRoot, previous, revision } = request;
  const { id, parentId, inputs } = owner;
  if (!deferral || parentId === undefined || deferral.demands.in(clusterRoot.name).has(id)) return undefined;
  const isEdited = changedPaths(revision.tree, revision.otherTree ?? revision.tree).some((path) =>
    inputs.files.has(path),
  );
  if (isEdited || (previous && !previous.owners.has(id))) return undefined;
  return deferredOwner(owner, previous?.owners.get(id), () => deferral.demands.add(clusterRoot.name, id));
}

/** A cluster is walked again for each round of demands. A failure depends on the base too, so it is not kept. */
async function buildOnce(request: WalkRequest, key: string, build: () => Promise<Owner>): Promise<Owner> {
  const known =
    request.deferral && remember(request.deferral.known, request.behaviours, () => new Map<string, Owner>());
  const earlier = known?.get(key);
  if (earlier && !isDemanded(request, earlier)) return earlier;
  const owner = await build();
  if (owner.deferred || isBuilt(owner)) known?.set(key, owner);
  return owner;
}

/** The stale jobs to run now: those whose parent is up to date, preferring those that wait for nothing. */
function worthRunning(stale: readonly Job[]): Job[] {
  const staleIds = new Set(stale.map(({ wanted }) => wanted.id));
  const topmost = stale.filter(({ wanted }) => !staleIds.has(wanted.parentId ?? ""));
  const ready = topmost.filter(({ isWaiting }) => !isWaiting);
  return ready.length > 0 ? ready : topmost;
}

function withUnstableSkipped(walked: Walked, unstable: readonly Job[]): Walked {
  const ids = new Set(unstable.map(({ wanted }) => wanted.id));
  const skips = [unknown("over-budget", "its output keeps changing its own spec or variables")];
  const skipped = (owner: Owner): Owner => (ids.has(owner.id) ? { ...owner, state: "skipped", skips } : owner);
  return { ...walked, owners: new Map([...walked.owners].map(([id, owner]) => [id, skipped(owner)])) };
}
