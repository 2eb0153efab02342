import { expect, test } from "vitest";
import { compare } from "../../src/app/commands/compare/compare.js";
import { formatComparison } from "../../src/report/terminal/inventory/compare.js";
import { colorsFor } from "../../src/report/terminal/parts.js";
import { ENVIRONMENTS, SECRETS } from "../support/environments.js";
import { bootstrap, configMap, object, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

const run = (repository, a, b, options = {}) => compare({ repo: repository.root, offline: true, a, b, ...options });
const rows = (entries) =>
  entries.flatMap(({ name, fields }) =>
    fields.map(({ path, a, b }) => `${name} ${path.join(".")}: ${a?.value}, ${b?.value}`),
  );

test("lists the charts, images, values and objects that differ, and no secret", async () => {
  const report = await run(createRepository(ENVIRONMENTS), "staging", "clusters/production/");
  expect(report.charts).toMatchObject([{ name: "db", a: { version: "2.0.0" }, b: { version: "1.0.0" } }]);
  expect(report.images.map(({ name, a, b }) => `${name} ${a} ${b}`)).toEqual([
    "cache example.com/cache:2.0.0 example.com/cache:1.0.0",
    "worker registry.example.com/web:2 registry.example.com/web:1",
    "db example.com/db:2.0.0 example.com/db:1.0.0",
    "web registry.example.com/web:three registry.example.com/web:two",
  ]);
  expect(rows(report.values)).toEqual([
    "db image.tag: 2.0.0, 1.0.0",
    "web auth.word: <hidden>, <hidden>",
    "web pin: <hidden>, <hidden>",
    "web tag: three, two",
  ]);
  expect(report.values[1].fields[2].a.location).toBe("apps/staging/web.yaml:8");
  expect(rows(report.objects)).toEqual(
    expect.arrayContaining([
      "cache metadata.namespace: staging, production",
      expect.stringMatching(/^flags-\w+ data.MODE: staging, production$/),
      "worker spec.replicas: 2, undefined",
      "login stringData.word: <hidden>, <hidden>",
    ]),
  );
  expect(report.onlyIn.map(({ cluster, name }) => `${cluster} ${name}`)).toEqual([
    "staging only-staging",
    "production only-production",
  ]);
  const text = formatComparison(report, colorsFor(false));
  expect(text).toMatch(/^apps\/db +2\.0\.0 +1\.0\.0$/m);
  expect(text).toMatch(/not read:\n {2}- HelmRelease apps\/db/);
  for (const secret of SECRETS) expect(text + JSON.stringify(report)).not.toContain(secret);
});

test("builds only its two clusters, compares no ciphertext, and keeps text inert", async () => {
  const sealed = (data) =>
    object("v1", "Secret", "apps/key", { data: { key: `ENC[AES256_GCM,data:${data},type:str]` } });
  const repository = createRepository({
    ...bootstrap("one"),
    ...bootstrap("two"),
    ...bootstrap("untouched"),
    "clusters/one/a.yaml": yaml(sealed("AAAA"), configMap("apps/x", { "k\u001b[2J": "::error::\u202e" })),
    "clusters/two/a.yaml": yaml(sealed("BBBB"), configMap("apps/x", {})),
  });
  const progress = [];
  const report = await run(repository, "one", "two", { onProgress: (step) => progress.push(step) });
  expect(progress.join()).toContain("one");
  expect(progress.join()).not.toContain("untouched");
  expect(report.objects.map(({ name }) => name)).toEqual(["x", "flux-system"]);
  expect(report.skipped).toContainEqual(expect.objectContaining({ subject: "Secret apps/key", code: "encrypted" }));
  const text = formatComparison(report, colorsFor(false));
  for (const unseen of ["\u001b", "\u202e"]) expect(text).not.toContain(unseen);

  await expect(run(repository, "one", "tow")).rejects.toMatchObject({ nextStep: "Did you mean two?" });
  await expect(run(repository, "one", "clusters/one")).rejects.toThrow("both names are the cluster one");
  const diff = await repository.cli(["diff", "--offline", "--cluster", "one", "--cluster", "two"]);
  expect(diff.stdout).toContain("`preflux compare one two`");
  const { stdout, exitCode } = await repository.cli(["compare", "one", "two", "--offline", "--format", "json"]);
  expect([JSON.parse(stdout), exitCode]).toEqual([report, 0]);
});

test("objects that differ in the same way share their rows", async () => {
  const maps = (mode, size) =>
    yaml(configMap("apps/a", { mode }), configMap("apps/b", { size }), configMap("apps/c", { mode }));
  const repository = createRepository({
    ...bootstrap("one"),
    ...bootstrap("two"),
    "clusters/one/maps.yaml": maps("test", "s"),
    "clusters/two/maps.yaml": maps("live", "l"),
  });
  expect(formatComparison(await run(repository, "one", "two"), colorsFor(false))).toMatch(
    /^ConfigMap apps\/a\nConfigMap apps\/c\n {2}data\.mode +"test" +"live"\nConfigMap apps\/b\n {2}data\.size/m,
  );
});
