import { expect, test } from "vitest";
import { configMap, fleet, kustomization, yaml } from "../support/fleet.js";
import { createRepository, findingsOf } from "../support/repository.js";

const variables = { "apps/variables.yaml": yaml(configMap("flux-system/variables", { REGION: "north" })) };
const reading = (optional?) => ({
  "clusters/production/apps.yaml": yaml(
    kustomization("apps", "./apps", {
      postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "variables", optional }] },
    }),
  ),
});

test("a Kustomization cannot require variables that it has yet to create", async () => {
  const report = await createRepository({ ...fleet(), "build.sh": "cat build-variables\n" })
    .write({ ...variables, ...reading() })
    .check();
  expect(findingsOf(report)).toEqual(["reference-missing clusters/production/apps.yaml:16"]);
});

test.each([
  ["they are optional", {}, { ...variables, ...reading(true) }],
  ["an earlier merge created them", variables, reading()],
  ["Terraform creates them first", { "bootstrap/flux.tf": 'name = "variables"\n' }, { ...variables, ...reading() }],
  ["it read them from outside Git before", reading(), variables],
])("it can when %s", async (_, base, head) => {
  expect(
    findingsOf(
      await createRepository({ ...fleet(), ...base })
        .write(head)
        .check(),
    ),
  ).toEqual([]);
});
