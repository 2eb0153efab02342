import { expect, test } from "vitest";
import { fleet, object, yaml } from "../support/fleet.js";
import { createRepository, findingsOf, verdictsOf } from "../support/repository.js";

const config = (setting) => ({ ".prefluxrc": `clusters:\n  production:\n    ${setting}\n` });
const old = () => fleet({ release: { apiVersion: "v2beta2" } });

test("a new Flux version in the config brings what it strands", async () => {
  const repository = createRepository({ ...old(), ...config("fluxVersion: 2.6") });
  const report = await repository.write(config("fluxVersion: 2.8")).check();
  expect(findingsOf(report)).toEqual(["api-not-served apps/web.yaml:1", "flux-upgrade .prefluxrc:3"]);
  expect(verdictsOf(report)).toEqual({ "apps/web": "fail" });
  expect(findingsOf(await repository.check({ fluxVersion: "2.6" }))).toEqual([]);
});

test("so does a new Kubernetes version, and a chart that reads it draws no finding", async () => {
  const repository = createRepository({
    ...fleet(),
    ...config("kubeVersion: 1.31"),
    "charts/web/templates/seen.yaml": yaml(
      object("v1", "ConfigMap", "seen", { data: { kube: "v{{ .Capabilities.KubeVersion.Minor }}" } }),
    ),
  });
  repository.write(config("kubeVersion: 1.32"));
  expect(findingsOf(await repository.check())).toEqual([]);
  repository
    .write({
      ...config("kubeVersion: 1.31"),
      "apps/flow.yaml": yaml(object("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "flow")),
    })
    .commit();
  const report = await repository.write(config("kubeVersion: 1.32")).check();
  expect(findingsOf(report)).toEqual(["api-not-served apps/flow.yaml:1"]);
});

test.each([
  [config("fluxVersion: 2.8"), ["api-not-served apps/web.yaml:1", "flux-upgrade .prefluxrc:3"]],
  [config("kubeVersion: 1.24"), ["kubernetes-unsupported .prefluxrc:3"]],
  [config("fluxVersion: 2.6"), []],
])("naming a version for the first time, %j, brings %j", async (files, found) => {
  expect(findingsOf(await createRepository(old()).write(files).check())).toEqual(found);
});

test("a new CLI in the config brings its skew", async () => {
  const files = {
    ...fleet({ flux: "2.0.1", release: { apiVersion: "v2beta1" } }),
    ".prefluxrc": "fluxCliVersion: 2.1\n",
  };
  const repository = createRepository(files).replace(".prefluxrc", "2.1", "2.2");
  expect(findingsOf(await repository.check())).toEqual(["cli-skew .prefluxrc:1"]);
});

test("mending a config that cannot be read is no move", async () => {
  const repository = createRepository({ ...old(), ...config("fluxVersion: [broken") });
  expect(findingsOf(await repository.write(config("fluxVersion: 2.7")).check())).toEqual([]);
});

test("a move that the config overrules is not passed in silence", async () => {
  const repository = createRepository({ ...old(), ...config("fluxVersion: 2.6") });
  repository.replace("clusters/production/flux-system/gotk-components.yaml", "2.6.4", "2.8.0");
  expect((await repository.check()).notes).toEqual([expect.stringContaining("to 2.8.0, but .prefluxrc says 2.6")]);
});

test("nor is a config under another name", async () => {
  const { notes } = await createRepository(fleet()).write({ ".prefluxrc.yml": "rules: {}\n" }).check();
  expect(notes).toEqual([".prefluxrc.yml is not read; rename it to .prefluxrc."]);
});
