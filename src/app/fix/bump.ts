import {
  type Dependency,
  dependenciesOf,
  subchartDirectories,
  subchartName,
  textAt,
} from "../../build/helm/charts/chart.js";
import { describeObject } from "../../flux/kube-object.js";
import { groupBy, unique } from "../../lib/collections.js";
import { documentsOf, textOf } from "../../lib/files/span.js";
import type { Tree, TreeFile } from "../../lib/git/tree.js";
import { objectAt } from "../../lib/json.js";
import { baseName, childPath, parentOf, resolveInside } from "../../lib/paths.js";
import { countOf, listOf } from "../../lib/phrases.js";
import { compareChartVersions, isExactVersion, parseChartVersion, satisfies } from "../../lib/semver.js";
import type { Problem } from "../../plan/problem.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import type { Review } from "../../rules/rule.js";
import { nextPatchVersion } from "../../rules/shared/bump-advice.js";
import { type Attempt, CannotFix, orRefusal, type Refusal } from "./attempt.js";
import { isLockInSync, lockDigest } from "./chart-lock.js";
import { type Edit, fieldIn, STAGE, setValue } from "./edit.js";
import { setScalar } from "./yaml/scalars.js";

function fieldOfChart(tree: Tree, chartFile: string, field: "name" | "version"): string {
  const file = tree.files.get(chartFile);
  return textAt(objectAt(file && documentsOf(file, "go")[0]?.value), field);
}

/** `tips` are the latest trees of the target branch, which may have a newer chart version than the base. */
export function planBumps(problems: readonly Problem[], review: Review, tips: readonly Tree[]): (Attempt | Refusal)[] {
  const byChart = groupBy(problems, ({ repair }) => (repair?.kind === "bump-chart" ? repair.chartFile : ""));
  return [...byChart].map(([chartFile, own]) =>
    orRefusal(own, (): Attempt => {
      const bump = new Bump(review, tips);
      const summary = `bump ${parentOf(chartFile) || "the chart"} ${bump.chart(chartFile)}`;
      return {
        summary,
        problems: own,
        edits: bump.edits,
        notes: (after) => [...bump.notes, ...shippingNotes(own, review, after)],
      };
    }),
  );
}

function shippingNotes(problems: readonly Problem[], before: Review, after: Review): string[] {
  const releasesIn = ({ plans }: Review): ReleasePlan[] =>
    plans.flatMap(({ name, releases }) =>
      releases.filter(({ object }) =>
        problems.some(({ cluster, subject }) => cluster === name && describeObject(subject) === describeObject(object)),
      ),
    );
  const releases = [...releasesIn(before), ...releasesIn(after)];
  const commits = unique(releases.flatMap((each) => each.commits?.map(({ commit }) => commit.slice(0, 7)) ?? []));
  const failing = unique(releasesIn(after).flatMap(({ verdict, object }) => (verdict === "fail" ? [object.name] : [])));
  return [
    ...(commits.length > 0
      ? [
          `this also ships the edits of ${countOf(commits.length, "earlier commit")} that Flux ignored (${listOf(commits)})`,
        ]
      : []),
    ...(failing.length > 0 ? [`${listOf(failing)} will fail for another reason; \`preflux check\` says which`] : []),
    ...(releases.some(({ ignoredEdit }) => ignoredEdit?.notRendered)
      ? ["preflux could not render the chart, so the new version was not checked"]
      : []),
  ];
}

/** The edits that give a chart its next version and keep the charts that depend on it building. */
class Bump {
  readonly edits: Edit[] = [];
  readonly notes: string[] = [];
  private readonly bumped = new Set<string>();
  private readonly review: Review;
  private readonly tips: readonly Tree[];

  constructor(review: Review, tips: readonly Tree[]) {
    this.review = review;
    this.tips = tips;
  }

