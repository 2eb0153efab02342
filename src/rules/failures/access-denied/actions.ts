// What Flux does as each account, as far as the change affects it.

import { type Account, accountOf } from "../../../build/declared/account.js";
import { isLeftAlone, isNeverUpdated } from "../../../build/declared/markers.js";
import type { Resource } from "../../../build/declared/model.js";
import { releaseOf } from "../../../build/helm/release.js";
import { isHelmRelease } from "../../../flux/kube-object.js";
import { uniqueBy } from "../../../lib/collections.js";
import { sameJson, stringAt } from "../../../lib/json.js";
import type { ResourceChange } from "../../../plan/resource-changes.js";
import type { ClusterContext } from "../../rule.js";
import { accountsBoundBy, isBinding, newAccounts, RBAC } from "../../shared/bindings.js";
import { checkedResources } from "../../shared/checked-resources.js";
import type { Rights } from "./grants.js";
import { type Denial, deniedGrant, deniedStorage, deniedVerb } from "./requests.js";

/** Something that Flux does to an object as an account. */
export interface Action {
  readonly account: Account;
  readonly object: Resource;
  /** `keep` is applying an object that may exist already. `store` is writing a release's history. */
  readonly does: "create" | "keep" | "delete" | "store";
}

/** Server-side apply is a `patch`, which also needs `create` for a new object. Helm reads before it writes. */
function verbsOf({ object, does }: Action): string[] {
  if (does === "delete") return ["delete"];
  const first = "release" in object.provenance || isNeverUpdated(object) ? "get" : "patch";
  return does === "create" ? [first, "create"] : [first];
}

function accountBehind({ declared }: ClusterContext, { provenance, ownerId }: Resource): Account | undefined {
  return accountOf(declared, "release" in provenance ? provenance.release : declared.owners.get(ownerId)?.manifest);
}

/** The accounts that the change may take rights from, by editing or deleting a binding or a role. */
function restrictedAccounts({ declared, before, changes, deleted }: ClusterContext): Account[] {
  const isEdited = ({ before, after }: ResourceChange): boolean =>
    ["rules", "subjects", "roleRef", "aggregationRule"].some(
      (field) => !sameJson(before?.body[field], after.body[field]),
    );
  const edited = changes.flatMap((each) => (each.before?.group === RBAC && isEdited(each) ? each.before : []));
  const old = [...edited, ...deleted.values()].filter(({ group }) => group === RBAC);
  const bindingsTo = ({ name }: Resource): Resource[] =>
    ["RoleBinding", "ClusterRoleBinding"]
      .flatMap((kind) => before?.applied.mentioning(name, kind) ?? [])
      .filter(({ body }) => stringAt(body, "roleRef", "name") === name);
  return old
    .flatMap((each) => (isBinding(each) ? each : bindingsTo(each)))
    .flatMap((binding) => accountsBoundBy(declared, binding))
    .filter(({ user }) => !deleted.has(user.key));
}

async function everythingOf({ declared, cluster }: ClusterContext, account: Account): Promise<Action[]> {
  const { user } = account;
  const rendered = isHelmRelease(user) ? await cluster.renderedBy(user.key) : undefined;
  const objects = rendered
    ? "found" in rendered
      ? rendered.found
      : []
    : (declared.owners.get(user.key)?.objects ?? []);
  const kept = objects
    .filter((object) => !isLeftAlone(object))
    .map((object): Action => ({ account, object, does: "keep" }));
  return rendered ? [{ account, object: user, does: "store" }, ...kept] : kept;
}

export async function actionsOf(context: ClusterContext): Promise<Action[]> {
  const { declared, before, changes, deleted, everything } = context;
  const act = (object: Resource, does: Action["does"]): Action[] => {
    const account = accountBehind(context, object);
    return account ? [{ account, object, does }] : [];
  };
  // An edit needs the rights that the object needed before, unless it is to a role or a binding.
  const edits = changes.flatMap((each) =>
    each.before?.ownerId === each.after.ownerId && each.after.group !== RBAC
      ? []
      : act(each.after, before && !each.before ? "create" : "keep"),
  );
  const pruned = [...deleted.values()]
    .filter(({ ownerId }) => declared.index.get(ownerId))
    .flatMap((each) => act(each, "delete"));
  const all = everything ? (await checkedResources(context)).flatMap(({ after }) => act(after, "keep")) : [];
  const accounts = uniqueBy([...newAccounts(context), ...restrictedAccounts(context)], ({ user }) => user.key);
  const others = await Promise.all(accounts.map((account) => everythingOf(context, account)));
  return uniqueBy(
    [...edits, ...pruned, ...others.flat(), ...all],
    ({ account, object }) => `${account.user.key} ${object.key}`,
  );
}

export function denialOf({ declared }: ClusterContext, action: Action, { grants, roles }: Rights): Denial | undefined {
  const { object, does } = action;
  if (does === "store") return deniedStorage(grants, releaseOf(declared, object));
  return (
    deniedVerb(declared, grants, object, verbsOf(action)) ??
    (does === "delete" ? undefined : deniedGrant(grants, roles, object))
  );
}
