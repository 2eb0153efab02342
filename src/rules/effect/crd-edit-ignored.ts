import { valueAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import { firstEdit } from "../../findings/locate.js";
import { templateFile } from "../../helm/rendering/render-error.js";
import { versionSite } from "../../plan/faults/release.js";
import type { Observation, Site } from "../../plan/observation.js";
import { crdPolicyOf } from "../../plan/releases/applied-part.js";
import { changedPairs } from "../../plan/releases/comparison.js";
import type { ReleasePlan } from "../../plan/releases/plans.js";
import { inEachPlan } from "../rule.js";

function observe({ object, head, skippedCrds, verdict }: ReleasePlan): Observation[] {
  const { before, after } = skippedCrds ?? {};
  if (!skippedCrds || !before || !after || !head || !["upgrade", "reinstall", "install"].includes(verdict)) return [];
  const pairs = changedPairs(skippedCrds).filter((pair) => pair.before);
  if (pairs.length === 0) return [];
  const action = verdict === "upgrade" ? "upgrade" : "install";
  const policy = crdPolicyOf(head, action);
  // Whether an older release is applied server-side is not in Git.
  const mayOverwrite =
    policy === "Create" &&
    head.cluster.behaviours.createMayOverwriteCrds &&
    valueAt(head.spec, action, "serverSideApply") !== (action === "upgrade" ? "disabled" : false);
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
      message: `the ${action} of ${subject} ${mayOverwrite ? "may not" : "does not"} update the ${pairs.length > 1 ? "CRDs" : "CRD"} ${names}: its policy for crds/ is ${policy}`,
      help: `set ${action}.crds: CreateReplace in the same merge`,
      notes: mayOverwrite
        ? ["from Flux 2.8 Create overwrites CRDs, but only for releases that use server-side apply"]
        : [],
      sites: [...edits, versionSite(head, `deployed without ${action}.crds: CreateReplace`)],
      notDeployed: skippedCrds,
    },
  ];
}

export const crdEditIgnored = inEachPlan(({ releases }) => releases.flatMap(observe));
