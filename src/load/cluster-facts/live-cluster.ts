import { gunzipSync } from "node:zlib";
import { isBundledGroup } from "../../flux/api/cluster-api.js";
import { describeObject, type KubeObject, qualifiedName, toKubeObject } from "../../flux/kube-object.js";
import { compareApiVersions } from "../../flux/tables/lifecycle.js";
import { detectFlux } from "../../flux/versions/detect.js";
import { controllerDeployments } from "../../flux/versions/detection/controllers.js";
import { evidenceOfObjects } from "../../flux/versions/detection/evidence.js";
import { remember, sortedBy, unique } from "../../lib/collections.js";
import { orUndefined } from "../../lib/errors.js";
import { type Json, type JsonObject, listAt, objectAt, stringAt } from "../../lib/json.js";
import { LIMITS } from "../../lib/limits.js";
import { parseVersion } from "../../lib/version.js";
import type { Kubectl } from "./kubectl.js";
import { kindName, type Snapshot, type SnapshotObject } from "./snapshot.js";
import { type DeployedRelease, type FluxStatus, statusOf } from "./status.js";
import { churns, sortedRecord, summaryOfCrd, summaryOfObject } from "./summaries.js";

interface ListedKind {
  readonly group: string;
  readonly kind: string;
  readonly plural: string;
}

function kindsOf(group: string, ...kinds: string[]): ListedKind[] {
  const pluralOf = (kind: string): string => `${kind.toLowerCase().replace(/y$/, "ie").replace(/ss$/, "sse")}s`;
  return kinds.map((kind) => ({ group, kind, plural: pluralOf(kind) }));
}

/** The kinds that other objects refer to. */
const NAMED_KINDS: readonly ListedKind[] = [
  ...kindsOf("", "Namespace", "Secret", "ConfigMap", "ServiceAccount", "PersistentVolumeClaim", "Service"),
  ...kindsOf("storage.k8s.io", "StorageClass"),
  ...kindsOf("networking.k8s.io", "IngressClass"),
  ...kindsOf("scheduling.k8s.io", "PriorityClass"),
  ...kindsOf("node.k8s.io", "RuntimeClass"),
];
const FLUX_KINDS: readonly ListedKind[] = [
  ...kindsOf("kustomize.toolkit.fluxcd.io", "Kustomization"),
  ...kindsOf("helm.toolkit.fluxcd.io", "HelmRelease"),
  ...kindsOf("source.toolkit.fluxcd.io", "GitRepository", "OCIRepository", "HelmRepository", "Bucket", "HelmChart"),
];
export const CRDS: ListedKind = {
  group: "apiextensions.k8s.io",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
};
const DEPLOYMENTS: ListedKind = { group: "apps", kind: "Deployment", plural: "deployments" };

/** One of these can take a megabyte, so their pages are shorter. */
const LARGE_KINDS = ["Secret", "ConfigMap", CRDS.kind];

/** The files and default values of a chart as Helm stored it, which leaves out its subcharts. */
export interface DeployedChart {
  readonly files: ReadonlyMap<string, Buffer>;
  readonly values: JsonObject;
}

const CLUSTER_SCOPED = /^(Namespace|CustomResourceDefinition|\w+Class)$/;

type Named = Parameters<typeof describeObject>[0];

/** A cluster that is read through a context: all that a snapshot has, and the state that changes too often for one. */
export class LiveCluster {
  /** Of every Flux object, by `Kind namespace/name`. */
  readonly statuses = new Map<string, FluxStatus>();
  private readonly configMaps = new Map<string, JsonObject>();
  private readonly charts = new Map<string, Promise<DeployedChart | undefined>>();
  private readonly unread: string[] = [];
  private readonly partlyRead = new Map<string, string[]>();
  private apiVersions: string[] = [];

  constructor(private readonly kubectl: Kubectl) {}

  get context(): string {
    return this.kubectl.context;
  }

  statusOf(object: Named): FluxStatus | undefined {
    return this.statuses.get(describeObject(object));
  }

  /** Whether the account may see the Kustomizations where Flux keeps its root, so that it cannot have missed that. */
  seesRoot(): boolean {
    const kind = "Kustomization.kustomize.toolkit.fluxcd.io";
    return !this.unread.includes(kind) || (this.partlyRead.get(kind) ?? []).includes("flux-system");
  }

  dataOf(configMap: Named): JsonObject | undefined {
    return this.configMaps.get(describeObject(configMap));
  }

  /** Reads Helm's record of a release, and keeps only the chart. Undefined if that is not allowed. */
  chartOf({ storagePath }: DeployedRelease): Promise<DeployedChart | undefined> {
    return remember(this.charts, storagePath, async () => {
      const secret = await this.kubectl.get(storagePath);
      // Helm encodes the record once, and the API server once more.
      const encoded = Buffer.from(stringAt(secret, "data", "release") ?? "", "base64").toString();
      const record = orUndefined((): Json => {
        const options = { maxOutputLength: LIMITS.unpackedBytes };
        return JSON.parse(gunzipSync(Buffer.from(encoded, "base64"), options).toString());
      });
      const chart = objectAt(record, "chart");
      const files = [...listAt(chart, "templates"), ...listAt(chart, "files")].map(
        (file) => [stringAt(file, "name") ?? "", Buffer.from(stringAt(file, "data") ?? "", "base64")] as const,
      );
      return chart && { files: new Map(files), values: objectAt(chart, "values") ?? {} };
    });
  }

