// Compares the validation of built-in kinds with the kube-apiserver on PATH. For a longer run, set:
//   TEST_MUTATIONS  how many mutated objects to try
//   TEST_SEED       another seed
//   TEST_OBJECTS    a folder of YAML files to mutate, instead of test/support/built-in-objects.yaml
import fs from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, expect, test } from "vitest";
import { applyBuiltIn } from "../../src/flux/api/kubernetes/apply-method.js";
import { fieldsOfStruct, typeIn } from "../../src/flux/api/kubernetes/types.js";
import { refusedUpdates } from "../../src/flux/api/kubernetes/updates.js";
import { toKubeObject } from "../../src/flux/kube-object.js";
import { builtInKinds } from "../../src/flux/tables/built-in-kinds.js";
import { groupBy } from "../../src/lib/collections.js";
import { version } from "../../src/lib/version.js";
import { readableDocuments } from "../../src/lib/yaml/parse.js";
import { startApiServer } from "../support/api-server.js";
import { builtInObjects, UPDATES } from "../support/built-in-objects.js";
import { testDirectory } from "../support/loopback.js";
import { mutate, seededRandom } from "../support/mutations.js";

const MUTATIONS = Number(process.env.TEST_MUTATIONS ?? 600);
const SEED = Number(process.env.TEST_SEED ?? 1);
const FOLDER = process.env.TEST_OBJECTS;

/** Refusals that depend on the cluster's state or flags, which Git does not show. */
const DEPENDS_ON_CLUSTER = /failed to allocate|range of valid ports|not configured on this cluster|already allocated/;

let server: Awaited<ReturnType<typeof startApiServer>>;
let kubernetes: ReturnType<typeof version>;
const resources = new Map();
const isUnknown = () => false;

beforeAll(async () => {
  server = await startApiServer();
  const { major, minor } = await server.get("/version");
  kubernetes = version(`${major}.${Number.parseInt(minor, 10)}`);
  // No controller runs here to make the account that a Pod needs.
  await server.request("POST", "/api/v1/namespaces/default/serviceaccounts", { metadata: { name: "default" } });
});
afterAll(() => server?.stop());

async function collectionOf({ apiVersion, kind }) {
  const base = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  if (!resources.has(base)) resources.set(base, (await server.get(base)).resources ?? []);
  const resource = resources.get(base).find((each) => each.kind === kind && !each.name.includes("/"));
  return resource && `${base}/${resource.namespaced ? "namespaces/default/" : ""}${resource.name}`;
}

async function apply(object, query = "&dryRun=All") {
  const name = encodeURIComponent(String(object.metadata.name || "unnamed"));
  const url = `${await collectionOf(object)}/${name}?fieldManager=test&force=true${query}`;
  return server.request("PATCH", url, object, "application/apply-patch+yaml");
}

const create = async (object) => server.request("POST", `${await collectionOf(object)}?dryRun=All`, object);

function refusalsOf(object, method) {
  return applyBuiltIn(toKubeObject(object), { method, flux: null, minors: [kubernetes.minor], isUnknown }).refused;
}

function objectsIn(folder) {
  const files = fs.readdirSync(folder, { recursive: true }).filter((name) => /\.ya?ml$/.test(name));
  return files
    .sort()
    .flatMap((name) => readableDocuments(fs.readFileSync(path.join(folder, name)), "go").map(({ value }) => value))
    .filter((value) => value?.metadata?.name && builtInKinds().has(`${toKubeObject(value).group}/${value.kind}`))
    .map(({ status: _, sops: _sops, metadata: { namespace: _namespace, ...metadata }, ...rest }) => ({
      ...rest,
      metadata,
    }));
}

