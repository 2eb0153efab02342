import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { bootstrap, CHART, fleet, gitRepository, helmRelease, kustomization, yaml } from "../support/fleet.js";
import { changedLines, createRepository, findingsOf } from "../support/repository.js";
import { fixIn, fixOnce, HELM, notesOf, reasonsOf, release } from "./fixing.js";

const all = { all: true };
const old = (files = {}, flux = "2.6.4") => ({ ...fleet({ flux }), "apps/web.yaml": release("v2beta1"), ...files });
const cluster = (name, flux, path = "./apps") => ({
  ...bootstrap(name, flux),
  [`clusters/${name}/apps.yaml`]: yaml(kustomization("apps", path)),
});
const mergePatch = (version) =>
  `kind: HelmRelease\napiVersion: "${HELM}/${version}"\nmetadata: {name: web, namespace: apps}\nspec:\n  timeout: 1m\n`;

describe("the version to move to", () => {
  it("is the newest that is served, and the other bytes stay", async () => {
    const withCrlfAndBom = (version) => `\uFEFF${release(version).replaceAll("\n", "\r\n")}`;
    const repository = createRepository(old({ "apps/web.yaml": withCrlfAndBom("v2beta1") }));
    const result = await fixOnce(repository, all);
    expect(repository.read("apps/web.yaml")).toBe(withCrlfAndBom("v2"));
    expect(result.fixes).toEqual([
      {
        summary: `move HelmRelease apps/web to ${HELM}/v2`,
        rules: ["api-deprecated"],
        files: ["apps/web.yaml"],
        notes: [],
      },
    ]);
    expect(findingsOf(result.remaining)).toEqual([]);
  });

  it("is an older one where the object's is too new, and its patches follow", async () => {
    const patched = (version) => ({
      "apps/web.yaml": release(version),
      "apps/patch.yaml": mergePatch(version),
      "apps/kustomization.yaml": `resources: [namespace.yaml, web.yaml]
patches:
  - path: patch.yaml
  - target: {kind: HelmRelease, version: ${version}}
    patch: '[{"op": "add", "path": "/spec/maxHistory", "value": 2}]'
`,
    });
    const repository = createRepository(old(patched("v2beta1"), "2.0.1")).write(patched("v2beta2"));
    expect((await repository.check()).findings).toMatchObject([{ rule: "api-not-served", fixable: true }]);
    expect(findingsOf((await fixOnce(repository)).remaining)).toEqual([]);
    expect(repository.git("status", "--short")).toBe("");
  });

  it.each([
    ["lacks a field that is set", old({}, "2.0.1"), "  driftDetection: {mode: enabled}\n", "spec.driftDetection"],
    ["another cluster has lost", old(cluster("edge", "2.8.0"), "2.0.1"), "", "no version of HelmRelease is served"],
    ["has fields that are not known", old({}, "0.36.0"), "", "no schemas for Flux 0.36.0"],
  ])("is not an older one that %s", async (_, files, more, reason) => {
    const result = await fixIn(createRepository({ ...files, "apps/web.yaml": release("v2") + more }), all);
    expect(result.files).not.toContain("apps/web.yaml");
    expect(reasonsOf(result)).toContainEqual(expect.stringContaining(reason));
  });

  it.each([{ clusters: ["production"] }, { paths: ["clusters/production"], fluxVersion: "2.7" }])(
    "suits a cluster that %j passes over",
    async (options) => {
      const repository = createRepository(old(cluster("edge", "2.2.3")));
      const result = await fixOnce(repository, { ...all, ...options });
      expect(repository.read("apps/web.yaml")).toBe(release("v2beta2"));
      expect(reasonsOf(result)).toEqual([expect.stringContaining("also used by edge (Flux 2.2.3)")]);
    },
  );

  it("suits a cluster where the file is only a patch", async () => {
    const repository = createRepository(
      old({
        ...cluster("edge", "2.0.1", "./edge"),
        "edge/web.yaml": release("v2beta1"),
        "edge/kustomization.yaml": "resources: [web.yaml]\npatches:\n  - path: ../apps/web.yaml\n",
      }),
    );
    const result = await fixIn(repository, all);
    expect(result.files).toEqual([]);
    expect(reasonsOf(result)).toEqual([expect.stringContaining("in edge/web.yaml shares a patch with it")]);
  });

  it("is not an older one, to which a deprecation would not be an answer", async () => {
    const repository = createRepository(old({ "apps/web.yaml": release("v2beta2"), ...cluster("edge", "2.0.1") }));
    const result = await fixIn(repository, { ...all, clusters: ["production"] });
    expect(result.files).toEqual([]);
    expect(reasonsOf(result)).toEqual([expect.stringContaining("serves nothing newer than v2beta1")]);
  });

  it("is not guessed", async () => {
    const repository = createRepository({ ...CHART, "apps/web.yaml": release("v2beta1") });
    expect(reasonsOf(await fixIn(repository, all))).toEqual([expect.stringMatching(/is not known.*--flux-version/)]);
    expect(repository.git("status", "--short")).toBe("");
    await fixIn(repository, { ...all, fluxVersion: "2.3" });
    expect(repository.read("apps/web.yaml")).toBe(release("v2"));
  });
});

