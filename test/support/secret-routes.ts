// The ways in which a secret gets from a file in Git to an object, for the property test of secrets.
import { stringify } from "yaml";
import { CHART, configMap, type Files, helmRelease, kustomization, object, secret, yaml } from "./fleet.js";

export const QUOTINGS = ["PLAIN", "QUOTE_SINGLE", "QUOTE_DOUBLE", "BLOCK_LITERAL", "BLOCK_FOLDED"] as const;
export const OPERATIONS = ["", "^^", ",,", ":1", ":0:9", "/-/_", "%%-*"];
export const PIPELINES = [
  "toString",
  "upper",
  "trunc 9",
  "b64enc",
  "sha256sum",
  "toJson",
  "urlquery",
  'printf "user:%s" | b64enc',
  "upper | b64enc",
  'replace "-" "_"',
];

export interface Sample {
  /** Each route has its own directory, chart and object names. */
  name: string;
  value: string;
  /** Changes along with the secret, and has to stay visible. */
  tag: string;
  quoting: (typeof QUOTINGS)[number];
  isBase64: boolean;
  operation: string;
  pipeline: string;
}

const quoted = ({ quoting }: Sample, document) =>
  stringify(document, { defaultStringType: quoting, defaultKeyType: "PLAIN", lineWidth: 0 });

function secretFile(sample: Sample, namespace: string, key: string, text: string) {
  const id = `${namespace}/${sample.name}`;
  return quoted(
    sample,
    sample.isBase64
      ? object("v1", "Secret", id, { data: { [key]: Buffer.from(text).toString("base64") } })
      : secret(id, { [key]: text }),
  );
}

