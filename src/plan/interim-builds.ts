// A new commit wakes a Kustomization and its parent together. So before the parent has applied the child's new spec,
// the child builds the new commit with its old one, applies the result and prunes the rest. That is an interim build.

import { withoutStrayNamespaces } from "../build/declared/declare.js";
import { waitsForRevisionOf } from "../build/declared/depends-on.js";
import { buildKustomization, destinationOf } from "../build/declared/kustomization.js";
import { isSuspended } from "../build/declared/markers.js";
import { type Declared, isBuilt, type Owner, type Resource } from "../build/declared/model.js";
import { objectKey, refFrom } from "../build/declared/resource-index.js";
import { variablesOf } from "../build/declared/variables.js";
import { appliedInstance } from "../build/discovery/applied-instance.js";
import type { ClusterPair } from "../build/fleet.js";
import { isFluxKustomization } from "../flux/kube-object.js";
import { changedPaths } from "../lib/git/tree.js";
import { type JsonObject, listAt, objectAt, sameJson, stringAt } from "../lib/json.js";
import { clampPath, isWithin } from "../lib/paths.js";
import type { Blockers } from "./blocked-by.js";
import { lacksRemotesOf } from "./objects/pruning.js";

export interface InterimBuild {
  /** The Kustomization at the base and at the head. */
  readonly old: Owner;
  readonly now: Owner;
  /** The new commit, built with a spec that is not yet the new one. */
  readonly built: Owner;
  /** Why Flux applies and prunes nothing in this build. */
  readonly failure: string | undefined;
  /** The parent's own interim build, if the spec comes from there and not from the base. */
  readonly specFrom?: InterimBuild;
  /** For the root: its new spec never arrives, because it would have to come through this build. */
  readonly isStuck?: boolean;
}

/** Says why kustomize-controller or the API server would refuse a build, if they would. */
export type FindRefusal = (built: Owner) => Promise<string | undefined>;

/** The fields of a spec that decide which objects a build has, and whether they can be applied. */
const BUILD_FIELDS = `path components ignoreMissingComponents patches patchesStrategicMerge patchesJson6902 images
  targetNamespace namePrefix nameSuffix postBuild decryption`.split(/\s+/);

export function pathOf({ spec }: Pick<Owner, "spec">): string {
  return clampPath(stringAt(spec, "path") ?? "");
}

/** The fields in which two versions of a Kustomization build differently. `sourceRef` stands for the source's spec too. */
export function differingFields(a: Owner, b: Owner): string[] {
  const differs = (field: string): boolean =>
    field === "path" ? pathOf(a) !== pathOf(b) : !sameJson(a.spec[field], b.spec[field]);
  return [...BUILD_FIELDS.filter(differs), ...(a.source?.specHash === b.source?.specHash ? [] : ["sourceRef"])];
}

/** Whether `dependsOn`, directly or through others, keeps an owner from a new revision until `id` has applied it. */
function runsAfter({ owners }: Declared, owner: Owner, id: string | undefined): boolean {
  const root = owners.values().next().value;
  const reached = new Set([owner]);
  for (const each of reached) {
    for (const entry of listAt(each.spec, "dependsOn")) {
      const key = objectKey(refFrom(each, entry, "Kustomization"));
      const dependency = root && key === objectKey(root) ? root : owners.get(key);
      if (!dependency || !waitsForRevisionOf(each, dependency)) continue;
      if (dependency.id === id) return true;
      reached.add(dependency);
    }
  }
  return false;
}

function startsOnNewCommit({ kind, manifest, source }: Owner): boolean {
  const isStopped = isSuspended(manifest) || source?.chain.some(isSuspended);
  return kind === "Kustomization" && source?.relation === "delivers" && !isStopped;
}

/** The Kustomization as its parent's interim build applies it. */
function asAppliedBy({ built, failure }: InterimBuild, old: Owner, now: Owner): Owner | undefined {
  const manifest = failure ? undefined : built.objects.find(({ key }) => key === old.id);
  if (!manifest || !isFluxKustomization(manifest)) return undefined;
  const same = [now, old].find((each) => each.manifest?.hash === manifest.hash);
  if (same) return same;
  const spec: JsonObject = objectAt(manifest.body, "spec") ?? {};
  if (!sameJson(spec.sourceRef, old.spec.sourceRef)) return undefined;
  return { ...old, manifest, spec, destination: destinationOf(manifest, spec) };
}

class InterimBuilder {
  readonly builds: InterimBuild[] = [];
  private readonly base: Declared;
  private readonly head: Declared;
  private readonly findRefusal: FindRefusal;

  constructor(base: Declared, head: Declared, findRefusal: FindRefusal) {
    this.base = base;
    this.head = head;
    this.findRefusal = findRefusal;
  }

