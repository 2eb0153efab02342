import type { Declared } from "../../../build/declared/model.js";
import { describeObject, type KubeObject, splitApiVersion } from "../../../flux/kube-object.js";
import { compareApiVersions } from "../../../flux/tables/lifecycle.js";
import { unique } from "../../../lib/collections.js";
import { listOf } from "../../../lib/phrases.js";
import { CannotFix } from "../attempt.js";
import type { FluxObject } from "./usage.js";

export function serves(declared: Declared, { group, kind }: KubeObject, version: string): boolean {
  return declared.flux !== null && (declared.api.servedVersions(group, kind)?.includes(version) ?? false);
}

const withFlux = ({ clusterRoot, flux }: Declared): string => `${clusterRoot.name} (Flux ${flux?.text})`;

/** The newest version of an object's kind that all the clusters serve. Throws `CannotFix`. */
export function newestServed(
  object: KubeObject,
  clusters: readonly Declared[],
  instances: readonly FluxObject[],
): string {
  const { group, kind } = object;
  const unknown = clusters.filter(({ flux }) => flux === null).map(({ clusterRoot }) => clusterRoot.name);
  const giveOne = "give one with --flux-version or in .prefluxrc";
  if (unknown.length > 0) throw new CannotFix(`the Flux version of ${listOf(unknown)} is not known; ${giveOne}`);
  const sent = instances.find(({ declared, object }) => object.target !== "" && !declared.settings.flux?.byFlag);
  if (sent) {
    throw new CannotFix(
      `${sent.declared.clusterRoot.name} also sends ${describeObject(sent.object)} to another cluster, whose Flux version is not known; give one for all clusters with --flux-version`,
    );
  }
  // A cluster without the controller serves no version of the kind, so it does not limit the choice.
  const installed = clusters.filter((declared) => declared.api.servedVersions(group, kind)?.length);
  const known = unique(installed.flatMap((declared) => declared.api.servedVersions(group, kind) ?? []));
  if (known.length === 0) throw new CannotFix(`no version of ${group} has the kind ${kind} in these clusters`);
  const common = known.filter((version) => installed.every((declared) => serves(declared, object, version)));
  const newest = common.sort(compareApiVersions).at(-1);
  if (!newest) {
    throw new CannotFix(
      `no version of ${kind} is served by all of ${listOf(installed.map(withFlux))}; upgrade the oldest, or give that cluster its own manifest`,
    );
  }
  const current = splitApiVersion(object.apiVersion).version;
  if (newest !== current) return newest;
  const wanted = known.sort(compareApiVersions).at(-1) ?? current;
  const behind = installed.filter((declared) => !serves(declared, object, wanted));
  throw new CannotFix(
    behind.length > 0
      ? `it is also used by ${listOf(behind.map(withFlux))}, where ${group}/${wanted} is not served; upgrade Flux there first`
      : `no newer version of ${kind} is served`,
  );
}
