// A repository in which a change can reach an untouched Kustomization in many ways, and random changes to it.
import {
  bootstrap,
  CHART,
  configMap,
  crd,
  deployment,
  type Files,
  gitRepository,
  helmRelease,
  kustomization,
  OWN_SOURCE,
  object,
  secret,
  yaml,
} from "./fleet.js";

const chartNamed = (name, more = {}) => ({
  ...Object.fromEntries(
    Object.entries(CHART).map(([path, text]) => [
      path.replace("web", name),
      String(text).replace("name: web\nv", `name: ${name}\nv`),
    ]),
  ),
  ...more,
});
const patch = (target, operations) => ({ target, patch: JSON.stringify(operations) });
const source = (kind, name, spec) =>
  object("source.toolkit.fluxcd.io/v1", kind, `flux-system/${name}`, { spec: { interval: "1h", ...spec } });
const published = {
  chart: "cache",
  version: "1.0.0",
  sourceRef: { ...OWN_SOURCE, kind: "HelmRepository", name: "store" },
};
const variables = { substituteFrom: [{ kind: "ConfigMap", name: "variables" }] };
const variable = (name) => `\${${name}}`;

export const TANGLED_FLEET: Files = {
  "README.md": "# Fleet\n",
  ...bootstrap("production"),
  ...bootstrap("staging"),
  "clusters/production/apps.yaml": yaml(
    kustomization("teams", "./teams", {
      patches: [
        patch({ kind: "Kustomization", name: "shop" }, [{ op: "add", path: "/spec/targetNamespace", value: "shop" }]),
      ],
    }),
    kustomization("sources", "./sources"),
    kustomization("settings", "./settings"),
    kustomization("namespaces", "./namespaces"),
    kustomization("crds", "./crds"),
  ),
  "clusters/staging/apps.yaml": yaml(
    kustomization("sources", "./sources"),
    kustomization("blog", "./apps/blog", {
      namePrefix: "test-",
      postBuild: { substitute: { APP: "draft", SIZE: "1" } },
    }),
    kustomization("queue", "./apps/queue", { targetNamespace: "shop" }),
  ),
  "teams/shop.yaml": yaml(
    kustomization("shop", "./apps/shop", { components: ["../../components/backup"], postBuild: variables }),
  ),
  "teams/blog.yaml": yaml(
    kustomization("blog", "./apps/blog", { postBuild: { ...variables, substitute: { APP: "blog" } }, wait: true }),
  ),
  "teams/queue.yaml": yaml(
    kustomization("queue", "./apps/queue", { dependsOn: [{ name: "blog" }], targetNamespace: "blog" }),
  ),
  "teams/others.yaml": yaml(
    ...["cache", "tuning", "secrets", "nested", "broken", "tools"].map((name) => kustomization(name, `./apps/${name}`)),
    kustomization("frozen", "./apps/frozen", { sourceRef: { kind: "GitRepository", name: "stable" } }),
  ),
  "sources/store.yaml": yaml(source("HelmRepository", "store", { url: "https://charts.example.com" })),
  "sources/git.yaml": yaml(gitRepository("charts"), gitRepository("stable", { ref: { tag: "v1" } })),
  "settings/variables.yaml": yaml(configMap("flux-system/variables", { SIZE: "2", APP: "shop" })),
  "namespaces/shop.yaml": yaml(object("v1", "Namespace", "shop")),
  "namespaces/blog.yaml": yaml(object("v1", "Namespace", "blog")),
  "crds/widget.yaml": yaml(crd("Widget")),
  "components/backup/kustomization.yaml": yaml({
    apiVersion: "kustomize.config.k8s.io/v1alpha1",
    kind: "Component",
    resources: ["backup.yaml"],
    patches: [patch({ kind: "HelmRelease" }, [{ op: "add", path: "/spec/timeout", value: "5m" }])],
  }),
  "components/backup/backup.yaml": yaml(configMap(`${variable("APP")}-backup`, { size: `size-${variable("SIZE")}` })),
  "apps/shop/kustomization.yaml": yaml({ resources: ["release.yaml"] }),
  "apps/shop/release.yaml": yaml(
    helmRelease("shop", {
      valuesFrom: [
        { kind: "ConfigMap", name: "tuning" },
        { kind: "Secret", name: "login" },
      ],
      dependsOn: [{ name: "cache" }],
      values: { replicas: variable("SIZE") },
    }),
  ),
  "apps/blog/kustomization.yaml": yaml({
    namespace: "blog",
    resources: ["release.yaml", "settings.yaml"],
    patches: [{ path: "chart.yaml" }],
  }),
  "apps/blog/release.yaml": yaml(helmRelease("blog", { values: { tag: "one" } })),
  "apps/blog/chart.yaml": yaml(
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "blog", {
      spec: {
        chart: { spec: { chart: "./charts/blog", valuesFiles: ["charts/blog/values.yaml", "values/blog.yaml"] } },
      },
    }),
  ),
  "apps/blog/settings.yaml": yaml(configMap(`${variable("APP")}-settings`, { mode: "one" })),
  "apps/queue/release.yaml": yaml(
    helmRelease("queue", {
      chart: { chart: "./charts/queue", sourceRef: { ...OWN_SOURCE, name: "charts" } },
      dependsOn: [{ name: "blog" }],
      valuesFrom: [{ kind: "ConfigMap", name: "sizing" }],
    }),
  ),
  "apps/cache/release.yaml": yaml(helmRelease("shop/cache", { chart: published, values: { tag: "one" } })),
  "apps/tuning/kustomization.yaml": yaml({
    namespace: "shop",
    generatorOptions: { disableNameSuffixHash: true },
    configMapGenerator: [{ name: "tuning", files: ["values.yaml"] }],
    secretGenerator: [{ name: "token", literals: ["token=generated-s3cret"] }],
  }),
  "apps/tuning/values.yaml": "tag: one\n",
  "apps/secrets/login.yaml": yaml(secret("shop/login", { "values.yaml": "password: written-s3cret\n" })),
  "apps/nested/release.yaml": yaml(helmRelease("shop/nested", { chart: { chart: "./charts/nested" } })),
  // Only kustomize can tell that this fails.
  "apps/broken/kustomization.yaml": yaml({
    resources: ["release.yaml"],
    patches: [patch({ kind: "HelmRelease" }, [{ op: "remove", path: "/spec/absent" }])],
  }),
  "apps/broken/release.yaml": yaml(helmRelease("blog/broken", { chart: { chart: "./charts/queue" } })),
  "apps/tools/worker.yaml": yaml(deployment("shop/worker"), configMap("blog/blog-settings", { mode: "one" })),
  "apps/tools/widget.yaml": yaml(object("example.com/v1", "Widget", "shop/widget", { spec: { size: 1 } })),
  "apps/frozen/release.yaml": yaml(
    helmRelease("blog/frozen", { chart: { sourceRef: { ...OWN_SOURCE, name: "stable" } } }),
  ),
  "values/blog.yaml": "replicas: 2\n",
  ...CHART,
  ...chartNamed("blog"),
  ...chartNamed("queue"),
  ...chartNamed("nested", {
    "charts/nested/templates/child.yaml": yaml(helmRelease("shop/child", { chart: published })),
  }),
};

