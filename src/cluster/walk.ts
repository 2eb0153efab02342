import type { ClusterSettings } from "../config/settings.js";
import { type JsonObject, objectAt, stringAt } from "../core/json.js";
import { isFluxKustomization } from "../core/kube-object.js";
import { LIMITS } from "../core/limits.js";
import { clampPath, relativePath } from "../core/paths.js";
import type { MergeBehaviours } from "../kustomize/merge-spec.js";
import { repositoryIdentity } from "../sources/git-url.js";
import {
  type BuildOptions,
  buildKustomization,
  destinationOf,
  NOTHING_BUILT,
  type PendingApplier,
} from "./kustomization.js";
import {
  type AppliedObject,
  type Applier,
  type Cluster,
  type Entry,
  isBuilt,
  isUnknownText,
  type ObjectRef,
  type Side,
} from "./model.js";
import { ObjectIndex, refFrom } from "./object-index.js";
import { buildResourceSet } from "./resource-set.js";
import { SourceResolver } from "./source-resolver.js";
import { variablesOf } from "./variables.js";
import type { Workspace } from "./workspace.js";

export interface WalkRequest {
  readonly workspace: Workspace;
  readonly entry: Entry;
  readonly side: Side;
  readonly settings: ClusterSettings;
  readonly behaviours: MergeBehaviours;
  /** Whether what an applier needs from other repositories may be fetched. */
  readonly fetches: (applierId: string) => boolean;
  /** What the cluster ran before. An applier that does not build leaves these objects running. */
  readonly previous?: Cluster;
  /** Build only these appliers. */
  readonly only?: ReadonlySet<string>;
}

/** An applier that the objects found so far call for. */
interface Wanted extends ObjectRef {
  readonly id: string;
  readonly manifest: AppliedObject | undefined;
  readonly spec: JsonObject;
  readonly parentId: string | undefined;
  readonly depth: number;
  readonly scan?: BuildOptions["scan"];
}

interface Job {
  readonly wanted: Wanted;
  /** Moves whenever the applier has to be built again. */
  readonly signature: string;
  /** It lacks a source or variables that another build may yet bring. */
  readonly isWaiting: boolean;
  readonly run: () => Promise<Applier>;
}

export const ROOT_ID = "root";
const DEFAULT_SOURCE: ObjectRef = { target: "", kind: "GitRepository", namespace: "flux-system", name: "flux-system" };

function isApplierManifest(object: AppliedObject): boolean {
  return isFluxKustomization(object) || (object.kind === "ResourceSet" && object.group === "fluxcd.controlplane.io");
}

/**
 * Builds a cluster from its entry. Each build may bring more Kustomizations, sources and variables, even for
 * itself, so rounds go on until nothing that an applier depends on has moved.
 */
export class ClusterWalk {
  private readonly request: WalkRequest;
  private readonly built = new Map<string, { signature: string; applier: Applier }>();
  private rootManifest: AppliedObject | undefined;

  constructor(request: WalkRequest) {
    this.request = request;
  }

  async run(): Promise<Pick<Cluster, "appliers" | "index" | "sources">> {
    for (let round = 0; ; round++) {
      const wanted = this.wantedNow();
      const appliers = new Map(
        wanted.flatMap(({ id }) => (this.built.has(id) ? [[id, this.built.get(id)?.applier as Applier] as const] : [])),
      );
      const index = new ObjectIndex([...appliers.values()].flatMap(({ objects }) => objects));
      const rootRef = this.rootRef(wanted[0]);
      const sources = new SourceResolver({ ...this.request, index, rootRef });
      const jobs = await Promise.all(wanted.map((each) => this.jobFor(each, index, sources, rootRef)));
      const due = dueJobs(jobs.filter(({ wanted, signature }) => this.built.get(wanted.id)?.signature !== signature));
      if (due.length === 0) return { appliers, index, sources };
      if (round > 4 * LIMITS.depth) {
        for (const { wanted } of due) {
          const applier = appliers.get(wanted.id);
          if (applier)
            appliers.set(wanted.id, {
              ...applier,
              state: "skipped",
              skips: ["its output keeps changing its own spec or variables"],
            });
        }
        return { appliers, index, sources };
      }
      await Promise.all(
        due.map(async ({ wanted, signature, run }) =>
          this.built.set(wanted.id, { signature, applier: this.keepRunning(await run()) }),
        ),
      );
    }
  }

  private keepRunning(applier: Applier): Applier {
    const before = this.request.previous?.appliers.get(applier.id);
    return isBuilt(applier) || !before ? applier : { ...applier, objects: before.objects };
  }

  private rootRef(root: Wanted | undefined): ObjectRef {
    const named = objectAt(root?.spec, "sourceRef");
    return root && named ? refFrom(root, named) : (this.request.entry.rootSource ?? DEFAULT_SOURCE);
  }

  /** The roots, and breadth first whatever their latest builds define. */
  private wantedNow(): Wanted[] {
    const wanted = this.roots();
    const seen = new Set<string>();
    let root: AppliedObject | undefined;
    for (const parent of wanted) {
      for (const manifest of this.built.get(parent.id)?.applier.objects ?? []) {
        if (!isApplierManifest(manifest) || seen.has(manifest.key)) continue;
        seen.add(manifest.key);
        const { key: id, kind, namespace, name, target } = manifest;
        if (!root && this.isRootManifest(manifest)) root = manifest;
        else if (this.request.only?.has(id) ?? true) {
          const spec = objectAt(manifest.body, "spec") ?? {};
          wanted.push({
            id,
            kind,
            namespace,
            name,
            target,
            manifest,
            spec,
            parentId: parent.id,
            depth: parent.depth + 1,
          });
        }
      }
    }
    // The root keeps the spec that it last gave itself, also if that spec breaks its build.
    this.rootManifest = root ?? this.rootManifest;
    return root ? [...this.roots(), ...wanted.slice(1)] : wanted;
  }

