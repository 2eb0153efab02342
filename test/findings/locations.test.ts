import { expect, test } from "vitest";
import { fleet, helmRelease, kustomization, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

const LISTED = "resources: [namespace.yaml, web.yaml]\n";
const PATCH =
  "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: { name: web, namespace: apps }\nspec:\n  timeout: soon\n";
const indented = (text, width) => text.replace(/^(?=.)/gm, " ".repeat(width));

// Each case gives the release a bad timeout in another way. The finding must mark exactly that value.
test.each([
  ["the manifest", "apps/web.yaml", { "apps/web.yaml": yaml(helmRelease("apps/web", { timeout: "soon" })) }],
  [
    "the second item of a List",
    "apps/web.yaml",
    {
      "apps/web.yaml": yaml({
        apiVersion: "v1",
        kind: "List",
        items: [helmRelease("apps/first"), helmRelease("apps/web", { timeout: "soon" })],
      }),
    },
  ],
  [
    "a manifest whose name gains a prefix",
    "apps/web.yaml",
    {
      "apps/kustomization.yaml": `${LISTED}namePrefix: eu-\n`,
      "apps/web.yaml": yaml(helmRelease("apps/first"), helmRelease("apps/web", { timeout: "soon" })),
    },
  ],
  [
    "a manifest with a prefix, beside one with a part of its name and one in another namespace",
    "apps/web.yaml",
    {
      "apps/kustomization.yaml": `${LISTED}namePrefix: eu-\n`,
      "apps/web.yaml": yaml(
        helmRelease("apps/eb"),
        helmRelease("other/web"),
        helmRelease("apps/web", { timeout: "soon" }),
      ),
    },
  ],
  [
    "a patch file",
    "apps/patch.yaml",
    { "apps/kustomization.yaml": `${LISTED}patches: [{ path: patch.yaml }]\n`, "apps/patch.yaml": PATCH },
  ],
  [
    "an inline patch",
    "apps/kustomization.yaml",
    { "apps/kustomization.yaml": `${LISTED}patches:\n  - patch: |\n${indented(PATCH, 6)}` },
  ],
  [
    "the later of two patches",
    "apps/second.yaml",
    {
      "apps/kustomization.yaml": `${LISTED}patches: [{ path: first.yaml }, { path: second.yaml }]\n`,
      "apps/first.yaml": PATCH.replace("soon", "9m"),
      "apps/second.yaml": PATCH,
    },
  ],
  [
    "a component",
    "parts/kustomization.yaml",
    {
      "apps/kustomization.yaml": `${LISTED}components: [../parts]\n`,
      "parts/kustomization.yaml": `kind: Component\npatches:\n  - patch: |\n${indented(PATCH, 6)}`,
    },
  ],
  [
    "the Flux Kustomization",
    "clusters/production/apps.yaml",
    { "clusters/production/apps.yaml": yaml(kustomization("apps", "./apps", { patches: [{ patch: PATCH }] })) },
  ],
  [
    "a patch that a patch brings",
    "clusters/production/kustomization.yaml",
    {
      "clusters/production/kustomization.yaml": yaml({
        resources: ["apps.yaml", "flux-system/gotk-components.yaml", "flux-system/gotk-sync.yaml"],
        patches: [{ patch: yaml({ ...kustomization("apps", ""), spec: { patches: [{ patch: PATCH }] } }) }],
      }),
    },
  ],
  [
    "a manifest whose annotations a patch replaces",
    "apps/web.yaml",
    {
      "apps/web.yaml": yaml(helmRelease("apps/web", { timeout: "soon" })),
      "apps/kustomization.yaml": `${LISTED}patches:\n  - target: { kind: HelmRelease }\n    patch: '[{"op":"add","path":"/metadata/annotations","value":{"a":"b"}}]'\n`,
    },
  ],
])("a field from %s", async (_, file, files) => {
  const repository = createRepository(fleet()).write(files);
  const [at] = (await repository.check()).findings.find(({ rule }) => rule === "schema-invalid").locations;
  expect(at.file).toBe(file);
  expect(
    repository
      .read(file)
      .split("\n")
      [at.line - 1].slice(at.column - 1, at.endColumn - 1),
  ).toBe("soon");
});

test("a field from a JSON patch is found at its operation", async () => {
  const patches =
    "patches:\n  - target: { kind: HelmRelease }\n    patch: |\n      - { op: add, path: /spec/maxHistory, value: 3 }\n      - { op: add, path: /spec/timeout, value: soon }\n";
  const report = await createRepository(fleet())
    .write({ "apps/kustomization.yaml": LISTED + patches })
    .check();
  expect(report.findings[0].locations[0]).toMatchObject({ file: "apps/kustomization.yaml", line: 6 });
});

test("moving a faulty file does not make its finding new, and its fingerprint stays", async () => {
  const faulty = yaml(helmRelease("apps/web", { timeout: "soon" }));
  const repository = createRepository({ ...fleet(), "apps/web.yaml": faulty });
  const [before] = (await repository.check()).findings;
  repository.write({ "apps/web.yaml": null, "apps/moved/web.yaml": `# Moved\n${faulty}` });
  expect((await repository.check()).findings.filter(({ severity }) => severity === "error")).toEqual([]);
  expect((await repository.check({ all: true })).findings[0]).toMatchObject({
    fingerprint: before.fingerprint,
    locations: [{ file: "apps/moved/web.yaml" }],
  });
});
