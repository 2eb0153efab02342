import { expect, test } from "vitest";
import { CHART, configMap, helmRelease, kustomization, object, secret, yaml } from "../support/fleet.js";
import { review, rulesOf, unit } from "./scenes.js";

const pod = (name, container) =>
  object("v1", "Pod", `shop/${name}`, { spec: { containers: [{ name, image: "web:1", ...container }] } });
const labelsOf = ({ findings }) =>
  findings
    .filter(({ rule }) => rule === "variable-not-substituted")
    .flatMap(({ locations }) => locations.flatMap(({ label }) => /^(\w+) is not/.exec(label)?.[1] ?? []))
    .sort();

test("without postBuild, only the placeholders that are meant for Flux are reported", async () => {
  const defined = { postBuild: { substitute: { DOMAIN: "example.com", REGION: "eu", PORT: "80", ZONE: "a" } } };
  const child = kustomization("child", "./child", {
    targetNamespace: "${TEAM}",
    postBuild: { substitute: { TEAM: "shop", HOST: "www.${SUFFIX}", KEEP: "${KEEP}" } },
  });
  const report = await review(
    { ...unit("other", [], defined), ...unit("shop", []), "child/a.yaml": yaml(configMap("a", {})) },
    unit("shop", [
      child,
      secret("shop/login", { password: "${PASSWORD}" }),
      configMap("shop/settings", {
        url: "https://${DOMAIN}",
        spring: "${DB_HOST}",
        board: '{"datasource": "${DS}"}',
        "run.sh": "echo ${ZONE}",
        port: "${PORT}",
      }),
      configMap(
        "shop/off",
        { region: "${REGION}" },
        { annotations: { "kustomize.toolkit.fluxcd.io/substitute": "disabled" } },
      ),
      pod("web", { args: ["${HOME:=/}"], env: [{ name: "PORT", value: "80" }] }),
    ]),
  );
  expect(labelsOf(report)).toEqual(["DOMAIN", "PASSWORD", "SUFFIX"]);
});

test("a placeholder that makes the build fail is one error", async () => {
  const child = kustomization("child", "./${ENV}", { postBuild: { substitute: { ENV: "child" } } });
  const report = await review(
    { "child/a.yaml": yaml(configMap("shop/a", {})) },
    { "clusters/production/child.yaml": yaml(child) },
  );
  expect(rulesOf(report)).toEqual(["error variable-not-substituted"]);
});

test("Helm's and Kubernetes' expressions are reported where they come out as text", async () => {
  const template = `apiVersion: v1
kind: Pod
metadata: { name: job, annotations: { a: {{ tpl .Values.evaluated . | quote }} } }
spec: { containers: [{ name: job, image: job, env: {{ toJson .Values.env }} }] }
`;
  const env = Object.entries({
    FIRST: "1",
    TAG: "{{ .Values.tag }}",
    URL: "$(FIRST)@$(LAST)",
    LAST: "{{ .Labels.name }}",
  }).map(([name, value]) => ({ name, value }));
  const at = (values) => unit("shop", [helmRelease("shop/web", { values })]);
  const report = await review(
    { ...CHART, "charts/web/templates/job.yaml": template, ...at({ evaluated: "a", env: [] }) },
    at({ evaluated: "{{ .Release.Name }}", env }),
  );
  expect(report.findings.map(({ message }) => message.split(" in ")[0]).sort()).toEqual([
    "$(LAST)",
    "{{ .Values.tag }}",
  ]);
});

test("the advice keeps a default, and does not spread a misspelt definition", async () => {
  const objects = [configMap("shop/settings", { name: "app-${APP}" })];
  const quoted =
    'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: size, namespace: shop }\ndata:\n  size: "${SIZE:=3}"\n';
  const { findings } = await review(unit("shop", objects, { postBuild: { substitute: { APP: "web" } } }), {
    ...unit("shop", objects, { postBuild: { substitute: { APPP: "web" } } }),
    "shop/size.yaml": quoted,
  });
  expect(findings.map(({ help }) => help).sort()).toEqual([
    "the variable APPP is set and never used: rename it to APP",
    expect.stringContaining("${quote}${SIZE:=3}${quote}"),
  ]);
});

test("with no variable anywhere, a placeholder is reported in a setting that nothing else can fill in", async () => {
  const env = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));
  const annotations = {
    "example.com/role": "arn:aws:iam::${ACCOUNT}:role/web",
    "example.com/doc": "Set ${A_KEY} first",
  };
  const report = await review(
    { ...CHART, ...unit("shop", []) },
    unit("shop", [
      object("v1", "ServiceAccount", "shop/web", { metadata: { annotations } }),
      pod("plain", { env: env({ A: "${REGION}", B: "${HOSTNAME}", OWN: "1", C: "${OWN}", D: "${spring}" }) }),
      pod("fed", { env: env({ A: "${TOKEN}" }), envFrom: [{ secretRef: { name: "tokens" } }] }),
      helmRelease("shop/web", { values: { replicas: "${COUNT}", config: { key: "${API_KEY}" } } }),
    ]),
  );
  expect(labelsOf(report)).toEqual(["ACCOUNT", "COUNT", "REGION"]);
});

test("a placeholder is reported when the change removes the postBuild that filled it in", async () => {
  const objects = [configMap("shop/settings", { currency: "${CURRENCY}" })];
  const report = await review(
    unit("shop", objects, { postBuild: { substitute: { CURRENCY: "EUR" } } }),
    unit("shop", objects),
  );
  expect(labelsOf(report)).toEqual(["CURRENCY"]);
});

test("a variable is not substituted without braces, or in a chart's values file", async () => {
  const postBuild = { substitute: { DOMAIN: "example.com", ZONE: "a", LEVEL: "info" } };
  const at = (data) => unit("shop", [helmRelease("shop/web"), configMap("shop/settings", data)], { postBuild });
  const template = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: web }\ndata: {{ toJson .Values.log }}\n";
  const report = await review(
    { ...CHART, "charts/web/templates/log.yaml": template, ...at({}) },
    {
      ...at({ url: "https://www.$DOMAIN", home: "$HOME", start: "echo $ZONE" }),
      "charts/web/Chart.yaml": CHART["charts/web/Chart.yaml"].replace("1.0.0", "1.0.1"),
      "charts/web/values.yaml": `${CHART["charts/web/values.yaml"]}log:\n  level: \${LEVEL}\n  file: \${LOG_FILE}\n`,
    },
  );
  expect(labelsOf(report)).toEqual(["DOMAIN", "LEVEL"]);
});
