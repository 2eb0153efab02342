// The Flux repository that `--fleet` names. It is the same at the base and at the head.
import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { PrefluxError } from "../lib/errors.js";
import { Tree, type TreeFile } from "../lib/git/tree.js";
import { pathInside } from "../load/config/config-source.js";
import type { CheckOptions } from "../load/config/options.js";
import type { Config } from "../load/config/prefluxrc.js";
import { type Revisions, readRevisions } from "../load/revisions/revisions.js";
import type { ClusterRoot } from "./declared/model.js";
import { NoFluxObjects, selectRoots } from "./discovery/select.js";
import type { Workspace } from "./workspace.js";

export interface FleetCheckout extends Pick<Revisions, "root" | "repository" | "remotes"> {
  /** Its files have no `repoPath`, since findings point only into the checked repository. */
  readonly tree: Tree;
  readonly commit: string | undefined;
  readonly roots: readonly ClusterRoot[];
  /** Its own `.prefluxrc`, with `sources` as the checked repository would write them. */
  readonly config: Config;
  readonly outsideSources: ReadonlyMap<string, Tree>;
}

type Configure = (options: CheckOptions, revisions: Revisions) => Promise<Workspace>;

function notEditable(file: TreeFile): TreeFile {
  return { ...file, repoPath: undefined, outsidePath: file.repoPath };
}

/** A stand-in that leads into the checked repository is read at the base and at the head. All others stay as they are. */
function standInsOf(
  fleet: Workspace,
  tree: Tree,
  checkedRoot: string,
): Pick<FleetCheckout, "config" | "outsideSources"> {
  const outsideSources = new Map<string, Tree>();
  const sources = Object.entries(fleet.settings.config.sources ?? {}).map(([source, directory]) => {
    const absolute = resolve(fleet.revisions.root, directory);
    const inFleet = pathInside(fleet.revisions.root, absolute);
    const isInFleet = inFleet !== undefined && tree.isDirectory(inFleet);
    const files = isInFleet ? tree.subtree(inFleet) : fleet.outsideSources.get(directory);
    if (files) outsideSources.set(absolute, files);
    return [source, (isInFleet ? undefined : pathInside(checkedRoot, absolute)) ?? absolute];
  });
  return { config: { ...fleet.settings.config, sources: Object.fromEntries(sources) }, outsideSources };
}

async function read(
  options: CheckOptions,
  revisions: Revisions,
  checkedRoot: string,
  configure: Configure,
): Promise<FleetCheckout> {
  // Whoever runs preflux chose this checkout, so its config is trusted as a base's is.
  const fleet = await configure(options, { ...revisions, lacksBase: false });
  const { all } = await selectRoots(fleet, revisions.head.tree, options);
  const tree = new Tree([...revisions.head.tree.files].map(([path, file]) => [path, notEditable(file)]));
  const roots = all.map(({ declaredAt, ...root }) => ({
    ...root,
    declaredAt: declaredAt && { ...declaredAt, file: notEditable(declaredAt.file) },
  }));
  const { root, repository, remotes } = revisions;
  return {
    root,
    repository,
    remotes,
    tree,
    commit: revisions.head.commit,
    roots,
    ...standInsOf(fleet, tree, checkedRoot),
  };
}

export async function openFleet(
  options: CheckOptions,
  checked: Revisions,
  configure: Configure,
): Promise<FleetCheckout | undefined> {
  const { fleet: given, repo = ".", offline, paths, clusters } = options;
  if (given === undefined) return undefined;
  const directory = resolve(repo, given);
  const nextStep = "Give --fleet a checkout of the Flux repository whose clusters read this one.";
  if (!existsSync(directory) || !statSync(directory).isDirectory())
    throw new PrefluxError(`--fleet ${given} is not a directory`, nextStep);
  const own = { repo: directory, baseCommit: null, offline, paths, clusters };
  const revisions = await readRevisions(own);
  if (realpathSync(revisions.root) === realpathSync(checked.root))
    throw new PrefluxError(`--fleet ${given} is part of the repository that is being checked`, nextStep);
  try {
    return await read(own, revisions, checked.root, configure);
  } catch (error) {
    if (error instanceof NoFluxObjects) throw new PrefluxError(`--fleet ${given} holds no Flux objects`, nextStep);
    if (error instanceof PrefluxError) throw new PrefluxError(`in --fleet ${given}, ${error.message}`, error.nextStep);
    throw error;
  }
}
