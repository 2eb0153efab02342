import { type Account, accountOf, DEFAULT_ACCOUNT } from "../../build/declared/account.js";
import type { ProblemLocation } from "../../build/declared/locations.js";
import { nameLocation } from "../../build/declared/locations.js";
import { type Declared, isUnknownText, type Resource, type ResourceId } from "../../build/declared/model.js";
import { objectKey, type ResourceIndex } from "../../build/declared/resource-index.js";
import { groupBy, remember, unique } from "../../lib/collections.js";
import { type Json, listAt, stringAt, valueAt } from "../../lib/json.js";
import type { ClusterContext } from "../rule.js";

export const RBAC = "rbac.authorization.k8s.io";

export function isBinding({ group, kind }: Resource): boolean {
  return group === RBAC && kind.endsWith("RoleBinding");
}

/** The user or group that a subject stands for, as the API server names it. */
function nameOfSubject(binding: Resource, subject: Json): string {
  const name = stringAt(subject, "name") ?? "";
  const namespace = stringAt(subject, "namespace") || binding.namespace;
  const full = stringAt(subject, "kind") === "ServiceAccount" ? `system:serviceaccount:${namespace}:${name}` : name;
  return isUnknownText(binding, full) ? "" : full;
}

/** A subject with a variable from outside Git, which is named "" here, may be any account. */
function namesOf({ namespace, name }: ResourceId): string[] {
  const groups = ["system:authenticated", "system:serviceaccounts", `system:serviceaccounts:${namespace}`];
  return [`system:serviceaccount:${namespace}:${name}`, ...groups, ""];
}

export function binds(binding: Resource, account: ResourceId): boolean {
  if (!isBinding(binding) || binding.target !== account.target) return false;
  const names = namesOf(account);
  return listAt(binding.body, "subjects").some((subject) => names.includes(nameOfSubject(binding, subject)));
}

export function bindingsIn(index: ResourceIndex): Resource[] {
  return [...index.ofKind("RoleBinding"), ...index.ofKind("ClusterRoleBinding")];
}

const bySubject = new WeakMap<ResourceIndex, Map<string, { binding: Resource }[]>>();

/** The bindings that Kustomizations apply for an account, directly or through its groups. */
export function bindingsOf(index: ResourceIndex, account: ResourceId): Resource[] {
  const known = remember(bySubject, index, () => {
    const pairs = bindingsIn(index).flatMap((binding) =>
      listAt(binding.body, "subjects").map((subject) => ({ binding, name: nameOfSubject(binding, subject) })),
    );
    return groupBy(pairs, ({ name }) => name);
  });
  const found = namesOf(account).flatMap((name) => known.get(name) ?? []);
  return [...new Set(found.map(({ binding }) => binding))].filter(({ target }) => target === account.target);
}

/** The kinds with which Capsule, HNC, RBAC Manager and the like create bindings, by `group/Kind`. */
const BINDING_MAKERS = [
  ["capsule.clastix.io", "Tenant"],
  ["rbacmanager.reactiveops.io", "RBACDefinition"],
  ["hnc.x-k8s.io", "HierarchyConfiguration"],
  ["hnc.x-k8s.io", "SubnamespaceAnchor"],
  ["redhatcop.redhat.io", "NamespaceConfig"],
] as const;

/** Whether Git or the config shows that bindings also come from somewhere else. */
export function mayBeBoundElsewhere({ declared: { index, facts } }: ClusterContext, account: ResourceId): boolean {
  if (facts.isExternal(account)) return true;
  if (BINDING_MAKERS.some(([group, kind]) => index.ofKind(kind, group).length > 0)) return true;
  const generatesBindings = (rule: Json): boolean =>
    /RoleBinding/.test(JSON.stringify(valueAt(rule, "generate")) ?? "");
  const policies = ["ClusterPolicy", "Policy"].flatMap((kind) => index.ofKind(kind, "kyverno.io"));
  return policies.some(({ body }) => listAt(body, "spec", "rules").some(generatesBindings));
}

/** The accounts of all Kustomizations and HelmReleases, or of those that act as an account of this name. */
export function accountsIn(declared: Declared, name?: string): Account[] {
  const isAny = name === undefined || defaultAccountsOf(declared).includes(name);
  const users = ["Kustomization", "HelmRelease"].flatMap((kind) =>
    declared.index.ofKindWhere(
      kind,
      (outline) => isAny || outline.stringsAt(kind, "spec", "serviceAccountName").includes(name),
    ),
  );
  return users.flatMap((user) => accountOf(declared, user) ?? []).filter((each) => each.name === (name ?? each.name));
}

/** The accounts in use that a binding is for. */
export function accountsBoundBy(declared: Declared, binding: Resource): Account[] {
  const names = unique(listAt(binding.body, "subjects").map((subject) => nameOfSubject(binding, subject)));
  const candidates = names.flatMap((name) => {
    if (name.startsWith("system:serviceaccount:")) return accountsIn(declared, name.slice(name.lastIndexOf(":") + 1));
    return /^system:(authenticated|serviceaccounts)/.test(name) ? accountsIn(declared) : [];
  });
  return candidates.filter((account) => binds(binding, account));
}

function defaultAccountsOf({ install }: Declared): (string | undefined)[] {
  return ["kustomize-controller", "helm-controller"].map((each) => install.flagValue(each, DEFAULT_ACCOUNT));
}

/** The accounts that Flux starts to use, by an edit to an object or to the controller's default. */
export function newAccounts({ declared, before, changes, everything }: ClusterContext): Account[] {
  const base = before?.declared;
  if (everything) return accountsIn(declared);
  const isNewDefault = base && defaultAccountsOf(base).join() !== defaultAccountsOf(declared).join();
  const accounts = isNewDefault
    ? accountsIn(declared)
    : changes.flatMap(({ after }) => accountOf(declared, after) ?? []);
  return accounts.filter((account) => {
    const old = base && accountOf(base, base.index.get(account.user.key));
    return !old || objectKey(old) !== objectKey(account);
  });
}

/** Where a Kustomization or HelmRelease names its account, or fails to. */
export function accountLocation({ user, isDefault }: Account): ProblemLocation {
  return isDefault
    ? nameLocation(user, "has no serviceAccountName")
    : { object: user, path: ["spec", "serviceAccountName"], label: "acts as this account" };
}
