import { append, replace } from "./edits.js";
import { COMPONENTS, RELEASE, useApiVersion } from "./example-repository.js";
import type { Explanation } from "./explanation.js";

export const VERSION_RULES = {
  "api-not-served": {
    fluxDoes: "The apply fails with `no matches for kind`, and holds up the rest of the Kustomization.",
    firesWhen:
      "An apiVersion is too new, removed or made up, or its controller is not installed. Built-in kinds and chart output count when the Kubernetes version is known.",
    safeWay: "Use a version that the cluster serves; `preflux fix` migrates Flux's own objects.",
    example: { change: [useApiVersion("v2beta2")], flags: { fluxVersion: "2.8" } },
    nearMiss: { when: "on a Flux for which it is current", flags: { fluxVersion: "2.2" } },
  },
  "api-deprecated": {
    fluxDoes: "The API still works, and a later Flux or Kubernetes removes it.",
    firesWhen: "An object uses such an API or, with no Flux version known, one that only older versions serve.",
    safeWay: "Move to the current version before upgrading; `preflux fix` migrates Flux's own objects.",
    example: { change: [useApiVersion("v2beta2")] },
    nearMiss: { when: "on a Flux for which it is current", flags: { fluxVersion: "2.2" } },
  },
  "schema-invalid": {
    fluxDoes: "The server-side dry run fails, and holds up the rest of the Kustomization.",
    firesWhen:
      "A Flux object, or one whose CRD is in the repository, has an unknown field, a wrong type or a bad name, or breaks a rule across fields.",
    safeWay: "Correct the field. If it is merely too new, the finding says which Flux brings it.",
    example: { change: [append(RELEASE, "  timeout: 300")] },
    nearMiss: { when: "with a duration", instead: [append(RELEASE, "  timeout: 300s")] },
  },
  "field-dropped": {
    fluxDoes: "An old API accepts the field, but objects are stored in a newer one that lacks it, so it is lost.",
    firesWhen: "An object sets such a field.",
    safeWay: "Use the field's successor, such as `valuesFiles` for `valuesFile`.",
    example: {
      merged: [useApiVersion("v2beta2")],
      change: [append(RELEASE, "      valuesFile: charts/web/values.yaml")],
    },
    nearMiss: { when: "with its successor", instead: [append(RELEASE, "      valuesFiles: [charts/web/values.yaml]")] },
  },
  "kubernetes-unsupported": {
    fluxDoes: "`flux check` and `flux bootstrap` refuse a Kubernetes that is too old for them.",
    firesWhen: "The Flux version needs a newer Kubernetes. A warning when it is only below the announced minimum.",
    safeWay: "Upgrade Kubernetes first.",
    example: { flags: { kubeVersion: "1.24" } },
    nearMiss: { when: "on a newer Kubernetes", flags: { kubeVersion: "1.32" } },
  },
  "cli-skew": {
    fluxDoes: "The flux CLI asks for the API versions of its own release, and fails where a cluster lacks them.",
    firesWhen: "The given CLI version asks an installed controller for an API that the cluster does not serve.",
    safeWay: "Use a CLI of a version that the finding lists.",
    example: { flags: { fluxVersion: "2.3", fluxCliVersion: "2.6" } },
    nearMiss: { when: "with a matching CLI", flags: { fluxVersion: "2.3", fluxCliVersion: "2.3" } },
  },
  "flux-upgrade": {
    fluxDoes: "New controllers may drop APIs, change defaults, and rebuild every stored chart.",
    firesWhen: "The change moves Flux itself.",
    safeWay: "Run `preflux upgrade --to VERSION` first, and take its steps in order.",
    example: { change: [replace(COMPONENTS, "# Flux Version: v2.6.4", "# Flux Version: v2.7.2")] },
    nearMiss: { when: "when the version stays", instead: [append(COMPONENTS, "# Reviewed.")] },
  },
} satisfies Record<string, Explanation>;
