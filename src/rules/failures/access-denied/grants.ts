import type { Account } from "../../../build/declared/account.js";
import { isUnknownText, type Resource } from "../../../build/declared/model.js";
import { objectKey } from "../../../build/declared/resource-index.js";
import { referencesIn } from "../../../build/references/references.js";
import { type Grant, grantOf, type Roles } from "../../../flux/rbac/rights.js";
import type { ClusterContext } from "../../rule.js";
import { bindingsOf, binds, mayBeBoundElsewhere, RBAC } from "../../shared/bindings.js";

/** What Git grants an account after the merge. */
export interface Rights {
  readonly bindings: readonly Resource[];
  readonly grants: readonly Grant[];
  readonly roles: Roles;
}

function rolesOf({ cluster, changes }: ClusterContext, target: string, rendered: readonly Resource[]): Roles {
  const others = [...changes.map(({ after }) => after), ...rendered].filter(({ group }) => group === RBAC);
  const clusterRoles = (): Resource[] =>
    [...cluster.applied.ofKind("ClusterRole"), ...others].filter(
      (each) => each.kind === "ClusterRole" && each.target === target,
    );
  return {
    clusterRoles,
    find(kind, namespace, name) {
      const key = objectKey({ target, kind, namespace, name });
      const role = others.find((each) => each.key === key) ?? cluster.applied.get(key);
      return role && !isUnknownText(role, JSON.stringify(role.body.rules ?? [])) ? role : undefined;
    },
  };
}

/**
 * Undefined unless Git defines the account, binds it, and shows every role that it is bound to. `rendered` has what
 * charts render that may bind it too.
 */
export function rightsOf(
  context: ClusterContext,
  account: Account,
  rendered: readonly Resource[] = [],
): Rights | undefined {
  const { cluster, before, deleted } = context;
  if (!cluster.applied.find(account) && !deleted.has(objectKey(account))) return undefined;
  const bindings = [...bindingsOf(cluster.applied, account), ...rendered.filter((each) => binds(each, account))];
  const isBound = bindings.length > 0 || (before !== undefined && bindingsOf(before.applied, account).length > 0);
  if (!isBound || bindings.some(({ kind, namespace }) => kind === "RoleBinding" && (namespace ?? "${").includes("${")))
    return undefined;
  const roles = rolesOf(context, account.target, rendered);
  const isRoleDeleted = (binding: Resource): boolean =>
    referencesIn(context.declared, binding).some(({ field, ref }) => field === "roleRef" && deleted.has(ref.key));
  const grants = bindings.filter((each) => !isRoleDeleted(each)).map((binding) => grantOf(binding, roles));
  if (!grants.every((grant) => grant !== undefined) || mayBeBoundElsewhere(context, account)) return undefined;
  return { bindings, grants, roles };
}
