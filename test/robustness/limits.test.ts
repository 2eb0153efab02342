// Each input is past a limit. It must be refused, by name, in a 512 MB heap.
import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { limitExceededBy } from "../../src/build/kustomize/problem.js";
import { LIMITS } from "../../src/lib/limits.js";
import { configMap, fleet, helmRelease, kustomization, yaml } from "../support/fleet.js";
import { bumpChart } from "../support/hooks.js";
import { aliasBomb, deepBlock, deepFlow, hugeFile, manyItems } from "../support/hostile.js";
import { createRepository, PROJECT_ROOT } from "../support/repository.js";

const OBJECT = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x, namespace: apps}\n";
const ALIASES = `limit of ${LIMITS.aliasNodes} nodes`;
const NESTING = `limit of ${LIMITS.nesting} levels`;
const range = (length: number) => [...Array(length).keys()];

function checkInSmallHeap(files) {
  const env = { NODE_OPTIONS: "--max-old-space-size=512" };
  return bumpChart(createRepository(fleet())).write(files).cli(["--offline", "--format=json"], { env });
}

const manifest = (text: string) => ({ "apps/x.yaml": OBJECT + text });
const patched = (text: string) => ({
  "clusters/production/apps.yaml": yaml(kustomization("apps", "./apps", { patches: [{ patch: OBJECT + text }] })),
});
const valuesFrom = (text: string) => ({
  "apps/x.yaml": yaml(configMap("apps/v", { "values.yaml": text })),
  "apps/web.yaml": yaml(helmRelease("apps/web", { valuesFrom: [{ kind: "ConfigMap", name: "v" }] })),
});
const plugin = (text: string) => ({
  "apps/kustomization.yaml": "resources: [web.yaml]\ntransformers: [t.yaml]\n",
  "apps/t.yaml": yaml({
    apiVersion: "builtin",
    kind: "PatchTransformer",
    metadata: { name: "p" },
    patch: OBJECT + text,
  }),
});
const replacements = (text: string) => ({
  "apps/kustomization.yaml": "resources: [web.yaml]\nreplacements: [{path: r.txt}]\n",
  "apps/r.txt": text,
});
const nestedDirectories = () => ({
  "apps/kustomization.yaml": "resources: [../d0]\n",
  ...Object.fromEntries(range(60).map((i) => [`d${i}/kustomization.yaml`, `resources: [../d${i + 1}]\n`])),
});
const nestedKustomizations = () =>
  Object.fromEntries(
    range(60).map((i) => [i ? `d${i}/k.yaml` : "apps/k.yaml", yaml(kustomization(`k${i}`, `./d${i + 1}`))]),
  );
const archiveBomb = () => ({
  "charts/web/charts/b.tgz": Buffer.concat(Array(60).fill(gzipSync(Buffer.alloc(2 ** 24)))),
});
const flood = () => ({ "charts/web/templates/x.yaml": '{{ range until 70 }}# {{ repeat 1000000 "x" }}\n{{ end }}' });

test.each([
  ["apps/x.yaml", "limit of 32 MiB", () => manifest(hugeFile())],
  ["apps/x.yaml", ALIASES, () => manifest(aliasBomb())],
  ["apps/x.yaml", NESTING, () => manifest(deepFlow())],
  ["apps/x.yaml", "lines and items", () => manifest(manyItems())],
  ["clusters/production/apps.yaml", ALIASES, () => patched(aliasBomb())],
  ["apps/t.yaml", ALIASES, () => plugin(aliasBomb())],
  ["apps/r.txt", ALIASES, () => replacements(aliasBomb())],
  ["charts/web/values.yaml", ALIASES, () => ({ "charts/web/values.yaml": aliasBomb() })],
  ["charts/web/values.yaml", NESTING, () => ({ "charts/web/values.yaml": deepBlock() })],
  ["apps/x.yaml", ALIASES, () => valuesFrom(aliasBomb())],
  ["d38/kustomization.yaml", `limit of ${LIMITS.depth} kustomization files`, nestedDirectories],
  ["/k.yaml", `limit of ${LIMITS.depth} Kustomizations`, nestedKustomizations],
  ["charts/web/charts/b.tgz", "limit of 200 MiB", archiveBomb],
  ["apps/web.yaml", "limit of 64 MiB", flood],
])("%s is refused at the %s", async (file, limit, files) => {
  const { exitCode, stdout } = await checkInSmallHeap(files());
  const refusal = JSON.parse(stdout).findings.find(({ message }) => message.includes(limit));
  expect(JSON.stringify(refusal)).toContain(file);
  expect(exitCode).toBe(1);
});

test.each([
  [ALIASES, aliasBomb],
  ["limit of 32 MiB", hugeFile],
  ["limit of 4 stars", () => `exclude: ["${"*a".repeat(30)}b"]`],
])(".prefluxrc is refused at the %s", async (limit, text) => {
  const { exitCode, stderr } = await checkInSmallHeap({ ".prefluxrc": text() });
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(`^error: .prefluxrc.*${limit}`)]);
});

test("files that discovery only looks at do not stop the check", async () => {
  const root = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata:\n  name: flux-system\n";
  const texts = [`---\n${aliasBomb()}`.repeat(500), deepFlow(), manyItems(), hugeFile(), "---\n".repeat(2e6)];
  const { exitCode, stdout } = await checkInSmallHeap(
    Object.fromEntries(texts.map((text, i) => [`docs/${i}.yaml`, root + text])),
  );
  expect([exitCode, JSON.parse(stdout).releases[0].verdict]).toEqual([0, "upgrade"]);
});

test.each([
  ["behind a syntax error", `a: b: c\n${aliasBomb()}`, ALIASES],
  ["behind a value without a JSON form", `a: .inf\n${aliasBomb()}`, ALIASES],
  ["spread over documents", `---\n${aliasBomb().split("\n", 5).join("\n")}\n`.repeat(100), ALIASES],
  [
    "written as JSON is",
    `{${aliasBomb()
      .replace(/(l\d+): /g, '"$1":')
      .replaceAll("\n", ",")}}`,
    ALIASES,
  ],
  ["of an alias inside its anchor", "a: &a [*a]", ALIASES],
  ["of aliases of a long string", `a: &a ${"x".repeat(2 ** 20)}\nb: [${Array(100).fill("*a")}]`, ALIASES],
  [
    "of depth through aliases",
    range(250)
      .map((i) => `k${i}: &a${i} [${i ? `*a${i - 1}` : ""}]\n`)
      .join(""),
    NESTING,
  ],
  ["of lists on one line", `${"- ".repeat(50_000)}x`, NESTING],
  ["behind quoted brackets", `a: ${'["]",'.repeat(5000)}1${"]".repeat(5000)}`, NESTING],
  ["of empty documents", "---\n".repeat(60_000), "documents"],
])("excess is found %s", (_, text, limit) => {
  expect(limitExceededBy(text)?.message).toContain(limit);
});

test("an anchor with thousands of uses is within the limits", () => {
  expect(limitExceededBy(`a: &a {x: 1, y: [1, 2]}\nb: [${Array(5000).fill("*a")}]`)).toBeUndefined();
});

test("the manual states every limit", () => {
  const manual = fs.readFileSync(path.join(PROJECT_ROOT, "docs/limits.md"), "utf8");
  for (const [name, value] of Object.entries(LIMITS))
    expect(manual, name).toContain(
      name.endsWith("Bytes") ? `| ${value / 2 ** 20} MiB` : `| ${value.toLocaleString("en")}`,
    );
});
