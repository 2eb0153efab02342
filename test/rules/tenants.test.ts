import { expect, test } from "vitest";
import {
  CHART,
  configMap,
  deployment,
  helmRelease,
  kustomization,
  OWN_SOURCE,
  object,
  yaml,
} from "../support/fleet.js";
import { verdictsOf } from "../support/repository.js";
import { expectAlarms, namespace, review, unit } from "./scenes.js";

const RBAC = "rbac.authorization.k8s.io";
const ACCOUNT = object("v1", "ServiceAccount", "pay/pay");
const role = (id, resources, verbs = ["*"]) =>
  object(`${RBAC}/v1`, "Role", id, { rules: [{ apiGroups: [""], resources, verbs }] });
function binding(id, name, kind = "ClusterRole", subject = { kind: "ServiceAccount", name: "pay", namespace: "pay" }) {
  return object(`${RBAC}/v1`, "RoleBinding", id, { roleRef: { apiGroup: RBAC, kind, name }, subjects: [subject] });
}
const sync = (spec = { serviceAccountName: "pay" }) => ({
  ...kustomization("pay", "./pay", { sourceRef: OWN_SOURCE, ...spec }),
  metadata: { name: "pay", namespace: "pay" },
});
const platform = (...objects) => unit("tenants", [namespace("pay"), ...objects]);
const tenant = (...objects) => ({ "pay/objects.yaml": yaml(configMap("pay/settings", {}), ...objects) });
const lockdown = (name, account) => {
  const container = { image: `ghcr.io/fluxcd/${name}`, args: [`--default-service-account=${account}`] };
  return { "clusters/production/controller.yaml": yaml(deployment(`flux-system/${name}`, container)) };
};

test("the role admin allows what is in the namespace, and no more", async () => {
  const report = await review(
    { ...platform(ACCOUNT, binding("pay/pay", "admin"), sync()), ...tenant() },
    tenant(
      deployment("pay/web"),
      object("example.com/v1", "Widget", "pay/a"),
      binding("pay/viewers", "view", "ClusterRole", { kind: "Group", name: "staff" }),
      configMap("shop/a", {}),
      object("v1", "ResourceQuota", "pay/quota"),
      binding("pay/root", "cluster-admin", "ClusterRole", { kind: "Group", name: "staff" }),
    ),
  );
  expectAlarms(
    report,
    /warning access-denied.*cannot patch configmaps in the namespace shop/,
    /cannot patch resourcequotas in the namespace pay, so Flux cannot apply ResourceQuota pay\/quota$/,
    /cannot apply RoleBinding pay\/root$/,
  );
});

test.each([
  ["a role that is not in Git", [ACCOUNT, binding("pay/pay", "edit"), binding("shop/pay", "from-a-chart")]],
  ["an account that is not in Git", [binding("pay/pay", "edit")]],
  ["no binding in Git", [ACCOUNT]],
  [
    "a binding for its group",
    [
      ACCOUNT,
      binding("pay/pay", "edit"),
      binding("shop/all", "edit", "ClusterRole", { kind: "Group", name: "system:serviceaccounts:pay" }),
    ],
  ],
  [
    "an operator that binds tenants",
    [ACCOUNT, binding("pay/pay", "edit"), object("capsule.clastix.io/v1beta2", "Tenant", "pay")],
  ],
])("is quiet with %s", async (_, objects) => {
  expectAlarms(await review({ ...platform(...objects, sync()), ...tenant() }, tenant(configMap("shop/a", {}))));
});

test("narrowing a role or deleting a binding stops objects that the change does not touch", async () => {
  const bound = [ACCOUNT, binding("pay/pay", "own", "Role"), sync()];
  const files = { ...platform(role("pay/own", ["configmaps"]), ...bound), ...tenant() };
  expectAlarms(
    await review(files, platform(role("pay/own", ["secrets"]), ...bound)),
    /cannot apply ConfigMap pay\/settings/,
  );
  expectAlarms(
    await review(files, platform(role("pay/own", ["configmaps"]), ACCOUNT, sync())),
    /access-denied.*ConfigMap pay\/settings/,
  );
  expectAlarms(await review(files, platform(role("pay/own", ["configmaps", "secrets"]), ...bound)));
});

test("a release acts as the controller's default account, for its chart and its storage", async () => {
  const files = { ...CHART, ...lockdown("helm-controller", "pay") };
  const bound = [ACCOUNT, binding("pay/pay", "edit")];
  const releases = [
    helmRelease("pay/web"),
    helmRelease("pay/far", { targetNamespace: "shop" }),
    helmRelease("pay/stored", { storageNamespace: "kube-system" }),
  ];
  const report = await review({ ...files, ...platform(...bound) }, platform(...bound, ...releases));
  expectAlarms(
    report,
    /pay\/far .*cannot get deployments.apps in the namespace shop/,
    /pay\/stored .*where Helm stores/,
  );
  expect(verdictsOf(report)).toEqual({ "pay/web": "install", "pay/far": "fail", "pay/stored": "fail" });
});

test.each([
  ["no account under lockdown", {}, /error reference-missing.*ServiceAccount pay\/default, which has no rights/],
  ["a misspelt account", { serviceAccountName: "pya" }, /pay\/pya, which has no rights: RoleBinding pay\/pay is for/],
])("reports %s", async (_, spec, pattern) => {
  const bound = [ACCOUNT, binding("pay/pay", "admin")];
  const files = { ...lockdown("kustomize-controller", "default"), ...platform(...bound) };
  expectAlarms(await review(files, { ...platform(...bound, sync(spec)), ...tenant() }), pattern);
});

test.each([
  ["with its account is not pruned", [], "orphan"],
  ["without its account is pruned", [ACCOUNT, binding("pay/pay", "admin")], "delete"],
])("a tenant removed %s", async (_, kept, change) => {
  const files = {
    ...CHART,
    ...platform(ACCOUNT, binding("pay/pay", "admin"), sync(), helmRelease("pay/web", { serviceAccountName: "pay" })),
    ...tenant(),
  };
  const report = await review(files, platform(...kept));
  expect(report.objects.find(({ name }) => name === "settings").change).toBe(change);
  expect(verdictsOf(report)).toEqual({ "pay/web": change === "orphan" ? "orphan" : "uninstall" });
});
