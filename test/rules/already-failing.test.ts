import { expect, test } from "vitest";
import { configMap, fleet, yaml } from "../support/fleet.js";
import { createRepository, findingsOf, objectsOf, verdictsOf } from "../support/repository.js";
import { alarmsOf } from "./scenes.js";

const ROOT = "clusters/production";
const BREAKAGES = [
  ["a file that holds no object", { [`${ROOT}/notes.yaml`]: "just: notes\n" }],
  ["invalid YAML", { [`${ROOT}/notes.yaml`]: "ports: [\n" }],
  [
    "a missing resource",
    { [`${ROOT}/kustomization.yaml`]: "resources: [flux-system/gotk-sync.yaml, gone.yaml, apps.yaml]\n" },
  ],
  ["a mistyped key further down", { [`${ROOT}/extra/kustomization.yaml`]: "resorces: [a.yaml]\n" }],
];
const broken = (breakage = BREAKAGES[0][1]) => createRepository({ ...fleet(), ...breakage });

test.each(BREAKAGES)("a root that fails on %s is reported first, and hides no later mistake", async (_, breakage) => {
  const report = await broken(breakage).replace("charts/web/values.yaml", "replicas: 1", "replicas: 2").check();
  expect(alarmsOf(report)).toEqual(["warning build-failed", "error chart-edit-ignored"]);
  expect(report.findings[0].message).toMatch(/^nothing will deploy through Kustomization flux-system\/flux-system/);
});

test("a mistake beside the old one is found, and deletes nothing", async () => {
  const missing = await broken()
    .write({ [`${ROOT}/a.yaml`]: yaml(configMap("a", {})) })
    .check();
  expect(findingsOf(missing)).toEqual([`build-failed ${ROOT}/notes.yaml:1`, `namespace-missing ${ROOT}/a.yaml:4`]);
  const invalid = await broken(BREAKAGES[2][1]).append(`${ROOT}/apps.yaml`, "ports: [\n").check();
  expect(alarmsOf(invalid)).toEqual(["warning build-failed", "error yaml-invalid"]);
  expect(objectsOf(invalid)).toEqual({});
});

test("a Kustomization further down gets the same warning, and its release no promise", async () => {
  const repository = broken({ "apps/notes.yaml": "just: notes\n" });
  const report = await repository.append("apps/web.yaml", "  values: {replicas: 2}\n").check();
  expect(alarmsOf(report)).toEqual(["warning build-failed"]);
  expect(verdictsOf(report)).toEqual({ "apps/web": "unknown" });
});

test("a change that Flux does not read, or that repairs the build, is quiet", async () => {
  expect(findingsOf(await broken().write({ "README.md": "Hello\n" }).check())).toEqual([]);
  expect(
    alarmsOf(
      await broken()
        .write({ [`${ROOT}/notes.yaml`]: null })
        .check(),
    ),
  ).toEqual([]);
});

test("with everything wanted, the failure is one error", async () => {
  const report = await broken()
    .write({ "apps/a.yaml": yaml(configMap("apps/a", {})) })
    .check({ all: true });
  expect(alarmsOf(report)).toEqual(["error build-failed"]);
});

test("a new file that breaks the build hides no other mistake of the change", async () => {
  const report = await createRepository(fleet())
    .write({ "apps/notes.yaml": "just: notes\n", "apps/a.yaml": yaml(configMap("a", {})) })
    .check();
  expect(findingsOf(report).sort()).toEqual(["build-failed apps/notes.yaml:1", "namespace-missing apps/a.yaml:4"]);
  expect(verdictsOf(report)).toEqual({});
});

test.each([
  ["a release", "apps/web.yaml", "apps/moved.yaml"],
  ["a Kustomization", `${ROOT}/apps.yaml`, `${ROOT}/moved.yaml`],
])("%s that moves into a broken file is not deleted", async (_, from, to) => {
  const repository = createRepository(fleet());
  const report = await repository.write({ [to]: `${repository.read(from)}---\nports: [\n`, [from]: null }).check();
  expect([alarmsOf(report), objectsOf(report)]).toEqual([["error yaml-invalid"], {}]);
  expect(Object.values(verdictsOf(report))).not.toContain("uninstall");
});
