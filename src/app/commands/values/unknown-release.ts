import type { Declared } from "../../../build/declared/model.js";
import type { Workspace } from "../../../build/workspace.js";
import { PrefluxError } from "../../../lib/errors.js";
import { baseName } from "../../../lib/paths.js";
import { countOf, listOf } from "../../../lib/phrases.js";
import { unappliedReleases } from "../inventory/unapplied.js";
import { isNamed, unknownName } from "../object-names.js";

/** The error for a name that no cluster's HelmRelease has. The release may be in a manifest that nothing applies. */
export function unknownRelease(workspace: Workspace, clusters: readonly Declared[], name: string): PrefluxError {
  const unapplied = unappliedReleases(workspace, clusters);
  const applied = clusters.flatMap(({ index }) => index.ofKind("HelmRelease"));
  // A manifest often leaves its namespace to kustomize.
  const written = unapplied.find((each) => isNamed(each, each.namespace ? name : baseName(name)));
  const none = workspace.options.clusters?.length
    ? `none of the chosen clusters (${listOf(workspace.options.clusters)})`
    : "no cluster";
  const { message, nextStep } = unknownName(name, "HelmRelease", applied, clusters);
  if (written) {
    const alike = applied.some((each) => each.name === written.name) ? ` ${nextStep}` : "";
    return new PrefluxError(
      `the HelmRelease ${name} in ${written.file} is applied by ${none}: ${written.reason}`,
      `Only a release that is applied has final values. \`preflux list unapplied\` lists the objects that no cluster applies.${alike}`,
    );
  }
  const others = ` Git also has ${countOf(unapplied.length, "HelmRelease")} that ${none} applies; see \`preflux list unapplied\`.`;
  return new PrefluxError(message, nextStep + (unapplied.length > 0 ? others : ""));
}
