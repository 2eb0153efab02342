// The one place that decides whether the cluster lacks an object, and on what evidence. An object that is not in Git
// may be created elsewhere, so its absence from Git is never enough.

import { builtOwnersOf } from "../../../build/declared/deferral.js";
import {
  isMadeByAnyOf,
  type Product,
  possibleMakers,
  productFor,
  productsOf,
} from "../../../build/declared/made-elsewhere.js";
import type { Declared, Owner, Resource } from "../../../build/declared/model.js";
import { objectKey } from "../../../build/declared/resource-index.js";
import { asTarget, keysWanted, type Reference, type Target, targetOf } from "../../../build/references/references.js";
import { isDefaultRole } from "../../../flux/rbac/default-roles.js";
import { lazy } from "../../../lib/collections.js";
import type { KnownObject } from "../../../load/cluster-facts/facts.js";
import { isOwnerEdited } from "../../../plan/touched.js";
import type { ClusterContext } from "../../rule.js";
import { belongsToOperator, lacksValues } from "../../shared/checked-resources.js";
import { mayBeMadeFor, type NearMiss, nearMissOf } from "./near-misses.js";

/** The change deletes the target, or the object that a controller made it for. */
export interface Loss {
  readonly target: Target;
  readonly object: Resource;
  readonly product?: Product;
}

export type Presence =
  | {
      readonly is: "present";
      readonly object?: Resource;
      readonly product?: Product;
      readonly keys?: readonly string[];
    }
  /** Neither Git nor what was read from the cluster has it. */
  | { readonly is: "absent" }
  | { readonly is: "lost"; readonly loss: Loss }
  | { readonly is: "misnamed"; readonly nearMiss: NearMiss }
  | { readonly is: "unknown" };

/** The custom kinds in the table of references that are known to be namespaced. */
const FAMILIAR_KINDS = ["Gateway", "Issuer", "SecretStore", "Rollout", "Certificate", "ExternalSecret"];

const PRESENT: Presence = { is: "present" };
const UNKNOWN: Presence = { is: "unknown" };

/** Objects that Kubernetes or Flux creates by itself. */
function isBuiltIn({ sources, owners }: Declared, ref: Target): boolean {
  const { kind, name } = ref;
  if (kind === "ServiceAccount") return name === "default";
  if (kind === "ConfigMap") return name === "kube-root-ca.crt" || name === "openshift-service-ca.crt";
  if (kind === "Service") return name === "kubernetes" && ref.namespace === "default";
  if (kind === "PriorityClass") return name.startsWith("system-");
  if (kind === "ClusterRole") return isDefaultRole(name) || name.startsWith("system:");
  if (kind === "Role") return ref.namespace === "kube-system" && /^system:|^extension-apiserver-/.test(name);
  if (kind === "Namespace") return /^(default|kube-(system|public|node-lease))$/.test(name);
  if (kind === "ExternalArtifact") return Boolean(sources.generatorOf(ref));
  if (kind === "Kustomization")
    return [...owners.values()].some((each) => !each.manifest && objectKey(each) === ref.key);
  return sources.isRootSource(ref);
}

/** Whether the targets of references exist in one cluster, once the change is merged. */
export class Targets {
  private readonly context: ClusterContext;
  private readonly changed: ReadonlyMap<string, Resource>;
  /** By the key of what is lost. */
  readonly losses: ReadonlyMap<string, Loss>;

  constructor(context: ClusterContext) {
    const { changes, deleted } = context;
    this.context = context;
    this.changed = new Map(changes.map(({ after }) => [after.key, after]));
    const stillMade = new Set([...this.changed.values()].flatMap(productsOf).map((each) => objectKey(each)));
    const products = [...deleted.values(), ...changes.flatMap(({ before }) => before ?? [])]
      .flatMap(productsOf)
      .filter((product) => product.fate !== "stays" && !stillMade.has(objectKey(product)));
    const losses: Loss[] = [
      ...products.map((product) => ({ target: targetOf(product), object: product.maker, product })),
      ...[...deleted.values()].map((object) => ({ target: asTarget(context.declared, object), object })),
    ];
    this.losses = new Map(losses.map((loss) => [loss.target.key, loss]));
  }