  /** Parents must be added before their children. */
  async add(now: Owner): Promise<void> {
    const old = this.base.owners.get(now.id);
    if (!old || (old.isUnseen && !this.base.clusterRoot.declaredAt)) return;
    const parents = this.builds.filter((each) => each.now.id === now.parentId);
    const candidates = [
      ...(runsAfter(this.base, old, now.parentId) ? [] : [{ owner: old, specFrom: undefined }]),
      ...parents.map((specFrom) => ({ owner: asAppliedBy(specFrom, old, now), specFrom })),
    ];
    const tried = [now];
    for (const { owner, specFrom } of candidates) {
      if (!owner || tried.some((each) => differingFields(each, owner).length === 0)) continue;
      tried.push(owner);
      const built = isBuilt(old) && isBuilt(now) && startsOnNewCommit(owner) && (await this.build(owner, old));
      if (!built || built.state === "skipped" || (isBuilt(built) && lacksRemotesOf(built, old))) continue;
      this.builds.push({ old, now, built, specFrom, failure: await this.failureOf(built, old) });
    }
  }

  /** Undefined if the result would be the same as at the base. */
  private async build(owner: Owner, old: Owner): Promise<Owner | undefined> {
    const { base, head } = this;
    const { workspace, fetches } = head.request;
    if (!old.source?.artifact || !old.inputs) return undefined;
    const fetch = fetches(old.id);
    const source = await base.sources.at(head.revision).resolve(old.source.ref, { path: pathOf(old), fetch });
    if (!source.artifact) return undefined;
    const { files, directory } = old.inputs;
    const edited = changedPaths(old.source.artifact.tree, source.artifact.tree);
    if (owner === old && !edited.some((path) => files.has(path) || isWithin(path, directory))) return undefined;

    const providers = [...(old.variables?.values.values() ?? [])].flatMap(({ setBy }) => setBy?.ownerId ?? []);
    const { index, facts } = providers.some((id) => runsAfter(base, owner, id)) ? head : base;
    const variables = variablesOf(owner, index, facts, () => false);
    const options = { behaviours: head.behaviours, scan: old.inputs.request.scan, fetch };
    const built = await buildKustomization(workspace, { ...owner, source, variables }, options);
    return withoutStrayNamespaces(built, head.api);
  }

  private async failureOf(built: Owner, old: Owner): Promise<string | undefined> {
    if (!isBuilt(built)) return built.problems[0]?.cause ?? "it does not build";
    const known = new Set(old.objects.map(({ hash }) => hash));
    const hasNewObjects = built.objects.some(({ hash, substitutionError }) => !known.has(hash) || substitutionError);
    return hasNewObjects ? this.findRefusal(built) : undefined;
  }

  /** Whether the new version of an object is applied even if the root never gets its new spec. */
  private arrives(object: Resource | undefined, root: Owner, seen: readonly string[] = []): boolean {
    const now = object && this.head.owners.get(object.ownerId);
    if (!object || !now || seen.includes(now.id)) return false;
    const old = this.base.owners.get(now.id);
    const ofRoot = this.builds.find((each) => each.now === root);
    if (old && ofRoot?.failure && runsAfter(this.base, old, root.id)) return false;
    const interim = this.builds.find((each) => each.now === now);
    const before = this.base.index.get(object.key);
    const isNewVersion = ({ key, hash }: Resource): boolean =>
      key === object.key && (hash === object.hash || hash !== before?.hash);
    if (interim ? !interim.failure && interim.built.objects.some(isNewVersion) : old) return true;
    return now !== root && this.arrives(now.manifest, root, [...seen, now.id]);
  }

  /** The root has no parent, so its new spec has to come from itself, from a child, or from Flux Operator. */
  withStuckRoot(build: InterimBuild): InterimBuild {
    const { now } = build;
    if (now.parentId !== undefined) return build;
    const instance = appliedInstance(this.head);
    const carrier = instance?.spec.sync ? instance.object : now.manifest;
    return { ...build, isStuck: !this.arrives(carrier, now) };
  }
}

/** The interim builds of one cluster. Nothing is built unless the spec of a Kustomization or of its source changes. */
export async function interimBuilds({ base, head }: ClusterPair, findRefusal: FindRefusal): Promise<InterimBuild[]> {
  if (!base || base === head) return [];
  const builder = new InterimBuilder(base, head, findRefusal);
  const isEdited = (now: Owner): boolean => {
    const old = base.owners.get(now.id);
    return old?.manifest?.hash !== now.manifest?.hash || old?.source?.specHash !== now.source?.specHash;
  };
  for (const now of head.owners.values()) {
    const followsParent = builder.builds.some((each) => each.now.id === now.parentId);
    if (now.parentId === undefined || followsParent || isEdited(now)) await builder.add(now);
  }
  return builder.builds.map((build) => builder.withStuckRoot(build));
}

/**
 * Whether Flux runs this interim build. One whose Kustomization fails at the head is left out, as that failure is
 * reported.
 */
export function takesPlace({ now }: InterimBuild, blockers: Blockers): boolean {
  const wait = blockers.waitOf(now.id);
  // A suspended parent holds back the new spec, but not the build with the old one.
  const isOnlySpecHeld = wait?.kind === "suspended" && wait.by?.key === now.parentId;
  return (!wait || isOnlySpecHeld) && !blockers.failingOwner(now.id);
}
