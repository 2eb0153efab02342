import { expect, test } from "vitest";
import { fleet, helmRelease, kustomization, secret, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

test("a Secret written out among a release's values is hidden", async () => {
  const values = { extraObjects: [secret("database", { url: "first-phrase" })] };
  const report = await createRepository(fleet({ release: { values } }))
    .replace("apps/web.yaml", "first", "second")
    .check();
  expect(report.objects[0].diff).toContain("url: <hidden, changed>");
  expect(JSON.stringify(report)).not.toContain("-phrase");
});

test("a password that is substituted into part of a Secret's value is hidden where it is set", async () => {
  const report = await createRepository({
    ...fleet({ apps: { postBuild: { substitute: { DB_PASSWORD: "first-phrase" } } } }),
    "apps/database.yaml": yaml(secret("apps/database", { url: `postgres://shop:\${DB_PASSWORD}@db` })),
  })
    .replace("clusters/production/apps.yaml", "first", "second")
    .check();
  expect(JSON.stringify(report)).toContain("DB_PASSWORD: <hidden, changed>");
  expect(JSON.stringify(report)).not.toContain("-phrase");
});

const VALUES = "charts/web/values.yaml";
const chartWithSecret = {
  [VALUES]: "replicas: 1\ntag: one\npin: 73519008\n",
  "charts/web/templates/secret.yaml": yaml(secret("login", { pin: "is {{ .Values.pin }}" })),
};
const inline = { values: { pin: "73519-inline" } };
const patches = [
  { target: { kind: "Secret", name: "gone" }, patch: "- {op: add, path: /stringData/a, value: 73519-a}" },
];

test.each([
  ["is a large number", {}, { [VALUES]: "replicas: 1\ntag: one\npin: 73519111\n" }],
  ["is shadowed", { release: inline }, { [VALUES]: "replicas: 1\ntag: one\npin: 73519-shadowed\n" }],
  ["belongs to an orphaned release", { release: { ...inline, suspend: true } }, { "apps/web.yaml": null }],
  [
    "belongs to a release that does not render",
    {},
    { "apps/new.yaml": yaml(helmRelease("apps/new", inline)), "charts/web/templates/broken.yaml": "{{ fail `no` }}" },
  ],
  [
    "is in a patch that matches nothing",
    {},
    { "clusters/production/apps.yaml": yaml(kustomization("apps", "./apps", { patches })) },
  ],
])("a value for a Secret stays hidden if it %s", async (_, base, head) => {
  const report = await createRepository({ ...fleet(base), ...chartWithSecret })
    .write(head)
    .check();
  const unquoted = report.findings.flatMap(({ locations }) => locations).filter(({ snippet }) => !snippet);
  expect(JSON.stringify(report).includes("<hidden") || unquoted.length > 0).toBe(true);
  expect(JSON.stringify(report)).not.toContain("73519");
});

test("an entry of a Secret that lost its indentation is hidden", async () => {
  const report = await createRepository(fleet())
    .write({ "apps/login.yaml": `${yaml(secret("apps/login", null))}url: first-phrase\n` })
    .check();
  expect(report.objects[0].diff).toContain("url: <hidden>");
  expect(JSON.stringify(report)).not.toContain("-phrase");
});
