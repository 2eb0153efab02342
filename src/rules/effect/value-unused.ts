import type { Chart } from "../../build/helm/charts/chart.js";
import { versionLocation } from "../../build/helm/locations.js";
import { type Release, releasesOf } from "../../build/helm/release.js";
import { resolveChart } from "../../build/helm/resolving/resolve-chart.js";
import { isChart } from "../../build/helm/resolving/resolved-chart.js";
import { describeSuggestion } from "../../build/helm/unused-values/suggest.js";
import { listNames } from "../../flux/kube-object.js";
import { groupBy, unique } from "../../lib/collections.js";
import { formatPath } from "../../lib/json.js";
import { listOf } from "../../lib/phrases.js";
import { append } from "../examples/edits.js";
import { RELEASE, setInlineTag } from "../examples/repository.js";
import { type Change, type CheckedCluster, defineRule, type InCluster } from "../rule.js";
import { confirmedKeys } from "../shared/unread-keys.js";
import { type Candidate, CandidateFinder } from "./value-unused/candidates.js";

interface Unused extends Candidate {
  readonly cluster: string;
  readonly release: Release;
  readonly chart: Chart;
}

/** With more unused keys than this, a file gets one finding for them all. */
const MOST_APART = 3;

async function unusedIn(cluster: CheckedCluster, change: Change, finder: CandidateFinder): Promise<Unused[]> {
  const { workspace, everything } = change;
  const plans = new Map(cluster.releases.flatMap((plan) => (plan.charts?.head ? [[plan.object.key, plan]] : [])));
  const releases = everything
    ? [...releasesOf(cluster.head).values()]
    : [...plans.values()].flatMap(({ head }) => head ?? []);
  const found = releases.map(async (release): Promise<Unused[]> => {
    const plan = plans.get(release.object.key);
    // This is the chart in Git. If Flux keeps running an older one, `chart-edit-ignored` says so.
    const chart = plan?.charts?.head ?? (await resolveChart(workspace, release));
    const { built } = chart;
    if (!isChart(built)) return [];
    const action = plan?.ships?.render?.request.action;
    const keys = await confirmedKeys(workspace, { release, chart, action }, await finder.find(release, chart, plan));
    return keys.map((key) => ({ ...key, cluster: cluster.name, release, chart: built }));
  });
  return (await Promise.all(found)).flat();
}

function problemOf(key: Unused, together: readonly Unused[]): InCluster {
  const { cluster, release, chart, readBy, path, span } = key;
  const names = unique(together.map((each) => formatPath(each.path)));
  const isAlone = names.length === 1;
  const suggestion = key.suggestion();
  const advice = suggestion && describeSuggestion(suggestion);
  const isReplaced = readBy && (readBy.name !== chart.name || readBy.version !== chart.version);
  const before = isReplaced ? `${readBy.name} ${readBy.version}` : "the chart before this change";
  const otherwise = readBy
    ? "see the chart's upgrade notes for what takes its place, or remove it"
    : "look the key up in the chart's values.yaml, or remove it";
  return {
    cluster,
    subject: release.object,
    detail: formatPath(path),
    cause: `${span.file.repoPath} ${isAlone ? span.line : ""} ${names}`,
    message: (subjects) =>
      `no template of ${chart.name} ${chart.version} reads ${listOf(names)}, so ${isAlone ? "it does" : "they do"} nothing for ${listNames(subjects)}`,
    notes: readBy ? [`${before} read ${isAlone ? "it" : "them"}`] : [],
    help: isAlone ? (advice ?? otherwise) : "correct or remove each key; `preflux values` marks them all",
    locations: [
      key.layer.locate(path, !isAlone && advice ? `not read: ${advice}` : "not read"),
      ...(isReplaced ? [versionLocation(release, "selects the chart")] : []),
    ],
  };
}

export default defineRule({
  id: "value-unused",
  category: "Will not take effect",
  severity: "warning",
  summary: "No template of the chart reads a value",
  why: "Helm accepts any key. One that is misspelt, at the wrong depth or renamed by a new chart version does nothing, and the release still succeeds.",
  firesWhen:
    "No template can read a key that the change adds or edits, or that the previous chart version read, and Helm renders the same without it.",
  safeWay: "Use the key that the chart reads; `preflux values` marks those that it does not.",
  headline: "Will not deploy",
  examples: {
    invalid: { change: [append(RELEASE, "  values: { tags: two }")], at: "apps/web.yaml:11", names: "tags" },
    valid: { when: "when a template reads the key", instead: [setInlineTag] },
  },
  async change(change) {
    const finder = new CandidateFinder(change);
    const unused = (await Promise.all(change.plans.map((cluster) => unusedIn(cluster, change, finder)))).flat();
    const files = groupBy(
      unused,
      ({ span, chart, readBy }) => `${span.file.repoPath} ${chart.name} ${Boolean(readBy)}`,
    );
    return [...files.values()].flatMap((keys) => {
      const areMany = unique(keys.map(({ path }) => formatPath(path))).length > MOST_APART;
      return keys.map((key) => problemOf(key, areMany ? keys : [key]));
    });
  },
});
