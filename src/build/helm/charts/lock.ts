import { type Span, spanInFile, startOf } from "../../../lib/files/span.js";
import type { Tree } from "../../../lib/git/tree.js";
import { satisfies } from "../../../lib/semver.js";
import { type Dependency, dependenciesOf, subchartNames } from "./chart.js";

/** A dependency on which a chart and its lock file disagree. Flux follows the lock file. */
export interface StaleLock {
  readonly name: string;
  /** Empty if the chart no longer has the dependency. */
  readonly askedVersion: string;
  readonly message: string;
  readonly asked: Span;
  readonly locked: Span;
}

export const UPDATE_LOCK = "run helm dependency update, and commit the lock file";

function agrees(declared: Dependency, locked: Dependency): boolean {
  const isSameRepository =
    declared.repository.replace(/\/$/, "") === locked.repository.replace(/\/$/, "") ||
    /^(@|alias:)/.test(declared.repository);
  return (
    isSameRepository &&
    (declared.version === locked.version || satisfies(locked.version, declared.version || "*") !== false)
  );
}

function whatIsUsed({ version }: Dependency, entry: Dependency | undefined): string {
  if (!entry) return "leaves it out";
  return entry.version === version ? `takes it from ${entry.repository}` : `uses ${entry.version}`;
}

function spanOf({ file, position }: Dependency, field: string): Span {
  return spanInFile(file, ["dependencies", position, field]);
}

/** Flux uses a dependency that is in `charts/` as it is, whatever the two files say. */
function isVendored(files: Tree, name: string): boolean {
  const hasArchive = files.pathsUnder("charts").some((path) => path.startsWith(`charts/${name}-`));
  return hasArchive || subchartNames(files).includes(name);
}

export function staleLocksIn(files: Tree): StaleLock[] {
  const lockFile = files.files.get("Chart.lock") ?? files.files.get("requirements.lock");
  const chartFile = files.files.get("requirements.yaml") ?? files.files.get("Chart.yaml");
  if (!lockFile || !chartFile) return [];
  const { declared, locked = [] } = dependenciesOf(files);
  const chartName = chartFile.repoPath ?? "the chart";
  const overridden = declared.flatMap((dependency): StaleLock[] => {
    const { name, version } = dependency;
    const entries = locked.filter((each) => each.name === name);
    if (entries.some((each) => agrees(dependency, each))) return [];
    const [entry] = entries;
    const message = `${chartName} asks for ${name} ${version}, but Flux follows the lock file and ${whatIsUsed(dependency, entry)}`;
    const inLock = entry ? spanOf(entry, "version") : startOf(lockFile);
    return [{ name, askedVersion: version, message, asked: spanOf(dependency, "version"), locked: inLock }];
  });
  const leftOver = locked
    .filter(({ name }) => !declared.some((each) => each.name === name))
    .map((entry) => ({
      name: entry.name,
      askedVersion: "",
      message: `${chartName} does not ask for ${entry.name}, but Flux follows the lock file and deploys it`,
      asked: spanInFile(chartFile, ["dependencies"]),
      locked: spanOf(entry, "name"),
    }));
  return [...overridden, ...leftOver].filter(({ name }) => !isVendored(files, name));
}
