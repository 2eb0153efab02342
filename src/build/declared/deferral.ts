// An owner that a change does not touch stays unbuilt until something needs what it applies.

import { remember } from "../../lib/collections.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import { mayShowFlux } from "./flux-evidence.js";
import type { PendingOwner } from "./kustomization.js";
import type { Owner, Resource } from "./model.js";
import { Outline } from "./outline.js";

/** An owner that has not been built. */
export interface Deferred {
  readonly outline: Outline;
  /** Asks for the owner to be built. `Demands.settle` then repeats the work that is under way. */
  demand(): void;
}

/** The owners that one run has to build though the change does not touch them. */
export class Demands {
  private readonly byCluster = new Map<string, Set<string>>();
  private misses = 0;

  /** Whether the work that is under way needed a deferred owner, so that its result will be thrown away. */
  get hasMissed(): boolean {
    return this.misses > 0;
  }

  in(cluster: string): ReadonlySet<string> {
    return this.idsIn(cluster);
  }

  add(cluster: string, ownerId: string): void {
    this.idsIn(cluster).add(ownerId);
    this.misses++;
  }

  /**
   * Repeats `work` until it needs no deferred owner. `work` must build its clusters again each time, or return
   * undefined.
   */
  async settle<Result>(work: () => Promise<Result | undefined>): Promise<Result> {
    const outer = this.misses;
    for (;;) {
      this.misses = 0;
      const result = await work().catch((error) => {
        // An incomplete answer may be the cause.
        if (this.hasMissed) return undefined;
        throw error;
      });
      if (result === undefined || this.hasMissed) continue;
      this.misses = outer;
      return result;
    }
  }

  /** Runs `work`, which itself builds the owners that it demands. */
  async unwatched<Result>(work: () => Promise<Result>): Promise<Result> {
    const outer = this.misses;
    try {
      return await work();
    } finally {
      this.misses = outer;
    }
  }

  private idsIn(cluster: string): Set<string> {
    return remember(this.byCluster, cluster, () => new Set<string>());
  }
}

/** Objects of these kinds decide which owners there are, what they read, and which APIs the cluster serves. */
const ALWAYS_BUILT = new Set([
  ...["Kustomization", "ResourceSet", "ArtifactGenerator", "HelmChart"],
  ...["CustomResourceDefinition", "FluxInstance"],
]);

function mustBeBuilt(outline: Outline, inputs: BuildInputs): boolean {
  return (
    outline.kinds.some((kind) => ALWAYS_BUILT.has(kind)) ||
    // Only the object that such a chartRef names shows which files the release reads.
    outline.stringsAt("HelmRelease", "spec", "chartRef", "kind").some((kind) => kind !== "OCIRepository") ||
    mayShowFlux(outline, inputs)
  );
}

export type UnbuiltOwner = PendingOwner & Pick<Owner, "wantsFetch"> & { readonly inputs: BuildInputs };

/** The owner as a deferred one, or undefined if it must be built. Reading any result of its build calls `demand`. */
export function deferredOwner(owner: UnbuiltOwner, before: Owner | undefined, demand: () => void): Owner | undefined {
  // Such an owner has the same spec, variables and files as at the base.
  const isAsBefore = before?.inputs?.layers === owner.inputs.layers && before.variables?.hash === owner.variables?.hash;
  const known = isAsBefore && before.destination === owner.destination ? before.deferred?.outline : undefined;
  const outline = known ?? Outline.of(owner.inputs, owner);
  if (!outline || (!known && mustBeBuilt(outline, owner.inputs))) return undefined;
  const missed = <Value>(standIn: Value): Value => {
    demand();
    return standIn;
  };
  return {
    ...owner,
    deferred: { outline, demand },
    get state() {
      return missed("built" as const);
    },
    get objects() {
      return missed([]);
    },
    get problems() {
      return missed([]);
    },
    get builtWithout() {
      return missed(undefined);
    },
    get skips() {
      return missed([]);
    },
  };
}

/** An owner's objects, or none if it is deferred. */
export function builtObjectsOf(owner: Owner | undefined): readonly Resource[] {
  return !owner || owner.deferred ? [] : owner.objects;
}

/** The owners that are not deferred. */
export function builtOwnersOf({ owners }: { readonly owners: ReadonlyMap<string, Owner> }): Owner[] {
  return [...owners.values()].filter(({ deferred }) => !deferred);
}
