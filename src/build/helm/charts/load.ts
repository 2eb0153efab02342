import type { SizeLimit } from "../../../flux/versions/size-limits.js";
import { ArchiveError, unpackChart } from "../../../lib/files/archive.js";
import { startOf } from "../../../lib/files/span.js";
import { contentOf, Tree, type TreeFile } from "../../../lib/git/tree.js";
import { formatBytes, LIMITS } from "../../../lib/limits.js";
import { childPath } from "../../../lib/paths.js";
import type { Artifact } from "../../../load/sources/artifact.js";
import { isOversized } from "../../kustomize/problem.js";
import { type Chart, ChartError, ChartUnavailable, readMetadata } from "./chart.js";
import { applyHelmignore } from "./helmignore.js";

/** source-controller's own limit for one file of a chart. */
const FLUX_FILE_BYTES = 5 * 1024 * 1024;
const CORRECT_PATH = "correct the chart's path, which is relative to the root of the source";

async function unpack(path: string, file: TreeFile): Promise<Tree> {
  const details = { help: "package the chart again", spans: [startOf(file)] };
  const fail = (cause: string): ChartError =>
    new ChartError(`${file.repoPath ?? path} cannot be unpacked: ${cause}`, details);
  if (isOversized(file)) throw fail("it is larger than the limit for one file");
  try {
    return await unpackChart(contentOf(file));
  } catch (error) {
    throw error instanceof ArchiveError ? fail(error.message) : error;
  }
}

/** Unpacks subchart archives in place, at any depth, so that limits apply to them too. */
export async function withSubchartsUnpacked(chart: Tree, depth = 0): Promise<Tree> {
  const archives = chart.entries(
    chart.paths.filter((path) => /^(charts\/[^/]+\/)*charts\/[^/_.][^/]*\.tgz$/.test(path)),
  );
  if (archives.length === 0) return chart;
  const files = new Map(chart.files);
  for (const [path, file] of archives) {
    files.delete(path);
    for (const [inner, each] of (await unpack(path, file)).files)
      files.set(`${path.slice(0, -".tgz".length)}/${inner}`, each);
    if (depth >= LIMITS.depth || files.size > LIMITS.archiveEntries) {
      throw new ChartError(`its subcharts pass the limit of ${LIMITS.depth} levels or ${LIMITS.archiveEntries} files`, {
        help: "simplify the chart",
      });
    }
  }
  return withSubchartsUnpacked(new Tree(files), depth + 1);
}

/** The chart at `path`, as far as source-controller reads it before deciding whether to rebuild. */
export async function openChart(
  artifact: Artifact,
  path: string,
): Promise<Pick<Chart, "name" | "version" | "metadata"> & { directory: Tree }> {
  const archive = artifact.tree.files.get(path);
  const directory = archive ? await unpack(path, archive) : artifact.tree.subtree(path);
  const file = directory.files.get("Chart.yaml");
  if (file) return { ...readMetadata(childPath(path, "Chart.yaml"), file), directory };
  const absent = artifact.has(path) ? childPath(path, "Chart.yaml") : path;
  const { cause, help = CORRECT_PATH, span, isCertain } = artifact.explainAbsence(absent);
  if (!isCertain) throw new ChartUnavailable("unsupported", `${absent} ${cause}`);
  throw new ChartError(`${absent} ${cause}`, { help, spans: span ? [span] : [], specPath: ["chart"] });
}

/** The files of the chart at `path`, without its dependencies. */
export async function loadChart(artifact: Artifact, path: string): Promise<Tree> {
  const { directory } = await openChart(artifact, path);
  const files = artifact.tree.isFile(path) ? directory : applyHelmignore(directory);
  await files.preload();
  for (const [name, file] of files.files) {
    if (!isOversized(file) && contentOf(file).length <= FLUX_FILE_BYTES) continue;
    const cause = `${file.repoPath ?? name} is larger than Flux's limit of 5 MiB for a file of a chart`;
    throw new ChartError(cause, { help: "list it in .helmignore, or make it smaller", spans: [startOf(file)] });
  }
  return withSubchartsUnpacked(files);
}

/** Throws if source-controller would refuse a file of this size, or might. */
export function checkSize(subject: string, bytes: number, limit: SizeLimit): void {
  if (bytes <= limit.bytes) return;
  const cause = `${subject} is larger than Flux's limit of ${formatBytes(limit.bytes)}`;
  if (!limit.isCertain) throw new ChartUnavailable("not-in-git", `${cause}, unless ${limit.flag} is set outside Git`);
  throw new ChartError(cause, {
    help: `raise source-controller's ${limit.flag}, which counts bytes, to at least ${bytes}`,
    specPath: ["chart"],
  });
}
