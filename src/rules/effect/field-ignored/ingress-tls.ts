import type { ProblemLocation } from "../../../build/declared/locations.js";
import { describeResource, isUnknownText, type Resource } from "../../../build/declared/model.js";
import type { RenderedRelease } from "../../../build/helm/rendered-release.js";
import { fieldLocations } from "../../../build/origins/locate.js";
import { leavesOf, listAt, objectAt, stringAt, stringsAt } from "../../../lib/json.js";
import { listOf } from "../../../lib/phrases.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import { layersOf } from "../../shared/value-layers.js";

function overlap(a: string, b: string): boolean {
  const covers = (pattern: string, host: string): boolean =>
    pattern.startsWith("*.") && host.endsWith(pattern.slice(1));
  return a === b || covers(a, b) || covers(b, a);
}

/** The value that gives a chart's Ingress this TLS host. */
function valueLocation({ release, chart }: RenderedRelease, host: string): ProblemLocation[] {
  const locations = layersOf(release, chart).layers.flatMap((layer) =>
    [...leavesOf(layer.values)].flatMap(([path, value]) =>
      value === host && path.includes("tls") ? layer.locationOf(path, "no rule has this host") : [],
    ),
  );
  return locations.slice(-1);
}

/** An Ingress whose certificates are all for other hosts serves its own with the controller's default certificate. */
export function unusedTlsHosts(ingress: Resource, helm: RenderedRelease | undefined): ProblemDetails[] {
  const spec = ingress.group === "networking.k8s.io" ? objectAt(ingress.body, "spec") : undefined;
  const served = listAt(spec, "rules").map((rule) => stringAt(rule, "host") ?? "");
  const entries = listAt(spec, "tls").map((entry) => stringsAt(entry, "hosts"));
  const [secured, all] = [entries.flat(), [...served, ...entries.flat()]];
  // A rule or entry with no host stands for every host, and annotations can add hosts.
  const mayServeMore =
    spec?.defaultBackend ||
    /alias|redirect-from|www-redirect/.test(JSON.stringify(objectAt(ingress.body, "metadata", "annotations") ?? {}));
  if (!secured[0] || served.length === 0 || entries.some((hosts) => hosts.length === 0) || mayServeMore) return [];
  // Tailscale's controller takes a short name here.
  if (all.some((host) => !host.includes(".") || isUnknownText(ingress, host) || host.includes("${"))) return [];
  if (secured.some((host) => served.some((other) => overlap(host, other)))) return [];
  return [
    {
      subject: ingress,
      detail: "spec.tls",
      message: `spec.tls of ${describeResource(ingress)} covers none of its hosts: it is for ${listOf(secured)}, and the rules are for ${listOf(served)}`,
      help: "list the hosts of the rules under tls",
      locations: [
        ...(helm ? valueLocation(helm, secured[0]) : []),
        ...fieldLocations(ingress, ["spec", "tls", 0, "hosts", 0], "no rule has this host"),
      ],
    },
  ];
}
