import { lazy, remember } from "../../../lib/collections.js";
import { sha256 } from "../../../lib/hash.js";
import { type FieldPath, isObject, type JsonObject, listAt, objectAt, stringAt, valueAt } from "../../../lib/json.js";
import { listOf } from "../../../lib/phrases.js";
import { type KubeObject, splitApiVersion } from "../../kube-object.js";
import type { Scope } from "../../tables/built-in-kinds.js";
import { compareApiVersions } from "../../tables/lifecycle.js";
import { type ApiProblem, deprecated, notServed } from "../api-problem.js";
import type { Schema } from "../schema.js";
import type { KindDefinition } from "./definition.js";
import { fieldsLost } from "./dropped.js";
import { lifecycleAdvice } from "./flux-definition.js";

const definitions = new WeakMap<JsonObject, CrdDefinition>();

/** A kind as a CRD defines it. */
export class CrdDefinition implements KindDefinition {
  readonly mayBeOutdated: boolean = false;
  readonly group: string;
  readonly kind: string;
  readonly scope: Scope | undefined;
  readonly served: readonly string[];
  readonly storage: string | undefined;
  readonly hash: () => string = lazy(() => sha256(JSON.stringify(this.spec)));
  private readonly versions: ReadonlyMap<string, JsonObject>;

  static of({ body }: KubeObject): CrdDefinition {
    return remember(definitions, body, () => new CrdDefinition(objectAt(body, "spec") ?? {}));
  }

  private constructor(
    private readonly spec: JsonObject,
    readonly definedBy: string = "the CRD in the repository",
  ) {
    this.group = stringAt(spec, "group") ?? "";
    this.kind = stringAt(spec, "names", "kind") ?? "";
    this.scope = spec.scope === "Cluster" ? "cluster" : spec.scope === "Namespaced" ? "namespaced" : undefined;
    // apiextensions.k8s.io/v1beta1 could name a single version.
    const listed = spec.versions ? listAt(spec, "versions").filter(isObject) : [{ name: spec.version ?? null }];
    const named = listed.filter((each) => typeof each.name === "string");
    this.versions = new Map(named.map((each) => [String(each.name), each]));
    const names = [...this.versions.keys()].sort(compareApiVersions);
    this.served = names.filter((name) => this.versions.get(name)?.served !== false);
    this.storage = names.find((name) => this.versions.get(name)?.storage === true);
  }

  /** The same definition, for a CRD that is not in the repository. */
  from(definedBy: string): CrdDefinition {
    return new CrdDefinition(this.spec, definedBy);
  }

  /** False for a partial CRD, such as a patch, that lacks a group, a kind or versions. */
  get isUsable(): boolean {
    return this.group !== "" && this.kind !== "" && this.versions.size > 0;
  }

  /** Always false: an add-on's patches have already been applied to the built CRD. */
  mayBeExtendedWith(): boolean {
    return false;
  }

  servingProblem(object: KubeObject): ApiProblem | undefined {
    const name = splitApiVersion(object.apiVersion).version;
    if (this.served.includes(name) && !this.isDeprecated(name)) return undefined;
    const current = this.served.findLast((each) => !this.isDeprecated(each));
    const use = current ? `Use ${this.group}/${current}.` : "Update the CRD.";
    const help = `${lifecycleAdvice(object, this.served)}${use}`;
    if (this.served.includes(name)) return deprecated(object, `which ${this.definedBy} marks as deprecated`, help);
    const instead = this.served.length > 0 ? `: it serves ${listOf(this.served)}` : "";
    return notServed(object, `which ${this.definedBy} does not serve${instead}`, help);
  }

  schemaOf(version: string): Schema | undefined {
    if (this.spec.preserveUnknownFields === true) return undefined;
    return objectAt(this.versions.get(version), "schema", "openAPIV3Schema");
  }

  droppedFields({ apiVersion, body }: KubeObject): FieldPath[] {
    const name = splitApiVersion(apiVersion).version;
    if (!this.storage || name === this.storage || !this.served.includes(name)) return [];
    if (valueAt(this.spec, "conversion", "strategy") === "Webhook") return [];
    const [written, stored] = [this.schemaOf(name), this.schemaOf(this.storage)];
    return written && stored ? fieldsLost(body, written, stored) : [];
  }

  private isDeprecated(name: string): boolean {
    return this.versions.get(name)?.deprecated === true;
  }
}
