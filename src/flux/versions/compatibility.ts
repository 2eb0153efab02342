import { compareMinors, isAtLeast, minorOf, type Version, version } from "../../lib/version.js";
import { splitGroupKind } from "../tables/lifecycle.js";
import { fluxReleaseOf, fluxReleases, isNewerThanTables, knownMinors } from "../tables/releases.js";

export interface KubernetesProblem {
  readonly severity: "error" | "warning";
  readonly message: string;
  readonly help: string;
}

export interface CliSkew {
  readonly kind: string;
  /** The version that the CLI asks for, such as `v2beta2`. */
  readonly asks: string;
  readonly served: readonly string[];
}

/** The lowest version that `flux check` accepts, if `kube` falls short of it. */
function unmetMinimum(flux: Version, kube: Version): string | undefined {
  const { accepted } = fluxReleaseOf(flux).kubernetes;
  const floor = accepted.findLast((each) => compareMinors(version(each), kube) <= 0) ?? accepted[0];
  return floor && !isAtLeast(kube, floor) ? floor.replace(/\.0$/, "") : undefined;
}

export function kubernetesProblem(flux: Version, kube: Version): KubernetesProblem | undefined {
  const minimum = unmetMinimum(flux, kube);
  if (minimum) {
    const fitting = knownMinors().findLast((each) => !unmetMinimum(each, kube));
    const otherwise = fitting ? `, or use Flux ${fitting.text}, the newest that accepts ${minorOf(kube)}` : "";
    return {
      severity: "error",
      message: `Flux ${flux.text} needs Kubernetes ${minimum} or later, and the cluster runs ${kube.text}`,
      help: `Upgrade Kubernetes to ${minimum} or later first${otherwise}.`,
    };
  }
  const [oldest] = fluxReleaseOf(flux).kubernetes.announced ?? [];
  if (!oldest || isAtLeast(kube, oldest)) return undefined;
  return {
    severity: "warning",
    message: `Flux ${flux.text} is announced for Kubernetes ${oldest} or later, and the cluster runs ${kube.text}`,
    help: `Upgrade Kubernetes to ${oldest} or later. \`flux check\` accepts ${minorOf(kube)}, but Flux does not support it.`,
  };
}

/** The kinds for which a flux CLI asks for a version that the cluster does not serve. Null components means all. */
export function cliSkew(cli: Version, flux: Version, components: ReadonlySet<string> | null): CliSkew[] {
  const asked = fluxReleaseOf(cli).kinds;
  return Object.entries(fluxReleaseOf(flux).kinds).flatMap(([key, { controller, served }]) => {
    const asks = asked[key]?.cli;
    const fits = !asks || served.includes(asks) || (components !== null && !components.has(controller));
    return fits ? [] : [{ kind: splitGroupKind(key).kind, asks, served }];
  });
}

/** The CLI minors of the cluster's major version or later that ask it only for what it serves, oldest first. */
export function fittingCliMinors(flux: Version, components: ReadonlySet<string> | null): string[] {
  const minors = knownMinors().filter((cli) => cli.major >= flux.major && cliSkew(cli, flux, components).length === 0);
  return [...minors.map(minorOf), ...(isNewerThanTables(flux) ? [minorOf(flux)] : [])];
}

/** The newest Kubernetes that a Flux version announces support for. Before Flux 2.0, the oldest that 2.0 supports. */
export function defaultKubeVersion(flux: Version | null): string {
  const oldestAnnounced = fluxReleases().find((each) => each.kubernetes.announced)?.kubernetes.announced?.[0];
  return `${fluxReleaseOf(flux).kubernetes.announced?.at(-1) ?? oldestAnnounced}.0`;
}