  async presenceOf(reference: Reference): Promise<Presence> {
    const { cluster, declared } = this.context;
    const { ref, role } = reference;
    const object = this.declaredAs(ref);
    if (object) return { is: "present", object };
    if (declared.facts.isExternal(ref)) return PRESENT;
    const loss = this.losses.get(ref.key);
    if (isBuiltIn(declared, ref)) return PRESENT;

    // What a chart's object names is most often in the same chart.
    const own = "release" in reference.object.provenance && (await cluster.renderedBy(reference.object.ownerId));
    const siblings = this.surviving(own && "found" in own ? own.found : []);
    const sibling = siblings.find(({ key }) => key === ref.key);
    if (sibling) return { is: "present", object: sibling };
    const made = this.madeBy([...siblings, ...possibleMakers(cluster.applied, ref)], ref);
    if (made) return made;

    const known = loss ? undefined : cluster.known(ref);
    if (typeof known === "object") return this.withKnownKeys(reference, known);
    const isAbsent = known === "absent" && !lacksValues(reference.object);

    // Charts are rendered only once there is something to report.
    const nearMiss =
      loss || lacksValues(reference.object) ? undefined : await nearMissOf(this.context, reference, siblings);
    if (!loss && !nearMiss && !isAbsent) return this.unlessRendered(reference);
    const lookup = await cluster.get(ref, ref.group);
    if ("found" in lookup && this.surviving([lookup.found]).length > 0) return { is: "present", object: lookup.found };
    const rendered = await cluster.renderedByAll(ref.namespace === null ? [] : cluster.releasesIn(ref));
    const madeInChart = this.madeBy(rendered.found, ref);
    if (madeInChart) return madeInChart;
    if (loss) return role !== "input" && (await this.mayBeReplaced(ref)) ? UNKNOWN : { is: "lost", loss };
    if (isAbsent && !(await this.mayBeReplaced(ref, role === "input" ? reference.object : undefined)))
      return nearMiss && !nearMiss.isWeak ? { is: "misnamed", nearMiss } : { is: "absent" };
    const mayBeInChart = "unknown" in lookup && role !== "input" && !nearMiss?.isSure;
    return nearMiss && !mayBeInChart ? { is: "misnamed", nearMiss } : UNKNOWN;
  }

  /** The cluster's keys count unless this change may add to them. */
  private async withKnownKeys(reference: Reference, { keys }: KnownObject): Promise<Presence> {
    const { ref } = reference;
    if (!keys || keysWanted(reference).every(({ value }) => keys.includes(String(value)))) return PRESENT;
    const rendered = await this.context.cluster.get(ref, ref.group);
    if ("found" in rendered) return { is: "present", object: rendered.found };
    return (await this.mayBeReplaced(ref)) ? PRESENT : { is: "present", keys };
  }

  /** The object as the head declares it, or as it stays in the cluster. */
  private declaredAs(ref: Target): Resource | undefined {
    const { cluster, declared, deleted } = this.context;
    const { key, kind, group } = ref;
    const exact =
      this.changed.get(key) ?? (deleted.has(key) ? undefined : (declared.index.get(key) ?? cluster.applied.get(key)));
    if (exact || declared.api.scopeOf(group, kind) || !belongsToOperator(ref)) return exact;
    // The kind may be cluster-scoped, and then neither namespace counts.
    const isIt = (each: Resource): boolean => each.kind === kind && each.group === group && each.name === ref.name;
    const mayBeClusterScoped = ref.namespace === null || !FAMILIAR_KINDS.includes(kind);
    return mayBeClusterScoped ? this.surviving(declared.index.mentioning(ref.name, kind)).find(isIt) : undefined;
  }

  /** A Kustomization that fails still has the objects that it is about to prune or edit. */
  private surviving(objects: readonly Resource[]): Resource[] {
    const { deleted } = this.context;
    return objects
      .filter(({ key, ownerId }) => deleted.get(key)?.ownerId !== ownerId)
      .map((object) => this.changed.get(object.key) ?? object);
  }

  private madeBy(candidates: readonly Resource[], ref: Target): Presence | undefined {
    const objects = this.surviving(candidates);
    return isMadeByAnyOf(objects, ref) ? { is: "present", product: productFor(objects, ref) } : undefined;
  }

  /** The chart that an object is named after shows its keys and ports, and that it need not be listed as not checked. */
  private async unlessRendered({ ref, role }: Reference): Promise<Presence> {
    const { cluster } = this.context;
    if (role === "input" || ref.namespace === null) return UNKNOWN;
    const likely = cluster.releasesNamed(ref, (name) => ref.name.includes(name));
    const found = this.surviving((await cluster.renderedByAll(likely)).found);
    const object = found.find(({ key }) => key === ref.key);
    return object ? { is: "present", object } : (this.madeBy(found, ref) ?? UNKNOWN);
  }

  /** Whether the same change adds something that preflux cannot see into, and that may now create the object. */
  async mayBeReplaced(ref: Target, waiting?: Resource): Promise<boolean> {
    const { cluster, releases, changes } = this.context;
    const isNear = (namespace: string | null): boolean => (ref.namespace ?? namespace) === namespace;
    const isOperator = ({ before, after }: (typeof changes)[number]): boolean =>
      !before && isNear(after.namespace) && mayBeMadeFor(after, ref);
    if (this.editsUnreadOwner() || changes.some(isOperator)) return true;
    return (
      (
        await cluster.renderedByAll(
          releases.filter(({ object, identity }) => object.key !== waiting?.key && isNear(identity.namespace)),
        )
      ).unknown !== undefined
    );
  }

  private readonly editsUnreadOwner = lazy((): boolean => {
    const { declared, before } = this.context;
    const isEdited = (owner: Owner): boolean => isOwnerEdited(before?.declared.owners.get(owner.id), owner);
    return builtOwnersOf(declared).some((owner) => ["skipped", "partial"].includes(owner.state) && isEdited(owner));
  });
}