  private roots(): Wanted[] {
    const { entry } = this.request;
    const shared = { kind: "Kustomization", target: "", manifest: this.rootManifest, parentId: undefined, depth: 0 };
    if (entry.parts) {
      return entry.parts.map(({ directory, files }) => {
        const name = `(inferred for ${directory || "the root"})`;
        const isShared = entry.parts?.some((other) => other.directory === directory && other.files !== files);
        return {
          ...shared,
          id: `${ROOT_ID}:${isShared ? files : directory}`,
          namespace: null,
          name,
          spec: { path: directory },
          scan: files,
        };
      });
    }
    if (this.rootManifest) {
      const { namespace, name, body } = this.rootManifest;
      return [{ ...shared, id: ROOT_ID, namespace, name, spec: objectAt(body, "spec") ?? {} }];
    }
    const { namespace, name, spec } = entry.root;
    const scan = entry.declaredAt ? undefined : "lenient";
    return [
      { ...shared, id: ROOT_ID, namespace, name: name ?? `(inferred for ${entry.path || "the root"})`, spec, scan },
    ];
  }

  private isRootManifest(manifest: AppliedObject): boolean {
    const { entry, workspace } = this.request;
    const spec = objectAt(manifest.body, "spec") ?? {};
    if (entry.parts || !isFluxKustomization(manifest) || destinationOf(manifest, spec) !== "") return false;
    if (entry.root.name !== undefined) {
      return manifest.name === entry.root.name && (entry.root.namespace ?? manifest.namespace) === manifest.namespace;
    }
    if (clampPath(stringAt(spec, "path") ?? "") !== clampPath(relativePath(entry.sourceRoot, entry.path))) return false;
    const objects = [...this.built.values()].flatMap(({ applier }) => applier.objects);
    const source = new ObjectIndex(objects).find(refFrom(manifest, spec.sourceRef));
    const url = stringAt(source?.body, "spec", "url");
    if (!source || !url || isUnknownText(source, url) || manifest.name === "flux-system") return true;
    return workspace.revisions.remoteUrls.map(repositoryIdentity).includes(repositoryIdentity(url));
  }

  private async jobFor(wanted: Wanted, index: ObjectIndex, sources: SourceResolver, rootRef: ObjectRef): Promise<Job> {
    const { workspace, entry, settings, behaviours, fetches } = this.request;
    const { id, namespace, name, target, manifest, spec, parentId } = wanted;
    const isUnseen = !manifest && entry.isUnseen;
    const destination = destinationOf(wanted, spec);
    const own = `${manifest?.digest}|${JSON.stringify(manifest?.unknowns)}|${parentId}`;
    const common = { id, namespace, name, target, manifest, spec, parentId, isUnseen, destination };
    const plain: PendingApplier = { ...common, kind: "Kustomization", source: undefined, variables: undefined };
    if (wanted.depth > LIMITS.depth) {
      const cause = `it is nested deeper than the limit of ${LIMITS.depth} Kustomizations`;
      const problems = [
        { rule: "build-failed", cause, help: "flatten the hierarchy", places: [], specPath: ["path"] },
      ] as const;
      return {
        wanted,
        signature: own,
        isWaiting: false,
        run: async () => ({ ...plain, ...NOTHING_BUILT, state: "failed", problems }),
      };
    }
    if (manifest?.kind === "ResourceSet") {
      const applier = buildResourceSet({ ...plain, kind: "ResourceSet" }, manifest, index);
      const signature = [own, ...applier.skips, ...applier.objects.map(({ digest }) => digest)].join();
      return { wanted, signature, isWaiting: false, run: async () => applier };
    }
    const fetch = fetches(id);
    const sourceRef = parentId === undefined ? rootRef : refFrom(wanted, spec.sourceRef);
    const source = await sources.resolve(sourceRef, { path: stringAt(spec, "path") ?? "", fetch });
    const variables = variablesOf({ ...wanted, isUnseen }, index, settings.variables);
    const lacksSource = source.chain.length === 0 && !sources.isRootSource(sourceRef);
    return {
      wanted,
      signature: [
        own,
        source.signature,
        source.relation,
        source.revision,
        source.unread?.reason,
        variables?.signature,
      ].join("|"),
      isWaiting: lacksSource || (variables?.unreadable.length ?? 0) > 0,
      run: () =>
        buildKustomization(workspace, { ...plain, source, variables }, { behaviours, fetch, scan: wanted.scan }),
    };
  }
}

/** The stale jobs that are worth running now: not below another stale one, and not waiting while others can go. */
function dueJobs(stale: readonly Job[]): Job[] {
  const staleIds = new Set(stale.map(({ wanted }) => wanted.id));
  const topmost = stale.filter(({ wanted }) => !staleIds.has(wanted.parentId ?? ""));
  const ready = topmost.filter(({ isWaiting }) => !isWaiting);
  return ready.length > 0 ? ready : topmost;
}
