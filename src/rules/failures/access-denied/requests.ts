// The requests that Flux makes as a tenant's account, and the first one that the API server forbids.

import { type Declared, isUnknownText, type Resource } from "../../../build/declared/model.js";
import type { Release } from "../../../build/helm/release.js";
import { isClusterScoped } from "../../../build/references/references.js";
import { pluralOf, type Request, rulesIn } from "../../../flux/rbac/policy.js";
import { type Grant, grantOf, mayDo, type Roles, unheldRight } from "../../../flux/rbac/rights.js";
import { stringAt } from "../../../lib/json.js";
import { isBinding, RBAC } from "../../shared/bindings.js";
import { belongsToOperator } from "../../shared/checked-resources.js";

export interface Denial {
  readonly request: Request;
  /** Null for the cluster scope. */
  readonly namespace: string | null;
  /** The object would grant this right, which the account does not hold itself. */
  readonly isEscalation?: boolean;
}

/** A custom kind's plural is whatever its CRD says, so any resource in the rules that looks like it will do. */
function resourceOf(object: Resource, grants: readonly Grant[]): string {
  const plural = pluralOf(object.kind);
  if (!belongsToOperator(object)) return plural;
  const stem = object.kind.toLowerCase().slice(0, -2);
  const named = grants
    .flatMap(({ rules }) => rules)
    .flatMap((rule) => (rule.apiGroups.includes(object.group) ? rule.resources : []));
  const isLike = (each: string): boolean => each.startsWith(stem) && Math.abs(each.length - plural.length) <= 2;
  return named.includes(plural) ? plural : (named.find(isLike) ?? plural);
}

/** The namespace of the request. Undefined if it is not known. */
function namespaceOf(declared: Declared, object: Resource): string | null | undefined {
  if (isUnknownText(object, `${object.apiVersion} ${object.kind} ${object.namespace} ${object.name}`)) return undefined;
  // The API server takes a request for a Namespace by name as one inside it.
  if (object.group === "" && object.kind === "Namespace") return object.name;
  return isClusterScoped(declared, object) ? null : (object.namespace ?? undefined);
}

export function deniedVerb(
  declared: Declared,
  grants: readonly Grant[],
  object: Resource,
  verbs: readonly string[],
): Denial | undefined {
  const namespace = namespaceOf(declared, object);
  if (namespace === undefined) return undefined;
  const { group, name } = object;
  const resource = resourceOf(object, grants);
  const request = verbs
    .map((verb) => ({ verb, group, resource, name }))
    .find((each) => !mayDo(grants, namespace, each));
  return request && { request, namespace: object.kind === "Namespace" ? null : namespace };
}

/** A role or binding may grant only what its author holds, unless the author may `escalate` or `bind`. */
export function deniedGrant(grants: readonly Grant[], roles: Roles, object: Resource): Denial | undefined {
  if (object.group !== RBAC || isUnknownText(object, JSON.stringify(object.body))) return undefined;
  const { namespace, body } = object;
  const [kind = "", name] = isBinding(object)
    ? [stringAt(body, "roleRef", "kind"), stringAt(body, "roleRef", "name")]
    : [object.kind, object.name];
  const exemption = { verb: isBinding(object) ? "bind" : "escalate", group: RBAC, resource: pluralOf(kind), name };
  if (mayDo(grants, namespace, exemption)) return undefined;
  const rules = isBinding(object) ? grantOf(object, roles)?.rules : rulesIn(body);
  const request = rules && unheldRight(grants, namespace, rules);
  return request && { request, namespace, isEscalation: true };
}

/** Helm keeps the history of a release in Secrets, and reads and writes them as the same account. */
export function deniedStorage(grants: readonly Grant[], { identity }: Release): Denial | undefined {
  const namespace = identity.storageNamespace;
  const requests = ["list", "create", "update"].map((verb) => ({ verb, group: "", resource: "secrets" }));
  const request = requests.find((each) => !mayDo(grants, namespace, each));
  return request && { request, namespace };
}
