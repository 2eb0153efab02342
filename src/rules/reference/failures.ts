import { append, remove, replace } from "./edits.js";
import { APPS, annotate, bumpChart, CLAIM, configMap, LIST, RELEASE, SYNC, TEMPLATE } from "./example-repository.js";
import type { Explanation } from "./explanation.js";

const setBuild = append(APPS, '  postBuild: { substitute: { BUILD: "007" } }');
const addTuning = append(RELEASE, ...configMap("name: tuning", 'values.yaml: "tag: two"'));
const readTuning = (fields: string): string[] => ["spec:", `  valuesFrom: [{ kind: ConfigMap, ${fields} }]`];
const tagIs = (text: string): string[] => ["  values:", `    tag: ${text}`];

export const FAILURE_RULES = {
  "yaml-invalid": {
    fluxDoes: "One file that does not parse fails its whole Kustomization or chart.",
    firesWhen: "A file that Flux reads has a syntax error or a duplicate key, or is UTF-16.",
    safeWay: "Correct the line, and save the file as UTF-8.",
    example: { change: [append(RELEASE, "  interval: 5m")] },
    nearMiss: { when: "with the key only once", also: [replace(RELEASE, "  interval: 10m")] },
  },
  "build-failed": {
    fluxDoes: "A Kustomization that does not build applies and prunes nothing until it does.",
    firesWhen:
      "Its path is missing, a scanned file holds no object, kustomize fails, a `${…}` is not valid substitution, or `--no-remote-bases` forbids a base. It is a warning when the Kustomization already failed at the base, and so keeps the change from deploying; the rest is then checked without the files at fault.",
    safeWay: "Mend what the finding points at; `preflux build NAME` shows the result.",
    example: { change: [remove(CLAIM)] },
    nearMiss: { when: "when it leaves the list too", also: [replace(LIST, "  - uploads.yaml")], leaves: "data-loss" },
  },
  "render-failed": {
    fluxDoes: "Flux retries for ever, and leaves an installed release as it is.",
    firesWhen:
      "A chart is missing, or fails on a template, `values.schema.json`, `kubeVersion`, a dependency or a postRenderer.",
    safeWay: "Correct the chart or the values; `preflux build --charts` renders as Flux would.",
    example: { change: [append(TEMPLATE, '  host: {{ required "set host" .Values.host }}'), bumpChart] },
    nearMiss: { when: "when the value is set", also: [append(RELEASE, "  values: { host: example.com }")] },
  },
  "values-file-missing": {
    fluxDoes:
      "For a chart in Git, `valuesFiles` count from the root of the repository. A missing one fails the next rebuild with `ValuesFilesError`.",
    firesWhen: "An entry is not in the artifact, whether the rebuild happens now or later.",
    safeWay: "Write the path from the root, or set `ignoreMissingValuesFiles`.",
    example: {
      merged: [append("charts/web/prod.yaml", "tag: two")],
      change: [append(RELEASE, "      valuesFiles: [prod.yaml]")],
    },
    nearMiss: { when: "with the whole path", instead: [append(RELEASE, "      valuesFiles: [charts/web/prod.yaml]")] },
  },
  "values-from-invalid": {
    fluxDoes: "The release reports `ValuesError` and stays as it is.",
    firesWhen: "A `valuesFrom` object in Git lacks a required key, or its content does not parse.",
    safeWay: "Make `valuesKey` and the key agree. Content for a `targetPath` needs its commas escaped.",
    example: {
      merged: [addTuning],
      change: [replace(RELEASE, "spec:", ...readTuning("name: tuning, valuesKey: web"))],
    },
    nearMiss: { when: "with the default key", instead: [replace(RELEASE, "spec:", ...readTuning("name: tuning"))] },
  },
  "reference-missing": {
    fluxDoes: "An object waits for ever for a source, chart, values, variables or dependency that is not there.",
    firesWhen:
      "The target is absent and there is evidence of a mistake: the change deletes it, or it exists under another namespace, kind, prefix, hash suffix or a near-identical name. Also when `--no-cross-namespace-refs` puts a source out of reach.",
    safeWay: "Correct the reference. If the object is created outside Git, list it under `external` in .prefluxrc.",
    example: { merged: [addTuning], change: [replace(RELEASE, "spec:", ...readTuning("name: tunning"))] },
    nearMiss: {
      when: "with no evidence",
      instead: [replace(RELEASE, "spec:", ...readTuning("name: credentials"))],
      leaves: "not-checked",
    },
  },
  "dependency-cycle": {
    fluxDoes: "Flux does not detect cycles. It logs `dependency … is not ready` every 30 seconds, for ever.",
    firesWhen:
      "`dependsOn` leads back to where it started, directly, through `wait` or `healthChecks`, or through a child that is yet to be applied.",
    safeWay: "Remove one of the entries. A child needs no `dependsOn` on the parent that applies it.",
    example: { change: [append(APPS, "  dependsOn: [{ name: flux-system }]"), append(SYNC, "  wait: true")] },
    nearMiss: {
      when: "when the parent does not wait",
      instead: [append(APPS, "  dependsOn: [{ name: flux-system }]")],
    },
  },
  "variable-undefined": {
    fluxDoes:
      "`postBuild` replaces an unset `${NAME}` with nothing, in scripts too. From Flux 2.9, or with `StrictPostBuildSubstitutions`, the Kustomization fails instead.",
    firesWhen:
      "A variable is unset while the key names of all its sources are readable. An error where Flux is strict, or fails on what is left.",
    safeWay: "Set it, give a default as in `${NAME:=x}`, or write `$${NAME}` to keep the text.",
    example: { merged: [setBuild], change: [append(RELEASE, ...tagIs("v${VERSION}"))] },
    nearMiss: { when: "with a default", instead: [append(RELEASE, ...tagIs("v${VERSION:=1}"))] },
  },
  "variable-retyped": {
    fluxDoes: 'Quotes around a placeholder are gone before it is substituted, so `"${BUILD}"` turns `007` into 7.',
    firesWhen: "A quoted placeholder comes out as a number, boolean or null where text may be meant.",
    safeWay: 'Define a variable that holds `"`, and put it on both sides. If a number is meant, drop the quotes.',
    example: { merged: [setBuild], change: [append(RELEASE, ...tagIs('"${BUILD}"'))] },
    nearMiss: { when: "with text around it", instead: [append(RELEASE, ...tagIs('"build-${BUILD}"'))] },
  },
  "sops-not-decrypted": {
    fluxDoes: "The whole Kustomization fails with `is SOPS encrypted, configuring decryption is required`.",
    firesWhen:
      "An encrypted Secret is applied by a Kustomization without `decryption`, which children do not inherit. A root that applies its own manifest needs it one merge earlier.",
    safeWay: "Add `decryption` to that Kustomization, or move the file out of its path.",
    example: {
      change: [
        append(
          CLAIM,
          "---",
          "apiVersion: v1",
          "kind: Secret",
          "metadata: { name: login }",
          'stringData: { password: "ENC[AES256_GCM,data:Zm9v,type:str]" }',
          'sops: { mac: "ENC[AES256_GCM,data:YmFy,type:str]" }',
        ),
      ],
    },
    nearMiss: { when: "with decryption", also: [append(APPS, "  decryption: { provider: sops }")] },
  },
  "namespace-missing": {
    fluxDoes: "Flux has no default namespace. The build passes, and the apply fails with `namespace not specified`.",
    firesWhen: "A Kustomization applies an object of a kind known to be namespaced, without one.",
    safeWay: "Set `metadata.namespace`, `namespace` in the kustomization file, or `targetNamespace`.",
    example: { change: [append(APPS, ...configMap("name: settings", "mode: fast"))] },
    nearMiss: {
      when: "where the kustomization file supplies it",
      instead: [append(CLAIM, ...configMap("name: settings", "mode: fast"))],
    },
  },
  "label-invalid": {
    fluxDoes:
      "The API server refuses the object. With `valuesFiles` or `Revision`, Flux adds a `+` suffix to the chart's version that a local render lacks.",
    firesWhen: "A label is over 63 characters, or holds a character that labels may not.",
    safeWay: 'Pipe versions through `replace "+" "_" | trunc 63`, and use annotations for free text.',
    example: {
      merged: [replace(TEMPLATE, "metadata:", "metadata:", "  labels:", "    version: {{ .Chart.Version }}")],
      change: [append(RELEASE, "      reconcileStrategy: Revision")],
    },
    nearMiss: {
      when: "when the suffix is escaped",
      also: [
        replace(TEMPLATE, "    version: {{ .Chart.Version }}", '    version: {{ .Chart.Version | replace "+" "_" }}'),
      ],
    },
  },
  "immutable-field": {
    fluxDoes: "The API server refuses the update, so the Kustomization or the upgrade fails.",
    firesWhen:
      "An update changes a selector, a Job's template, `volumeClaimTemplates`, a claim's class or access modes, `roleRef` or the like, and nothing forces it.",
    safeWay:
      "Give the object a new name. If it holds no data, `kustomize.toolkit.fluxcd.io/force: enabled` has Flux recreate it. To revert an edit that was refused, accept the finding.",
    example: { change: [replace(CLAIM, "  accessModes: [ReadWriteOnce]", "  accessModes: [ReadWriteMany]")] },
    nearMiss: { when: "for a field that may change", instead: [annotate(CLAIM, "backup: daily")] },
  },
} satisfies Record<string, Explanation>;
