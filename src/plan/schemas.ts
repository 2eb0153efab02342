// Finds the CRD that a cluster has for a kind, in Git, in a remote base or in a chart.

import { likelyReleases, MOST_CHARTS, releasesBefore } from "../build/crds/likely-providers.js";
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
  /** The manifests that define it. An object that fits one of them passes. Empty for a kind that needs none. */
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
}

export function defines(crd: Resource, { group, kind }: GroupKind): boolean {
  const definition = CrdDefinition.of(crd);
  return definition.isUsable && definition.group === group && definition.kind === kind;
}

function sourceOf({ provenance }: Resource): string {
  return "release" in provenance ? `the CRD in the chart of ${describeObject(provenance.release)}` : "its remote CRD";
}

export class Schemas {
  private readonly apis = new Map<string, ClusterApi>();
  private readonly ofReleases = new Map<string, Promise<Lookup<readonly Resource[]>>>();

  constructor(
    private readonly declared: Declared,
    private readonly crdsOfRelease: (key: string, group: string) => Promise<Lookup<readonly Resource[]>>,
  ) {}

  async of(kind: GroupKind, hints: SchemaHints): Promise<Lookup<KindSchema>> {
    const { api, index } = this.declared;
    if (api.servedVersions(kind.group, kind.kind))
      return { found: { api, crds: index.ofKind("CustomResourceDefinition").filter((crd) => defines(crd, kind)) } };
    const search = await this.search(kind, hints);
    const crds = search.crds.filter((crd) => defines(crd, kind));
    if (crds.length === 0) return search.unknown ? { unknown: search.unknown } : { missing: true };
    const key = crds.map(({ ownerId, hash }) => ownerId + hash).join();
    const definitions = (): CrdDefinition[] => crds.map((crd) => CrdDefinition.of(crd).from(sourceOf(crd)));
    return { found: { api: remember(this.apis, key, () => api.withCrds(definitions())), crds } };
  }

  /** Tries the likely providers together, since several may bring one CRD. Dependencies come only after them. */
  async search(kind: GroupKind, { neededBy, rendered = [] }: SchemaHints): Promise<GroupCrds> {
    const { declared } = this;
    const { group } = kind;
    const crds: Resource[] = [];
    const unknowns: Unknown[] = [];
    const open = async (keys: readonly string[], isLikely: boolean): Promise<void> => {
      const answers = keys.map((key) =>
        remember(this.ofReleases, `${key} ${group}`, () => this.crdsOfRelease(key, group)),
      );
      for (const answer of await Promise.all(answers)) {
        if ("found" in answer) crds.push(...answer.found);
        if ("unknown" in answer)
          unknowns[isLikely ? "unshift" : "push"](because("a chart may bring its CRD", answer.unknown));
      }
    };
    const isFound = (): boolean => crds.some((crd) => defines(crd, kind));

    const likely = likelyReleases(declared, group);
    const others = likely.filter((key) => !rendered.includes(key));
    const near = neededBy ? releasesBefore(declared, neededBy) : [];
    const budgeted = unique([...others, ...near.filter((key) => !rendered.includes(key))]);
    await open(rendered, false);
    await open(others.slice(0, MOST_CHARTS), true);
    crds.push(...(await remoteCrds(declared, group)));
    if (!isFound()) await open(budgeted.slice(others.length, MOST_CHARTS), false);
    if (budgeted.length > MOST_CHARTS)
      unknowns.push(unknown("over-budget", `its CRD is in none of the ${MOST_CHARTS} likeliest charts`));
    return { crds: crds.filter((crd) => CrdDefinition.of(crd).group === group), unknown: unknowns[0] };
  }
}
