// A Kustomization or HelmRelease that acts as an account that nothing binds to a role.

import { type Account, DEFAULT_ACCOUNT } from "../../../build/declared/account.js";
import type { ProblemLocation } from "../../../build/declared/locations.js";
import type { Resource } from "../../../build/declared/model.js";
import { objectKey } from "../../../build/declared/resource-index.js";
import { describeObject, isFluxKustomization } from "../../../flux/kube-object.js";
import { listAt, stringAt } from "../../../lib/json.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import type { ClusterContext } from "../../rule.js";
import {
  accountLocation,
  accountsIn,
  bindingsIn,
  bindingsOf,
  binds,
  mayBeBoundElsewhere,
  newAccounts,
} from "../../shared/bindings.js";
import { unreadOwner } from "../../shared/checked-resources.js";
import { isTypoOf } from "../../shared/typos.js";

interface Evidence {
  readonly why: string;
  readonly help: string;
  readonly locations: readonly ProblemLocation[];
}

/** Nobody binds `default`: lockdown picks it for that reason. Any other account may be bound outside Git. */
function evidenceAgainst({ declared }: ClusterContext, account: Account): Evidence | undefined {
  const { namespace, name, isDefault } = account;
  if (isDefault && name === "default") {
    const why = `it names no account, and the controller runs with ${DEFAULT_ACCOUNT}`;
    return { why, help: `set serviceAccountName to an account in ${namespace} that is bound to a role`, locations: [] };
  }
  const isDefined = declared.index.find(account) !== undefined;
  for (const binding of bindingsIn(declared.index).filter(({ target }) => target === account.target)) {
    for (const [position, subject] of listAt(binding.body, "subjects").entries()) {
      if (stringAt(subject, "kind") !== "ServiceAccount") continue;
      const bound = {
        ...account,
        name: stringAt(subject, "name") ?? "",
        namespace: stringAt(subject, "namespace") || binding.namespace,
      };
      const isSlip = bound.namespace === namespace && isTypoOf(name, bound.name);
      // Each tenant often has an account of the same name, so one that is in use elsewhere shows nothing.
      const isMisplaced =
        bound.name === name &&
        (isDefined
          ? binding.namespace === namespace
          : !unreadOwner(declared) && !accountsIn(declared, name).some((each) => objectKey(each) === objectKey(bound)));
      if (!isSlip && !isMisplaced) continue;
      return {
        why: `${describeObject(binding)} is for ${describeObject(bound)}`,
        help: `make the names agree; Flux looks for the account in the namespace of the ${account.user.kind}`,
        locations: [{ object: binding, path: ["subjects", position, "name"], label: "closest match" }],
      };
    }
  }
  return undefined;
}

async function checkAccount(context: ClusterContext, account: Account): Promise<ProblemDetails[]> {
  const { declared, cluster, before } = context;
  const { user, name, namespace } = account;
  // Flux's own installation binds the accounts of its controllers.
  const isFluxOwn = /-controller$|^flux-operator$/.test(name) && namespace === declared.clusterRoot.root.namespace;
  const isForAccount = ({ body }: Resource): boolean =>
    !listAt(body, "subjects").every((each) => stringAt(each, "name") === "system:authenticated");
  if (isFluxOwn || bindingsOf(declared.index, account).some(isForAccount) || mayBeBoundElsewhere(context, account))
    return [];
  const evidence = evidenceAgainst(context, account);
  // An account that Flux already acts as has its rights from somewhere.
  const isInUse =
    evidence && before && accountsIn(before.declared, name).some((each) => objectKey(each) === objectKey(account));
  if (!evidence || isInUse) {
    context.skip({
      subject: user,
      code: "not-in-git",
      reason: `the bindings of ${describeObject(account)} are not in Git`,
    });
    return [];
  }
  if (
    (await cluster.mentioning({ ...account, namespace: null })).some(
      (each) => "release" in each.provenance && binds(each, account),
    )
  )
    return [];
  return [
    {
      subject: user,
      detail: objectKey(account),
      message: `${describeObject(user)} acts as ${describeObject(account)}, which has no rights: ${evidence.why}`,
      help: evidence.help,
      notes: [
        `Flux will log: User "system:serviceaccount:${namespace}:${name}" cannot patch resource`,
        `if it is bound outside Git, list ServiceAccount/${namespace}/${name} under external in .prefluxrc`,
      ],
      locations: [accountLocation(account), ...evidence.locations],
      object: user,
      stops: isFluxKustomization(user) ? user.key : undefined,
      isFatal: true,
    },
  ];
}

export async function unboundAccounts(context: ClusterContext): Promise<ProblemDetails[]> {
  return (await Promise.all(newAccounts(context).map((account) => checkAccount(context, account)))).flat();
}
