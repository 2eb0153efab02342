import { crdPolicyOf, mayOverwriteCrds } from "../../build/crds/policy.js";
import type { ProblemLocation } from "../../build/declared/locations.js";
import { versionLocation } from "../../build/helm/locations.js";
import { templateFile } from "../../build/helm/rendering/render-error.js";
import { firstEdit } from "../../build/origins/locate.js";
import { describeObject } from "../../flux/kube-object.js";
import { type FieldPath, type Json, leavesOf, sameJson } from "../../lib/json.js";
import { listOf } from "../../lib/phrases.js";
import type { ProblemDetails } from "../../plan/problem.js";
import type { ObjectPair } from "../../plan/releases/comparison.js";
import { changedPairs } from "../../plan/releases/comparison.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { append } from "../examples/edits.js";
import { bumpChart, RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";

/** Charts stamp their CRDs with the version of the release, or of the generator. An old stamp does no harm. */
function differsOnlyInVersion({ before, after }: ObjectPair): boolean {
  const isStamp = ([field, , key]: FieldPath): boolean => field === "metadata" && /version|chart/i.test(String(key));
  const contentOf = (body: Json = null): Json[] =>
    [...leavesOf(body)].flatMap(([path, value]) => (isStamp(path) ? [] : JSON.stringify([path, value]))).sort();
  return sameJson(contentOf(before?.body), contentOf(after?.body));
}

function skippedCrdsOf({ object, head, skippedCrds, verdict }: ReleasePlan): ProblemDetails | [] {
  const { before, after } = skippedCrds ?? {};
  if (!skippedCrds || !before || !after || !head || !["upgrade", "reinstall", "install"].includes(verdict)) return [];
  const pairs = changedPairs(skippedCrds).filter((pair) => pair.before && !differsOnlyInVersion(pair));
  if (pairs.length === 0) return [];
  const action = verdict === "upgrade" ? "upgrade" : "install";
  const policy = crdPolicyOf(head, action);
  const mayOverwrite = mayOverwriteCrds(head, action);
  const edits = pairs.flatMap((pair): ProblemLocation[] => {
    const old = templateFile(before.request.chart, pair.before?.template ?? "");
    const span = firstEdit(old, templateFile(after.request.chart, pair.after?.template ?? ""));
    return span ? [{ span, label: "edited" }] : [];
  });
  const names = listOf(pairs.map((pair) => pair.after?.name ?? ""));
  return {
    severity: mayOverwrite ? "notice" : undefined,
    subject: object,
    cause: `${after.request.chart.name} ${names}`,
    message: `the ${action} of ${describeObject(object)} ${mayOverwrite ? "may not" : "does not"} update the ${pairs.length > 1 ? "CRDs" : "CRD"} ${names}: its policy for crds/ is ${policy}`,
    help: `set ${action}.crds: CreateReplace in the same merge`,
    notes: mayOverwrite
      ? ["from Flux 2.8 Create overwrites CRDs, but only in releases that use server-side apply"]
      : [],
    locations: [...edits, versionLocation(head, `deployed without ${action}.crds: CreateReplace`)],
    notDeployed: skippedCrds,
  };
}

const CRD = "charts/web/crds/widget.yaml";

export default defineRule({
  id: "crd-edit-ignored",
  category: "Will not take effect",
  severity: "warning",
  summary: "An upgrade will not update a changed CRD in crds/",
  why: "By default an upgrade creates the new CRDs in a chart's `crds/` and leaves existing ones as they are.",
  firesWhen:
    "An existing CRD changes in more than a version label or annotation, Helm runs, and the policy will not update it. A notice from Flux 2.8, where that depends on how the release was installed.",
  safeWay: "Set `upgrade.crds: CreateReplace` in the same merge.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      merged: [
        append(
          CRD,
          "apiVersion: apiextensions.k8s.io/v1",
          "kind: CustomResourceDefinition",
          "metadata: { name: widgets.example.com }",
          "spec:",
          "  group: example.com",
          "  scope: Namespaced",
          "  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]",
          "  names:",
          "    kind: Widget",
          "    plural: widgets",
        ),
      ],
      change: [append(CRD, "    shortNames: [wd]"), bumpChart],
      at: "charts/web/crds/widget.yaml:11",
      names: "widgets.example.com",
    },
    valid: { when: "with the CreateReplace policy", also: [append(RELEASE, "  upgrade: { crds: CreateReplace }")] },
  },
  plan: ({ releases }) => releases.flatMap(skippedCrdsOf),
});
