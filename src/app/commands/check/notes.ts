import type { Declared } from "../../../build/declared/model.js";
import { choosesClusters } from "../../../build/fleet.js";
import type { Workspace } from "../../../build/workspace.js";
import { newerThanTablesNote } from "../../../flux/versions/detection/ranges.js";
import { groupBy } from "../../../lib/collections.js";
import type { Tree } from "../../../lib/git/tree.js";
import { listOf } from "../../../lib/phrases.js";
import { compareMinors } from "../../../lib/version.js";
import { isSnapshotPath, SNAPSHOT_DIRECTORY, snapshotPath } from "../../../load/cluster-facts/snapshot.js";
import { CONFIG_FILE } from "../../../load/config/prefluxrc.js";
import type { ReportedCluster } from "../../../report/reported-cluster.js";

const NO_FLUX_VERSION =
  "No Flux version was found, so the newest is assumed; give one with --flux-version or in .prefluxrc.";

/** What preflux assumed or noticed about the run as a whole, one sentence each. */
export function notesOn(workspace: Workspace, clusters: readonly ReportedCluster[], head: Tree): string[] {
  return [
    ...workspace.revisions.notes,
    ...workspace.settings.source.notes,
    ...workspace.tools.notes,
    ...assumptionsOf(clusters.map((cluster) => cluster.head)),
    ...clusters.flatMap(overriddenVersionNote),
    ...(workspace.options.config ? [] : misnamedConfigNote(head)),
    ...straySnapshotNotes(workspace, clusters, head),
    ...cutHistoryNote(clusters),
  ];
}

/** The assumptions about Flux versions. One that holds for several clusters is listed once. */
export function assumptionsOf(clusters: readonly Declared[]): string[] {
  const assumptionOf = ({ flux, install, settings }: Declared): string | undefined =>
    settings.flux ? newerThanTablesNote(flux) : (install.assumption ?? (flux ? undefined : NO_FLUX_VERSION));
  return [...groupBy(clusters, assumptionOf)].flatMap(([assumption, group]) => {
    if (!assumption) return [];
    const names = listOf(group.map(({ clusterRoot }) => clusterRoot.name));
    return group.length === clusters.length ? assumption : `${names}: ${assumption}`;
  });
}

/** A version from a flag or from the config overrides the one in Git, so no rule sees that the change upgrades Flux. */
function overriddenVersionNote({ name, base, head }: ReportedCluster): string[] {
  const [from, to, given] = [base?.install.version, head.install.version, head.settings.flux];
  if (!from || !to || !given || compareMinors(from, to) === 0 || compareMinors(given.version, to) === 0) return [];
  return [
    `The change moves the Flux of ${name} from ${from.text} to ${to.text}, but ${given.givenBy} says ${given.version.text}, so the move was not checked.`,
  ];
}

function misnamedConfigNote(head: Tree): string[] {
  const misnamed = ["yaml", "yml", "json"]
    .map((ending) => `${CONFIG_FILE}.${ending}`)
    .find((file) => head.isFile(file));
  return misnamed && !head.isFile(CONFIG_FILE) ? [`${misnamed} is not read; rename it to ${CONFIG_FILE}.`] : [];
}

/** A cluster's name follows its directory, so a move leaves its snapshot behind. */
function straySnapshotNotes(workspace: Workspace, clusters: readonly ReportedCluster[], head: Tree): string[] {
  if (workspace.fleet || choosesClusters(workspace)) return [];
  const read = clusters.map(({ name }) => snapshotPath(name));
  return head
    .pathsUnder(SNAPSHOT_DIRECTORY)
    .filter((path) => isSnapshotPath(path) && !read.includes(path))
    .map((path) => `${path} is not read, because no cluster has that name; rename it or delete it.`);
}

function cutHistoryNote(clusters: readonly ReportedCluster[]): string[] {
  const isCut = clusters.some(({ releases }) => releases.some(({ stored }) => stored?.isHistoryCut));
  return isCut
    ? ["This clone is shallow, so earlier chart edits that Flux ignored may be missing from the diffs."]
    : [];
}
