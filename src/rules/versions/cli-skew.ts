import { cliSkew, fittingCliMinors } from "../../flux/versions/compatibility.js";
import { countOf, listOf } from "../../lib/phrases.js";
import { minorOf } from "../../lib/version.js";
import { namedSubject, type ProblemDetails } from "../../plan/problem.js";
import { defineRule } from "../rule.js";
import { configLocation, fluxVersionLocations } from "../shared/version-locations.js";

export default defineRule({
  id: "cli-skew",
  category: "Versions and schemas",
  severity: "warning",
  summary: "The Flux CLI asks for an API that the cluster does not serve",
  why: "The flux CLI asks for the API versions of its own release, and fails where a cluster lacks them.",
  firesWhen: "The given CLI version asks an installed controller for an API that the cluster does not serve.",
  safeWay: "Use a CLI of a version that the finding lists.",
  examples: {
    invalid: { flags: { fluxVersion: "2.3", fluxCliVersion: "2.6" }, names: "OCIRepository v1" },
    valid: { when: "with a matching CLI", flags: { fluxVersion: "2.3", fluxCliVersion: "2.3" } },
  },
  cluster({ declared, workspace: { options } }) {
    const { flux, install, clusterRoot, settings } = declared;
    const { cli } = settings;
    const skews = cli && flux ? cliSkew(cli.version, flux, install.evidentComponents) : [];
    if (!cli || !flux || skews.length === 0) return [];
    const asked = skews.map(({ kind, asks }) => `${kind} ${asks}`);
    const problem: ProblemDetails = {
      subject: namedSubject("Cluster", clusterRoot.name),
      // A version given by a flag is always checked, whatever the change is.
      isNew: (options.fluxCliVersion ?? options.fluxVersion) ? true : undefined,
      detail: `${cli.version.text} ${minorOf(flux)}`,
      cause: cli.version.text,
      message: ({ length }) =>
        `the flux CLI ${cli.version.text} asks for ${listOf(asked, 5)}, which Flux ${flux.text} does not serve${length > 1 ? `; it does not fit ${countOf(length - 1, "other cluster")} either` : ""}`,
      help: `use a CLI of version ${listOf(fittingCliMinors(flux, install.evidentComponents), 10).replace(" and ", " or ")} with ${clusterRoot.name}`,
      notes: ["commands such as flux get and flux reconcile fail for those kinds"],
      locations: [
        ...(cli.byFlag ? [] : configLocation(declared, ["fluxCliVersion"], "the CLI's version")),
        ...fluxVersionLocations(declared, "the cluster's version"),
      ],
    };
    return [problem];
  },
});