const NAMES = [
  "shop",
  "blog",
  "queue",
  "cache",
  "tuning",
  "sizing",
  "sizeng",
  "login",
  "store",
  "variables",
  "charts",
  "worker",
];
const WORDS = new RegExp(`\\b(${NAMES.join("|")})\\b`, "g");

const ADDED_OBJECTS = [
  (pick) =>
    configMap(`${pick(["shop", "blog"])}/${pick([...NAMES, "blog-settings", "shop-backup"])}`, {
      "values.yaml": "tag: two",
    }),
  (pick) => secret(`${pick(["shop", "blog"])}/${pick(NAMES)}`, { "values.yaml": "tag: added-s3cret" }),
  (pick) => configMap("shop/copy", { copied: pick(["written-s3cret", "generated-s3cret"]) }),
  (pick) => helmRelease(`${pick(["shop", "blog"])}/${pick(NAMES)}`, { dependsOn: [{ name: pick(NAMES) }] }),
  (pick) => kustomization(pick(NAMES), `./apps/${pick(NAMES)}`),
];

const ADDED_SETTINGS = [
  () => "suspend: true",
  (pick) => `dependsOn: [{ name: ${pick(NAMES)} }]`,
  (pick) => `dependsOn: [{ name: ${pick(NAMES)}, namespace: ${pick(["shop", "blog", "flux-system"])} }]`,
  (pick) => `targetNamespace: ${pick(["shop", "blog"])}`,
  () => "wait: true",
];

/** Replaces one match, chosen at random. */
function replaceOne(text, pattern, replacement, pick) {
  const match = pick([...text.matchAll(pattern)]);
  return match ? text.slice(0, match.index) + replacement(match[0]) + text.slice(match.index + match[0].length) : text;
}

const TEXT_EDITS = [
  (text, pick) => replaceOne(text, WORDS, () => pick(NAMES), pick),
  (text, pick) => replaceOne(text, WORDS, (word) => `${word}s`, pick),
  (text, pick) =>
    replaceOne(text, /\b(\d|one)\b/g, (word) => (word === "one" ? "two" : String(Number(word) + 1)), pick),
  (text, pick) => replaceOne(text, /^.*\n/gm, () => "", pick),
  (text, pick) => replaceOne(text, /^spec:\n/gm, (line) => `${line}  ${pick(ADDED_SETTINGS)(pick)}\n`, pick),
  (text, pick) =>
    replaceOne(
      text,
      /^ +chart: .*\n/gm,
      (line) => line + line.replace(/chart:.*/, "reconcileStrategy: Revision"),
      pick,
    ),
  (text, pick) => `${text}---\n${yaml(pick(ADDED_OBJECTS)(pick))}`,
  (text) => `${text}# edited\n`,
];

/** One edit, move or deletion. `pick` chooses an item of a list. */
export function randomEdit(files: Record<string, string>, pick): Files {
  const paths = Object.keys(files).filter((path) => !path.includes("gotk-sync"));
  // Charts have many files, and would otherwise get most of the edits.
  const path = pick([...paths, ...paths.filter((each) => !each.startsWith("charts/"))]);
  const elsewhere = `${pick(paths.filter((each) => each.includes("/"))).replace(/[^/]*$/, "")}moved-${pick(NAMES)}.yaml`;
  const action = pick(["edit", "edit", "edit", "edit", "edit", "add", "copy", "move", "delete"]);
  if (action === "delete") return { [path]: null };
  if (action === "add") return { [elsewhere]: yaml(pick(ADDED_OBJECTS)(pick)) };
  if (action !== "edit") return { ...(action === "move" && { [path]: null }), [elsewhere]: files[path] };
  const edited = pick(TEXT_EDITS)(files[path], pick);
  return edited === files[path] ? randomEdit(files, pick) : { [path]: edited };
}
