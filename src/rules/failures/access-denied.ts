import { accountOf } from "../../build/declared/account.js";
import { nameLocation, type ProblemLocation } from "../../build/declared/locations.js";
import { isFromChart } from "../../build/declared/model.js";
import { objectKey } from "../../build/declared/resource-index.js";
import { describeObject, isHelmRelease, listObjects } from "../../flux/kube-object.js";
import { groupBy, unique } from "../../lib/collections.js";
import { failsRelease, type ProblemDetails, rejected } from "../../plan/problem.js";
import type { ExampleEdit } from "../examples/edits.js";
import { append, replace } from "../examples/edits.js";
import { APPS, LIST } from "../examples/repository.js";
import { type ClusterContext, defineRule } from "../rule.js";
import { accountLocation, binds, RBAC } from "../shared/bindings.js";
import { type Action, actionsOf, denialOf } from "./access-denied/actions.js";
import { type Rights, rightsOf } from "./access-denied/grants.js";
import type { Denial } from "./access-denied/requests.js";

function denied(
  context: ClusterContext,
  { account, object, does }: Action,
  denial: Denial,
  { bindings }: Rights,
): ProblemDetails {
  const { request, namespace, isEscalation } = denial;
  const resource = request.group ? `${request.resource}.${request.group}` : request.resource;
  const right = `${request.verb} ${resource} ${namespace === null ? "at the cluster scope" : `in the namespace ${namespace}`}`;
  const who = `${describeObject(account.user)} acts as ${describeObject(account)}, which cannot ${right}`;
  const doing = does === "delete" ? "prune" : "apply";
  const removed = [...context.deleted.values()].filter((each) => binds(each, account));
  const atBindings = [...removed, ...bindings]
    .slice(0, 2)
    .map(
      (each): ProblemLocation => nameLocation(each, removed.includes(each) ? "deleted" : "its rights come from here"),
    );
  return {
    ...(does === "store" ? failsRelease(object) : does === "delete" ? { object } : rejected(object)),
    subject: object,
    detail: objectKey(account),
    cause: `${account.user.key} ${bindings.length > 0 && right} ${isEscalation && object.key}`,
    message: (subjects) =>
      does === "store"
        ? `${who}, where Helm stores the release`
        : `${who}, so Flux cannot ${doing} ${listObjects(subjects)}`,
    help: isEscalation
      ? "an account can grant only the rights that it holds: narrow the role, or let the platform's Kustomization apply it"
      : `bind the account to a role that allows it${namespace === null ? " with a ClusterRoleBinding" : ` in ${namespace}`}, or let an account that has the right ${doing} it`,
    notes: [
      ...(does === "delete" || isHelmRelease(account.user)
        ? []
        : ["one forbidden object stops the whole Kustomization"]),
      `if it also has bindings outside Git, list ServiceAccount/${account.namespace}/${account.name} under external in .prefluxrc`,
    ],
    locations: [
      ...(does === "store" ? [] : [nameLocation(object, "forbidden")]),
      accountLocation(account),
      ...atBindings,
    ],
  };
}

async function checkAccount(
  context: ClusterContext,
  actions: readonly [Action, ...Action[]],
): Promise<ProblemDetails[]> {
  const [{ account }] = actions;
  const { before, cluster } = context;
  const problemsWith = (rights: Rights | undefined): ProblemDetails[] =>
    actions.flatMap((action) => {
      const denial = rights && denialOf(context, action, rights);
      return rights && denial ? denied(context, action, denial, rights) : [];
    });
  if (problemsWith(rightsOf(context, account)).length === 0) return [];
  // Before reporting, look for more bindings in the charts that mention the account.
  const mentions = await cluster.mentioning({ ...account, namespace: null });
  const charts = await Promise.all(
    unique(mentions.filter(isFromChart).map(({ ownerId }) => ownerId)).map((key) => cluster.renderedBy(key)),
  );
  const problems = problemsWith(
    rightsOf(
      context,
      account,
      charts.flatMap((each) => ("found" in each ? each.found : [])),
    ),
  );
  if (!before || problems.length === 0) return problems;
  // What was forbidden at the base too is an old problem, or is allowed by a binding that is not in Git.
  const atBase = {
    ...context,
    declared: before.declared,
    cluster: before,
    before: undefined,
    changes: [],
    deleted: new Map(),
  };
  const oldRights = rightsOf(atBase, account);
  const wasDenied = ({ subject }: ProblemDetails): boolean =>
    actions.some((action) => {
      const old =
        action.object === subject &&
        action.does !== "create" &&
        action.does !== "delete" &&
        accountOf(before.declared, before.declared.index.get(action.account.user.key));
      const object = before.declared.index.get(action.object.key) ?? action.object;
      return (
        old && objectKey(old) === objectKey(account) && oldRights && denialOf(atBase, { ...action, object }, oldRights)
      );
    });
  return problems.map((problem) => ({ ...problem, isNew: !wasDenied(problem) }));
}

const TENANT = "clusters/production/tenant.yaml";
const READER = "apps/reader.yaml";
const addRole = (kind: string): ExampleEdit[] => [
  replace(LIST, "resources:", "resources:", "  - reader.yaml"),
  append(READER, `apiVersion: ${RBAC}/v1`, `kind: ${kind}`, "metadata: { name: reader }"),
];

export default defineRule({
  id: "access-denied",
  category: "Will fail",
  severity: "warning",
  summary: "The account that Flux acts as may not apply an object",
  why: "With `serviceAccountName` or `--default-service-account`, Flux has only that account's rights. One forbidden object stops the whole Kustomization or release.",
  firesWhen:
    "The account is defined and bound in Git, and its roles do not allow what Flux must apply, prune or store, or an object grants a right that the account lacks. Kubernetes' default roles count.",
  safeWay: "Bind the account to a role that allows it, or apply the object from a Kustomization that has the right.",
  headline: "Will fail",
  examples: {
    invalid: {
      merged: [
        append(APPS, "  serviceAccountName: tenant"),
        append(
          TENANT,
          "apiVersion: v1",
          "kind: ServiceAccount",
          "metadata: { name: tenant, namespace: flux-system }",
          "---",
          `apiVersion: ${RBAC}/v1`,
          "kind: RoleBinding",
          "metadata: { name: tenant, namespace: apps }",
          `roleRef: { apiGroup: ${RBAC}, kind: ClusterRole, name: admin }`,
          "subjects: [{ kind: ServiceAccount, name: tenant, namespace: flux-system }]",
        ),
      ],
      change: addRole("ClusterRole"),
      at: "apps/reader.yaml:3",
      names: "ClusterRole reader",
    },
    valid: { when: "for an object in the tenant's namespace", instead: addRole("Role") },
  },
  async cluster(context) {
    const byAccount = groupBy(await actionsOf(context), ({ account }) => objectKey(account));
    return (await Promise.all([...byAccount.values()].map((actions) => checkAccount(context, actions)))).flat();
  },
});
