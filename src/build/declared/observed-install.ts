import { toKubeObject } from "../../flux/kube-object.js";
import { detectFlux, type FluxInstall } from "../../flux/versions/detect.js";
import { evidenceOfObjects } from "../../flux/versions/detection/evidence.js";
import { newerThanTablesNote } from "../../flux/versions/detection/ranges.js";
import { parseVersion } from "../../lib/version.js";
import type { Facts } from "../../load/cluster-facts/facts.js";

/** Fills in what Git does not say about a cluster's Flux from what was read there. Git wins where it is exact. */
export function withObservedInstall(inGit: FluxInstall, { observed }: Facts): FluxInstall {
  if (!observed) return inGit;
  const { controllers, fluxVersion } = observed.snapshot;
  const deployments = controllers.map(({ namespace, name, image, args }) =>
    toKubeObject({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { namespace, name, labels: { "app.kubernetes.io/part-of": "flux" } },
      spec: { template: { spec: { containers: [{ image, args: [...args] }] } } },
    }),
  );
  const running = detectFlux(evidenceOfObjects(deployments));
  // If Git installs the controllers, a flag that it lacks is one that it removes.
  const installed = inGit.components || !running.components ? inGit : running;
  const version = parseVersion(fluxVersion ?? "");
  const { assumption, detectedFrom, origin } = inGit;
  return !version || (inGit.version && !assumption)
    ? { ...installed, version: inGit.version, assumption, detectedFrom, origin }
    : {
        ...installed,
        version,
        assumption: newerThanTablesNote(version),
        detectedFrom: observed.source,
        origin: undefined,
      };
}
