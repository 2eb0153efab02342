import { bootstrap, CHART, configMap, deployment, helmRelease, kustomization, object, secret, yaml } from "./fleet.js";

export const SECRETS = [
  "staging-s3cret-1",
  "production-s3cret-2",
  "hunter2-staging",
  "hunter2-production",
  "tag-s3cret",
];

const remote = (version, tag) =>
  helmRelease("apps/db", {
    chart: { chart: "db", version, sourceRef: { kind: "HelmRepository", name: "charts" } },
    dependsOn: [{ name: "web" }],
    values: { image: { repository: "example.com/db", tag } },
  });

function environment(name, { tag, db, word, more = {} }) {
  const variables = { postBuild: { substituteFrom: [{ kind: "Secret", name: "variables" }] } };
  return {
    ...bootstrap(name),
    [`clusters/${name}/apps.yaml`]: yaml(
      kustomization("apps", `./apps/${name}`, variables),
      secret("flux-system/variables", { PIN: `hunter2-${name}`, TAG: "tag-s3cret" }),
    ),
    [`apps/${name}/kustomization.yaml`]: yaml({
      resources: ["../base", "own.yaml"],
      patches: [{ path: "web.yaml" }],
      configMapGenerator: [{ name: "flags", namespace: "apps", envs: ["flags.env"] }],
      ...more,
    }),
    [`apps/${name}/flags.env`]: `MODE=${name}\n`,
    [`apps/${name}/web.yaml`]: yaml(
      object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "apps/web", { spec: { values: { tag } } }),
    ),
    [`apps/${name}/own.yaml`]: yaml(
      remote(db, db),
      secret("apps/login", { word }),
      object("example.com/v1", "Cache", `${name}/cache`, { spec: { image: `example.com/cache:${db}` } }),
      configMap(`apps/only-${name}`, {}),
    ),
  };
}

/** The clusters staging and production, as overlays of one base. */
export const ENVIRONMENTS = {
  ...CHART,
  "charts/web/values-old.yaml": "tag: old\n",
  ...environment("staging", {
    tag: "three",
    db: "2.0.0",
    word: "staging-s3cret-1",
    more: { components: ["../debug"], images: [{ name: "registry.example.com/web", newTag: "2" }] },
  }),
  ...environment("production", { tag: "two", db: "1.0.0", word: "production-s3cret-2" }),
  "apps/base/kustomization.yaml": "resources:\n  - web.yaml\n  - worker.yaml\n  # - paused\n",
  "apps/base/web.yaml": yaml(
    helmRelease("apps/web", {
      valuesFrom: [{ kind: "Secret", name: "login", valuesKey: "word", targetPath: "auth.word" }],
      values: { pin: "${PIN}", notes: { "example.com/team": "shop" }, env: [{ name: "A" }, { name: "B" }] },
    }),
  ),
  "apps/base/worker.yaml": yaml(
    object("v1", "Namespace", "apps"),
    deployment("apps/worker", {
      envFrom: [{ secretRef: { name: "login" } }, { secretRef: { name: "by-hand" } }],
      args: ["${PIN}"],
    }),
    deployment("apps/private", { image: "example.com/private:${TAG}" }),
  ),
  "apps/debug/kustomization.yaml": yaml({
    apiVersion: "kustomize.config.k8s.io/v1alpha1",
    kind: "Component",
    patches: [{ target: { name: "worker" }, patch: yaml([{ op: "add", path: "/spec/replicas", value: 2 }]) }],
  }),
  "apps/base/paused/kustomization.yaml": yaml({ resources: ["release.yaml"], patches: [{ path: "extra.yaml" }] }),
  "apps/base/paused/release.yaml": yaml(helmRelease("apps/paused")),
  "apps/base/paused/extra.yaml": yaml(configMap("apps/listed-as-patch", {})),
};
