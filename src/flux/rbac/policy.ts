// How the API server's RBAC authorizer reads the rules of a role.

import { type Json, listAt, stringsAt } from "../../lib/json.js";

export interface PolicyRule {
  readonly verbs: readonly string[];
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly resourceNames: readonly string[];
}

export interface Request {
  readonly verb: string;
  readonly group: string;
  /** The plural, with any subresource after a slash. */
  readonly resource: string;
  /** Undefined for a request that names no object, such as `list` or a plain `create`. */
  readonly name?: string;
}

export function rulesIn(role: Json): PolicyRule[] {
  return listAt(role, "rules").map((rule) => ({
    verbs: stringsAt(rule, "verbs"),
    apiGroups: listAt(rule, "apiGroups").map((group) => String(group ?? "")),
    resources: stringsAt(rule, "resources"),
    resourceNames: stringsAt(rule, "resourceNames"),
  }));
}

export function allows(rule: PolicyRule, { verb, group, resource, name }: Request): boolean {
  const has = (list: readonly string[], item: string): boolean => list.includes("*") || list.includes(item);
  const [, subresource] = resource.split("/");
  return (
    has(rule.verbs, verb) &&
    has(rule.apiGroups, group) &&
    (has(rule.resources, resource) || (subresource !== undefined && rule.resources.includes(`*/${subresource}`))) &&
    (rule.resourceNames.length === 0 || (name !== undefined && rule.resourceNames.includes(name)))
  );
}

/** Each single right that a rule grants. An account may grant only the rights that it holds. */
export function rightsIn({ verbs, apiGroups, resources, resourceNames }: PolicyRule): Request[] {
  const names = resourceNames.length > 0 ? resourceNames : [undefined];
  return apiGroups.flatMap((group) =>
    resources.flatMap((resource) => verbs.flatMap((verb) => names.map((name) => ({ verb, group, resource, name })))),
  );
}

/** The resource of a kind, by the usual rule for plurals. */
export function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (word === "endpoints") return word;
  return /(s|x|ch|sh)$/.test(word) ? `${word}es` : `${word.replace(/([^aeiou])y$/, "$1ie")}s`;
}
