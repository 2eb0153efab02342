import { existsSync, lstatSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { errorMessage, PrefluxError } from "../../lib/errors.js";
import { printSnapshot, type Snapshot, snapshotPath } from "../../load/cluster-facts/snapshot.js";
import type { CheckOptions } from "../../load/config/options.js";
import { withHeadWorkspace } from "./head-clusters.js";

export interface SavedSnapshot extends Pick<Snapshot, "kubeVersion" | "fluxVersion" | "unread"> {
  readonly cluster: string;
  readonly file: string;
  /** False if the file already had these bytes. */
  readonly changed: boolean;
  readonly crds: number;
  readonly objects: number;
}

export interface SnapshotReport {
  readonly schemaVersion: 1;
  readonly snapshots: readonly SavedSnapshot[];
}

/** Returns whether the file changes. A symlink in the repository must not lead the write elsewhere. */
function save(root: string, path: string, text: string): boolean {
  const steps = path.split("/");
  const link = steps
    .map((_, index) => steps.slice(0, index + 1).join("/"))
    .find((each) => lstatSync(join(root, each), { throwIfNoEntry: false })?.isSymbolicLink());
  if (link) throw new PrefluxError(`${link} is a symlink, which preflux does not follow`, "Remove it.");
  const file = join(root, path);
  try {
    if (existsSync(file) && readFileSync(file, "utf8") === text) return false;
    mkdirSync(dirname(file), { recursive: true });
    writeFileAtomic.sync(file, text);
    return true;
  } catch (error) {
    throw new PrefluxError(`cannot write ${path}: ${errorMessage(error)}`, "Check that its directory is writable.");
  }
}

/** Saves the facts about each cluster that `contexts` names, as .preflux/CLUSTER.json. */
export async function snapshot(options: CheckOptions): Promise<SnapshotReport> {
  if (!options.contexts?.length)
    throw new PrefluxError(
      "preflux snapshot needs a cluster to read",
      "Give --context NAME; `kubectl config get-contexts` lists the names.",
    );
  if (options.fleet !== undefined)
    throw new PrefluxError(
      "snapshots belong in the fleet's repository",
      "Run preflux snapshot there, without --fleet.",
    );
  return withHeadWorkspace(options, async ({ live, revisions }) => {
    const snapshots = [...(live ?? [])].map(([cluster, { snapshot }]): SavedSnapshot => {
      const { kubeVersion, fluxVersion, unread } = snapshot;
      const file = snapshotPath(cluster);
      const changed = save(revisions.root, file, printSnapshot(snapshot));
      const objects = Object.values(snapshot.objects).flatMap((names) => Object.keys(names)).length;
      return {
        cluster,
        file,
        changed,
        kubeVersion,
        fluxVersion,
        crds: Object.keys(snapshot.crds).length,
        objects,
        unread,
      };
    });
    return { schemaVersion: 1, snapshots };
  });
}