describe("what names the version", () => {
  const files = (version) => ({
    "apps/web.yaml": release(version),
    "apps/timeout.yaml": mergePatch(version),
    "apps/kustomization.yaml": `resources: [namespace.yaml, web.yaml]
patches:
  - path: timeout.yaml
  - target: {kind: HelmRelease, version: '${version}'}
    patch: '[{"op": "add", "path": "/spec/maxHistory", "value": 3}]'
  - target: {kind: HelmRelease, version: v2.*}
    patch: |
      apiVersion: ${HELM}/${version}
      kind: HelmRelease
      metadata: {name: any}
      spec:
        values: {sourceRef: {apiVersion: ${HELM}/v2beta1, kind: HelmRelease, name: web}}
`,
    "clusters/production/apps.yaml": `${yaml(kustomization("apps", "./apps"))}  healthChecks:
    - {kind: HelmRelease, name: web, namespace: apps, apiVersion: ${HELM}/${version}}
    - {kind: HelmRelease, name: elsewhere, namespace: apps, apiVersion: ${HELM}/v2beta1}
  patches: []
`,
    "clusters/production/kustomization.yaml": `resources: [flux-system/gotk-components.yaml, flux-system/gotk-sync.yaml, apps.yaml]
patches:
  - target: {kind: Kustomization, name: apps}
    patch: |
      - op: add
        path: /spec/patches/-
        value:
          target:
            version: ${version} # nested
            kind: HelmRelease
          patch: |-
            apiVersion: ${HELM}/${version}
            kind: HelmRelease
            metadata: {name: any}
            spec: {interval: 1h}
`,
  });

  it("follows: patch files, inline and nested patches, targets and health checks", async () => {
    const repository = createRepository(old(files("v2beta1")));
    const result = await fixOnce(repository, all);
    expect(reasonsOf(result)).toEqual([]);
    for (const [name, text] of Object.entries(files("v2"))) expect(repository.read(name)).toBe(text);
  });

  it("follows in a cluster whose patch deletes the object", async () => {
    const removal = (version) => `${mergePatch(version)}$patch: delete\n`;
    const repository = createRepository(
      old({
        ...cluster("edge", "2.6.4", "./edge"),
        "edge/remove.yaml": removal("v2beta1"),
        "edge/kustomization.yaml":
          "resources: [../apps/web.yaml, ../apps/namespace.yaml]\npatches: [{path: remove.yaml}]\n",
      }),
    );
    expect(reasonsOf(await fixOnce(repository, all))).toEqual([]);
    expect(repository.read("edge/remove.yaml")).toBe(removal("v2"));
  });

  it("covers List items and JSON", async () => {
    const list = (apiVersion) => {
      const items = ["apps/a", "apps/b"].map((id) => helmRelease(id, { apiVersion }));
      return JSON.stringify({ apiVersion: "v1", kind: "List", items }, null, 2);
    };
    const repository = createRepository(
      old({ "apps/list.json": list("v2beta2"), "apps/kustomization.yaml": "resources: [list.json]\n" }),
    );
    expect((await fixOnce(repository, all)).files).toEqual(["apps/list.json"]);
    expect(repository.read("apps/list.json")).toBe(list("v2"));
  });

  it("keeps an anchor that two objects share", async () => {
    const list = (version) => `apiVersion: v1
kind: List
items:
  - apiVersion: &api source.toolkit.fluxcd.io/${version}
    kind: HelmRepository
    metadata: {name: z, namespace: apps}
    spec: &spec {interval: 1h, url: "https://charts.example.com"}
  - apiVersion: *api
    kind: HelmRepository
    metadata: {name: a, namespace: apps}
    spec: *spec
`;
    const repository = createRepository({ ...fleet(), "apps/list.yaml": list("v1beta2") });
    expect(reasonsOf(await fixOnce(repository, all))).toEqual([]);
    expect(repository.read("apps/list.yaml")).toBe(list("v1"));
  });

  it("stays where a shared target also aims at objects that cannot be seen", async () => {
    const patches = [
      {
        target: { kind: "HelmRelease", version: "v2beta1" },
        patch: '[{"op": "add", "path": "/spec/maxHistory", "value": 3}]',
      },
    ];
    const repository = createRepository(
      old({
        "clusters/production/tenant.yaml": yaml(
          gitRepository("tenant", { url: "https://git.example.com/tenant.git" }),
          kustomization("tenant", "./deploy", { sourceRef: { kind: "GitRepository", name: "tenant" } }),
        ),
        "clusters/production/kustomization.yaml": yaml({
          resources: ["flux-system/gotk-components.yaml", "flux-system/gotk-sync.yaml", "apps.yaml", "tenant.yaml"],
          patches: [
            {
              target: { name: "apps|tenant", kind: "Kustomization" },
              patch: yaml([{ op: "add", path: "/spec/patches", value: patches }]),
            },
          ],
        }),
      }),
    );
    const result = await fixIn(repository, all);
    expect(result.files).toEqual([]);
    expect(reasonsOf(result)).toEqual([expect.stringContaining("the patches of Kustomization flux-system/tenant")]);
  });

  it("leaves out a migration that would wake a patch, and makes the others", async () => {
    const repository = createRepository(
      old({
        "apps/db.yaml": release("v2beta1", "db"),
        "apps/kustomization.yaml": `resources: [web.yaml, db.yaml]
patches:
  - target: {name: web, version: v2}
    patch: '[{"op": "add", "path": "/spec/suspend", "value": true}]'
`,
        ".prefluxrc": "rules: {patch-matches-nothing: off}\n",
      }),
    );
    const result = await fixOnce(repository, all);
    expect(result.files).toEqual(["apps/db.yaml"]);
    expect(reasonsOf(result)).toEqual([
      "api-deprecated: it would also change spec.suspend of HelmRelease apps/web in production",
    ]);
  });
});

