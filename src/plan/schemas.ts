// Finds the CRD that a cluster has for a kind, in Git, in a remote base, in a chart or in the facts about it.

import { likelyReleases, MOST_CHARTS, releasesBefore } from "../build/crds/likely-providers.js";
import { crdPolicyOf, mayOverwriteCrds } from "../build/crds/policy.js";
import { remoteCrds } from "../build/crds/remote-crds.js";
import type { Declared, Resource } from "../build/declared/model.js";
import type { ClusterApi } from "../flux/api/cluster-api.js";
import { CrdDefinition } from "../flux/api/serving/crd-definition.js";
import { describeObject } from "../flux/kube-object.js";
import { remember, unique } from "../lib/collections.js";
import { because, type Unknown, unknown } from "../lib/unknown.js";
import type { Lookup } from "./cluster.js";

export interface GroupKind {
  readonly group: string;
  readonly kind: string;
}

/** How a cluster defines a custom kind. */
export interface KindSchema {
  /** Validates objects of the kind. */
  readonly api: ClusterApi;
  /** The manifests that define it. An object that fits one of them passes. Empty if only Flux or the cluster has them. */
  readonly crds: readonly Resource[];
}

/** Where else to look for a CRD. */
export interface SchemaHints {
  /** An object of the kind, whose dependencies may bring the CRD. */
  readonly neededBy?: Resource;
  /** The keys of releases that are rendered anyway. They do not count against the budget. */
  readonly rendered?: readonly string[];
}

/** The CRDs of a group that a search came across, and why there may be more. */
export interface GroupCrds {
  readonly crds: readonly Resource[];
  readonly unknown: Unknown | undefined;
  /** Set if Helm is about to deploy a likely chart that was not read, so that what the cluster has now may change. */
  readonly upcoming: Unknown | undefined;
}

interface Opened {
  readonly crds: readonly Resource[];
  /** By the key of the release. */
  readonly unread: ReadonlyMap<string, Unknown>;
}

export function defines(crd: Resource, { group, kind }: GroupKind): boolean {
  const definition = CrdDefinition.of(crd);
  return definition.isUsable && definition.group === group && definition.kind === kind;
}

function sourceOf({ provenance }: Resource): string {
  return "release" in provenance ? `the CRD in the chart of ${describeObject(provenance.release)}` : "its remote CRD";
}

/** The cluster's copy of such a CRD may be of any earlier version of the chart. */
function isNeverUpgraded(crd: Resource): boolean {
  const { provenance } = crd;
  if (!("release" in provenance && "role" in crd && crd.role === "crd")) return false;
  const { release } = provenance.request;
  return crdPolicyOf(release, "upgrade") !== "CreateReplace" && !mayOverwriteCrds(release, "upgrade");
}

export class Schemas {
  private readonly apis = new Map<string, ClusterApi>();
  private readonly ofRendered = new WeakMap<readonly string[], Map<string, Promise<Opened>>>();
  private readonly ofReleases = new Map<string, Promise<Lookup<readonly Resource[]>>>();

  constructor(
    private readonly declared: Declared,
    private readonly crdsOfRelease: (key: string, group: string) => Promise<Lookup<readonly Resource[]>>,
    private readonly isDeploying: (key: string) => boolean,
  ) {}

  async of(kind: GroupKind, hints: SchemaHints): Promise<Lookup<KindSchema>> {
    const { api, index, facts } = this.declared;
    if (api.servedVersions(kind.group, kind.kind))
      return { found: { api, crds: index.ofKind("CustomResourceDefinition").filter((crd) => defines(crd, kind)) } };
    const search = await this.search(kind, hints);
    const crds = search.crds.filter((crd) => defines(crd, kind));
    const observed = facts.crdOf(kind);
    const isObservedCurrent = crds.length > 0 ? crds.every(isNeverUpgraded) : !search.upcoming;
    if (observed && observed !== "absent" && isObservedCurrent)
      return { found: { api: remember(this.apis, observed.hash(), () => api.withCrds([observed])), crds: [] } };
    const why = observed ? search.upcoming : search.unknown;
    if (crds.length === 0) return why ? { unknown: why } : { missing: true };
    const key = crds.map(({ ownerId, hash }) => ownerId + hash).join();
    const definitions = (): CrdDefinition[] => crds.map((crd) => CrdDefinition.of(crd).from(sourceOf(crd)));
    return { found: { api: remember(this.apis, key, () => api.withCrds(definitions())), crds } };
  }

  /** Tries the likely providers together, since several may bring one CRD. Dependencies come only after them. */
  async search(kind: GroupKind, { neededBy, rendered = [] }: SchemaHints): Promise<GroupCrds> {
    const { declared } = this;
    const { group } = kind;
    const likely = likelyReleases(declared, group);
    const byGroup = remember(this.ofRendered, rendered, () => new Map<string, Promise<Opened>>());
    const candidates = unique([...likely, ...(neededBy ? releasesBefore(declared, neededBy) : [])]);
    const budgeted = candidates.filter((key) => !rendered.includes(key));
    const allowed = budgeted.slice(0, MOST_CHARTS);
    const opened = [
      await this.open(
        allowed.filter((key) => likely.includes(key)),
        group,
      ),
      await remember(byGroup, group, () => this.open(rendered, group)),
      { crds: await remoteCrds(declared, group), unread: new Map<string, Unknown>() },
    ];
    if (!opened.some(({ crds }) => crds.some((crd) => defines(crd, kind))))
      opened.push(
        await this.open(
          allowed.filter((key) => !likely.includes(key)),
          group,
        ),
      );

    const whyUnread = (keys: readonly string[]): Unknown | undefined =>
      keys.flatMap((key) => opened.flatMap(({ unread }) => unread.get(key) ?? []))[0];
    const overBudget = unknown(
      "over-budget",
      `its CRD is in none of the ${MOST_CHARTS} charts that are most likely to have it`,
    );
    const [anyUnread] = opened.flatMap(({ unread: [first] }) => first?.[1] ?? []);
    return {
      crds: opened.flatMap(({ crds }) => crds).filter((crd) => CrdDefinition.of(crd).group === group),
      unknown: whyUnread(likely) ?? anyUnread ?? (budgeted.length > MOST_CHARTS ? overBudget : undefined),
      upcoming: whyUnread(likely.filter(this.isDeploying)),
    };
  }

  private async open(keys: readonly string[], group: string): Promise<Opened> {
    const crds: Resource[] = [];
    const unread = new Map<string, Unknown>();
    const answers = keys.map((key) =>
      remember(this.ofReleases, `${key} ${group}`, () => this.crdsOfRelease(key, group)),
    );
    for (const [index, answer] of (await Promise.all(answers)).entries()) {
      if ("found" in answer) crds.push(...answer.found);
      if ("unknown" in answer) unread.set(keys[index] ?? "", because("a chart may bring its CRD", answer.unknown));
    }
    return { crds, unread };
  }
}
