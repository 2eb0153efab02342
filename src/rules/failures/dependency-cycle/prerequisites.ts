// Flux applies in stages: CRDs and Namespaces, then classes, then the rest. It dry-runs a whole stage before it applies
// any of it, so an object whose CRD, namespace or account is still missing holds back everything beside it.

import { isFromChart, type Resource } from "../../../build/declared/model.js";
import { partsOf, type Release } from "../../../build/helm/release.js";
import { fieldLocations } from "../../../build/origins/locate.js";
import type { ApiProblem } from "../../../flux/api/api-problem.js";
import { describeObject, isFluxKustomization } from "../../../flux/kube-object.js";
import { type FieldPath, stringAt } from "../../../lib/json.js";
import type { Cluster, Lookup } from "../../../plan/cluster.js";
import { failsRelease, type ProblemDetails } from "../../../plan/problem.js";
import { touchOn } from "../../../plan/touched.js";
import type { ClusterContext } from "../../rule.js";
import { changedInCharts, hintsFor, isCustomResource, problemsWith } from "../../shared/custom-resources.js";
import type { Wait } from "./waits.js";

type Target = Pick<Wait, "to" | "until">;

/** The CRD that an object is waiting for, and how the API server refuses the object until then. */
interface AwaitedCrd {
  readonly crd: Resource;
  readonly path: FieldPath;
  readonly fluxSays?: string;
}

export class Prerequisites {
  constructor(
    private readonly context: ClusterContext,
    private readonly isCreated: (object: Resource) => boolean,
  ) {}

  /** What the owners of the changed objects wait for because of those objects. */
  async waits(): Promise<Wait[]> {
    const objects = this.context.resources.filter((object) => object.target === "" && !isFromChart(object));
    const waits = objects.flatMap((object) => [...this.namespaceWaits(object), ...this.accountWaits(object)]);
    for (const object of objects) waits.push(...(await this.crdWaits(object)));
    return waits;
  }

  /** Helm looks up every kind of a release before it creates anything, so a CRD in templates/ comes too late. */
  async inCharts(): Promise<ProblemDetails[]> {
    if (!this.context.before) return [];
    const problems: ProblemDetails[] = [];
    for (const object of await changedInCharts(this.context)) {
      const { provenance } = object;
      const { crd, path = [] } = (await this.awaitedCrd(object)) ?? {};
      const isTemplated = (each: Resource): boolean => "role" in each && each.role === "resource";
      if (!crd || !("release" in provenance) || crd.ownerId !== object.ownerId) continue;
      if (!isTemplated(crd) || !isTemplated(object) || path[0] !== "apiVersion") continue;
      problems.push({
        ...failsRelease(provenance.release),
        detail: object.kind,
        message: `the chart of ${describeObject(provenance.release)} renders ${describeObject(object)} together with the CRD that it needs, so Helm can create neither`,
        help: "move the CRD to the chart's crds/ directory, or deploy it in an earlier merge",
        notes: [`Helm will log: no matches for kind "${object.kind}" in version "${object.apiVersion}"`],
        locations: fieldLocations(object, ["kind"]),
      });
    }
    return problems;
  }

  private wait(object: Resource, path: FieldPath, target: Target, needs: string, fluxSays?: string): Wait[] {
    const owner = this.context.declared.owners.get(object.ownerId);
    if (!owner || owner.kind === "HelmRelease") return [];
    const at = { object, path, label: `needs ${needs}` };
    return [{ ...target, from: { ...owner, key: owner.id }, kind: "prerequisite", object, at, needs, fluxSays }];
  }

  /** The new object of this name, unless the cluster may have it already or several owners apply it. */
  private created(kind: string, namespace: string | null, name: string): Resource | undefined {
    const { declared } = this.context;
    const object = declared.index.find({ target: "", kind, namespace, name });
    if (!object || !this.isCreated(object)) return undefined;
    return declared.index.byKey.get(object.key)?.length === 1 ? object : undefined;
  }

  /** Whether `--custom-apply-stage-kinds` has Flux apply this kind ahead of the rest. */
  private isAppliedEarlier({ kind }: Pick<Resource, "kind">): boolean {
    const kinds = this.context.declared.install.flagValue("kustomize-controller", "custom-apply-stage-kinds");
    return kinds?.split(",").some((each) => each.trim().split("/").at(-1) === kind) ?? false;
  }

  private namespaceWaits(object: Resource): Wait[] {
    const { namespace: name, ownerId } = object;
    if (!name || /^(default|flux-system|kube-.*)$/.test(name) || !this.isCreated(object)) return [];
    const namespace = this.created("Namespace", null, name);
    if (!namespace || namespace.ownerId === ownerId) return [];
    const { before, declared } = this.context;
    // A namespace that was in use before Git had its manifest is there already, as is the one that Flux runs in.
    if (before?.declared.index.someMentioning(`"${name}"`, () => true) || declared.clusterRoot.root.namespace === name)
      return [];
    const target: Target = { to: namespace.ownerId, until: "applied" };
    return this.wait(
      object,
      ["metadata", "namespace"],
      target,
      describeObject(namespace),
      `namespaces "${name}" not found`,
    );
  }

