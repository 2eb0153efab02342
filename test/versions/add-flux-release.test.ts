import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Ajv } from "ajv";
import { execaNode } from "execa";
import { afterEach, beforeEach, expect, test } from "vitest";
import { stringify } from "yaml";
import { readTables, writeTables } from "../../scripts/flux-tables.mjs";
import { helmRelease } from "./objects.js";

const TABLES = "schemas/flux";
const NEW_MINOR = ["--kubernetes-minimum", "1.60.0", "--kubernetes-announced", "1.61-1.63"];
const newest = readTables(TABLES).releases.at(-1);
const read = (directory, file) => fs.readFileSync(path.join(directory, file), "utf8");

let copy: string;
beforeEach(() => {
  copy = fs.mkdtempSync(path.join(os.tmpdir(), "preflux-tables-"));
  fs.cpSync(TABLES, copy, { recursive: true });
});
afterEach(() => fs.rmSync(copy, { recursive: true }));

/** An export with every controller and one kind, whose v2 has a field that the stored v3 lacks. */
function exportOf(version, controllers = Object.keys(newest.controllers)) {
  const apiVersion = (name, fields, more) => {
    const properties = Object.fromEntries(fields.map((field) => [field, { type: "string", description: "Dropped." }]));
    const spec = { type: "object", properties, "x-kubernetes-validations": [{ rule: "has(self.kept)" }] };
    return { name, served: true, schema: { openAPIV3Schema: { properties: { spec } } }, ...more };
  };
  const crd = {
    kind: "CustomResourceDefinition",
    metadata: { labels: { "app.kubernetes.io/component": "helm-controller" } },
    spec: {
      group: "helm.toolkit.fluxcd.io",
      names: { kind: "HelmRelease" },
      versions: [
        apiVersion("v3", ["kept"], { storage: true }),
        apiVersion("v2", ["kept", "old"], { deprecated: true }),
      ],
    },
  };
  const deployments = controllers.map((name) => ({
    kind: "Deployment",
    metadata: { name },
    spec: { template: { spec: { containers: [{ image: `example.com/${name}:v9.0.0` }] } } },
  }));
  return `# Flux Version: ${version}\n${[crd, ...deployments].map((each) => stringify(each)).join("---\n")}`;
}

function add(text, ...args) {
  const file = path.join(copy, "export.yaml");
  fs.writeFileSync(file, text);
  return execaNode("scripts/add-flux-release.mjs", [file, "--tables", copy, ...args], { reject: false });
}

test("takes in a new minor, and leaves the earlier releases as they were", async () => {
  const { stdout } = await add(exportOf("v9.0.0"), ...NEW_MINOR, "--chart", "9.1.0");
  expect(stdout).toContain("cross-field.ts: has(self.kept)");
  const { releases, communityChart } = readTables(copy);
  expect(releases.slice(0, -1)).toEqual(readTables(TABLES).releases);
  expect(communityChart["9.1.0"]).toBe("9.0.0");
  const added = releases.at(-1);
  expect(added.kubernetes).toEqual({ accepted: ["1.60.0"], announced: ["1.61", "1.63"] });
  expect(added.controllers["helm-controller"]).toBe("v9.0.0");
  expect(added.kinds).toEqual({
    "helm.toolkit.fluxcd.io/HelmRelease": {
      controller: "helm-controller",
      served: ["v2", "v3"],
      deprecated: ["v2"],
      storage: "v3",
      cli: "v3",
      dropped: { v2: ["spec.old"] },
    },
  });
  expect(added.schemas["HelmRelease.v3"].properties.spec.properties).toEqual({ kept: { type: "string" } });
});

test("a late patch of an older minor changes no later release", async () => {
  expect((await add(exportOf("v2.7.99"))).exitCode).toBe(0);
  const others = readTables(copy).releases.filter(({ version }) => version !== "2.7.99");
  expect(others).toEqual(readTables(TABLES).releases);
});

test.each([
  ["kind: Namespace", NEW_MINOR, "Flux Version"],
  [exportOf("v9.0.0"), [], "--kubernetes-minimum"],
  [exportOf("v9.0.0", ["helm-controller"]), NEW_MINOR, "--components-extra"],
])("refuses incomplete input and changes nothing (%#)", async (text, args, says) => {
  const { exitCode, stderr } = await add(text, ...args);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(says)]);
  expect(read(copy, "releases.json")).toBe(read(TABLES, "releases.json"));
});

test("the committed tables are in the form that the script writes", () => {
  writeTables(copy, readTables(TABLES));
  for (const file of ["releases.json", "schemas.json"]) expect(read(copy, file)).toBe(read(TABLES, file));
});

test("the schemas are plain JSON Schema that other tools can use", () => {
  const ajv = new Ajv({ strict: false }).addSchema(JSON.parse(read(TABLES, "schemas.json")), "flux");
  const validate = ajv.compile({ $ref: "flux#/definitions/HelmRelease.v2@2.3.0" });
  expect([validate(helmRelease().body), validate(helmRelease({ bogus: 1 }).body)]).toEqual([true, false]);
});
