import { expect, it } from "vitest";
import { fleet, object, yaml } from "../support/fleet.js";
import { createRepository, findingsOf } from "../support/repository.js";
import { fixIn, fixOnce, notesOf, reasonsOf, release } from "./fixing.js";

const VALUES_FILE = "      valuesFile: charts/web/values.yaml\n";
const VALUES_FILES = "      valuesFiles:\n        - charts/web/values.yaml\n";
const imageRepository = (version, more = {}) =>
  yaml(
    object(`image.toolkit.fluxcd.io/${version}`, "ImageRepository", "apps/web", {
      spec: { image: "registry.example.com/web", interval: "1h" },
      ...more,
    }),
  );

it("--all moves a version that a later Flux removes without having deprecated it", async () => {
  const repository = createRepository({ ...fleet(), "apps/image.yaml": imageRepository("v1beta1") });
  expect(findingsOf(await repository.check({ all: true }))).toEqual([]);
  expect((await fixIn(repository.write({ "README.md": "a change" }))).files).toEqual([]);
  await fixOnce(repository, { all: true });
  expect(repository.read("apps/image.yaml")).toBe(imageRepository("v1beta2"));
});

it("--to rewrites the fields that a later Flux would lose, in a version that is served today", async () => {
  const files = { ...fleet({ flux: "2.0.1" }), "apps/web.yaml": release("v2beta1", "web", VALUES_FILE) };
  const repository = createRepository(files);
  expect((await fixIn(repository, { to: "2.2" })).files).toEqual([]);
  await fixOnce(repository, { to: "2.3" });
  expect(repository.read("apps/web.yaml")).toBe(release("v2beta1", "web", VALUES_FILES));
});

it("a field that stayed behind when only the apiVersion changed is rewritten", async () => {
  const repository = createRepository(fleet()).write({ "apps/web.yaml": release("v2", "web", VALUES_FILE) });
  expect((await repository.check()).findings).toMatchObject([{ rule: "schema-invalid", fixable: true }]);
  expect(findingsOf((await fixOnce(repository)).remaining)).toEqual([]);
  expect(repository.read("apps/web.yaml")).toBe(release("v2", "web", VALUES_FILES));
});

it("a migration beside the move of Flux itself says which should go first", async () => {
  const repository = createRepository(fleet({ flux: "2.1.2", release: { apiVersion: "v2beta1" } }));
  repository.replace("clusters/production/flux-system/gotk-components.yaml", "2.1.2", "2.3.0");
  expect(notesOf(await fixIn(repository))).toContain("merge the Flux upgrade first");
});

it.each([
  [{}, [], [expect.stringContaining("encrypted with SOPS")]],
  [{ mac_only_encrypted: true }, ["apps/image.yaml"], []],
])("a file that SOPS has signed with %j gets the edits %j", async (settings, files, reasons) => {
  const sops = { mac: "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]", ...settings };
  const repository = createRepository({
    ...fleet({ apps: { decryption: { provider: "sops" } } }),
    "apps/image.yaml": imageRepository("v1beta1", { sops }),
  });
  const result = await fixIn(repository, { all: true });
  expect([result.files, reasonsOf(result)]).toEqual([files, reasons]);
});
