import type { Observation } from "../../plan/observation.js";
import { kubernetesProblem } from "../../versions/compatibility.js";
import { minorOf } from "../../versions/version.js";
import { inEachCluster } from "../rule.js";
import { configSite, fluxVersionSites } from "./cluster-versions.js";

export const kubernetesUnsupported = inEachCluster(({ cluster }): Observation[] => {
  const { flux, kube, settings, entry } = cluster;
  const problem = flux && kube && kubernetesProblem(flux, kube);
  if (!problem) return [];
  const sites = [
    ...fluxVersionSites(cluster, "the Flux version"),
    ...(settings.kube?.byFlag
      ? []
      : configSite(cluster, ["clusters", entry.name, "kubeVersion"], "the Kubernetes version")),
  ];
  const detail = `${minorOf(flux)} ${minorOf(kube)}`;
  return [
    {
      rule: "kubernetes-unsupported",
      subject: `Cluster ${entry.name}`,
      detail,
      cause: detail,
      ...problem,
      message: () => problem.message,
      sites,
    },
  ];
});
