import { accessSync, constants, existsSync } from "node:fs";
import { dirname } from "node:path";
import { declare } from "../../../build/declared/declare.js";
import type { Declared } from "../../../build/declared/model.js";
import { selectRoots } from "../../../build/discovery/select.js";
import { choosesClusters } from "../../../build/fleet.js";
import { hostFor, type Workspace, withWorkspace } from "../../../build/workspace.js";
import { cliSkew, fittingCliMinors } from "../../../flux/versions/compatibility.js";
import { groupBy, uniqueBy } from "../../../lib/collections.js";
import { PrefluxError, ToolNotInstalled } from "../../../lib/errors.js";
import { listOf } from "../../../lib/phrases.js";
import { Toolbox } from "../../../lib/tools/toolbox.js";
import { parseVersion } from "../../../lib/version.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { type GivenVersion, makeSettings } from "../../../load/config/settings.js";
import type { DoctorProblem, DoctorReport, RepositoryFacts } from "../../../report/terminal/doctor.js";
import { unappliedReleases } from "../inventory/unapplied.js";
import { clusterFacts, rootFacts } from "./cluster.js";

type Cli = Pick<GivenVersion, "version" | "givenBy">;

function noteProblem(report: DoctorReport, error: unknown): undefined {
  if (!(error instanceof PrefluxError)) throw error;
  // A tool that is merely absent is one problem, however many steps it has stopped: `missingTools` reports it.
  if (!(error instanceof ToolNotInstalled))
    report.problems.push({ severity: "error", message: error.message, help: error.nextStep });
  return undefined;
}

/** Runs `work`. If it fails, records the problem, so that the rest of the report is still made. */
async function attempt<Result>(report: DoctorReport, work: () => Promise<Result>): Promise<Result | undefined> {
  try {
    return await work();
  } catch (error) {
    return noteProblem(report, error);
  }
}

function isWritable(directory: string): boolean {
  if (!existsSync(directory) && dirname(directory) !== directory) return isWritable(dirname(directory));
  try {
    accessSync(directory, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function repositoryFacts({ revisions, options, settings }: Workspace): RepositoryFacts {
  const { root, repository, headName, base, defaultBranch } = revisions;
  const other = options.base ?? defaultBranch;
  const chosen = other ? `the merge base with ${other}` : "no default branch was found; name one with --base";
  return {
    root,
    isGit: repository !== undefined,
    head: headName,
    base: base?.commit ?? null,
    baseFrom: base?.commit ? chosen : "so there is no change to check",
    config: settings.source.file ? settings.source.name : null,
  };
}

function skewProblems({ version, givenBy }: Cli, clusters: readonly Declared[]): DoctorProblem[] {
  const mismatches = clusters.flatMap(({ clusterRoot, flux, install }) => {
    const asks = flux
      ? cliSkew(version, flux, install.evidentComponents).map(({ kind, asks }) => `${kind} ${asks}`)
      : [];
    if (!flux || asks.length === 0) return [];
    const fitting = listOf(fittingCliMinors(flux, install.evidentComponents), 12).replace(" and ", " or ");
    const cause = `it asks for ${listOf(asks, 5)}, which Flux ${flux.text} does not serve`;
    return { name: clusterRoot.name, cause, fitting };
  });
  return [...groupBy(mismatches, ({ cause, fitting }) => cause + fitting).values()].map((group) => ({
    severity: "warning",
    message: `the flux CLI ${version.text} (${givenBy}) does not fit ${listOf(group.map(({ name }) => name))}: ${group[0].cause}`,
    help: `Use a CLI of version ${group[0].fitting} there.`,
  }));
}

async function examine(report: DoctorReport, workspace: Workspace): Promise<void> {
  const { options, settings, revisions } = workspace;
  const revision = { tree: revisions.head.tree, id: "head" };
  report.repository = repositoryFacts(workspace);
  const roots = (await attempt(report, () => selectRoots(workspace, revision.tree, options)))?.chosen ?? [];
  const request = { workspace, revision, fetches: () => true };
  const requests = roots.map((clusterRoot) => ({
    ...request,
    clusterRoot,
    settings: settings.forCluster(clusterRoot.name),
  }));
  const built = await Promise.all(requests.map((each) => attempt(report, () => declare(each))));
  report.clusters = await Promise.all(
    requests.map((each, index) =>
      built[index] ? clusterFacts(built[index], report.tools.helm) : rootFacts(each.clusterRoot, each.settings),
    ),
  );
  const onPath = parseVersion(report.tools.flux?.version ?? "");
  const clusters = built.filter((declared) => declared !== undefined);
  const hasEveryCluster = clusters.length > 0 && clusters.length === roots.length && !choosesClusters(workspace);
  if (hasEveryCluster) report.unappliedReleases = unappliedReleases(workspace, clusters);
  const given = clusters[0]?.settings.cli;
  const clis = [given, onPath && !given?.byFlag ? { version: onPath, givenBy: "PATH" } : undefined];
  report.problems.push(...clis.flatMap((cli) => (cli ? skewProblems(cli, clusters) : [])));
}

function missingTools({ tools }: DoctorReport, isOffline: boolean): DoctorProblem[] {
  const missing = [...(tools.kustomize ? [] : ["kustomize"]), ...(tools.helm.length > 0 ? [] : ["helm"])];
  return missing.map(
    (program): DoctorProblem => ({
      severity: isOffline ? "error" : "warning",
      message: `${program} was not found`,
      help: "Run `preflux tools install`, or put it on PATH. The first run that needs it installs it, unless it is offline.",
    }),
  );
}

/** What preflux detects, and from where. It installs and fetches nothing, and throws only for a bad flag. */
export async function doctor(given: CheckOptions = {}): Promise<DoctorReport> {
  await makeSettings(given);
  const options = { ...given, offline: true };
  const host = hostFor(options);
  const { directory } = host.cache;
  const report: DoctorReport = {
    schemaVersion: 1,
    repository: null,
    clusters: [],
    unappliedReleases: null,
    tools: { kustomize: null, helm: [], flux: null },
    cache: { directory, isWritable: isWritable(directory) },
    problems: [],
  };
  const found = await new Toolbox(host).find((error) => noteProblem(report, error));
  const isNamedWrongly = report.problems.length > 0;
  report.tools = { kustomize: found.kustomize ?? null, helm: found.helm, flux: found.flux ?? null };
  const examineWith = (chosen: CheckOptions): Promise<void> =>
    attempt(report, () => withWorkspace(chosen, (workspace) => examine(report, workspace)));
  await examineWith(options);
  // If it was the base that could not be found, the clusters can still be described without one.
  if (!report.repository) await examineWith({ ...options, baseCommit: null });
  const problems = isNamedWrongly
    ? report.problems
    : [...report.problems, ...missingTools(report, given.offline ?? false)];
  return { ...report, problems: uniqueBy(problems, ({ message }) => message) };
}
