// Which commit a live cluster's charts were built from. Flux records only when it built and deployed them.

import type { Repository } from "../../../lib/git/repository.js";
import { contentOf } from "../../../lib/git/tree.js";
import { isObject, type Json, sameJson, valueAt } from "../../../lib/json.js";
import type { DeployedChart } from "../../../load/cluster-facts/live-cluster.js";
import { commitIn, type FluxStatus } from "../../../load/cluster-facts/status.js";
import type { ResourceId } from "../../declared/model.js";
import { firstMapOf, isTemplate } from "../charts/chart.js";
import type { Release } from "../release.js";
import { isChart, type ResolvedChart } from "./resolved-chart.js";
import type { StoredChart } from "./stored-chart.js";

/** The search for the deployed chart builds at most this many commits. */
const MOST_COMPARED = 16;

/** The HelmChart that a release reads: the one that it names, or the one that helm-controller makes for it. */
export function helmChartOf({ object, request }: Release): Omit<ResourceId, "target"> | undefined {
  if (!request?.isBuilt) return undefined;
  if (request.holder !== object) return request.holder;
  return { kind: "HelmChart", namespace: request.sourceRef.namespace, name: `${object.namespace}-${object.name}` };
}

function isSameChart({ built }: ResolvedChart, { files, values }: DeployedChart): boolean {
  if (!isChart(built)) return false;
  const own = built.files.files;
  const templates = [...own.keys()].filter((path) => path.startsWith("templates/") && isTemplate(path));
  const isSameFile = ([path, content]: [string, Buffer]): boolean => {
    const file = own.get(path);
    // Helm drops a byte-order mark.
    const text = (bytes: Buffer): string => new TextDecoder().decode(bytes);
    return file === undefined ? !path.startsWith("templates/") : text(contentOf(file)) === text(content);
  };
  // Helm merges the defaults of subcharts into the values that it stores.
  const hasSubcharts = built.files.isDirectory("charts");
  const defaults = firstMapOf(own.get("values.yaml")) ?? {};
  return (
    templates.every((path) => files.has(path)) &&
    [...files].every(isSameFile) &&
    (hasSubcharts ? isContainedIn(defaults, values) : sameJson(defaults, values))
  );
}

function isContainedIn(part: Json, whole: Json | undefined): boolean {
  if (!isObject(part)) return part === null || sameJson(part, whole);
  return Object.entries(part).every(([key, value]) => isContainedIn(value, valueAt(whole, key)));
}

/** How many of the newest `commits` source-controller had not fetched when it built the chart. */
async function missedByBuild(
  repository: Repository,
  commits: readonly string[],
  builtAt: number,
  source: FluxStatus["artifact"],
): Promise<number> {
  const fetched = commitIn(source?.revision);
  const known = fetched && (await repository.commitOf(fetched));
  const isExact = source !== undefined && builtAt >= source.storedAt;
  if (known) {
    // A chart that is older than the source's artifact was built from some commit before that one.
    const later = new Set(await repository.ask(["rev-list", `${known}..${commits[0]}`]));
    const unfetched = commits.filter((commit) => later.has(commit) || (!isExact && commit === known)).length;
    if (isExact) return unfetched;
    return unfetched + (await committedAfter(repository, commits.slice(unfetched), builtAt));
  }
  return committedAfter(repository, commits, builtAt);
}

async function committedAfter(repository: Repository, commits: readonly string[], time: number): Promise<number> {
  if (commits.length === 0) return 0;
  const range = ["--first-parent", "--format=%H", `--since=${new Date(time + 1000).toISOString()}`, commits[0] ?? ""];
  const later = new Set(await repository.ask(["log", ...range]));
  return commits.filter((commit) => later.has(commit)).length;
}

/**
 * Corrects what Git alone says about the stored chart, since a restart of source-controller rebuilds it too.
 * Undefined without a live cluster, or if that has no chart of this version.
 */
export async function liveChart(
  repository: Repository,
  release: Release,
  current: ResolvedChart,
  guess: StoredChart,
): Promise<StoredChart | undefined> {
  const { declared, object, request } = release;
  const { live } = declared.facts;
  const helmChart = object.target === "" ? helmChartOf(release) : undefined;
  const artifact = helmChart && live?.statusOf(helmChart)?.artifact;
  const isCurrent = (version: string): boolean => version.split("+")[0] === current.version?.split("+")[0];
  const { edits } = guess;
  if (!live || !request || !artifact || !isCurrent(artifact.revision) || edits.length === 0) return undefined;

  /** The chart that lacks the newest `missed` edits. */
  const chartWithout = async (missed: number): Promise<ResolvedChart> =>
    missed === 0 ? current : ((edits[missed] && (await guess.chartAt?.(edits[missed].commit))) ?? guess.chart);
  const commits = edits.map(({ commit }) => commit);
  const stored = await missedByBuild(
    repository,
    commits,
    artifact.storedAt,
    live.statusOf(request.sourceRef)?.artifact,
  );
  const storing = async (missed: number): Promise<StoredChart> => ({
    ...guess,
    chart: await chartWithout(missed),
    edits: edits.slice(0, missed),
    ifPushedTogether: undefined,
    isObserved: true,
  });

  const { deployed } = live.statusOf(object) ?? {};
  if (!deployed || !isCurrent(deployed.chartVersion)) return storing(stored);
  const isFromStored = deployed.deployedAt >= artifact.storedAt;
  const record = await live.chartOf(deployed);
  const likeliest = isFromStored ? stored : edits.length;
  const counts = Array.from({ length: edits.length + 1 }, (_, missed) => missed);
  let running = likeliest;
  for (const missed of counts
    .sort((a, b) => Math.abs(a - likeliest) - Math.abs(b - likeliest))
    .slice(0, MOST_COMPARED)) {
    if (!record || !isSameChart(await chartWithout(missed), record)) continue;
    running = missed;
    break;
  }
  // Commit dates only suggest what was stored. A rollback, though, deploys an older chart than the stored one.
  const isExact = artifact.storedAt >= (live.statusOf(request.sourceRef)?.artifact?.storedAt ?? Infinity);
  const inStorage = isFromStored && !isExact ? running : Math.min(stored, running);
  if (running === inStorage) return storing(inStorage);
  return {
    ...(await storing(inStorage)),
    deployed: { chart: await chartWithout(running), edits: edits.slice(0, running) },
  };
}
