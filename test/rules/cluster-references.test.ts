import { describe, expect, test } from "vitest";
import { CHART, configMap, deployment, helmRelease, kustomization, object, secret, yaml } from "../support/fleet.js";
import { createRepository, verdictsOf } from "../support/repository.js";
import { claim, expectAlarms, namespace, review, unit } from "./scenes.js";

const change = (kept, before, after, files = {}, options = {}) =>
  review({ ...files, ...unit("apps", [...kept, ...before]) }, unit("apps", [...kept, ...after]), options);

const reads = (id, ...names) => deployment(id, { envFrom: names.map((name) => ({ secretRef: { name } })) });
const keyRef = (type, name, key) => ({
  name: `${name}_${key}`.replace(/\W/g, "_"),
  valueFrom: { [type]: { name, key } },
});
const service = (id, selector, ports = [{ name: "http", port: 80 }]) =>
  object("v1", "Service", id, { spec: { selector, ports } });
const externalSecret = (id, spec = {}) => object("external-secrets.io/v1", "ExternalSecret", id, { spec });
const notification = (kind, id, spec) => object("notification.toolkit.fluxcd.io/v1beta3", kind, id, { spec });
function ingress(id, name, port) {
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name, port } } }];
  return object("networking.k8s.io/v1", "Ingress", id, {
    spec: { rules: [{ host: "a.example.com", http: { paths } }] },
  });
}
function autoscaler(id, kind, name) {
  const spec = { maxReplicas: 2, scaleTargetRef: { apiVersion: "apps/v1", kind, name } };
  return object("autoscaling/v2", "HorizontalPodAutoscaler", id, { spec });
}

