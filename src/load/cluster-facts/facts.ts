// What is known about a cluster beyond what Git declares: from .prefluxrc, and from a snapshot or the cluster itself.

import { CrdDefinition } from "../../flux/api/serving/crd-definition.js";
import { HASH_SUFFIX, qualifiedName, toKubeObject } from "../../flux/kube-object.js";
import { lazy, unique } from "../../lib/collections.js";
import type { JsonObject } from "../../lib/json.js";
import { parseVersion, type Version } from "../../lib/version.js";
import type { Config } from "../config/prefluxrc.js";
import { CRDS, type LiveCluster } from "./live-cluster.js";
import { kindName, type Snapshot, type SnapshotObject } from "./snapshot.js";

/** What was read from a cluster, now or earlier. */
export interface Observation {
  readonly snapshot: Snapshot;
  /** `the snapshot .preflux/production.json`, or `the cluster of the context prod` */
  readonly source: string;
  /** `source`, with its age if it has one. */
  readonly dated: () => Promise<string>;
  readonly live?: LiveCluster;
}

export interface ObjectName {
  readonly group: string;
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
}

/** An object that the cluster has. */
export interface KnownObject extends SnapshotObject {
  /** The `data` of a ConfigMap in a live cluster. */
  readonly data?: JsonObject;
}

function own<Value>(record: Readonly<Record<string, Value>> | undefined, key: string): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

export class Facts {
  /** Set under `--context`. */
  readonly live: LiveCluster | undefined;
  readonly kube: Version | undefined;
  /** The postBuild variables that the config gives. */
  readonly variables: Readonly<Record<string, string>>;
  private readonly external: ReadonlySet<string>;
  private readonly configuredApis: readonly string[];

  constructor(
    config: Config,
    cluster: string,
    readonly observed?: Observation,
  ) {
    this.live = observed?.live;
    this.kube = parseVersion(observed?.snapshot.kubeVersion ?? "");
    this.variables = config.clusters?.[cluster]?.variables ?? {};
    this.external = new Set(config.external?.map((entry) => entry.replace("//", "/")));
    this.configuredApis = config.clusters?.[cluster]?.apiVersions ?? [];
  }

  private readonly crds = lazy((): CrdDefinition[] =>
    Object.values(this.observed?.snapshot.crds ?? {}).map((spec) =>
      CrdDefinition.of(toKubeObject({ spec })).from(`the CRD in ${this.observed?.source}`),
    ),
  );

  /** `group/version` and `group/version/Kind` of the APIs that are known to be served. */
  readonly apiVersions: () => readonly string[] = lazy(() =>
    unique([
      ...this.configuredApis,
      ...(this.observed?.snapshot.apiVersions ?? []),
      ...this.crds().flatMap(({ group, kind, served }) => served.map((version) => `${group}/${version}/${kind}`)),
    ]),
  );

  /** The config says that the object exists, whatever Git and the cluster say. */
  isExternal({ kind, namespace, name }: Omit<ObjectName, "group">): boolean {
    return this.external.has(`${kind}/${namespace}/${name}`) || this.external.has(`${kind}/${name}`);
  }

  /** Undefined if nothing says whether the cluster has the object. */
  objectOf(ref: ObjectName): KnownObject | "absent" | undefined {
    const names = own(this.observed?.snapshot.objects, kindName(ref));
    const found = own(names, qualifiedName(ref));
    const data = ref.kind === "ConfigMap" ? this.live?.dataOf(ref) : undefined;
    if (found) return { ...found, data };
    if (this.isExternal(ref)) return {};
    const onlyIn = own(this.observed?.snapshot.partlyRead, kindName(ref));
    const isListed = names && (onlyIn?.includes(ref.namespace ?? "") ?? true);
    return isListed && !HASH_SUFFIX.test(ref.name) ? "absent" : undefined;
  }

  /** Undefined if nothing says whether the cluster has the kind, or if an extension API server may serve it. */
  crdOf({ group, kind }: Pick<ObjectName, "group" | "kind">): CrdDefinition | "absent" | undefined {
    const ofGroup = this.crds().filter((crd) => crd.group === group);
    const found = ofGroup.find((crd) => crd.kind === kind);
    if (found || !this.observed) return found;
    const isConfigured =
      this.configuredApis.some((api) => api.startsWith(`${group}/`)) ||
      [...this.external].some((entry) => entry.startsWith(`${CRDS.kind}/`) && entry.endsWith(`.${group}`));
    const isServed = this.observed.snapshot.apiVersions.some((api) => api.startsWith(`${group}/`));
    return isConfigured || (isServed && ofGroup.length === 0) ? undefined : "absent";
  }
}
