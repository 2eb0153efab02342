import { append, remove, replace } from "./edits.js";
import { CLAIM, configMap, dropClaim, protectClaim, RELEASE, renameApps, stopPruning } from "./example-repository.js";
import type { Explanation } from "./explanation.js";

/** In the directory of the root Kustomization. */
const AT_ROOT = "clusters/production/settings.yaml";

const settings = (mode: string): string[] => configMap("name: settings, namespace: apps", `mode: ${mode}`);

export const DESTRUCTION_RULES = {
  "release-reinstall": {
    fluxDoes:
      "A new release name, target namespace, storage namespace or chart name makes Flux uninstall the release and install another; before 2.2 the old one may stay. Adding `targetNamespace` changes the default release name.",
    firesWhen: "One of those changes, or the HelmRelease is renamed or moved to another namespace.",
    safeWay:
      "Pin `releaseName`, which `preflux fix` does where that is enough. To rename the object, first merge `suspend: true`, then give the new one the old identity.",
    example: { change: [append(RELEASE, "  targetNamespace: apps")] },
    nearMiss: { when: "with the name pinned", also: [append(RELEASE, "  releaseName: web")] },
  },
  "objects-recreated": {
    fluxDoes:
      "To Flux, a renamed Kustomization is one deleted and one created. The old one deletes all that it applied, down through nested Kustomizations and releases.",
    firesWhen: "A Kustomization that is renamed, moved or merged into another deletes objects that are still wanted.",
    safeWay: "Use two merges: first set `prune: false` or `deletionPolicy: Orphan`, let Flux apply it, then rename.",
    example: { change: [renameApps("shop")] },
    nearMiss: { when: "after an earlier merge", mergedFirst: [stopPruning] },
  },
  "ownership-race": {
    fluxDoes: "If the old owner runs first it deletes the object, and the new one creates it afresh.",
    firesWhen:
      "An object moves between Kustomizations while the old one prunes, unless `dependsOn` makes that one wait for the new one.",
    safeWay: "Use two merges: first annotate it `kustomize.toolkit.fluxcd.io/prune: disabled`, then move it.",
    example: {
      merged: [append(AT_ROOT, ...settings("fast"))],
      change: [remove(AT_ROOT), append(CLAIM, ...settings("fast"))],
    },
    nearMiss: {
      when: "after an earlier merge",
      mergedFirst: [
        replace(
          AT_ROOT,
          "metadata: { name: settings, namespace: apps }",
          "metadata: { name: settings, namespace: apps, labels: { kustomize.toolkit.fluxcd.io/prune: disabled } }",
        ),
      ],
    },
  },
  "duplicate-owner": {
    fluxDoes: "The two Kustomizations overwrite each other on every run, with no error.",
    firesWhen: "Two Kustomizations apply one object to one cluster with different content.",
    safeWay: "Make the copies equal. Before you drop one, protect the object from pruning in an earlier merge.",
    example: { merged: [append(CLAIM, ...settings("fast"))], change: [append(AT_ROOT, ...settings("safe"))] },
    nearMiss: { when: "with equal content", instead: [append(AT_ROOT, ...settings("fast"))] },
  },
  "data-loss": {
    fluxDoes:
      "Flux prunes what leaves Git, and a Namespace or CRD takes all its contents along. Only protection that is already in the cluster counts.",
    firesWhen:
      "A PersistentVolumeClaim, PersistentVolume, Namespace, CRD or StatefulSet is deleted, also from a chart or while another Kustomization still applies it. An error for Flux's own namespace.",
    safeWay:
      "First merge `kustomize.toolkit.fluxcd.io/prune: disabled` on it, or `helm.sh/resource-policy: keep` in a chart. If the deletion is meant, accept it.",
    example: { change: dropClaim },
    nearMiss: { when: "after an earlier merge", mergedFirst: [protectClaim], leaves: "object-orphaned" },
  },
  "object-orphaned": {
    fluxDoes: "What Flux does not prune, it forgets. Turning pruning on later does not remove it.",
    firesWhen:
      "An object leaves Git but stays: pruning is off, it is protected, or its owner is deleted while suspended.",
    safeWay: "If it should go, turn pruning on in an earlier merge, or delete it by hand afterwards.",
    example: { merged: [stopPruning], change: dropClaim },
    nearMiss: {
      when: "when pruning is back on first",
      mergedFirst: [replace(stopPruning.file, "  prune: false", "  prune: true")],
      leaves: "data-loss",
    },
  },
} satisfies Record<string, Explanation>;