describe("lost fields", () => {
  const valuesFile = "      valuesFile: charts/web/values.yaml\n";
  const valuesFiles = "      valuesFiles:\n        - charts/web/values.yaml\n";

  it("are rewritten, and said to take effect", async () => {
    const repository = createRepository(old({ "apps/web.yaml": release("v2beta2", "web", valuesFile) }));
    const result = await fixOnce(repository, all);
    expect(repository.read("apps/web.yaml")).toBe(release("v2", "web", valuesFiles));
    expect(notesOf(result)).toMatch(/valuesFile was ignored by Flux in production.*now takes effect/);
  });

  it("are rewritten when the version has to stay", async () => {
    const files = { "apps/web.yaml": release("v2beta1", "web", valuesFile), ...cluster("edge", "2.0.1") };
    const repository = createRepository(old(files));
    await fixOnce(repository, all);
    expect(repository.read("apps/web.yaml")).toBe(release("v2beta1", "web", valuesFiles));
  });

  it("are left where a patch would then replace the list", async () => {
    const repository = createRepository(
      old({
        "apps/web.yaml": release("v2beta2", "web", valuesFile),
        "apps/more.yaml": `${mergePatch("v2beta2")}  chart: {spec: {valuesFiles: [charts/web/more.yaml]}}\n`,
        "apps/kustomization.yaml": "resources: [web.yaml]\npatches: [{path: more.yaml}]\n",
        "charts/web/more.yaml": "tag: two\nreplicas: 2\n",
      }),
    );
    const result = await fixIn(repository, all);
    expect(result.files).toEqual([]);
    expect(reasonsOf(result)).toContainEqual(expect.stringContaining("would also change spec.chart.spec.valuesFiles"));
  });

  it("include the patches of a post-renderer, which then reach the render", async () => {
    const lead = "  postRenderers:\n  - kustomize:\n";
    const target = "      - target: {kind: Deployment}\n";
    const merge = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 7}";
    const operation = "- {op: add, path: /spec/paused, value: true}\n";
    const before = `${lead}      patchesJson6902:\n${target}        patch:\n        ${operation}      patchesStrategicMerge:\n      - ${merge.replaceAll("\n", "\n        ")}\n`;
    const after = `${lead}      patches:\n      - patch: |\n          ${merge.replaceAll("\n", "\n          ")}\n${target}        patch: |\n          ${operation}`;
    const repository = createRepository(old({ "apps/web.yaml": release("v2beta2") + before }));
    const { remaining } = await fixOnce(repository, all);
    expect(repository.read("apps/web.yaml")).toBe(release("v2") + after);
    expect(changedLines(remaining.releases[0].diff).sort()).toEqual(["+paused: true", "+replicas: 7", "-replicas: 1"]);
  });

  it("include the patches of a Kustomization, which are migrated too", async () => {
    const head = (version) => yaml(kustomization("apps", "./apps")).replace("io/v1", `io/${version}`);
    const patch = (version) =>
      `apiVersion: ${HELM}/${version}\nkind: HelmRelease\nmetadata: {name: web, namespace: apps}\nspec: {timeout: 1m}`;
    const legacy = `  validation: client\n  patchesStrategicMerge:\n    - ${patch("v2beta1").replaceAll("\n", "\n      ")}\n`;
    const repository = createRepository(old({ "clusters/production/apps.yaml": head("v1beta2") + legacy }));
    const result = await fixOnce(repository, all);
    expect(reasonsOf(result)).toEqual([]);
    expect(repository.read("clusters/production/apps.yaml")).toBe(
      `${head("v1")}  patches:\n    - patch: |\n        ${patch("v2").replaceAll("\n", "\n        ")}\n`,
    );
  });
});

