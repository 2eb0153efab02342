import type { ProblemLocation } from "../../build/declared/locations.js";
import type { Resource } from "../../build/declared/model.js";
import { versionLocation } from "../../build/helm/locations.js";
import { isChartInSource, type Release } from "../../build/helm/release.js";
import { isChart, type ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import { fieldLocations } from "../../build/origins/locate.js";
import { type ImageEdit, imageEdits, imageEditsInValues } from "../../flux/images.js";
import { listObjects } from "../../flux/kube-object.js";
import { type Jump, jumpOfChart, jumpOfImage } from "../../flux/version-jumps.js";
import { uniqueBy } from "../../lib/collections.js";
import { spanInFile } from "../../lib/files/span.js";
import { objectAt } from "../../lib/json.js";
import type { ObjectChange } from "../../plan/objects/changes.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { allPairs } from "../../plan/releases/comparison.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { editedValueLocations } from "../../plan/releases/values-edit.js";
import { replace } from "../examples/edits.js";
import { bumpChart, CHART } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { holdsNoSecrets } from "../shared/built-in-errors.js";

function problemOf(
  subject: Resource,
  { what, from, to, direction }: Jump,
  locations: ProblemLocation[],
): ProblemDetails {
  const how = direction === "down" ? "goes down" : "goes up by a major version";
  return {
    subject,
    detail: `${what} ${to}`,
    cause: `${what} ${from} ${to}`,
    message: (subjects) => `the ${what} ${how}, from ${from} to ${to}, in ${listObjects(subjects)}`,
    help:
      direction === "down"
        ? "if this is not a rollback, rebase the change; if it is, check that the older version can read the current data"
        : "read the upgrade notes of each major version for breaking changes",
    locations,
  };
}

function ofImages(
  subject: Resource,
  edits: ImageEdit[],
  locate: (edit: ImageEdit) => ProblemLocation[],
): ProblemDetails[] {
  return uniqueBy(edits, ({ before, after }) => `${before} ${after}`).flatMap((edit) => {
    const jump = jumpOfImage(edit);
    return jump ? problemOf(subject, jump, locate(edit)) : [];
  });
}

function chartVersionLocations(release: Release, { built }: ResolvedChart): ProblemLocation[] {
  const file = isChart(built) ? built.files.files.get("Chart.yaml") : undefined;
  const isOwn = file?.repoPath && release.request && isChartInSource(release.request);
  return [isOwn ? { span: spanInFile(file, ["version"]), label: "" } : versionLocation(release, "")];
}

function ofRelease({ object, base, head, verdict, charts, deploys, ships }: ReleasePlan): ProblemDetails[] {
  if (!base || !head || (verdict !== "upgrade" && verdict !== "reinstall")) return [];
  const jump = jumpOfChart(object.name, charts?.base, charts?.head);
  // The chart's images come with it, so they are not reported again.
  if (jump && charts?.head) return [problemOf(object, jump, chartVersionLocations(head, charts.head))];
  if (![base, head].every((release) => holdsNoSecrets(release.object, ships && { ...ships, release }))) return [];
  if (!deploys) {
    const [before, after] = [base, head].map(({ spec }) => objectAt(spec, "values"));
    return ofImages(object, imageEditsInValues(before, after), ({ path }) =>
      fieldLocations(head.object, ["spec", "values", ...path]),
    );
  }
  const edits = allPairs(deploys).flatMap(({ before, after }) =>
    after?.role === "resource" && before?.hash !== after.hash ? imageEdits(before?.body, after.body) : [],
  );
  const edited = editedValueLocations(base, head, "tag image");
  return ofImages(object, edits, () => (edited.length > 0 ? edited : [versionLocation(head, "")]));
}

function ofObject({ change, before, after }: ObjectChange): ProblemDetails[] {
  if (change !== "update" || !before || !after || ![before, after].every((each) => holdsNoSecrets(each, undefined)))
    return [];
  return ofImages(after, imageEdits(before.body, after.body), ({ path }) => fieldLocations(after, path));
}

export default defineRule({
  id: "version-jump",
  category: "Will not take effect",
  severity: "notice",
  summary: "A chart or image goes down, or up by a major version",
  why: "Flux deploys a downgrade or a major version like any other upgrade. The first may come from a stale branch, and the second may need manual steps.",
  firesWhen:
    "A chart or an image that deploys moves to a lower version or a higher major version. Tags that are commits or build numbers are not compared, and a new year in a calendar version does not count as a major version.",
  safeWay: "Read the upgrade notes. Before a downgrade, check that the older version can read the current data.",
  examples: {
    invalid: {
      change: [replace(CHART, "version: 1.0.0", "version: 2.0.0")],
      at: "charts/web/Chart.yaml:3",
      names: "2.0.0",
    },
    valid: { when: "for a minor or patch version", instead: [bumpChart] },
  },
  plan: ({ releases, objects }) => [...releases.flatMap(ofRelease), ...[...objects.changes.values()].flatMap(ofObject)],
});