test.each([
  ["helm-server-side", apply],
  ["helm-client-side", create],
])(
  "finds what the API server refuses, and nothing else: %s",
  { timeout: 180_000 + MUTATIONS * 200 },
  async (method, send) => {
    const pick = seededRandom(SEED);
    const [valid, missed, falseAlarms] = [[], [], []];
    for (const object of FOLDER ? objectsIn(FOLDER) : builtInObjects()) {
      if (!(await collectionOf(object))) continue;
      const { ok, body } = await send(object);
      if (!FOLDER) expect(ok, body.message).toBe(true);
      if (ok) valid.push(object);
      if (ok)
        falseAlarms.push(...refusalsOf(object, method).map(({ message }) => `${object.metadata.name} ${message}`));
    }

    // A kind's share grows with the square root of its count, so that rare kinds are tried too.
    const kinds = [...groupBy(valid, ({ kind }) => kind).values()];
    const pool = kinds.flatMap((objects) => Array(Math.ceil(Math.sqrt(objects.length))).fill(objects));
    let [accepted, refused] = [0, 0];
    for (let count = 0; count < MUTATIONS; count++) {
      const { mutant, description } = mutate(pick(pick(pool)), pick);
      const { ok, body } = await send(mutant);
      const [error] = refusalsOf(mutant, method);
      // 403 is the answer of an admission plugin, and 409 means that the cluster has the object.
      if (!ok && ([403, 409].includes(body.code) || DEPENDS_ON_CLUSTER.test(body.message))) continue;
      if (ok) accepted++;
      else refused++;
      if (ok && error) falseAlarms.push(`${mutant.kind}, ${description}: ${error.message}`);
      if (!ok && !error) missed.push(`${mutant.kind}, ${description}: ${body.message.slice(0, 300)}`);
    }

    const summary = `Kubernetes ${kubernetes.text}, ${method}, seed ${SEED}, ${valid.length} objects of ${kinds.length} kinds:
found ${refused - missed.length} of ${refused} refusals, with ${falseAlarms.length} false alarms in ${accepted} accepted`;
    const report = [summary, ...missed.map((each) => `missed: ${each}`)].join("\n");
    if (process.env.TEST_MUTATIONS) console.info(report);
    expect(falseAlarms).toEqual([]);
    expect(Math.min(accepted, refused)).toBeGreaterThan(MUTATIONS / 10);
    expect(1 - missed.length / refused, report).toBeGreaterThanOrEqual(0.97);
  },
);

test.each(UPDATES)("agrees on an update: $title", async ({ before, after, isRefused }) => {
  const created = await apply(before, "");
  expect(created.ok, created.body.message).toBe(true);
  const url = `${await collectionOf(before)}/${before.metadata.name}`;
  const isEstablished = ({ status }) =>
    status.conditions?.some((each) => each.type === "Established" && each.status === "True");
  if (before.kind === "CustomResourceDefinition")
    await expect.poll(async () => isEstablished(await server.get(url)), { timeout: 60_000 }).toBe(true);
  const { ok, body } = await apply(after);
  expect(!ok, body.message).toBe(isRefused);
  expect(refusedUpdates(toKubeObject(before), toKubeObject(after), "kustomization", isUnknown).length > 0).toBe(
    isRefused,
  );
});

test("the bundled types have the fields of the server's OpenAPI", async () => {
  const [input, output] = ["swagger.json", "types.json"].map((name) => path.join(testDirectory(), name));
  fs.writeFileSync(input, JSON.stringify(await server.get("/openapi/v2")));
  const script = path.join(import.meta.dirname, "../../scripts/derive-kubernetes-types.mjs");
  await execa(process.execPath, [script, "--output", output, `${kubernetes.text}=${input}`]);
  const { types } = JSON.parse(fs.readFileSync(output, "utf8"));
  // The CRDs of the tests above are published too.
  const served = Object.entries(types).filter(([name]) => !name.endsWith(".Queue"));
  expect(served.length).toBeGreaterThan(300);
  for (const [name, fields] of served) {
    const bundled = [...fieldsOfStruct(name)].filter(([, declarations]) => typeIn(kubernetes.minor, declarations));
    expect(bundled.map(([field]) => field).sort(), name).toEqual(fields.match(/\S+?(?=:)/g).sort());
  }
});
