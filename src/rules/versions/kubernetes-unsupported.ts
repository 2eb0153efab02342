import { kubernetesProblem } from "../../flux/versions/compatibility.js";
import { minorOf } from "../../lib/version.js";
import { namedSubject } from "../../plan/problem.js";
import { defineRule } from "../rule.js";
import { configLocation, fluxVersionLocations } from "../shared/version-locations.js";

export default defineRule({
  id: "kubernetes-unsupported",
  category: "Versions and schemas",
  severity: "error",
  summary: "The Flux version needs a newer Kubernetes",
  why: "`flux check` and `flux bootstrap` refuse a Kubernetes that is too old for them.",
  firesWhen: "The Flux version needs a newer Kubernetes. A warning when it is only below the announced minimum.",
  safeWay: "Upgrade Kubernetes first.",
  headline: "Will fail",
  examples: {
    invalid: {
      flags: { kubeVersion: "1.24" },
      at: "clusters/production/flux-system/gotk-components.yaml:1",
      names: "1.24",
    },
    valid: { when: "on a newer Kubernetes", flags: { kubeVersion: "1.32" } },
  },
  cluster({ declared, workspace: { options } }) {
    const { flux, kube, settings, clusterRoot } = declared;
    const problem = flux && kube && kubernetesProblem(flux, kube);
    if (!problem) return [];
    const locations = [
      ...fluxVersionLocations(declared, "the Flux version"),
      ...(settings.kube?.byFlag
        ? []
        : configLocation(declared, ["clusters", clusterRoot.name, "kubeVersion"], "the Kubernetes version")),
    ];
    const detail = `${minorOf(flux)} ${minorOf(kube)}`;
    const subject = namedSubject("Cluster", clusterRoot.name);
    // A version given by a flag is always checked, whatever the change is.
    const isNew = (options.kubeVersion ?? options.fluxVersion) ? true : undefined;
    return [{ ...problem, subject, isNew, detail, cause: detail, message: () => problem.message, locations }];
  },
});