describe("reference-missing", () => {
  test("reports every wrong reference of one change", async () => {
    const kept = [
      configMap("shop/settings", { mode: "fast" }),
      claim("shop/uploads"),
      object("v1", "ServiceAccount", "other/runner"),
      service("shop/front"),
      externalSecret("shop/login", { data: [{ secretKey: "password" }] }),
    ];
    const env = [keyRef("configMapKeyRef", "settings", "mood"), keyRef("secretKeyRef", "login", "user")];
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "upload" } }];
    const report = await change(
      kept,
      [],
      [
        deployment(
          "shop/web",
          { env, ports: [{ name: "http", containerPort: 80 }] },
          { volumes, serviceAccountName: "runner" },
        ),
        service("shop/web", { app: "web" }, [{ port: 80, targetPort: "htpp" }]),
        ingress("shop/one", "front", { number: 8080 }),
        autoscaler("shop/web", "StatefulSet", "web"),
      ],
    );
    expectAlarms(
      report,
      /error .*ConfigMap shop\/settings has no key mood/,
      /error .*Secret shop\/login has no key user/,
      /error .*PersistentVolumeClaim shop\/upload,.*Did you mean uploads/,
      /error .*ServiceAccount shop\/runner,.*in the namespace other/,
      /error .*Service shop\/front has no port 8080/,
      /error .*StatefulSet shop\/web,.*there is a Deployment/,
      /error .*targetPort htpp/,
    );
  });

  test("finds the users of what a change takes away, even while their Kustomization fails", async () => {
    const certificate = object("cert-manager.io/v1", "Certificate", "shop/site", { spec: { secretName: "site-tls" } });
    const sealed = object("bitnami.com/v1alpha1", "SealedSecret", "shop/token", {
      spec: { encryptedData: { a: "b" } },
    });
    const user = deployment("shop/api", { env: [keyRef("configMapKeyRef", "settings", "mode")] });
    const report = await change(
      [reads("shop/web", "login", "token", "site-tls", "renamed", "kept"), user],
      [
        externalSecret("shop/login"),
        sealed,
        certificate,
        externalSecret("shop/renamed"),
        externalSecret("shop/kept", { target: { creationPolicy: "Orphan" } }),
        configMap("shop/settings", { mode: "fast", size: "1" }),
      ],
      [
        externalSecret("shop/renamed", { target: { name: "other" } }),
        configMap("shop/settings", { size: "1" }),
        configMap("homeless", {}),
      ],
    );
    expectAlarms(
      report,
      /error namespace-missing/,
      /error .*Secret shop\/login,.*ExternalSecret shop\/login no longer makes it/,
      /error .*Secret shop\/token,.*SealedSecret/,
      /error .*Secret shop\/renamed,/,
      /warning .*Secret shop\/site-tls,.*not renewed/,
      /error .*has no key mode/,
    );
  });

  test.each([
    ["a Role that may write it", ["update"], "sleep 1", []],
    ["a script that creates it", ["get"], "kubectl create secret generic login", []],
    ["a pod that only reads it", ["get"], "kubectl get secret login", [/error .*Secret shop\/login,.*deleted/]],
  ])("a Secret that is deleted in favour of %s", async (_, verbs, script, alarms) => {
    const rules = [{ apiGroups: [""], resources: ["secrets"], resourceNames: ["login"], verbs }];
    const role = object("rbac.authorization.k8s.io/v1", "Role", "shop/writer", { rules });
    const added = [role, deployment("shop/writer", { command: ["sh", "-c", script] })];
    expectAlarms(await change([reads("shop/web", "login")], [secret("shop/login", { a: "b" })], added), ...alarms);
  });

  test("finds a port that is renamed in one Kustomization and is a targetPort in another", async () => {
    const pods = (name) => unit("apps", [deployment("shop/web", { ports: [{ name, containerPort: 80 }] })]);
    const front = (targetPort) => unit("edge", [service("shop/front", { app: "web" }, [{ port: 80, targetPort }])]);
    const base = { ...pods("http"), ...front("http") };
    expectAlarms(await review(base, pods("main")), /error .*Service shop\/front has the targetPort http/);
    expectAlarms(await review(base, front("main")), /error .*Service shop\/front has the targetPort main/);
    expectAlarms(await review(base, { ...pods("main"), ...front("main") }));
  });

  test("is quiet about what is made elsewhere, replaced, or deleted with its user", async () => {
    const database = object("postgresql.cnpg.io/v1", "Cluster", "shop/db", { spec: {} });
    const operand = object("example.com/v1", "Cache", "shop/cache");
    const store = object("external-secrets.io/v1", "ClusterSecretStore", "other/vault");
    const pulls = (id) => deployment(id, {}, { imagePullSecrets: [{ name: "registry" }] });
    const report = await change(
      [
        reads("shop/web", "login"),
        database,
        operand,
        store,
        secret("other/db-app", { a: "b" }),
        secret("other/cache-auth", { a: "b" }),
        secret("other/registry", { a: "b" }),
        pulls("other/a"),
      ],
      [secret("shop/login", { a: "b" }), secret("shop/old", { a: "b" }), reads("shop/old", "old")],
      [
        externalSecret("shop/login", { secretStoreRef: { kind: "ClusterSecretStore", name: "vault" } }),
        reads("shop/api", "db-app", "cache-auth", "by-hand"),
        pulls("shop/a"),
      ],
    );
    expectAlarms(report);
    expect(report.skipped.map(({ reason }) => reason).join()).toContain("Secret shop/by-hand, named in its secretRef");
    expect(JSON.stringify(report.skipped)).not.toContain("ClusterSecretStore");
  });

  test("follows references into and out of a chart", async () => {
    const files = { ...CHART, "charts/web/templates/job.yaml": yaml(reads("worker", "{{ .Values.secret }}")) };
    const release = helmRelease("shop/web", { values: { secret: "login" } });
    const report = await change(
      [release],
      [secret("shop/login", { a: "b" })],
      [autoscaler("shop/a", "Deployment", "wbe"), autoscaler("shop/b", "Deployment", "web")],
      files,
    );
    expectAlarms(
      report,
      /Secret shop\/login, .* in the chart of HelmRelease shop\/web, is deleted/,
      /Deployment shop\/wbe,.*Did you mean web/,
    );
  });

  test("takes a namespace for missing only with evidence", async () => {
    const declared = ["default", "shop", "team-a", "team-b"].map((name) => namespace(name));
    const added = [configMap("shpo/a", {}), configMap("reports/a", {})];
    expectAlarms(await change(declared, [], added), /error .*Namespace shpo,.*Did you mean shop/);
    expectAlarms(await change(declared, [], added.slice(1)), /warning .*Namespace reports,.*unlike every other/);
    expectAlarms(await change([...declared, configMap("by-hand/a", {})], [], added.slice(1)));
  });

  test("takes Flux's own namespace to exist in a cluster with no bootstrap in Git", async () => {
    const declared = ["shop", "team-a", "team-b"].map((name) => namespace(name));
    const repository = createRepository({
      "clusters/production/apps.yaml": yaml(kustomization("apps", "./apps")),
      "apps/namespaces.yaml": yaml(...declared),
    });
    const added = yaml(configMap("flux-system/settings", {}));
    expectAlarms(await repository.write({ "apps/settings.yaml": added }).check());
  });

  test("reports an Alert that watches nothing, unless another watches those objects", async () => {
    const provider = notification("Provider", "ops/chat", { type: "generic" });
    const alert = (id, namespace?) =>
      notification("Alert", id, {
        providerRef: { name: "chat" },
        eventSources: [{ kind: "HelmRelease", name: "*", namespace }],
      });
    const kept = [provider, helmRelease("shop/web")];
    expectAlarms(
      await change(kept, [], [alert("ops/a")], CHART),
      /warning .*watches no HelmRelease in the namespace ops/,
    );
    expectAlarms(await change(kept, [], [alert("ops/a"), alert("ops/b", "shop")], CHART));
  });
});

test("selector-matches-nothing needs former pods or a slip", async () => {
  const pods = (id, app) => deployment(id, {}, {}, { app });
  const report = await change(
    [service("shop/gone", { app: "gone" }), service("shop/moved", { app: "moved" }), pods("shop/store", "storefront")],
    [pods("shop/gone", "gone"), pods("shop/old", "moved"), service("shop/db", { app: "storefront" })],
    [
      pods("shop/new", "moved"),
      service("shop/slip", { app: "storfront" }),
      service("shop/operand", { app: "redis" }),
      service("shop/db", { "cnpg.io/cluster": "db" }),
    ],
  );
  expectAlarms(
    report,
    /Service shop\/gone selects no pods.*Deployment shop\/gone/,
    /Service shop\/slip selects no pods/,
  );
});

