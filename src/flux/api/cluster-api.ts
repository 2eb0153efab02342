import { groupBy, lazy, remember, unique } from "../../lib/collections.js";
import { sha256 } from "../../lib/hash.js";
import { type JsonObject, sameJson, startsWithPath } from "../../lib/json.js";
import type { Version } from "../../lib/version.js";
import { type KubeObject, splitApiVersion } from "../kube-object.js";
import { withBuiltInDefaults } from "../tables/built-in-defaults.js";
import { builtInKinds, type Scope } from "../tables/built-in-kinds.js";
import { compareApiVersions, controllerOf, fluxKinds, isFluxGroup } from "../tables/lifecycle.js";
import type { ApiProblem, IsUnknown } from "./api-problem.js";
import { withDefaults } from "./schema.js";
import { builtInServingProblem } from "./serving/built-in.js";
import { CrdDefinition } from "./serving/crd-definition.js";
import type { KindDefinition } from "./serving/definition.js";
import { droppedProblem, withoutFields } from "./serving/dropped.js";
import { FluxDefinition, OPERATOR_KINDS, unknownFluxKindProblem } from "./serving/flux-definition.js";

export interface ApiInputs {
  readonly flux: Version | null;
  /** The version comes from a flag or the config, so the bundled data overrides Flux's CRDs in the repository. */
  readonly fluxIsExplicit: boolean;
  readonly components: ReadonlySet<string> | null;
  readonly kube: Version | null;
  readonly crds: readonly KubeObject[];
}

/** The scope of a kind of Kubernetes, Flux or Flux Operator. */
export function scopeOfKnownKind(group: string, kind: string): Scope | undefined {
  if (group === "fluxcd.controlplane.io") return OPERATOR_KINDS.includes(kind) ? "namespaced" : undefined;
  return builtInKinds().get(`${group}/${kind}`)?.scope ?? (controllerOf(group, kind) ? "namespaced" : undefined);
}

const builtInGroups = lazy(() => new Set([...builtInKinds().values()].map(({ group }) => group)));

/** Whether the group is Kubernetes', Flux's or Flux Operator's. */
export function isBundledGroup(group: string): boolean {
  return builtInGroups().has(group) || isFluxGroup(group) || group === "fluxcd.controlplane.io";
}

function weightOf(problems: readonly (ApiProblem | undefined)[]): number {
  return problems.reduce((sum, each) => sum + (each ? (each.rule === "api-deprecated" ? 1 : 2) : 0), 0);
}

/** If a kind has several CRDs, Git does not show which one the cluster has, so the least severe result is used. */
function mildest<Result>(results: readonly Result[], weigh: (result: Result) => number): Result | undefined {
  return results.toSorted((a, b) => weigh(a) - weigh(b))[0];
}

/** Predicts how one cluster's API server responds to an object. */
export class ClusterApi {
  private readonly crds: ReadonlyMap<string, readonly CrdDefinition[]>;
  private readonly definitions = new Map<string, readonly KindDefinition[]>();
  private readonly storedBodies = new WeakMap<JsonObject, JsonObject>();
  private readonly problems = new WeakMap<IsUnknown, WeakMap<JsonObject, Promise<ApiProblem[]>>>();
  private knownFingerprint: string | undefined;
  private knownApiVersions: readonly string[] | undefined;

  constructor(
    private readonly inputs: ApiInputs,
    definitions: readonly CrdDefinition[] = inputs.crds.map(CrdDefinition.of),
  ) {
    const isOverridden = ({ group, kind }: CrdDefinition): boolean =>
      inputs.fluxIsExplicit && controllerOf(group, kind) !== undefined;
    const crds = definitions.filter((crd) => crd.isUsable && !isOverridden(crd));
    this.crds = groupBy(unique(crds), (crd) => `${crd.group}/${crd.kind}`);
  }

  /** The same cluster with these CRDs in place of the repository's. */
  withCrds(definitions: readonly CrdDefinition[]): ClusterApi {
    return new ClusterApi(this.inputs, definitions);
  }

  /** Whether the object is of another project's kind. Its group then has a dot, and is not one that is bundled. */
  needsCrd(object: KubeObject): boolean {
    const { group, kind } = object;
    if (!group.includes(".") || isBundledGroup(group)) return false;
    return this.crds.has(`${group}/${kind}`) || this.servingProblem(object) === undefined;
  }

  /** Two instances with the same fingerprint give the same answers. */
  get fingerprint(): string {
    if (this.knownFingerprint === undefined) {
      const { flux, kube, components } = this.inputs;
      const crds = unique([...this.crds.values()].flat().map((crd) => crd.hash())).sort();
      this.knownFingerprint = sha256(
        JSON.stringify([flux?.text, kube?.text, components && [...components].sort(), crds]),
      );
    }
    return this.knownFingerprint;
  }

