import { countOf, listOf } from "../../core/phrases.js";
import type { Observation } from "../../plan/observation.js";
import { cliSkew, fittingCliMinors } from "../../versions/compatibility.js";
import { minorOf } from "../../versions/version.js";
import { inEachCluster } from "../rule.js";
import { configSite, fluxVersionSites } from "./cluster-versions.js";

export const cliSkewed = inEachCluster(({ cluster }): Observation[] => {
  const { flux, install, entry, settings } = cluster;
  const { cli } = settings;
  const skews = cli && flux ? cliSkew(cli.version, flux, install.evidentComponents) : [];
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
      message: ({ length }) =>
        `the flux CLI ${cli.version.text} asks for ${asks}, which Flux ${flux.text} does not serve${length > 1 ? `; it does not fit ${countOf(length - 1, "other cluster")} either` : ""}`,
      help: `use a CLI of version ${listOf(fittingCliMinors(flux, install.evidentComponents), 10).replace(" and ", " or ")} with ${entry.name}`,
      notes: ["commands such as flux get and flux reconcile fail for those kinds"],
      sites: [
        ...(cli.byFlag ? [] : configSite(cluster, ["fluxCliVersion"], "the CLI's version")),
        ...fluxVersionSites(cluster, "the cluster's version"),
      ],
    },
  ];
});