describe("duplicate-owner", () => {
  test("compares release names in the storage namespace", async () => {
    const release = (name, more = {}) =>
      helmRelease(`flux-system/${name}`, { releaseName: "web", targetNamespace: name, ...more });
    const report = await change([release("a")], [], [release("b"), release("c", { storageNamespace: "c" })], CHART);
    expectAlarms(report, /flux-system\/a and HelmRelease flux-system\/b share the Helm release web/);
  });

  test.each([
    ["2.3.0", /error duplicate-owner.*Helm will not adopt it/, "fail"],
    ["2.6.4", /warning duplicate-owner.*both apply ConfigMap shop\/settings/, "install"],
  ])("a chart renders what a Kustomization applies, on Flux %s", async (flux, pattern, verdict) => {
    const files = { ...CHART, "charts/web/templates/settings.yaml": yaml(configMap("settings", { mode: "safe" })) };
    const report = await change([configMap("shop/settings", { mode: "fast" })], [], [helmRelease("shop/web")], files, {
      flux,
    });
    expectAlarms(report, pattern);
    expect(verdictsOf(report)).toEqual({ "shop/web": verdict });
  });
});

test("sops-not-decrypted finds edits made without sops", async () => {
  const text = (data) => `ENC[AES256_GCM,data:${data},type:str]`;
  const encrypted = (id, data) => ({
    ...secret(id, data),
    sops: { mac: text("mac"), encrypted_regex: "^(data|stringData)$" },
  });
  const apply = (...objects) => unit("apps", objects, { decryption: { provider: "sops" } });
  const report = await review(
    apply(encrypted("shop/a", { user: text("a") }), encrypted("shop/b", { user: text("b") })),
    apply(
      encrypted("shop/a", { user: text("a"), extra: "typed-in" }),
      encrypted("shop/b", { login: text("b") }),
      encrypted("shop/c", { user: text("c") }),
    ),
  );
  expectAlarms(
    report,
    /shop\/a does not decrypt.*stringData.extra is plain/,
    /shop\/b does not decrypt.*encrypted as stringData.user/,
  );
  expect(JSON.stringify(report)).not.toContain("typed-in");
});

test("not-watched follows namespaces and shards", async () => {
  const controller = (name, flag) =>
    deployment(`flux-system/${name}`, { image: "ghcr.io/fluxcd/helm-controller:v1.3.0", args: [flag] });
  const inShard = (id, shard) => helmRelease(id, { metadata: { labels: { shard } } });
  const shards = [
    controller("helm-controller", "--watch-label-selector=!shard"),
    controller("second", "--watch-label-selector=shard=a"),
  ];
  const report = await change(
    shards,
    [],
    [helmRelease("shop/main"), inShard("shop/a", "a"), inShard("shop/b", "b")],
    CHART,
  );
  expectAlarms(report, /not-watched: Flux will not reconcile HelmRelease shop\/b:/);
  const limited = [controller("helm-controller", "--watch-all-namespaces=false")];
  const kept = [helmRelease("shop/web"), helmRelease("flux-system/api")];
  expectAlarms(
    await change(kept, [controller("helm-controller", "-v")], limited, CHART),
    /not reconcile HelmRelease shop\/web:/,
  );
});

test.each([
  ["2.6.4", [/error build-failed.*panics/]],
  ["2.7.0", []],
])("two deletions in one patch on Flux %s", async (flux, patterns) => {
  const objects = [configMap("shop/a", {}), configMap("shop/b", {})];
  const patch = yaml(...objects.map((each) => ({ ...each, $patch: "delete" })));
  expectAlarms(
    await review(unit("apps", objects), unit("apps", objects, { patches: [{ patch }] }), { flux }),
    ...patterns,
  );
});

test.each([
  ["2.8.3", [/error render-failed.*ServiceAccount/]],
  ["2.8.8", []],
])("a hook and a template share a name on Flux %s", async (flux, patterns) => {
  const account = (annotations) => object("v1", "ServiceAccount", "web", { metadata: { annotations } });
  const files = {
    ...CHART,
    "charts/web/templates/accounts.yaml": yaml(account({}), account({ "helm.sh/hook": "pre-install" })),
  };
  expectAlarms(await change([], [], [helmRelease("shop/web")], files, { flux }), ...patterns);
});

test("an oci:// URL needs type: oci", async () => {
  const spec = { interval: "1h", url: "oci://registry.example.com/charts" };
  const repository = object("source.toolkit.fluxcd.io/v1", "HelmRepository", "shop/vendor", { spec });
  const chart = { chart: "cache", version: "1.0.0", sourceRef: { kind: "HelmRepository", name: "vendor" } };
  expectAlarms(
    await change([], [], [repository, helmRelease("shop/cache", { chart })]),
    /render-failed.*not type: oci/,
  );
});
