import { unique } from "../../../lib/collections.js";
import type { FieldPath, Json } from "../../../lib/json.js";
import { editDistance, nearest } from "../../../lib/nearest.js";
import { listOf } from "../../../lib/phrases.js";
import { minorOf, type Version } from "../../../lib/version.js";
import { type KubeObject, splitApiVersion } from "../../kube-object.js";
import { schemaInRelease } from "../../tables/flux-schemas.js";
import {
  compareApiVersions,
  controllerOf,
  fluxKinds,
  isFluxGroup,
  kindFacts,
  lifecycleOf,
} from "../../tables/lifecycle.js";
import { fluxReleaseOf, isNewerThanTables, type KindFacts, NEWEST_FLUX } from "../../tables/releases.js";
import { type ApiProblem, deprecated, notServed } from "../api-problem.js";
import type { Schema } from "../schema.js";
import type { KindDefinition } from "./definition.js";
import { fieldsMatching } from "./dropped.js";

export const OPERATOR_KINDS: readonly string[] = [
  "FluxInstance",
  "FluxReport",
  "ResourceSet",
  "ResourceSetInputProvider",
];

/** Flux Operator and tofu-controller installations add their kinds to those that an Alert or Receiver can name. */
const ADD_ON_KINDS: readonly Json[] = [...OPERATOR_KINDS, "Terraform"];

/** Which Flux version added or removes the object's API version, as a sentence with a trailing space. May be empty. */
export function lifecycleAdvice({ group, kind, apiVersion }: KubeObject, served: readonly string[]): string {
  const name = splitApiVersion(apiVersion).version;
  const life = lifecycleOf(group, kind, name);
  if (!life) return "";
  if (served.includes(name)) return life.removed ? `Flux ${life.removed.text} removes it. ` : "";
  const isTooNew = served.every((each) => compareApiVersions(each, name) < 0);
  if (isTooNew) return `It came with Flux ${life.first.text}. `;
  return life.removed ? `Flux ${life.removed.text} removed it. ` : "";
}

/** A Flux kind in one version of Flux, according to the bundled data. */
export class FluxDefinition implements KindDefinition {
  readonly definedBy: string;
  readonly served: readonly string[];
  readonly storage: string | undefined;
  readonly mayBeOutdated: boolean;
  private readonly facts: KindFacts | undefined;
  private readonly isInstalled: boolean;

  constructor(
    private readonly group: string,
    private readonly kind: string,
    private readonly flux: Version | null,
    components: ReadonlySet<string> | null,
  ) {
    this.facts = kindFacts(flux, group, kind);
    this.isInstalled = components?.has(this.facts?.controller ?? "") ?? true;
    this.definedBy = `Flux ${flux?.text ?? minorOf(NEWEST_FLUX)}`;
    this.served = this.isInstalled ? (this.facts?.served ?? []) : [];
    this.storage = this.facts?.storage;
    this.mayBeOutdated = flux !== null && isNewerThanTables(flux);
  }

  mayBeExtendedWith(path: FieldPath, value: Json): boolean {
    return (
      this.facts?.controller === "notification-controller" && path.at(-1) === "kind" && ADD_ON_KINDS.includes(value)
    );
  }

  servingProblem(object: KubeObject): ApiProblem | undefined {
    const { facts, group, kind } = this;
    const name = splitApiVersion(object.apiVersion).version;
    const life = this.served.includes(name) ? undefined : lifecycleOf(group, kind, name);
    if (!facts) {
      const help = `${lifecycleAdvice(object, [])}Upgrade Flux, or remove the object.`;
      return notServed(object, `in which ${this.definedBy} has no ${kind}`, help);
    }
    if (!this.isInstalled) {
      const help = `Add ${facts.controller} to the components of the Flux installation, or remove the object.`;
      return notServed(object, `which is not served because ${facts.controller} is not installed`, help);
    }
    const isServed = facts.served.includes(name);
    if (isServed && !facts.deprecated.includes(name)) return undefined;
    const use = `Use ${group}/${facts.storage}.`;
    const help = `${lifecycleAdvice(object, facts.served)}${use}`;
    if (isServed) return deprecated(object, `which ${this.definedBy} marks as deprecated`, help);
    if (!this.flux && life?.removed && life.last.major >= 2)
      return deprecated(object, `which is served only up to Flux ${life.last.text}`, help);
    if (life) return notServed(object, `which ${this.definedBy} does not serve`, help);
    if (this.mayBeOutdated && compareApiVersions(name, facts.storage) > 0) return undefined;
    return notServed(object, `which no Flux release serves for ${kind}`, use);
  }

  schemaOf(version: string): Schema | undefined {
    // If the Flux version is unknown, use the last version that served this API.
    const flux = this.flux ?? lifecycleOf(this.group, this.kind, version)?.last ?? null;
    return schemaInRelease(fluxReleaseOf(flux), this.group, this.kind, version);
  }

  droppedFields({ apiVersion, body }: KubeObject): FieldPath[] {
    const name = splitApiVersion(apiVersion).version;
    const patterns = this.served.includes(name) ? (this.facts?.dropped?.[name] ?? []) : [];
    return patterns.flatMap((pattern) => fieldsMatching(body, pattern.split(".")));
  }
}

/** Whether `group` is evidently a mistake for the Flux group `meant`. An apiVersion without `/` has the group "". */
function isMistakeFor(group: string, meant: string): boolean {
  return group === "" || isFluxGroup(group) || group.endsWith(".toolkit.fluxcd.io") || editDistance(group, meant) <= 2;
}

/** The problem with an object that looks like a Flux object, but whose group has never had its kind. */
export function unknownFluxKindProblem(object: KubeObject, flux: Version | null): ApiProblem | undefined {
  const { group, kind } = object;
  if (controllerOf(group, kind)) return undefined;
  const why = `in which Flux has no ${kind}`;
  const home = fluxKinds().find((each) => each.kind === kind);
  if (home && isMistakeFor(group, home.group)) {
    const storage = (kindFacts(flux, home.group, kind) ?? kindFacts(null, home.group, kind))?.storage;
    return notServed(object, why, `Use ${home.group}/${storage}.`);
  }
  if (!isFluxGroup(group)) return undefined;
  const kinds = unique(fluxKinds().flatMap((each) => (each.group === group ? [each.kind] : [])));
  const meant = nearest(kind, kinds);
  if (meant) return notServed(object, why, `Did you mean kind ${meant}?`);
  if (!flux || isNewerThanTables(flux)) return undefined;
  return notServed(object, why, `The kinds of ${group} are ${listOf(kinds, kinds.length)}.`);
}
