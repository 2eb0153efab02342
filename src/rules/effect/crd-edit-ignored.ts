import { stringAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import { firstEdit } from "../../findings/locate.js";
import { templateFile } from "../../helm/render-error.js";
import { changedPairs } from "../../plan/comparison.js";
import { crdPolicyOf } from "../../plan/crd-policy.js";
import { versionSite } from "../../plan/faults/release.js";
import type { Observation, Site } from "../../plan/observation.js";
import type { ReleasePlan } from "../../plan/release-plans.js";
import { inEachPlan } from "../rule.js";

function observe({ object, head, ignoredCrds, verdict }: ReleasePlan): Observation[] {
  const { before, after } = ignoredCrds ?? {};
  if (!ignoredCrds || !before || !after || !head || verdict !== "upgrade") return [];
  const pairs = changedPairs(ignoredCrds);
  const policy = crdPolicyOf(head);
  // Whether an older release is applied server-side is not in Git.
  const mayOverwrite =
    policy === "Create" &&
    head.cluster.behaviours.createMayOverwriteCrds &&
    stringAt(head.spec, "upgrade", "serverSideApply") !== "disabled";
  const edits = pairs.flatMap((pair): Site[] => {
    const place = firstEdit(
      templateFile(before.request.chart, pair.before?.template ?? ""),
      templateFile(after.request.chart, pair.after?.template ?? ""),
    );
    return place ? [{ place, label: "edited" }] : [];
  });
  const subject = describeObject(object);
  const names = listOf(pairs.map((pair) => pair.after?.name ?? ""));
  return [
    {
      rule: "crd-edit-ignored",
      severity: mayOverwrite ? "notice" : undefined,
      subject,
      cause: `${after.request.chart.name} ${names}`,
      message: `the upgrade of ${subject} ${mayOverwrite ? "may not" : "does not"} update the ${pairs.length > 1 ? "CRDs" : "CRD"} ${names}: its policy for crds/ is ${policy}`,
      help: "set upgrade.crds: CreateReplace in the same merge",
      notes: mayOverwrite
        ? ["from Flux 2.8 Create overwrites CRDs, but only for releases that use server-side apply"]
        : [],
      sites: [...edits, versionSite(head, "upgraded without upgrade.crds: CreateReplace")],
      notDeployed: ignoredCrds,
    },
  ];
}

export const crdEditIgnored = inEachPlan(({ releases }) => releases.flatMap(observe));
