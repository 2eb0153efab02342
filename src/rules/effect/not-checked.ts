import { inputsMark } from "../../cluster/fleet.js";
import { unfetchedEntries } from "../../cluster/kustomization.js";
import { type AppliedObject, type Applier, isBuilt, isUnknownText } from "../../cluster/model.js";
import { differingPaths, stringAt, valueAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import { clampPath, isWithin, parentOf } from "../../core/paths.js";
import { listOf } from "../../core/phrases.js";
import { editSite, firstEdit } from "../../findings/locate.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { editedChartFiles } from "../../plan/evaluate-release.js";
import { versionSite } from "../../plan/faults/release.js";
import { identityOf, nameSite, type Observation, type Site, specSite, wordsOf } from "../../plan/observation.js";
import { type Change, inEachPlan } from "../rule.js";

const OFFLINE_HELP = "run once without --offline, so that it is fetched and cached";

function notChecked(subject: string, reason: string, sites: readonly Site[]): Observation {
  const help = /offline/.test(reason)
    ? OFFLINE_HELP
    : /not in Git|outside Git|does not show/.test(reason)
      ? "check this part by hand, or give what is missing in .prefluxrc"
      : "check this part by hand";
  const message = (subjects: readonly string[]): string =>
    `${listOf(subjects)} ${subjects.length > 1 ? "were" : "was"} not fully checked: ${reason}`;
  return { rule: "not-checked", subject, detail: reason, cause: reason, message, help, sites };
}

function inReleases({ releases }: ClusterPlan): Observation[] {
  return releases.flatMap(({ object, base, head, verdict, reason, skips = [], charts, isRoutine }) => {
    const why =
      verdict === "unknown"
        ? reason
        : verdict === "unchanged" || verdict === "ignored" || isRoutine
          ? undefined
          : skips[0];
    if (!why) return [];
    const [file] = charts?.base && charts.head ? editedChartFiles(charts.base, charts.head) : [];
    const place = file && firstEdit(file.before, file.after);
    const isEdited = base?.object.digest !== object.digest || !head;
    const site = isEdited
      ? editSite(base?.object, object, "")
      : place?.file.repoPath
        ? { place, label: "" }
        : versionSite(head, "");
    return [notChecked(describeObject(object), why, [site])];
  });
}

/** The changed files that an applier reads, or would read if its path were known. */
function editsUnder(applier: Applier, { base, head, changedPaths }: Change): Site[] {
  const written = clampPath(stringAt(applier.spec, "path") ?? "");
  const directory = written.includes("${") ? parentOf(`${written.split("${")[0]}x`) : written;
  const isRead = (path: string): boolean =>
    applier.inputs?.files.has(path) ??
    (applier.source?.relation === "delivers" && isWithin(path, directory) && /\.ya?ml$/.test(path));
  return changedPaths
    .filter(isRead)
    .slice(0, 3)
    .flatMap((path) => {
      const place = firstEdit(base.files.get(path), head.files.get(path));
      return place ? [{ place, label: "" }] : [];
    });
}

function inAppliers(plan: ClusterPlan, change: Change): Observation[] {
  const old = new Set(plan.faults.base.map(identityOf));
  return [...plan.head.appliers.values()].flatMap((applier) => {
    const before = plan.base?.appliers.get(applier.id);
    const standing = plan.faults.head.find((fault) => fault.stops === applier.id && old.has(identityOf(fault)));
    const hasNewRemotes = unfetchedEntries(applier.inputs).join() !== unfetchedEntries(before?.inputs).join();
    if (!standing && isBuilt(applier) && !hasNewRemotes) return [];
    const reason = standing
      ? `it already fails, so nothing in it deploys until that is mended (${wordsOf(standing)})`
      : applier.state === "failed"
        ? undefined
        : applier.skips[0];
    const edits = editsUnder(applier, change);
    const isTouched = edits.length > 0 || inputsMark(before) !== inputsMark(applier);
    return reason && isTouched
      ? [notChecked(describeObject(applier), reason, edits.length > 0 ? edits : specSite(applier, ["path"], ""))]
      : [];
  });
}

function inObjects({ objects, unverified }: ClusterPlan): Observation[] {
  const withheld = [...objects.withheld.values()].flatMap(({ before, after, why }) => {
    const object = after ?? before;
    return object && "unknown" in why && object.kind !== "HelmRelease"
      ? [notChecked(describeObject(object), why.unknown, [nameSite(object, "")])]
      : [];
  });
  const usesUnknown = (before: AppliedObject | undefined, after: AppliedObject): boolean =>
    Object.keys(after.unknowns).length > 0 &&
    after.kind !== "HelmRelease" &&
    !after.substitutionError &&
    differingPaths(before?.body, after.body).some((path) =>
      isUnknownText(after, JSON.stringify(valueAt(after.body, ...path)) ?? ""),
    );
  const unsubstituted = [...objects.changes.values()].flatMap(({ before, after }) =>
    after && usesUnknown(before, after)
      ? [
          notChecked(describeObject(after), "it uses variables whose values are not in Git", [
            editSite(before, after, ""),
          ]),
        ]
      : [],
  );
  const dependencies = unverified.flatMap(({ holder, ref, path, field }) => {
    const { before, change } = objects.changes.get(holder.key) ?? {};
    const isNew =
      field === "dependsOn" &&
      change !== undefined &&
      !JSON.stringify(valueAt(before?.body, "spec", "dependsOn") ?? "").includes(`"${ref.name}"`);
    return isNew
      ? [
          notChecked(describeObject(holder), `it depends on ${describeObject(ref)}, which is not in Git`, [
            { object: holder, path: [...path, "name"], label: "" },
          ]),
        ]
      : [];
  });
  return [...withheld, ...unsubstituted, ...dependencies];
}

export const notCheckedChanges = inEachPlan((plan, change) =>
  plan.base === plan.head ? [] : [...inReleases(plan), ...inAppliers(plan, change), ...inObjects(plan)],
);