  /** Adds the edits for one chart, and returns text such as `from 1.0.0 to 1.0.1`. Throws `CannotFix`. */
  chart(chartFile: string): string {
    const { head } = this.review;
    const current = fieldOfChart(head, chartFile, "version");
    if (!parseChartVersion(current)) throw new CannotFix(`${chartFile} has no valid version in the working tree`);
    const highest = this.tips.map((tip) => fieldOfChart(tip, chartFile, "version")).reduce(higher, current);
    const next = nextPatchVersion(highest);
    const atBase = fieldOfChart(this.review.base, chartFile, "version");
    if (highest !== atBase && this.tips.some((tip) => fieldOfChart(tip, chartFile, "version") === highest))
      this.notes.push(`the base branch has moved ${chartFile} on to ${highest} meanwhile`);
    this.bumped.add(chartFile);
    this.edits.push(setValue(fieldIn(chartFile, "version"), next));
    for (const parent of head.paths.filter((path) => baseName(path) === "Chart.yaml" && path !== chartFile))
      this.updateDependent(parent, chartFile, current, next);
    return `from ${current} to ${next}`;
  }

  private updateDependent(parentFile: string, chartFile: string, current: string, next: string): void {
    const { head, base } = this.review;
    const directory = parentOf(parentFile);
    const { declared, locked = [] } = dependenciesOf(head, directory && `${directory}/`);
    const broken = [...declared, ...locked].filter(
      (dependency) =>
        satisfies(current, dependency.version || "*") === true &&
        satisfies(next, dependency.version || "*") !== true &&
        resolvesTo(head, directory, dependency, chartFile),
    );
    if (broken.length === 0) return;
    for (const dependency of broken) this.edits.push(constraintEdit(dependency, next));
    const [chart, lock] = [declared[0]?.file, locked[0]?.file];
    if (chart && lock && isLockInSync(textOf(chart), textOf(lock))) this.edits.push(digestEdit(chart, lock));
    else if (lock)
      this.notes.push(`the digest in ${lock.repoPath} was already out of date; run helm dependency update`);
    const isBumped = fieldOfChart(base, parentFile, "version") !== fieldOfChart(head, parentFile, "version");
    const bump = isBumped || this.bumped.has(parentFile) ? "" : `, and is itself bumped ${this.chart(parentFile)}`;
    this.notes.push(`${directory || "the chart at the root"} depends on it, so it now asks for ${next}${bump}`);
  }
}

function higher(a: string, b: string): string {
  const [first, second] = [parseChartVersion(a), parseChartVersion(b)];
  return first && second && compareChartVersions(second, first) > 0 ? b : a;
}

/** Whether a dependency is this chart. Flux prefers a copy under `charts/` to the dependency's repository. */
function resolvesTo(tree: Tree, directory: string, { name, repository }: Dependency, chartFile: string): boolean {
  const files = tree.subtree(directory);
  const copy = subchartDirectories(files).find((each) => subchartName(files, each) === name);
  if (copy) return childPath(directory, copy) === parentOf(chartFile);
  const isPacked = files
    .pathsUnder("charts")
    .some((path) => path.startsWith(`charts/${name}-`) && path.endsWith(".tgz"));
  const local = repository.startsWith("file://")
    ? resolveInside(directory, repository.slice("file://".length))
    : undefined;
  return !isPacked && local === parentOf(chartFile);
}

function constraintEdit({ file, position, version, name }: Dependency, next: string): Edit {
  const operator = /^=\s*/.exec(version)?.[0] ?? "";
  if (!isExactVersion(version.slice(operator.length)))
    throw new CannotFix(`${file.repoPath} asks for ${name} ${version}, which ${next} would not meet; widen that first`);
  return setValue(fieldIn(file.repoPath ?? "", "dependencies", position, "version"), operator + next);
}

/** Flux ignores the digest, but `helm dependency build` checks it. */
function digestEdit(chart: TreeFile, lock: TreeFile): Edit {
  const apply: Edit["apply"] = (source, textOfFile) =>
    setScalar(source, ["digest"], lockDigest(textOfFile(chart.repoPath ?? ""), source.text));
  return { ...fieldIn(lock.repoPath ?? ""), paths: [["digest"]], stage: STAGE.setsChecksum, apply };
}
