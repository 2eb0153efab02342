import { originFileOf, type Resource } from "../../build/declared/model.js";
import type { RenderedRelease } from "../../build/helm/rendered-release.js";
import { templatesMention } from "../../build/helm/rendering/helm-template.js";
import { textOf } from "../../lib/files/span.js";
import { useApiVersion } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { bringsCrdOf, describeApiProblem, servingProblem } from "../shared/api-problems.js";
import { customResourceProblems } from "../shared/custom-resources.js";

/** `helm template` claims that removed APIs exist too, so a chart that asks for one may be misled here. */
function asksForApi({ render }: RenderedRelease, object: Resource): boolean {
  const question = new RegExp(`APIVersions\\.Has\\s*\\(?\\s*"${object.apiVersion.replace(/\W/g, "\\$&")}`);
  if (textOf(originFileOf(object)).includes("APIVersions")) return true;
  return render !== undefined && templatesMention(render.request.chart, question);
}

export default defineRule({
  id: "api-not-served",
  category: "Versions and schemas",
  severity: "error",
  summary: "The cluster does not serve this apiVersion",
  why: "The apply fails with `no matches for kind`, and blocks the rest of the Kustomization.",
  firesWhen:
    "An apiVersion is too new, removed or made up, its controller is not installed, or its CRD stops serving it. Built-in kinds and chart output count too: without a Kubernetes version, when no version that this Flux accepts serves them.",
  safeWay: "Use a version that the cluster serves; `preflux fix` migrates Flux's own objects.",
  headline: "Will fail",
  examples: {
    invalid: {
      change: [useApiVersion("v2beta2")],
      flags: { fluxVersion: "2.8" },
      at: "apps/web.yaml:1",
      names: "v2beta2",
    },
    valid: { when: "on a Flux for which it is current", flags: { fluxVersion: "2.2" } },
  },
  resource(resource, { declared, helm }) {
    const problem = servingProblem(declared, resource);
    if (problem?.rule !== "api-not-served") return [];
    if (helm && (bringsCrdOf(helm, resource) || asksForApi(helm, resource))) return [];
    const isAssumed = !declared.flux && !declared.kube;
    return [{ ...describeApiProblem(declared, resource, problem), isAssumed }];
  },
  cluster: (context) => customResourceProblems("api-not-served", context),
});