  async read(): Promise<Snapshot> {
    // One call goes first, so that an exec plugin asks for a login only once.
    const version = stringAt(await this.kubectl.get("/version"), "gitVersion");
    const kubeVersion = parseVersion(version ?? "")?.text;
    const groups = await this.kubectl.get("/apis");
    if (!kubeVersion || typeof groups === "string")
      throw this.kubectl.failure("it does not report its version and APIs");
    const served = listAt(groups, "groups").flatMap((group) => listAt(group, "versions"));
    this.apiVersions = ["v1", ...served.flatMap((each) => stringAt(each, "groupVersion") ?? [])].sort();

    const [crds = [], controllers = [], ...named] = await Promise.all([
      this.list(CRDS, (crd) => ({ ...crd, body: { metadata: crd.body.metadata ?? {}, spec: summaryOfCrd(crd) } })),
      this.list(DEPLOYMENTS, (deployment) => controllerDeployments([deployment])).then((all) => all?.flat()),
      ...NAMED_KINDS.map((kind) => this.namesOf(kind)),
    ]);
    const flux = await Promise.all(FLUX_KINDS.map((kind) => this.namesOf(kind, crds)));
    const objects = [...crds, ...controllers.map(({ object }) => object)];
    const others = crds.filter(({ body }) => !isBundledGroup(stringAt(body, "spec", "group") ?? ""));
    return {
      schemaVersion: 1,
      kubeVersion,
      fluxVersion: detectFlux(evidenceOfObjects(objects)).version?.text ?? null,
      controllers: sortedBy(controllers, ({ object }) => qualifiedName(object)).map(({ object, imagePath, args }) => ({
        namespace: object.namespace ?? "",
        name: object.name,
        image: stringAt(object.body, ...imagePath) ?? "",
        // An address such as --events-addr may hold a password.
        args: args.map((arg) => arg.replace(/\/\/[^/@]*@/, "//")),
      })),
      apiVersions: this.apiVersions,
      crds: sortedRecord(others.map(({ name, body }) => [name, objectAt(body, "spec") ?? {}])),
      objects: sortedRecord([...named, ...flux].filter((each) => each !== undefined)),
      unread: this.unread.sort(),
      ...(this.partlyRead.size > 0 && { partlyRead: sortedRecord(this.partlyRead) }),
    };
  }

  private async namesOf(
    kind: ListedKind,
    crds: readonly KubeObject[] = [],
  ): Promise<[string, Record<string, SnapshotObject>] | undefined> {
    const stored = listAt(crds.find(({ name }) => name === `${kind.plural}.${kind.group}`)?.body, "spec", "versions");
    const keep = (object: KubeObject): [string, SnapshotObject][] => {
      if (FLUX_KINDS.includes(kind)) this.statuses.set(describeObject(object), statusOf(object));
      if (kind.kind === "ConfigMap") this.configMaps.set(describeObject(object), objectAt(object.body, "data") ?? {});
      return churns(object) ? [] : [[qualifiedName(object), summaryOfObject(object)]];
    };
    const version = stringAt(
      stored.find((each) => objectAt(each)?.storage === true),
      "name",
    );
    const entries = await this.list(kind, keep, version);
    return entries && [kindName(kind), sortedRecord(entries.flat())];
  }

  /** Undefined if the account may not list the kind anywhere. */
  private async list<Item>(
    listed: ListedKind,
    keep: (object: KubeObject) => Item,
    version?: string,
  ): Promise<Item[] | undefined> {
    const everywhere = await this.listIn(undefined, listed, keep, version);
    if (everywhere) return everywhere;
    this.unread.push(kindName(listed));
    if (CLUSTER_SCOPED.test(listed.kind)) return undefined;
    // A tenant has rights in a namespace or two. Trying every one would fill the audit log with refusals.
    const namespaces = unique([(await this.kubectl.namespace()) ?? "flux-system", "flux-system"]).sort();
    const lists = await Promise.all(namespaces.map((namespace) => this.listIn(namespace, listed, keep, version)));
    const readable = namespaces.filter((_, index) => lists[index]);
    if (readable.length === 0) return undefined;
    this.partlyRead.set(kindName(listed), readable);
    return lists.flatMap((items) => items ?? []);
  }

  /** Undefined if that is forbidden. A kind that is not served has no objects. */
  private async listIn<Item>(
    namespace: string | undefined,
    { group, kind, plural }: ListedKind,
    keep: (object: KubeObject) => Item,
    version: string | undefined,
  ): Promise<Item[] | undefined> {
    // The kinds of one Flux group have different versions, so without its CRD each is tried, the newest first.
    const served = this.apiVersions.flatMap((each) => (each.startsWith(`${group}/`) ? each.split("/").slice(1) : []));
    const versions = group === "" ? ["v1"] : version ? [version] : served.sort(compareApiVersions).reverse();
    const query = {
      limit: LARGE_KINDS.includes(kind) ? "100" : "500",
      ...(kind === "Secret" && { fieldSelector: "type!=helm.sh/release.v1" }),
    };
    const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
    for (const name of versions) {
      const apiVersion = group ? `${group}/${name}` : name;
      const path = `/${group ? "apis" : "api"}/${apiVersion}${scope}/${plural}`;
      const items = await this.kubectl.list(path, query, (item) => keep(toKubeObject({ ...item, apiVersion, kind })));
      if (items !== "not-found") return items === "forbidden" ? undefined : items;
    }
    return [];
  }
}
