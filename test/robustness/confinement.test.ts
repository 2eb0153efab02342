// Nothing in a repository may make preflux, kustomize or helm read the canary files that lie beside it.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { bootstrap, configMap, fleet, helmRelease, kustomization, yaml } from "../support/fleet.js";
import { bumpChart } from "../support/hooks.js";
import { createRepository, scratchDirectory, TestRepository } from "../support/repository.js";

const CANARY = "tweet-tweet";
const TARGET = yaml(configMap("apps/target", { a: "1" }));

function placeCanaries() {
  return new TestRepository(scratchDirectory()).write({
    "object.yaml": yaml(configMap("apps/target", { a: CANARY })),
    "other.yaml": yaml(configMap("apps/other", { a: CANARY })),
    "kustomization.yaml": "resources: [other.yaml]\n",
    "values.yaml": `tag: ${CANARY}\n`,
    "vars.env": `a=${CANARY}\n`,
    "replacement.yaml": yaml({
      sourceValue: CANARY,
      targets: [{ select: { name: "target" }, fieldPaths: ["data.a"] }],
    }),
    "chart/Chart.yaml": "apiVersion: v2\nname: outside\nversion: 1.0.0\n",
    "chart/templates/other.yaml": yaml(configMap("other", { a: CANARY })),
  }).root;
}

const layer = (content, more = {}) => ({
  "apps/kustomization.yaml": yaml({ resources: ["inner"] }),
  "apps/inner/kustomization.yaml": yaml({ resources: ["target.yaml"], ...content }),
  "apps/inner/target.yaml": TARGET,
  ...more,
});
const plugin = (kind: string, text: string) => `apiVersion: builtin\nkind: ${kind}\nmetadata: {name: p}\n${text}\n`;
const transformer = (text: string) => layer({ transformers: ["t.yaml"] }, { "apps/inner/t.yaml": text });
const list = (...items: string[]) =>
  `apiVersion: v1\nkind: List\nitems:\n${items.map((item) => `-\n${item.replace(/^/gm, "  ")}\n`)}`;

const REFERENCES = {
  "a resource": (at) => layer({ resources: [`${at}/other.yaml`] }),
  "a base": (at) => layer({ bases: [at] }),
  "a component": (at) => layer({ components: [at] }),
  "a key in another case": (at) => layer({ resources: undefined, ReSources: [`${at}/other.yaml`] }),
  "a key that Go folds": (at) => layer({ resources: undefined, reſources: [`${at}/other.yaml`] }),
  "a patch": (at) => layer({ patches: [{ path: `${at}/object.yaml` }] }),
  "a legacy patch": (at) => layer({ patchesStrategicMerge: [`${at}/object.yaml`] }),
  "a JSON patch": (at) => layer({ patchesJson6902: [{ path: `${at}/object.yaml`, target: { name: "target" } }] }),
  "a generator's file": (at) => layer({ configMapGenerator: [{ name: "g", files: [`key=${at}/vars.env`] }] }),
  "a generator's env": (at) => layer({ configMapGenerator: [{ name: "g", envs: [`${at}/vars.env`] }] }),
  "a replacement": (at) => layer({ replacements: [{ path: `${at}/replacement.yaml` }] }),
  crds: (at) => layer({ crds: [`${at}/values.yaml`] }),
  configurations: (at) => layer({ configurations: [`${at}/values.yaml`] }),
  openapi: (at) => layer({ openapi: { path: `${at}/values.yaml` } }),
  "a transformer": (at) => layer({ transformers: [`${at}/object.yaml`] }),
  "an inline plugin": (at) => layer({ generators: [plugin("ConfigMapGenerator", `envs: ["${at}/vars.env"]`)] }),
  "a plugin's path": (at) => transformer(plugin("PatchTransformer", `path: ${at}/object.yaml`)),
  "a plugin's path, spelt twice": (at) =>
    transformer(plugin("PatchTransformer", `path: ${at}/object.yaml\nPath: target.yaml`)),
  "a plugin's merged path": (at) => transformer(plugin("PatchTransformer", `<<: {path: ${at}/object.yaml}`)),
  "a plugin in nested lists": (at) => transformer(list(list(plugin("PatchTransformer", `path: ${at}/object.yaml`)))),
  "a path that looks like inline YAML": (at) => layer({ patchesStrategicMerge: [`${at}/a: b/../object.yaml`] }),
  "spec.components": (at) => ({
    "clusters/production/apps.yaml": yaml(kustomization("apps", "./apps", { components: [at] })),
  }),
};

const UP = "../".repeat(30);
const SPELLINGS = {
  absolute: (directory) => directory,
  climbing: (directory) => UP + directory.slice(1),
  "hidden by backslashes": (directory) => `${"a\\".repeat(40)}a/${UP}${directory.slice(1)}`,
};

const cases = Object.keys(REFERENCES).flatMap((name) => ["absolute", "climbing"].map((spelling) => [name, spelling]));

test.each([...cases, ["a patch", "hidden by backslashes"]])("%s, %s, is refused", async (name, spelling) => {
  const files = REFERENCES[name](SPELLINGS[spelling](placeCanaries()));
  const report = JSON.stringify(
    await createRepository(bootstrap("production"))
      .write({ ...fleet(), ...files })
      .check(),
  );
  expect(report).not.toContain(CANARY);
  expect(report).toMatch(/outside the repository|cannot tell which files|does not exist|must be local/);
});

test.each([
  ["spec.path", (at) => ({ "clusters/production/apps.yaml": yaml(kustomization("apps", at)) })],
  ["a chart", (at) => ({ "apps/web.yaml": yaml(helmRelease("apps/web", { chart: { chart: `${at}/chart` } })) })],
  [
    "valuesFiles",
    (at) => ({ "apps/web.yaml": yaml(helmRelease("apps/web", { chart: { valuesFiles: [`${at}/values.yaml`] } })) }),
  ],
  [
    "a chart's dependency",
    (at) => ({
      "charts/web/Chart.yaml": yaml({
        ...{ apiVersion: "v2", name: "web", version: "2.0.0" },
        dependencies: [{ name: "outside", version: "1.0.0", repository: `file://${at}/chart` }],
      }),
    }),
  ],
])("%s stops at the root", async (_, filesFor) => {
  const report = await createRepository(fleet())
    .write(filesFor(SPELLINGS.climbing(placeCanaries())))
    .check();
  expect(JSON.stringify(report)).not.toContain(CANARY);
  expect(report.findings.map(({ severity }) => severity)).toContain("error");
});

test.each(["working tree", "commit", "plain directory"])("no symlink is followed in a %s", async (kind) => {
  const outside = placeCanaries();
  const repository = bumpChart(createRepository(fleet()).branch());
  repository.append("charts/web/templates/deployment.yaml", `          args: ['{{ .Files.Get "link.env" | trim }}']\n`);
  for (const [link, target] of Object.entries({
    "apps/file.yaml": "other.yaml",
    "apps/directory": ".",
    "charts/web/link.env": "vars.env",
    "charts/web/templates/link.yaml": "other.yaml",
  }))
    fs.symlinkSync(path.join(outside, target), path.join(repository.root, link));
  if (kind === "commit") repository.commit();
  if (kind === "plain directory") repository.write({ ".git": null });
  const { stdout } = await repository.cli([
    "build",
    "--charts",
    "--offline",
    ...(kind === "commit" ? ["--head=HEAD"] : []),
  ]);
  expect(stdout).toContain("args:");
  expect(stdout).not.toContain(CANARY);
});
