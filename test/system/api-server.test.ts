import fs from "node:fs";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { ClusterApi, scopeOfKnownKind } from "../../src/flux/api/cluster-api.js";
import { toKubeObject } from "../../src/flux/kube-object.js";
import { leavesOf, valueAt } from "../../src/lib/json.js";
import { version } from "../../src/lib/version.js";
import { exportFlux, startApiServer } from "../support/api-server.js";
import { generateObject, seededRandom } from "../support/generated-objects.js";

/** A folder of further CRD sets to compare, named after their Flux version: `2.6.yaml` or `2.6.yaml.gz`. */
const MORE_SETS = process.env.TEST_FLUX_CRDS;
const OBJECTS = 1000;

let server: Awaited<ReturnType<typeof startApiServer>>;
beforeAll(async () => {
  server = await startApiServer();
});
afterAll(() => server?.stop());

const crdsIn = (text) =>
  parseAllDocuments(text)
    .map((document) => document.toJS())
    .filter((object) => object?.kind === "CustomResourceDefinition");

const apiOf = (inputs) =>
  new ClusterApi({ flux: null, fluxIsExplicit: false, components: null, kube: null, crds: [], ...inputs });

async function verdictOf(api, body, fieldsIn) {
  const object = toKubeObject(body);
  const rules = (await api.problemsOf(object, () => false)).map(({ rule }) => rule);
  if (rules.includes("api-not-served") || rules.includes("schema-invalid")) return "rejected";
  return { deprecated: rules.includes("api-deprecated"), lost: fieldsIn(api.stored(object)) };
}

/** Compares acceptance, deprecation and lost fields. `isCompared` leaves out what the server prunes for other reasons. */
async function expectAgreement(name, crds, apis, isCompared = (_path) => true) {
  await server.useCrds(crds);
  const random = seededRandom(7);
  const disagreements = [];
  let accepted = 0;
  for (let count = 0; count < OBJECTS; count++) {
    const crd = random.pick(crds);
    const body = generateObject(crd, random);
    const written = [...leavesOf(body)].filter(([path, leaf]) => leaf !== null && isCompared(path));
    const lostFrom = (stored) =>
      written.filter(([at]) => valueAt(stored, ...at) === undefined).map(([at]) => at.join("."));
    const answer = await server.apply(body, crd.spec.names.plural);
    const real = answer.ok
      ? { deprecated: /deprecated/.test(answer.warning), lost: lostFrom(answer.body) }
      : "rejected";
    accepted += Number(answer.ok);
    for (const api of apis) {
      const predicted = await verdictOf(api, body, lostFrom);
      if (JSON.stringify(predicted) !== JSON.stringify(real))
        disagreements.push(JSON.stringify({ predicted, real, says: answer.body.message, body }));
    }
  }
  console.log(`${name}: ${accepted} accepted, ${OBJECTS - accepted} rejected, ${disagreements.length} disagreements`);
  expect(disagreements).toEqual([]);
  expect(Math.min(accepted, OBJECTS - accepted)).toBeGreaterThan(OBJECTS / 5);
}

function expectAgreementOnFlux(flux, crds) {
  const fromTables = apiOf({ flux: version(flux) });
  const fromRepository = apiOf({ crds: crds.map(toKubeObject) });
  return expectAgreement(`Flux ${flux}`, crds, [fromTables, fromRepository]);
}

test("agrees with the API server on the CRDs that the Flux CLI exports", async () => {
  const manifests = await exportFlux();
  await expectAgreementOnFlux(/# Flux Version: (\S+)/.exec(manifests)[1], crdsIn(manifests));
});

test("agrees with the API server on a third-party CRD", async () => {
  const crd = parse(fs.readFileSync(new URL("../support/third-party-crd.yaml", import.meta.url), "utf8"));
  // The server silently prunes undeclared fields in these two.
  const isCompared = (at) => !at.includes("opaque") && !at.includes("prefetch");
  await expectAgreement("Queue", [crd], [apiOf({ crds: [toKubeObject(crd)] })], isCompared);
});

for (const file of MORE_SETS ? fs.readdirSync(MORE_SETS).filter((each) => /\.yaml(\.gz)?$/.test(each)) : [])
  test(`agrees with the API server on ${file}`, async () => {
    const bytes = fs.readFileSync(path.join(MORE_SETS, file));
    const text = (file.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString();
    await expectAgreementOnFlux(file.replace(/\.yaml.*/, ""), crdsIn(text));
  });

test("knows the scope of every built-in kind that the API server serves, and calls none of them unserved", async () => {
  await server.useCrds([]);
  const api = apiOf({ kube: version((await server.get("/version")).gitVersion) });
  const { groups } = await server.get("/apis");
  const apiVersions = ["v1", ...groups.flatMap(({ versions }) => versions.map((each) => each.groupVersion))];
  let checked = 0;
  for (const apiVersion of apiVersions.filter((each) => !/fluxcd\.io|example\.com/.test(each))) {
    const { resources } = await server.get(apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`);
    for (const { kind, namespaced } of resources.filter(({ name }) => !name.includes("/"))) {
      const object = toKubeObject({ apiVersion, kind });
      expect(scopeOfKnownKind(object.group, kind), kind).toBe(namespaced ? "namespaced" : "cluster");
      expect(api.servingProblem(object)?.rule, kind).not.toBe("api-not-served");
      checked++;
    }
  }
  expect(checked).toBeGreaterThan(50);
});
