// What an account may do, given its bindings and the roles that they name.

import { type Json, listAt, objectAt, stringAt, stringsAt } from "../../lib/json.js";
import type { KubeObject } from "../kube-object.js";
import { builtInKinds } from "../tables/built-in-kinds.js";
import { DEFAULT_ROLES, isDefaultRole } from "./default-roles.js";
import { allows, type PolicyRule, type Request, rightsIn, rulesIn } from "./policy.js";

/** Where roles are looked up. */
export interface Roles {
  find(kind: string, namespace: string | null, name: string): KubeObject | undefined;
  clusterRoles(): readonly KubeObject[];
}

export interface RoleRules {
  readonly rules: readonly PolicyRule[];
  /** Other ClusterRoles add their rules to it. Operators install such roles for their custom resources. */
  readonly isAggregated: boolean;
}

/** A role's rules, and the namespace that they hold in: null for the whole cluster. */
export interface Grant extends RoleRules {
  readonly namespace: string | null;
}

function matchesLabels(selector: Json, { body }: KubeObject): boolean {
  const labelOf = (key: string): string | undefined => stringAt(body, "metadata", "labels", key);
  const holds = (expression: Json): boolean => {
    const [value, operator] = [labelOf(stringAt(expression, "key") ?? ""), stringAt(expression, "operator")];
    const isIn =
      value !== undefined &&
      (operator === "Exists" || operator === "DoesNotExist" || stringsAt(expression, "values").includes(value));
    return isIn === (operator === "In" || operator === "Exists");
  };
  const labels = Object.entries(objectAt(selector, "matchLabels") ?? {});
  return labels.every(([key, value]) => labelOf(key) === value) && listAt(selector, "matchExpressions").every(holds);
}

function clusterRoleRules(roles: Roles, name: string, seen = new Set<string>()): RoleRules | undefined {
  const own = roles.find("ClusterRole", null, name);
  const builtIn = isDefaultRole(name) ? DEFAULT_ROLES[name] : undefined;
  if (!own && !builtIn) return undefined;
  seen.add(name);
  const selectors: Json[] = [
    ...listAt(own?.body, "aggregationRule", "clusterRoleSelectors"),
    ...(builtIn?.aggregates.map((label) => ({ matchLabels: { [label]: "true" } })) ?? []),
  ];
  const isSelected = (role: KubeObject): boolean => selectors.some((selector) => matchesLabels(selector, role));
  const parts =
    selectors.length > 0
      ? roles
          .clusterRoles()
          .filter(isSelected)
          .map((role) => role.name)
      : [];
  // A role of one's own may select the labels that the default roles and their parts have.
  const defaults = ["admin", "edit", "view"].filter((each) =>
    JSON.stringify(selectors).includes(`aggregate-to-${each}`),
  );
  const added = [...parts, ...(builtIn ? [] : defaults)].flatMap((part) =>
    seen.has(part) ? [] : (clusterRoleRules(roles, part, seen)?.rules ?? []),
  );
  return {
    rules: [...(builtIn?.rules ?? []), ...rulesIn(own?.body ?? null), ...added],
    isAggregated: selectors.length > 0,
  };
}

/** What a RoleBinding or ClusterRoleBinding grants. Undefined if its role is not known. */
export function grantOf(binding: KubeObject, roles: Roles): Grant | undefined {
  const namespace = binding.kind === "RoleBinding" ? binding.namespace : null;
  const name = stringAt(binding.body, "roleRef", "name") ?? "";
  if (stringAt(binding.body, "roleRef", "kind") === "ClusterRole") {
    const found = clusterRoleRules(roles, name);
    return found && { ...found, namespace };
  }
  const role = roles.find("Role", namespace, name);
  return role && { rules: rulesIn(role.body), isAggregated: false, namespace };
}

function isBuiltInGroup(group: string): boolean {
  return group === "*" || [...builtInKinds().values()].some((each) => each.group === group);
}

/** False only if the request is certainly forbidden. `namespace` is null for the cluster scope. */
export function mayDo(grants: readonly Grant[], namespace: string | null, request: Request): boolean {
  return grants.some(
    (grant) =>
      (grant.namespace === null || grant.namespace === namespace) &&
      (grant.rules.some((rule) => allows(rule, request)) || (grant.isAggregated && !isBuiltInGroup(request.group))),
  );
}

/** The first right in `rules` that the account lacks. The API server lets nobody grant such a right. */
export function unheldRight(
  grants: readonly Grant[],
  namespace: string | null,
  rules: readonly PolicyRule[],
): Request | undefined {
  return rules.flatMap(rightsIn).find((right) => !mayDo(grants, namespace, right));
}