it("gives the same result once and for all, however the manifest is formatted", async () => {
  const style = fc.record({
    indent: fc.constantFrom(2, 4),
    indentSeq: fc.boolean(),
    collectionStyle: fc.constantFrom("block", "flow"),
    defaultStringType: fc.constantFrom("PLAIN", "QUOTE_SINGLE", "QUOTE_DOUBLE"),
    defaultKeyType: fc.constantFrom("PLAIN", "QUOTE_DOUBLE"),
    sortMapEntries: fc.boolean(),
    lineEnd: fc.constantFrom("\n", "\r\n"),
    mark: fc.constantFrom("", "\uFEFF"),
    lead: fc.constantFrom("", "---\n", "# first\n---\n# second\n"),
    tail: fc.constantFrom("", "\n", "\n\n# last\n"),
  });
  const written = (apiVersion, { lineEnd, mark, lead, tail, ...options }, index) => {
    const valuesFiles = [...(apiVersion === "v2" ? ["charts/web/values.yaml"] : []), "charts/web/more.yaml"];
    const chart = { ...(apiVersion !== "v2" && { valuesFile: "charts/web/values.yaml" }), valuesFiles };
    const body = stringify(helmRelease(`apps/web${index}`, { apiVersion, chart }), { ...options, lineWidth: 0 });
    return mark + (lead + body.trimEnd() + tail).replaceAll("\n", lineEnd);
  };
  const styles = fc.sample(style, { seed: 3, numRuns: 24 });
  const filesAt = (version) => styles.map((each, index) => [`apps/web${index}.yaml`, written(version, each, index)]);
  const repository = createRepository({
    ...fleet(),
    ...Object.fromEntries(filesAt("v2beta2")),
    "charts/web/more.yaml": "tag: two\n",
  });
  expect(reasonsOf(await fixOnce(repository, all))).toEqual([]);
  for (const [name, text] of filesAt("v2")) expect(repository.read(name)).toBe(text);
});

it("a name reference in a transformer configuration follows the object", async () => {
  const configuration = (version) =>
    `nameReference:\n  - kind: ConfigMap\n    version: v1\n    fieldSpecs:\n      - {path: spec/valuesFrom/name, kind: HelmRelease, version: ${version}}\n`;
  const repository = createRepository(
    old({
      "apps/web.yaml": `${release("v2beta1")}  valuesFrom: [{kind: ConfigMap, name: values}]\n`,
      "apps/references.yaml": configuration("v2beta1"),
      "apps/kustomization.yaml": yaml({
        resources: ["namespace.yaml", "web.yaml"],
        configMapGenerator: [{ name: "values", namespace: "apps", literals: ["values.yaml=tag: two"] }],
        configurations: ["references.yaml"],
      }),
    }),
  );
  await fixOnce(repository, all);
  expect(repository.read("apps/references.yaml")).toBe(configuration("v2"));
});
