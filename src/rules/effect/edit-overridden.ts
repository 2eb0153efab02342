import { isBuilt } from "../../build/declared/model.js";
import { collectInputs } from "../../build/kustomize/collect-inputs.js";
import { newLines, spanOf } from "../../build/origins/locate.js";
import { listObjects } from "../../flux/kube-object.js";
import { groupBy, lazy } from "../../lib/collections.js";
import type { Span } from "../../lib/files/span.js";
import { append, replace } from "../examples/edits.js";
import { LIST, RELEASE } from "../examples/repository.js";
import { type Change, defineRule, type InCluster } from "../rule.js";
import { mayReadAnyFile, readersOf } from "../shared/files-read.js";
import { editsToDeletedObjects } from "./edit-overridden/deleted-objects.js";
import { outcomesInBuilds } from "./edit-overridden/in-builds.js";
import { hasStandingPostRenderers, outcomesInPostRenderers } from "./edit-overridden/in-post-renderers.js";
import { outcomesInVariables } from "./edit-overridden/in-variables.js";
import type { Outcome } from "./edit-overridden/outcome.js";

/** A file with more new lines than this was most likely copied from upstream, and its overrides are meant to stay. */
const MOST_NEW_LINES = 100;

/**
 * Returns a test for whether a file may be read by a build with unknown output: one that fails, or has a pinned source.
 */
function readByUnknownBuild(change: Change): (path: string) => boolean {
  const readers = readersOf(change);
  if (readers.some(mayReadAnyFile)) return () => true;
  const pinned = readers.flatMap(({ declared: { behaviours }, owner: { source, spec } }) =>
    source?.unpinned ? [...collectInputs({ artifact: source.unpinned, spec, behaviours }).files.keys()] : [],
  );
  return (path) => pinned.includes(path) || readers.some(({ owner, paths }) => paths.includes(path) && !isBuilt(owner));
}

function lineOf(span: Span | undefined): string {
  return `${span?.file.repoPath}:${span?.line}:${span?.column}`;
}

function overriddenEverywhere(
  outcomes: readonly Outcome[],
  change: Change,
  isUnknown: (path: string) => boolean,
): InCluster[] {
  if (!outcomes.some(({ override }) => override)) return [];
  return [...groupBy(outcomes, ({ edited }) => lineOf(edited())).values()].flatMap((ofLine) => {
    const span = ofLine[0].edited();
    const path = span?.file.repoPath;
    if (!span || path === undefined || !ofLine.every(({ override }) => override) || isUnknown(path)) return [];
    if (newLines(change.base.files.get(path), span.file).length > MOST_NEW_LINES) return [];
    return ofLine.flatMap(({ cluster, object, override }): InCluster | [] => {
      if (!override) return [];
      const { field, how, winner } = override;
      return {
        cluster,
        subject: object,
        detail: field,
        // One list or map that is replaced whole is one cause, however many of its lines are edited.
        cause: `${path} ${lineOf(ofLine[0].override && spanOf(ofLine[0].override.winner))}`,
        message: (subjects) => `the edit to ${field} of ${listObjects(subjects)} has no effect: ${how}`,
        help: "make the edit in the line that overrides it, or remove that line",
        locations: [{ span, label: "edited" }, winner],
      };
    });
  });
}

const INTERVAL_PATCH = `    patch: '[{ "op": "replace", "path": "/spec/interval", "value": "1h" }]'`;

export default defineRule({
  id: "edit-overridden",
  category: "Will not take effect",
  severity: "warning",
  summary: "An edited field is overridden in every cluster that reads it",
  why: "A patch, a component, `images`, `replicas`, a generator or a post-renderer runs after the edited line and replaces its value, or deletes its object. A variable from a ConfigMap is overridden by `substitute` and by later entries of `substituteFrom`.",
  firesWhen:
    "The edited value is in no cluster's output, and the line that overrides it was there before the change. It needs every cluster, so it is quiet under `--cluster` and `--path`.",
  safeWay: "Make the edit in the line that wins, which the finding shows, or remove that line.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      merged: [append(LIST, "patches:", "  - target: { kind: HelmRelease }", INTERVAL_PATCH)],
      change: [replace(RELEASE, "  interval: 10m", "  interval: 5m")],
      at: "apps/web.yaml:6",
      names: "spec.interval",
    },
    valid: {
      when: "when the patch is edited",
      instead: [replace(LIST, INTERVAL_PATCH, INTERVAL_PATCH.replace("1h", "5m"))],
    },
  },
  async change(change) {
    const { workspace, plans, base, hasEveryCluster } = change;
    if (!hasEveryCluster) return [];
    const releases = plans.flatMap(({ name, releases: all }) => all.map((plan) => ({ name, plan })));
    const rendered = releases.some(({ plan }) => hasStandingPostRenderers(plan))
      ? await Promise.all(releases.map(({ name, plan }) => outcomesInPostRenderers(workspace, name, plan)))
      : [];
    const built = plans.flatMap((plan) => outcomesInBuilds(plan, base));
    const test = lazy(() => readByUnknownBuild(change));
    const isUnknown = (path: string): boolean => test()(path);
    const deleted = editsToDeletedObjects(change, isUnknown);
    const routes = [built, rendered.flat(), plans.flatMap(outcomesInVariables)];
    return [...routes.flatMap((outcomes) => overriddenEverywhere(outcomes, change, isUnknown)), ...deleted];
  },
});
