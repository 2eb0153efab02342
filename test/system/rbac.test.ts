import { afterAll, beforeAll, expect, test } from "vitest";
import { toKubeObject } from "../../src/flux/kube-object.js";
import { DEFAULT_ROLES } from "../../src/flux/rbac/default-roles.js";
import { allows, pluralOf, rightsIn, rulesIn } from "../../src/flux/rbac/policy.js";
import { grantOf, mayDo } from "../../src/flux/rbac/rights.js";
import { startApiServer } from "../support/api-server.js";
import { object } from "../support/fleet.js";

const RBAC = "rbac.authorization.k8s.io";
let server: Awaited<ReturnType<typeof startApiServer>>;
beforeAll(async () => {
  server = await startApiServer();
});
afterAll(() => server?.stop());

// kube-controller-manager does the aggregating, so the parts of each role are read instead.
test.each([
  ["view", ["system:aggregate-to-view"]],
  ["edit", ["system:aggregate-to-view", "system:aggregate-to-edit"]],
  ["admin", ["system:aggregate-to-view", "system:aggregate-to-edit", "system:aggregate-to-admin"]],
  ["cluster-admin", ["cluster-admin"]],
])("the default role %s has the API server's rules", async (name, parts) => {
  const roles = await Promise.all(parts.map((part) => server.get(`/apis/${RBAC}/v1/clusterroles/${part}`)));
  const [real, ours] = [roles.flatMap(rulesIn), DEFAULT_ROLES[name].rules];
  const beyond = (some, others) =>
    some.flatMap(rightsIn).filter((right) => !others.some((rule) => allows(rule, right)));
  expect(beyond(real, ours)).toEqual([]);
  // The table has what any supported version grants. Only newer ones have these.
  const isNewer = ({ group }) => group === "events.k8s.io" || group === "resource.k8s.io";
  expect(beyond(ours, real).filter((right) => !isNewer(right))).toEqual([]);
});

test("every built-in kind has the usual plural", async () => {
  const { groups } = await server.get("/apis");
  const urls = ["/api/v1", ...groups.map(({ preferredVersion }) => `/apis/${preferredVersion.groupVersion}`)];
  const resources = (await Promise.all(urls.map(server.get)))
    .flatMap((list) => list.resources)
    .filter(({ name }) => !name.includes("/"));
  expect(resources.length).toBeGreaterThan(40);
  expect(resources.filter(({ kind, name }) => pluralOf(kind) !== name)).toEqual([]);
});

test("seeded roles and bindings allow what a SubjectAccessReview allows", async () => {
  let seed = 7;
  const pick = (items) => {
    seed = (seed * 48271) % 2147483647;
    return items[seed % items.length];
  };
  const [VERBS, GROUPS, RESOURCES] = [
    ["get", "patch", "create"],
    ["", "apps"],
    ["secrets", "deployments", "deployments/scale"],
  ];
  const rule = () => ({
    verbs: [pick([...VERBS, "*"]), pick(VERBS)],
    apiGroups: [pick([...GROUPS, "*"])],
    resources: [pick([...RESOURCES, "*", "*/scale"])],
    resourceNames: pick([[], [], ["one"]]),
  });
  const create = async (body) => {
    const place = body.metadata.namespace ? `namespaces/${body.metadata.namespace}/` : "";
    expect((await server.request("POST", `/apis/${RBAC}/v1/${place}${pluralOf(body.kind)}`, body)).ok).toBe(true);
    return toKubeObject(body);
  };
  const review = async (user, { verb, group, resource, name }, namespace) => {
    const [plural, subresource] = resource.split("/");
    const spec = {
      user,
      resourceAttributes: { verb, group, resource: plural, subresource, name, namespace: namespace ?? "" },
    };
    return (await server.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec })).body.status
      .allowed;
  };
  const accounts = [];
  for (let index = 0; index < 20; index++) {
    const name = `tenant-${index}`;
    const [roleKind, bindingKind] = pick([
      ["Role", "RoleBinding"],
      ["ClusterRole", "RoleBinding"],
      ["ClusterRole", "ClusterRoleBinding"],
    ]);
    const make = (kind, rest) =>
      create(object(`${RBAC}/v1`, kind, kind.startsWith("Cluster") ? name : `default/${name}`, rest));
    const role = await make(roleKind, { rules: [rule(), rule(), rule()] });
    const subjects = [{ kind: "ServiceAccount", namespace: "default", name }];
    const binding = await make(bindingKind, { roleRef: { apiGroup: RBAC, kind: roleKind, name }, subjects });
    accounts.push({
      user: `system:serviceaccount:default:${name}`,
      grant: grantOf(binding, { find: () => role, clusterRoles: () => [] }),
    });
  }
  // The authorizer reads from a cache, so wait until it has each binding.
  for (const { user, grant } of accounts)
    await expect.poll(() => review(user, rightsIn(grant.rules[0])[0], "default"), { timeout: 20_000 }).toBe(true);

  const answers = [];
  for (let count = 0; count < 400; count++) {
    const { user, grant } = pick(accounts);
    const request = {
      verb: pick(VERBS),
      group: pick(GROUPS),
      resource: pick(RESOURCES),
      name: pick(["one", "two", undefined]),
    };
    const namespace = pick(["default", "default", "kube-public", null]);
    answers.push({
      user,
      request,
      namespace,
      real: await review(user, request, namespace),
      ours: mayDo([grant], namespace, request),
    });
  }
  expect(answers.filter(({ real, ours }) => real !== ours)).toEqual([]);
  expect(answers.filter(({ real }) => real).length).toBeGreaterThan(40);
});
