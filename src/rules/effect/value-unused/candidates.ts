// Which unread keys of a release are worth a finding.

import { posix } from "node:path";
import type { Chart } from "../../../build/helm/charts/chart.js";
import { type Release, releasesOf } from "../../../build/helm/release.js";
import { resolveChart } from "../../../build/helm/resolving/resolve-chart.js";
import { isChart, type ResolvedChart } from "../../../build/helm/resolving/resolved-chart.js";
import { linesOfAnchorKeys } from "../../../build/helm/unused-values/anchors.js";
import { canRead } from "../../../build/helm/unused-values/reads.js";
import { spanOf } from "../../../build/origins/locate.js";
import { lazy, remember } from "../../../lib/collections.js";
import { type Span, textOf } from "../../../lib/files/span.js";
import type { TreeFile } from "../../../lib/git/tree.js";
import { sameJson, valueAt } from "../../../lib/json.js";
import type { ReleasePlan } from "../../../plan/releases/release-plan.js";
import type { Change } from "../../rule.js";
import { editedValues } from "../../shared/edited-values.js";
import {
  type Leaf,
  readsOf,
  type UnreadKey,
  unreadKeys,
  type WrittenValues,
  writtenValuesOf,
} from "../../shared/unread-keys.js";

export interface Candidate extends UnreadKey {
  readonly span: Span;
  /** The chart that the release had before the change, if that read the key. */
  readonly readBy: Chart | undefined;
}

function isEmpty([, value]: Leaf): boolean {
  return value === "" || (typeof value === "object" && value !== null);
}

/** Finds the candidates of the releases of one change. */
export class CandidateFinder {
  private readonly change: Change;
  private readonly anchorLines = new Map<TreeFile, Set<number>>();
  private readonly sharedKeys = new Map<string, Promise<boolean>>();
  private readonly layers = new Map<Release, Promise<{ chart: ResolvedChart; layers: WrittenValues[] }>>();

  constructor(change: Change) {
    this.change = change;
  }

  /** `plan` is undefined for a release that the change does not touch. */
  async find(release: Release, chart: ResolvedChart, plan: ReleasePlan | undefined): Promise<Candidate[]> {
    const { workspace, everything, changedPaths } = this.change;
    const { built } = chart;
    if (!isChart(built) || release.values().failure) return [];
    const edit = plan && editedValues(plan);
    if (!edit && !everything) return [];
    const all = writtenValuesOf(release, chart);
    const layers = edit?.layers ?? all.filter(({ from }) => from !== "values.yaml");
    if (layers.every(({ values }) => Object.keys(values).length === 0)) return [];

    const formerReads = lazy(() => edit?.formerChart && plan?.base && readsOf(workspace, plan.base, edit.formerChart));
    const wasRead = ([path]: Leaf): boolean => {
      const former = formerReads();
      return former?.status === "known" && canRead(former.reads, path);
    };
    // Charts' own defaults hold unread keys too, and a copy of one is nobody's mistake.
    const isDefault = ([path, value]: Leaf): boolean =>
      all.some(({ from, values }) => from === "values.yaml" && sameJson(valueAt(values, ...path), value));

    const candidates: Candidate[] = [];
    for (const key of unreadKeys(readsOf(workspace, release, built), layers)) {
      const isOwn = key.layer.from === "values.yaml";
      const leaves = key.leaves.filter((leaf) => isOwn || !isDefault(leaf));
      const isDropped = leaves.some((leaf) => !isEmpty(leaf) && wasRead(leaf));
      const isStanding = everything && !isOwn && !leaves.every(isEmpty);
      const isEdited = leaves.some((leaf) => edit?.isNew(leaf));
      const span = (isDropped || isStanding || isEdited) && spanOf(key.layer.locate(key.path, ""));
      // A new release or cluster may take up old lines, which are not this change's doing.
      if (!span || !(isDropped || isStanding || changedPaths.includes(span.file.repoPath ?? ""))) continue;
      if (!isDropped && (this.holdsAnchors(key, span) || (await this.isReadByAnother(key, span)))) continue;
      candidates.push({ ...key, span, readBy: isDropped ? edit?.formerChart : undefined });
    }
    return candidates;
  }

  /** A key may be there for its anchors, unless it is plainly a typo of one that the chart reads. */
  private holdsAnchors(key: UnreadKey, { file, line }: Span): boolean {
    const lines = remember(this.anchorLines, file, () => linesOfAnchorKeys(textOf(file)));
    return lines.has(line) && !["misspelt", "dotted", "too-deep"].includes(key.suggestion()?.mistake ?? "");
  }

  /** A shared ConfigMap, values file or patch may hold keys that are meant for only some of its releases. */
  private isReadByAnother({ path }: UnreadKey, { file, line }: Span): Promise<boolean> {
    const { workspace, plans } = this.change;
    const isSameLine = (layer: WrittenValues): boolean => {
      const span = valueAt(layer.values, ...path) !== undefined && spanOf(layer.locate(path, ""));
      return Boolean(span && span.file.repoPath === file.repoPath && span.line === line);
    };
    return remember(this.sharedKeys, JSON.stringify([file.repoPath, line, path]), async () => {
      for (const other of plans.flatMap(({ head }) => [...releasesOf(head).values()])) {
        const mayList = other.request?.valuesFiles.some((each) => file.repoPath?.endsWith(posix.basename(each)));
        if (!mayList && !writtenValuesOf(other, undefined).some(isSameLine)) continue;
        const { chart, layers } = await remember(this.layers, other, async () => {
          const chart = await resolveChart(workspace, other);
          return { chart, layers: writtenValuesOf(other, chart) };
        });
        if (!layers.some(isSameLine)) continue;
        const reads = isChart(chart.built) ? readsOf(workspace, other, chart.built) : undefined;
        if (reads?.status !== "known" || canRead(reads.reads, path)) return true;
      }
      return false;
    });
  }
}
