import { productsOf } from "../../../build/declared/made-elsewhere.js";
import type { Declared, Resource } from "../../../build/declared/model.js";
import { asTarget, referencesIn, type Target, targetOf } from "../../../build/references/references.js";
import { describeObject, isCrd } from "../../../flux/kube-object.js";
import { groupBy, sortedBy, uniqueBy } from "../../../lib/collections.js";
import { type FieldPath, stringAt } from "../../../lib/json.js";
import type { ClusterView } from "../inventory/view.js";

/** A field of `object` that depends on another object. */
export interface Link {
  readonly object: Resource;
  readonly path: FieldPath;
}

/** What depends on what, among a cluster's objects and those of the charts that were rendered. */
export class Dependents {
  private readonly declared: Declared;
  private readonly objects: readonly Resource[];
  private readonly references: ReadonlyMap<string, readonly (Link & { readonly ref: Target })[]>;

  constructor({ declared, objects }: ClusterView) {
    this.declared = declared;
    this.objects = sortedBy(objects, describeObject);
    this.references = groupBy(
      this.objects.flatMap((object) => referencesIn(declared, object)),
      ({ ref }) => ref.key,
    );
  }

  /** Also what depends on an object that a controller creates for the target. */
  of(target: Resource): Link[] {
    const targets = [asTarget(this.declared, target), ...productsOf(target).map((each) => targetOf(each))];
    const all = [...targets.flatMap(({ key }) => this.references.get(key) ?? []), ...this.contentsOf(target)];
    return uniqueBy(all, ({ object }) => object).filter(({ object }) => object.key !== target.key);
  }

  /** The references to objects that need not exist. */
  naming(isWanted: (target: Target) => boolean): Link[] {
    return uniqueBy(
      [...this.references.values()].flat().filter(({ ref }) => isWanted(ref)),
      ({ object }) => object,
    );
  }

  /** The objects in a Namespace, or of the kind that a CRD defines. */
  private contentsOf(holder: Resource): Link[] {
    const linked = (path: FieldPath, isIn: (object: Resource) => boolean): Link[] =>
      this.objects
        .filter((object) => object.target === holder.target && isIn(object))
        .map((object) => ({ object, path }));
    if (isCrd(holder)) {
      const [group, kind] = [stringAt(holder.body, "spec", "group"), stringAt(holder.body, "spec", "names", "kind")];
      return linked(["kind"], (object) => object.group === group && object.kind === kind);
    }
    if (holder.kind !== "Namespace" || holder.group !== "") return [];
    return [
      ...linked(["metadata", "namespace"], ({ namespace }) => namespace === holder.name),
      ...linked(["spec", "targetNamespace"], ({ body }) => stringAt(body, "spec", "targetNamespace") === holder.name),
    ];
  }
}
