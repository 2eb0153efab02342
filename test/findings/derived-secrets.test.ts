import { describe, expect, test } from "vitest";
import { values } from "../../src/app/commands/values/values.js";
import { configMap, fleet, helmRelease, object, secret, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

const [OLD, NEW] = ["lantern7x", "harbour3z"];
const LEAK = /lantern|harbour/i;
const TEMPLATE = "charts/web/templates/made.yaml";
const made = (kind: string, entry: string, name = "made") => ({
  [TEMPLATE]: `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: ${name}\n${kind === "Secret" ? "stringData" : "data"}:\n  ${entry}\n`,
});
const helper = (body: string) => ({
  "charts/web/templates/_login.tpl": `{{ define "login" }}${body}{{ end }}`,
  ...made("Secret", 'login: {{ include "login" . | quote }}'),
});
const fromSecret = (pin: string) => ({
  ...fleet({ release: { valuesFrom: [{ kind: "Secret", name: "login", valuesKey: "pin", targetPath: "pin" }] } }),
  "apps/login.yaml": yaml(secret("apps/login", { pin })),
});

async function expectNoLeak(repository) {
  const report = await repository.check();
  expect(report.releases).toHaveLength(1);
  expect(JSON.stringify(report)).not.toMatch(LEAK);
  expect(JSON.stringify(await values({ repo: repository.root, offline: true, release: "web" }))).not.toMatch(LEAK);
}

test.each([
  ["a key", made("ConfigMap", "{{ .Values.pin }}: here")],
  ["an object's name", made("ConfigMap", "a: b", "{{ .Values.pin }}")],
  ["an error, in capitals", { [TEMPLATE]: "{{ fail (upper .Values.pin) }}" }],
])("a Secret's value that a chart turns into %s", (_, files) =>
  expectNoLeak(createRepository({ ...fromSecret(OLD), ...files }).write(fromSecret(NEW))),
);

test("a piece of a Secret's value that a comma turns into a key", () =>
  expectNoLeak(createRepository(fromSecret(OLD)).write(fromSecret(`a,${NEW}=`))));

test.each([
  ["inside base64", "pin", helper('{"auth":"{{ printf "me:%s" .Values.login.pin | b64enc }}"}')],
  ["hashed", "pin", made("Secret", "hash: {{ sha256sum .Values.login.pin | quote }}")],
  ["hashed by a helper", "password", helper("{{ with .Values.login }}{{ sha256sum .password }}{{ end }}")],
  ["among others", "pin", made("Secret", "all: {{ toYaml .Values.login | quote }}")],
])("an inline value that goes into a chart's Secret %s", (_, key, files) => {
  const at = (pin) => fleet({ release: { values: { login: { [key]: pin, port: 1 } } } });
  return expectNoLeak(createRepository({ ...at(OLD), ...files }).write(at(NEW)));
});

test("a line of a file that goes into a chart's Secret", () => {
  const file = (pin) => ({ "charts/web/login.conf": `user=me\npin=${pin}\n` });
  const template = made("Secret", 'all: {{ .Files.Get "login.conf" | quote }}');
  return expectNoLeak(createRepository({ ...fleet(), ...template, ...file(OLD) }).write(file(NEW)));
});

test("a plain word in a values file that a helper hashes into a Secret", () => {
  const file = (pin) => ({ "charts/web/values.yaml": `pin: ${pin}\nreplicas: 1\ntag: one\n` });
  const files = { ...fleet(), ...helper("{{ sha256sum .Values.pin }}"), ...file("lantern") };
  return expectNoLeak(createRepository(files).write(file("harbour")));
});

test("a Secret's value in a chart that renders with no other value", () => {
  const guard = {
    "charts/web/templates/guard.yaml": '{{ if not (hasSuffix "7x" .Values.pin) }}{{ fail "no" }}{{ end }}',
  };
  const files = { ...fromSecret(OLD), ...made("ConfigMap", "a: {{ upper .Values.pin }}"), ...guard };
  return expectNoLeak(createRepository(files).write(fromSecret("harbour7x")));
});

test.each([
  ["a chart's values file", "charts/web/values.yaml"],
  ["a HelmRelease", "apps/web.yaml"],
])("a value for a Secret in %s, under a Kustomization that does not build", async (_, file) => {
  const report = await createRepository({
    ...fleet({ release: { values: { pin: OLD } } }),
    ...helper("{{ .Values.pin }}"),
    "charts/web/values.yaml": `pin: ${OLD}\nreplicas: 1\ntag: one\n`,
    "apps/kustomization.yaml": "resources: [namespace.yaml, web.yaml, missing.yaml]\n",
  })
    .replace(file, OLD, NEW)
    .check();
  expect(report.findings).not.toEqual([]);
  expect(JSON.stringify(report)).not.toMatch(LEAK);
});

describe("a Secret's value that a chart passes on through a Flux object", () => {
  const source = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };
  const child = (spec) => helmRelease("apps/child", { chart: { chart: "./charts/child" }, ...spec });
  const pin = "{{ upper .Values.pin }}";
  const files = (tag: string) => ({
    "charts/child/Chart.yaml": `apiVersion: v2\nname: child\nversion: 1.0.0-${tag}\n`,
    "charts/child/templates/made.yaml": yaml(configMap("apps/in-child", { pin: "{{ .Values.pin }}", tag })),
    "more/made.yaml": yaml(configMap("apps/in-more", { pin: "${PIN}", tag })),
    [TEMPLATE]: yaml(
      child({ values: { pin } }),
      object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps/more", {
        spec: {
          interval: "1m",
          prune: true,
          path: "./more",
          sourceRef: source,
          postBuild: { substitute: { PIN: pin } },
        },
      }),
    ),
  });

  test.each([
    ["when the Secret changes", fromSecret(NEW)],
    ["when the parent release is not touched", {}],
  ])("stays hidden %s", async (_, change) => {
    const report = await createRepository({ ...fromSecret(OLD), ...files("one") })
      .write({ ...files("two"), ...change })
      .check();
    const diffs = [
      report.releases.find(({ name }) => name === "child"),
      report.objects.find(({ name }) => name === "in-more"),
    ];
    expect(diffs.map((each) => each?.diff)).toEqual(Array(2).fill(expect.stringContaining("+  tag: two")));
    expect(JSON.stringify(report)).not.toMatch(LEAK);
  });
});