  /** `group/version` and `group/version/Kind` of Flux's and the repository's CRDs, for `helm --api-versions`. */
  get crdApiVersions(): readonly string[] {
    this.knownApiVersions ??= unique(
      [...fluxKinds(), ...[...this.crds.values()].flat()].flatMap(({ group, kind }) =>
        (this.servedVersions(group, kind) ?? []).flatMap((name) => [`${group}/${name}`, `${group}/${name}/${kind}`]),
      ),
    ).sort();
    return this.knownApiVersions;
  }

  scopeOf(group: string, kind: string): Scope | undefined {
    const [scope, other] = unique(this.crds.get(`${group}/${kind}`)?.map((crd) => crd.scope) ?? []);
    return other ? undefined : (scope ?? scopeOfKnownKind(group, kind));
  }

  /** Oldest first. Undefined for a kind that is neither Flux's nor defined in the repository. */
  servedVersions(group: string, kind: string): readonly string[] | undefined {
    const definitions = this.definitionsOf(group, kind);
    if (definitions.length === 0) return undefined;
    return unique(definitions.flatMap((definition) => definition.served)).sort(compareApiVersions);
  }

  servingProblem(object: KubeObject): ApiProblem | undefined {
    if (object.apiVersion.includes("${") || object.kind.includes("${")) return undefined;
    const { flux, kube } = this.inputs;
    const results = this.definitionsOf(object.group, object.kind).map((each) => [each.servingProblem(object)]);
    if (results.length > 0) return mildest(results, weightOf)?.[0];
    return unknownFluxKindProblem(object, flux) ?? builtInServingProblem(object, flux, kube);
  }

  /** Everything wrong with a built object. Results are remembered for each body and `isUnknown` function. */
  problemsOf(object: KubeObject, isUnknown: IsUnknown): Promise<ApiProblem[]> {
    const byBody = remember(this.problems, isUnknown, () => new WeakMap<JsonObject, Promise<ApiProblem[]>>());
    return remember(byBody, object.body, async () => {
      if (isUnknown(object.apiVersion) || isUnknown(object.kind)) return [];
      const definitions = this.definitionsOf(object.group, object.kind);
      const results = await Promise.all(definitions.map((each) => this.validate(object, each, isUnknown)));
      return mildest(results, weightOf) ?? [this.servingProblem(object)].filter((each) => each !== undefined);
    });
  }

  /** The body without the fields that the storage version lacks; the same reference if there are none. */
  stored(object: KubeObject): JsonObject {
    const definitions = this.definitionsOf(object.group, object.kind);
    if (definitions.length === 0) return object.body;
    return remember(this.storedBodies, object.body, () => {
      const dropped = definitions.map((each) => each.droppedFields(object));
      return withoutFields(object.body, mildest(dropped, (paths) => paths.length) ?? []);
    });
  }

  /** The body with the defaults that the API server fills in, as far as they are known. */
  defaulted(object: KubeObject): JsonObject {
    const { version } = splitApiVersion(object.apiVersion);
    const [first, ...others] = this.definitionsOf(object.group, object.kind).map(
      (each) => withDefaults(object.body, each.schemaOf(version)) as JsonObject,
    );
    if (!first) return withBuiltInDefaults(object);
    // With several CRDs for the kind, defaults are applied only if all of them agree.
    return others.every((other) => sameJson(other, first)) ? first : object.body;
  }

  private definitionsOf(group: string, kind: string): readonly KindDefinition[] {
    const key = `${group}/${kind}`;
    return remember(this.definitions, key, () => {
      const { flux, components } = this.inputs;
      return (
        this.crds.get(key) ?? (controllerOf(group, kind) ? [new FluxDefinition(group, kind, flux, components)] : [])
      );
    });
  }

  private async validate(object: KubeObject, definition: KindDefinition, isUnknown: IsUnknown): Promise<ApiProblem[]> {
    const serving = definition.servingProblem(object);
    if (serving?.rule === "api-not-served") return [serving];
    const { schemaProblems } = await import("./validation/validate.js");
    const invalid = await schemaProblems(object, definition, isUnknown);
    const dropped = definition
      .droppedFields(object)
      .filter((path) => !invalid.some((problem) => startsWithPath(problem.path, path)))
      .map((path) => droppedProblem(object.group, path, definition.definedBy, definition.storage ?? ""));
    return [...(serving ? [serving] : []), ...invalid, ...dropped];
  }
}
