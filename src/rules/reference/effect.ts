import { append, replace } from "./edits.js";
import {
  annotate,
  bumpChart,
  CHART,
  configMap,
  editDefault,
  LIST,
  RELEASE,
  setInlineTag,
} from "./example-repository.js";
import type { Explanation } from "./explanation.js";

const CRD = "charts/web/crds/widget.yaml";
const LOCK = "charts/web/Chart.lock";
const CACHE = "charts/cache/Chart.yaml";
const SETTINGS = "apps/settings.yaml";

const cacheAt = (version: string): string =>
  `dependencies: [{ name: cache, version: ${version}, repository: "file://../cache" }]`;
const patchFor = (name: string): string[] => [
  "patches:",
  `  - target: { kind: HelmRelease, name: ${name} }`,
  `    patch: '[{ "op": "add", "path": "/spec/timeout", "value": "9m" }]'`,
];

export const EFFECT_RULES = {
  "chart-edit-ignored": {
    fluxDoes:
      "Flux builds a chart from Git only when its version changes, and never looks at its files. Any other edit waits, and may ship unannounced with some later upgrade.",
    firesWhen:
      "A template, values file, subchart or other input changes so that the render would differ, and Flux will not ship it.",
    safeWay:
      "Raise `version` in Chart.yaml in the same merge, which `preflux fix` does, or set `reconcileStrategy: Revision`.",
    example: { change: [editDefault] },
    nearMiss: { when: "with a new version", also: [bumpChart] },
  },
  "values-edit-ignored": {
    fluxDoes:
      "Inline values beat `valuesFrom`, which beats the chart's defaults. `valuesFiles` replace values.yaml unless they list it, `preserveValues` keeps removed values and old defaults in force, and an `optional` entry with a mistyped key is skipped.",
    firesWhen: "An edited value reaches none of the releases that it is for.",
    safeWay: "Make the edit in the layer that wins; `preflux values` shows which that is.",
    example: { merged: [append(RELEASE, "  values: { tag: stable }")], change: [editDefault, bumpChart] },
    nearMiss: {
      when: "when the winning layer is edited",
      instead: [replace(RELEASE, "  values: { tag: stable }", "  values: { tag: two }")],
    },
  },
  "field-ignored": {
    fluxDoes:
      "Flux accepts some fields without acting on them: `version` of a Git chart, a `ref` field that another outranks, `Revision` on a HelmRepository, `skipCRDs`, and on 2.2 an edit to `postRenderers`.",
    firesWhen:
      "The change adds or edits such a field. A notice for `version` beside `valuesFiles`, where the edit selects nothing but does rebuild the chart.",
    safeWay: "Edit the field that does count; the finding names it.",
    example: { change: [append(RELEASE, "      version: 1.0.1")] },
    nearMiss: { when: "when Chart.yaml agrees", also: [bumpChart] },
  },
  "crd-edit-ignored": {
    fluxDoes: "By default an upgrade creates the new CRDs in a chart's `crds/` and leaves existing ones as they are.",
    firesWhen:
      "An existing CRD changes, Helm runs, and the policy will not update it. A notice from Flux 2.8, where that depends on how the release was installed.",
    safeWay: "Set `upgrade.crds: CreateReplace` in the same merge.",
    example: {
      merged: [
        append(
          CRD,
          "apiVersion: apiextensions.k8s.io/v1",
          "kind: CustomResourceDefinition",
          "metadata: { name: widgets.example.com }",
          "spec:",
          "  group: example.com",
        ),
      ],
      change: [append(CRD, "  names: { kind: Widget, plural: widgets, shortNames: [wd] }"), bumpChart],
    },
    nearMiss: { when: "under a policy that replaces", also: [append(RELEASE, "  upgrade: { crds: CreateReplace }")] },
  },
  "chart-lock-stale": {
    fluxDoes: "Where there is a Chart.lock, Flux takes the dependencies from it and never compares it with Chart.yaml.",
    firesWhen:
      "Chart.yaml asks for a dependency or version that the lock file does not give, or drops one that the lock file still has.",
    safeWay: "Run `helm dependency update`, and commit the lock file.",
    example: {
      merged: [
        append(CACHE, "{ apiVersion: v2, name: cache, version: 1.0.0 }"),
        append(CHART, cacheAt("1.0.0")),
        append(LOCK, cacheAt("1.0.0")),
      ],
      change: [replace(CHART, cacheAt("1.0.0"), cacheAt("2.x")), bumpChart],
    },
    nearMiss: {
      when: "when the locked version is within the new range",
      instead: [replace(CHART, cacheAt("1.0.0"), cacheAt("1.x")), bumpChart],
    },
  },
  "file-not-applied": {
    fluxDoes:
      "Flux applies what a kustomization file lists or, without one, the `.yaml` and `.yml` files under the path. It never sees symlinks or ignored files.",
    firesWhen:
      "A manifest is added or edited beside applied ones, or under an applied path, and no cluster reads it. So is a file that a chart would render or read and that is not in Flux's artifact; a notice if an ignore pattern leaves that one out.",
    safeWay:
      "List it under `resources`, which `preflux fix` does for a new file. Put what is not meant for Flux under `exclude` in .prefluxrc.",
    example: { change: [append(SETTINGS, ...configMap("name: settings", "mode: fast"))] },
    nearMiss: { when: "once it is listed", also: [append(LIST, "  - settings.yaml")] },
  },
  "patch-matches-nothing": {
    fluxDoes:
      "A patch whose `target` selects nothing is passed over in silence. A target sees names and namespaces from before any prefix or `targetNamespace`.",
    firesWhen:
      "A target names an object, or a version that its objects have left, and matches in no build that has the patch. For a post-renderer, the chart renders none.",
    safeWay: "Correct the target. `preflux fix` updates a `version` that a migration left behind.",
    example: { change: [append(LIST, ...patchFor("website"))] },
    nearMiss: { when: "with the right name", instead: [append(LIST, ...patchFor("web"))] },
  },
  "force-ignored": {
    fluxDoes: "From Flux 2.2, `forceAt` and `resetAt` act once, and only when `requestedAt` has the same, new value.",
    firesWhen:
      "One of them changes without that, or `forceAt` lands with an edit to the HelmChart, which can lose it. A notice when `requestedAt` changes alone, which neither upgrades nor retries.",
    safeWay: "Give both annotations one new quoted value in one commit; `preflux fix` adds `requestedAt`.",
    example: { change: [annotate(RELEASE, 'reconcile.fluxcd.io/forceAt: "1"')] },
    nearMiss: {
      when: "with both",
      instead: [annotate(RELEASE, 'reconcile.fluxcd.io/forceAt: "1"', 'reconcile.fluxcd.io/requestedAt: "1"')],
    },
  },
  suspended: {
    fluxDoes:
      "A suspended HelmRelease, Kustomization or source does nothing. On resuming, all that has piled up deploys.",
    firesWhen:
      "An edit, other than a removal, must pass through something that was and stays suspended. Or the change brings a suspension together with an edit that can reach the cluster first.",
    safeWay: "Resume it in the merge that should deploy. Merge a new suspension before the edit that it is to hold.",
    example: { merged: [append(RELEASE, "  suspend: true")], change: [setInlineTag] },
    nearMiss: { when: "when the change resumes it", also: [replace(RELEASE, "  suspend: true")] },
  },
  "source-pinned": {
    fluxDoes: "A source on a tag, a commit or another branch does not see the merge.",
    firesWhen: "An edit is behind such a source, or the cluster follows another branch than the change lands on.",
    safeWay: "After the merge, bring the edit to that ref, or move the source's `ref`.",
    example: { change: [setInlineTag], flags: { targetBranch: "staging" } },
    nearMiss: { when: "on the branch that the cluster follows", flags: { targetBranch: "main" } },
  },
  "not-checked": {
    fluxDoes: "Flux has what preflux may lack: decryption keys, objects created outside Git, and the network.",
    firesWhen: "A changed file feeds something skipped or unknown, so that a pass is never mistaken for a check.",
    safeWay: "Check that part by hand, run once without `--offline`, or give `variables` in .prefluxrc.",
    example: { change: [append(RELEASE, "  valuesFrom: [{ kind: ConfigMap, name: tuning }]")] },
    nearMiss: {
      when: "when the values are in Git",
      also: [append(RELEASE, ...configMap("name: tuning", 'values.yaml: "tag: two"'))],
    },
  },
  "no-retries": {
    fluxDoes: "By default Flux tries an install once. After a failure the release stalls until someone steps in.",
    firesWhen: "A new release has neither remediation retries nor a retry strategy.",
    safeWay: "Set `install.remediation.retries` or, from Flux 2.7, `install.strategy.name: RetryOnFailure`.",
    example: { merged: [replace(LIST, "  - web.yaml")], change: [append(LIST, "  - web.yaml")] },
    nearMiss: { when: "with retries", also: [append(RELEASE, "  install: { remediation: { retries: 3 } }")] },
  },
} satisfies Record<string, Explanation>;
