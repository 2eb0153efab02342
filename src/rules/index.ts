// Every rule, in the order of the docs. Each file directly in effect/, versions/, failures/ or destruction/ is one rule.
// Helpers are in a folder named after their rule, or in shared/ if several rules use them.

import dataLoss from "./destruction/data-loss.js";
import duplicateOwner from "./destruction/duplicate-owner.js";
import objectOrphaned from "./destruction/object-orphaned.js";
import objectsRecreated from "./destruction/objects-recreated.js";
import ownershipRace from "./destruction/ownership-race.js";
import releaseReinstall from "./destruction/release-reinstall.js";
import chartEditIgnored from "./effect/chart-edit-ignored.js";
import chartLockStale from "./effect/chart-lock-stale.js";
import crdEditIgnored from "./effect/crd-edit-ignored.js";
import editOverridden from "./effect/edit-overridden.js";
import fieldIgnored from "./effect/field-ignored.js";
import fileNotApplied from "./effect/file-not-applied.js";
import forceIgnored from "./effect/force-ignored.js";
import imageMarkerIgnored from "./effect/image-marker-ignored.js";
import noRetries from "./effect/no-retries.js";
import notChecked from "./effect/not-checked.js";
import notRunning from "./effect/not-running.js";
import patchMatchesNothing from "./effect/patch-matches-nothing.js";
import patchReplacesList from "./effect/patch-replaces-list.js";
import releaseStalled from "./effect/release-stalled.js";
import replicasContested from "./effect/replicas-contested.js";
import sourcePinned from "./effect/source-pinned.js";
import suspended from "./effect/suspended.js";
import valueUnused from "./effect/value-unused.js";
import valuesEditIgnored from "./effect/values-edit-ignored.js";
import variableNotSubstituted from "./effect/variable-not-substituted.js";
import versionJump from "./effect/version-jump.js";
import accessDenied from "./failures/access-denied.js";
import buildFailed from "./failures/build-failed.js";
import dependencyCycle from "./failures/dependency-cycle.js";
import imageInvalid from "./failures/image-invalid.js";
import immutableField from "./failures/immutable-field.js";
import labelInvalid from "./failures/label-invalid.js";
import namespaceMissing from "./failures/namespace-missing.js";
import notWatched from "./failures/not-watched.js";
import referenceMissing from "./failures/reference-missing.js";
import renderFailed from "./failures/render-failed.js";
import selectorMatchesNothing from "./failures/selector-matches-nothing.js";
import sopsNotDecrypted from "./failures/sops-not-decrypted.js";
import syncBroken from "./failures/sync-broken.js";
import valuesFileMissing from "./failures/values-file-missing.js";
import valuesFromInvalid from "./failures/values-from-invalid.js";
import variableRetyped from "./failures/variable-retyped.js";
import variableUndefined from "./failures/variable-undefined.js";
import yamlInvalid from "./failures/yaml-invalid.js";
import type { Rule } from "./rule.js";
import apiDeprecated from "./versions/api-deprecated.js";
import apiNotServed from "./versions/api-not-served.js";
import cliSkew from "./versions/cli-skew.js";
import fieldDropped from "./versions/field-dropped.js";
import fluxUpgrade from "./versions/flux-upgrade.js";
import kubernetesUnsupported from "./versions/kubernetes-unsupported.js";
import schemaInvalid from "./versions/schema-invalid.js";

export const RULES: readonly Rule[] = [
  chartEditIgnored,
  valuesEditIgnored,
  valueUnused,
  fieldIgnored,
  crdEditIgnored,
  chartLockStale,
  fileNotApplied,
  editOverridden,
  patchMatchesNothing,
  patchReplacesList,
  variableNotSubstituted,
  imageMarkerIgnored,
  replicasContested,
  forceIgnored,
  suspended,
  sourcePinned,
  notChecked,
  versionJump,
  noRetries,
  releaseStalled,
  notRunning,
  apiNotServed,
  apiDeprecated,
  schemaInvalid,
  fieldDropped,
  kubernetesUnsupported,
  cliSkew,
  fluxUpgrade,
  yamlInvalid,
  buildFailed,
  renderFailed,
  valuesFileMissing,
  valuesFromInvalid,
  referenceMissing,
  accessDenied,
  notWatched,
  selectorMatchesNothing,
  dependencyCycle,
  syncBroken,
  variableUndefined,
  variableRetyped,
  sopsNotDecrypted,
  namespaceMissing,
  labelInvalid,
  immutableField,
  imageInvalid,
  releaseReinstall,
  objectsRecreated,
  ownershipRace,
  duplicateOwner,
  dataLoss,
  objectOrphaned,
];

export function ruleOf(id: string): Rule | undefined {
  return RULES.find((rule) => rule.id === id);
}
