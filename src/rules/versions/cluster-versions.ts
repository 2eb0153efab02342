import type { AppliedObject, Cluster } from "../../cluster/model.js";
import { CONFIG_FILE } from "../../config/prefluxrc.js";
import { listOf } from "../../core/phrases.js";
import type { Observation, Site } from "../../plan/observation.js";
import { placeInFile } from "../../sources/place.js";
import { cliSkew, fittingCliMinors, kubernetesProblem } from "../../versions/compatibility.js";
import { minorOf } from "../../versions/version.js";
import { inEachCluster } from "../rule.js";

function configSite({ side }: Cluster, path: readonly string[], label: string): Site[] {
  const file = side.tree.files.get(CONFIG_FILE);
  return file ? [{ place: placeInFile(file, path), label }] : [];
}

/** The line that gives a cluster its Flux version; none if a flag does. */
export function fluxVersionSites(cluster: Cluster, label: string): Site[] {
  const { settings, install, side, entry } = cluster;
  if (settings.flux)
    return settings.flux.byFlag ? [] : configSite(cluster, ["clusters", entry.name, "fluxVersion"], label);
  if (!install.origin) return [];
  if ("object" in install.origin)
    return [{ object: install.origin.object as AppliedObject, path: install.origin.path, label }];
  const file = side.tree.files.get(install.origin.file);
  return file ? [{ place: { file, line: install.origin.line, column: 1, width: 0 }, label }] : [];
}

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

export const cliSkewed = inEachCluster(({ cluster }, { settings }): Observation[] => {
  const { flux, install, entry } = cluster;
  const cli = settings.fluxCli;
  const skews = cli && flux ? cliSkew(cli.version, flux, install.components) : [];
  if (!cli || !flux || skews.length === 0) return [];
  const asks = listOf(
    skews.map(({ kind, asks }) => `${kind} ${asks}`),
    5,
  );
  return [
    {
      rule: "cli-skew",
      subject: `Cluster ${entry.name}`,
      detail: `${cli.version.text} ${minorOf(flux)}`,
      cause: cli.version.text,
      message: () => `the flux CLI ${cli.version.text} asks for ${asks}, which Flux ${flux.text} does not serve`,
      help: `use a CLI of version ${listOf(fittingCliMinors(flux, install.components), 10).replace(" and ", " or ")} with this cluster`,
      notes: ["commands such as flux get and flux reconcile fail for those kinds"],
      sites: [
        ...(cli.byFlag ? [] : configSite(cluster, ["fluxCliVersion"], "the CLI's version")),
        ...fluxVersionSites(cluster, "the cluster's version"),
      ],
    },
  ];
});