  private accountWaits(object: Resource): Wait[] {
    const name = stringAt(object.body, "spec", "serviceAccountName");
    const isPod = object.kind === "Pod" && object.group === "";
    if (!name || name === "default" || !(isPod || isFluxKustomization(object))) return [];
    const account = this.created("ServiceAccount", object.namespace, name);
    if (!account || this.context.before?.declared.index.mentioning(`"serviceAccountName":"${name}"`).length) return [];
    const [path, needs] = [["spec", "serviceAccountName"], describeObject(account)];
    const target: Target = { to: account.ownerId, until: "applied" };
    if (isPod) {
      if (account.ownerId === object.ownerId && this.isAppliedEarlier(account)) return [];
      return this.wait(object, path, target, needs, `error looking up service account ${object.namespace}/${name}`);
    }
    // Flux can act as an account that does not exist yet, if something else has given that name its rights.
    const bindings = this.context.declared.index.mentioning(name).filter(({ kind }) => kind.endsWith("RoleBinding"));
    if (bindings.length === 0 || bindings.some((each) => each.ownerId !== account.ownerId || !this.isCreated(each)))
      return [];
    return [
      { ...target, from: object, kind: "prerequisite", object, at: { object, path, label: `needs ${needs}` }, needs },
    ];
  }

  /** The CRDs that a cluster has for the object, and why they refuse it, if they do. */
  private async answerOf(
    cluster: Cluster,
    object: Resource,
  ): Promise<Lookup<{ crds: readonly Resource[]; refusal?: ApiProblem }>> {
    const schema = await cluster.schema(object, hintsFor(this.context, object));
    if (!("found" in schema)) return schema;
    const problems = await problemsWith(schema.found.api, object, this.context);
    const refusal = problems.find(({ rule }) => rule === "api-not-served" || rule === "schema-invalid");
    return { found: { crds: schema.found.crds, refusal } };
  }

  /** Set if the CRD of the head accepts the object, and the cluster refuses it until that CRD arrives. */
  private async awaitedCrd(object: Resource): Promise<AwaitedCrd | undefined> {
    const { cluster, before, declared } = this.context;
    if (!isCustomResource(cluster, object)) return undefined;
    const now = await this.answerOf(cluster, object);
    const [crd, other] = "found" in now && !now.found.refusal ? now.found.crds : [];
    if (!crd || other || declared.facts.isExternal(crd)) return undefined;
    const old = before && (await this.answerOf(before, object));
    if (old && "unknown" in old) return undefined;
    if (old && "found" in old) return old.found.refusal && { ...old.found.refusal, crd };
    // Something outside Git has installed the CRD if the kind is in use already, or if the facts say so.
    const isInstalled =
      before?.declared.index.ofKind(object.kind, object.group).length ||
      (declared.facts.crdOf(object) !== "absent" &&
        declared.facts.apiVersions().some((api) => api.startsWith(object.apiVersion)));
    const fluxSays = `no matches for kind "${object.kind}" in version "${object.apiVersion}"`;
    return isInstalled ? undefined : { crd, path: ["apiVersion"], fluxSays };
  }

  private async crdWaits(object: Resource): Promise<Wait[]> {
    const awaited = await this.awaitedCrd(object);
    if (!awaited) return [];
    const { crd, path, fluxSays } = awaited;
    const release = this.context.releases.find((each) => each.object.key === crd.ownerId);
    if (!release) {
      const isInTime = isFromChart(crd) || crd.ownerId === object.ownerId;
      const target: Target = { to: crd.ownerId, until: "applied" };
      return isInTime ? [] : this.wait(object, path, target, `the CRD ${crd.name}`, fluxSays);
    }
    const target = await this.deploymentOf(release);
    if (!target || (release.object.ownerId === object.ownerId && this.isAppliedEarlier(release.object))) return [];
    return this.wait(object, path, target, `the CRD that ${describeObject(release.object)} brings`, fluxSays);
  }

  /** What has to happen before Helm deploys the release. Undefined if more than one thing can make it run. */
  private async deploymentOf(release: Release): Promise<Target | undefined> {
    const { object } = release;
    if (this.isCreated(object)) return { to: object.key, until: "ready" };
    const { before } = this.context;
    const old = before?.release(object.key);
    if (!before || !old || (await touchOn(old, release)).chartEdits.length > 0) return undefined;
    const edited = partsOf(release).filter(({ key, hash }) => before.declared.index.get(key)?.hash !== hash);
    const [to, other] = new Set(edited.map(({ ownerId }) => ownerId));
    return to && !other ? { to, until: "applied" } : undefined;
  }
}