/** A release whose chart passes `.Values.pin` through the pipeline, by way of a helper, into an object of `kind`. */
function release(sample: Sample, kind: string, { values = {}, ...spec } = {}, defaults = {}): Files {
  const { name, tag, pipeline } = sample;
  const chart = `charts/${name}`;
  return {
    [`${chart}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
    [`${chart}/values.yaml`]: quoted(sample, { replicas: 1, ...defaults }),
    [`${chart}/templates/deployment.yaml`]: CHART["charts/web/templates/deployment.yaml"],
    [`${chart}/templates/_pin.tpl`]: `{{ define "pin" }}{{ .Values.pin | ${pipeline} }}{{ end }}`,
    [`${chart}/templates/made.yaml`]: `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: ${name}-made\n${kind === "Secret" ? "stringData" : "data"}:\n  made: {{ include "pin" . | quote }}\n`,
    [`${name}/release.yaml`]: quoted(
      sample,
      helmRelease(`apps/${name}`, { chart: { chart: `./${chart}` }, values: { tag, ...values }, ...spec }),
    ),
  };
}

const applied = ({ name }: Sample, spec = {}): Files => ({
  [`clusters/production/${name}.yaml`]: yaml(kustomization(name, `./${name}`, spec)),
});

/** Substitution works on text, so a variable holds only the secret's first word, which YAML takes anywhere. */
const withVariable = (sample: Sample, write = (word: string) => word): Files => ({
  ...applied(sample, { postBuild: { substituteFrom: [{ kind: "Secret", name: sample.name }] } }),
  [`clusters/production/${sample.name}-variables.yaml`]: secretFile(
    sample,
    "flux-system",
    "PIN",
    write(/^[\w-]+/.exec(sample.value)[0]),
  ),
});

const settings = ({ name, tag, operation }: Sample, variable: string) =>
  configMap(`apps/${name}`, {
    tag,
    line: `at \${${variable}${operation}}`,
    script: `a=\${${variable}}\nb=\${${variable}${operation}}\n`,
  });

const valuesFrom = (kind: string, { name }: Sample, more = {}) => ({ valuesFrom: [{ kind, name, ...more }] });

export const ROUTES: Record<string, (sample: Sample) => Files> = {
  "values-from": (sample) => ({
    ...applied(sample),
    ...release(sample, "ConfigMap", valuesFrom("Secret", sample)),
    [`${sample.name}/secret.yaml`]: secretFile(sample, "apps", "values.yaml", quoted(sample, { pin: sample.value })),
  }),
  "target-path": (sample) => ({
    ...applied(sample),
    ...release(sample, "ConfigMap", valuesFrom("Secret", sample, { valuesKey: "pin", targetPath: "pin" })),
    [`${sample.name}/secret.yaml`]: secretFile(sample, "apps", "pin", sample.value),
  }),
  "schema-enum": (sample) => ({
    ...ROUTES["values-from"](sample),
    [`${sample.name}/secret.yaml`]: secretFile(
      sample,
      "apps",
      "values.yaml",
      yaml({ pin: sample.value, mode: "fast" }),
    ),
    [`charts/${sample.name}/values.schema.json`]: JSON.stringify({ properties: { mode: { enum: ["fast"] } } }),
  }),
  "quoted-variable": (sample) => ({
    ...withVariable(sample, (word) => (sample.isBase64 ? `"${word}"` : `'${word}'`)),
    ...release(sample, "ConfigMap", { values: { pin: "${PIN}" } }),
  }),
  "list-variable": (sample) => ({
    ...withVariable(sample, (word) => `["${word}"]`),
    ...release({ ...sample, pipeline: `toJson | ${sample.pipeline}` }, "ConfigMap", { values: { pin: "${PIN}" } }),
  }),
  "variable-in-values-from": (sample) => ({
    ...withVariable(sample),
    ...release(sample, "ConfigMap", valuesFrom("ConfigMap", sample)),
    [`${sample.name}/values.yaml`]: yaml(
      configMap(`apps/${sample.name}`, { "values.yaml": `replicas: 2\npin: \${PIN${sample.operation}}\n` }),
    ),
  }),
  "variable-handed-down": (sample) => ({
    ...withVariable(sample),
    [`${sample.name}/child.yaml`]: yaml(
      configMap(`flux-system/${sample.name}`, { INNER: "${PIN^^}" }),
      kustomization(`${sample.name}-child`, `./${sample.name}-child`, {
        postBuild: { substituteFrom: [{ kind: "ConfigMap", name: sample.name }] },
      }),
    ),
    [`${sample.name}-child/settings.yaml`]: yaml(settings(sample, "INNER")),
  }),
  "inline-into-secret": (sample) => ({
    ...applied(sample),
    ...release(sample, "Secret", { values: { pin: sample.value } }),
  }),
  "default-into-secret": (sample) => ({ ...applied(sample), ...release(sample, "Secret", {}, { pin: sample.value }) }),
  "config-map-into-secret": (sample) => ({
    ...applied(sample),
    ...release(sample, "Secret", valuesFrom("ConfigMap", sample)),
    [`${sample.name}/values.yaml`]: yaml(
      configMap(`apps/${sample.name}`, { "values.yaml": quoted(sample, { pin: sample.value }) }),
    ),
  }),
  "secret-as-text": (sample) => ({
    ...applied(sample),
    [`${sample.name}/settings.yaml`]: yaml(
      configMap(`apps/${sample.name}`, { tag: sample.tag, extra: yaml(secret("extra", { pin: sample.value })) }),
    ),
  }),
  "resource-set": (sample) => ({
    ...applied(sample),
    [`${sample.name}/set.yaml`]: quoted(
      sample,
      object("fluxcd.controlplane.io/v1", "ResourceSet", `apps/${sample.name}`, {
        spec: {
          inputs: [{ pin: sample.value, tag: sample.tag }],
          resources: [
            object("v1", "Secret", `apps/${sample.name}`, { data: { pin: "<< inputs.pin | b64enc >>" } }),
            configMap(`apps/${sample.name}`, { tag: "<< inputs.tag >>", made: "<< inputs.pin | quote | b64enc >>" }),
          ],
        },
      }),
    ),
  }),
};
