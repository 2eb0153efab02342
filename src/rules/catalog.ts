import type { RuleId } from "../core/rule-ids.js";
import { dataLoss } from "./destruction/data-loss.js";
import { duplicateOwner } from "./destruction/duplicate-owner.js";
import { objectOrphaned } from "./destruction/object-orphaned.js";
import { objectsRecreated } from "./destruction/objects-recreated.js";
import { ownershipRace } from "./destruction/ownership-race.js";
import { releaseReinstall } from "./destruction/release-reinstall.js";
import { chartEditIgnored } from "./effect/chart-edit-ignored.js";
import { chartFileLeftOut } from "./effect/chart-file-left-out.js";
import { chartLockStale } from "./effect/chart-lock-stale.js";
import { crdEditIgnored } from "./effect/crd-edit-ignored.js";
import { fieldIgnored } from "./effect/field-ignored.js";
import { fileNotApplied } from "./effect/file-not-applied.js";
import { forceIgnored } from "./effect/force-ignored.js";
import { noRetries } from "./effect/no-retries.js";
import { notCheckedChanges } from "./effect/not-checked.js";
import { patchMatchesNothing } from "./effect/patch-matches-nothing.js";
import { sourcePinned } from "./effect/source-pinned.js";
import { suspended } from "./effect/suspended.js";
import { valuesEditIgnored } from "./effect/values-edit-ignored.js";
import { alreadyFailing } from "./failures/already-failing.js";
import { variableRetyped } from "./failures/variable-retyped.js";
import type { ChangeCheck, Family, Rule } from "./rule.js";
import { cliSkewed } from "./versions/cli-skew.js";
import { fluxUpgrade } from "./versions/flux-upgrade.js";
import { kubernetesUnsupported } from "./versions/kubernetes-unsupported.js";

function allOf(...checks: ChangeCheck[]): ChangeCheck {
  return async (change) => (await Promise.all(checks.map((check) => check(change)))).flat();
}

type Entry = readonly [RuleId, Rule["severity"], summary: string, Pick<Rule, "onChange" | "onState">?];

const BY_FAMILY: Readonly<Record<Family, readonly Entry[]>> = {
  "Will not take effect": [
    [
      "chart-edit-ignored",
      "error",
      "A chart in Git is edited, and Flux will not ship the edit",
      { onChange: chartEditIgnored },
    ],
    ["values-edit-ignored", "warning", "An edited value never reaches the chart", { onChange: valuesEditIgnored }],
    ["field-ignored", "warning", "A field that is added or edited has no effect here", { onChange: fieldIgnored }],
    ["crd-edit-ignored", "warning", "An upgrade will not update a changed CRD in crds/", { onChange: crdEditIgnored }],
    [
      "chart-lock-stale",
      "error",
      "Chart.lock overrides a dependency that Chart.yaml changed",
      { onState: chartLockStale },
    ],
    [
      "file-not-applied",
      "warning",
      "A manifest is added or edited, and no cluster reads it",
      { onChange: allOf(fileNotApplied, chartFileLeftOut) },
    ],
    [
      "patch-matches-nothing",
      "warning",
      "A patch whose target names an object matches none",
      { onState: patchMatchesNothing },
    ],
    [
      "force-ignored",
      "warning",
      "forceAt, resetAt or requestedAt changes in a way that forces nothing",
      { onChange: forceIgnored },
    ],
    [
      "suspended",
      "warning",
      "An edit waits behind a suspension, or lands with one that may not hold it",
      { onChange: suspended },
    ],
    ["source-pinned", "notice", "An edit is behind a source that does not deliver it", { onChange: sourcePinned }],
    [
      "not-checked",
      "notice",
      "A changed file feeds something that preflux could not check",
      { onChange: notCheckedChanges },
    ],
    ["no-retries", "notice", "A new release has no retries, so one failure stalls it", { onChange: noRetries }],
  ],
  "Versions and schemas": [
    ["api-not-served", "error", "The cluster does not serve this apiVersion"],
    ["api-deprecated", "warning", "The cluster serves this apiVersion, but it is deprecated"],
    ["schema-invalid", "error", "The API server would reject the object"],
    ["field-dropped", "error", "A field is accepted and then lost, because the storage version lacks it"],
    [
      "kubernetes-unsupported",
      "error",
      "The Flux version needs a newer Kubernetes",
      { onState: kubernetesUnsupported },
    ],
    ["cli-skew", "warning", "The Flux CLI asks for an API that the cluster does not serve", { onState: cliSkewed }],
    ["flux-upgrade", "notice", "The change moves Flux itself", { onChange: fluxUpgrade }],
  ],
  "Will fail": [
    ["yaml-invalid", "error", "A file that Flux reads does not parse there"],
    ["build-failed", "error", "A Kustomization does not build", { onChange: alreadyFailing }],
    ["render-failed", "error", "A chart is missing, or does not load or render"],
    ["values-file-missing", "error", "A valuesFiles entry is not in the artifact"],
    ["values-from-invalid", "error", "A valuesFrom object lacks its key, or its content does not parse"],
    ["reference-missing", "error", "An object that a Flux object refers to is absent"],
    ["dependency-cycle", "error", "dependsOn can never become ready"],
    ["variable-undefined", "warning", "Substitution blanks a variable, or fails on it"],
    [
      "variable-retyped",
      "warning",
      "A quoted placeholder comes out as a number, boolean or null",
      { onState: variableRetyped },
    ],
    ["sops-not-decrypted", "error", "An encrypted Secret is applied without decryption"],
    ["namespace-missing", "error", "A namespaced object is applied without a namespace"],
    ["label-invalid", "error", "A label is one that the API server refuses"],
    ["immutable-field", "error", "An update changes an immutable field, and nothing forces it"],
  ],
  Destroys: [
    ["release-reinstall", "error", "A release is uninstalled and installed again", { onChange: releaseReinstall }],
    [
      "objects-recreated",
      "error",
      "Renaming or moving a Kustomization deletes objects that are still wanted",
      { onChange: objectsRecreated },
    ],
    [
      "ownership-race",
      "warning",
      "An object moves between Kustomizations while the old one prunes",
      { onChange: ownershipRace },
    ],
    [
      "duplicate-owner",
      "warning",
      "Two Kustomizations apply one object with different content",
      { onState: duplicateOwner },
    ],
    ["data-loss", "warning", "A volume, Namespace, CRD or StatefulSet is deleted", { onChange: dataLoss }],
    ["object-orphaned", "notice", "An object leaves Git but stays in the cluster", { onChange: objectOrphaned }],
  ],
};

export const RULES: readonly Rule[] = Object.entries(BY_FAMILY).flatMap(([family, entries]) =>
  entries.map(([id, severity, summary, checks]) => ({ id, family: family as Family, severity, summary, ...checks })),
);

const BY_ID = Object.fromEntries(RULES.map((rule) => [rule.id, rule])) as Readonly<Record<RuleId, Rule>>;

export function ruleOf(id: RuleId): Rule {
  return BY_ID[id];
}
