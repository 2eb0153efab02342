import type { ProblemLocation } from "../../build/declared/locations.js";
import { versionLocation } from "../../build/helm/locations.js";
import type { Release } from "../../build/helm/release.js";
import type { RenderFailure } from "../../build/helm/rendering/render-error.js";
import { describeObject } from "../../flux/kube-object.js";
import { failsRelease, type ProblemDetails } from "../../plan/problem.js";
import { valueLocations } from "../../plan/releases/values-edit.js";
import { append } from "../examples/edits.js";
import { bumpChart, RELEASE, TEMPLATE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { chartProblems } from "../shared/build-problems.js";

function failedRender(release: Release, { cause, help, spans, specPath }: RenderFailure): ProblemDetails {
  const [inValues] = specPath?.[0] === "values" && specPath[1] ? valueLocations(release, specPath.slice(1), "") : [];
  const inSpec: ProblemLocation = specPath
    ? (inValues ?? { object: release.object, path: ["spec", ...specPath], label: "" })
    : versionLocation(release, "rendered for this release");
  const own = spans.map((span): ProblemLocation => ({ span, label: "" }));
  return {
    ...failsRelease(release.object),
    detail: cause.replace(/:\d+(:\d+)?|line \d+/g, ""),
    message: `${describeObject(release.object)} does not render: ${cause}`,
    help,
    notes: ["Flux keeps retrying, and leaves an installed release as it is"],
    locations: specPath ? [inSpec, ...own] : [...own, inSpec],
  };
}

export default defineRule({
  id: "render-failed",
  category: "Will fail",
  severity: "error",
  summary: "A chart is missing, or does not load or render",
  why: "Flux keeps retrying, and leaves an installed release as it is.",
  firesWhen:
    "A chart is missing, or fails on a template, `values.schema.json`, `kubeVersion`, a dependency or a postRenderer.",
  safeWay: "Correct the chart or the values; `preflux build --charts` renders as Flux would.",
  headline: "Will fail",
  examples: {
    invalid: {
      change: [append(TEMPLATE, '  host: {{ required "set host" .Values.host }}'), bumpChart],
      at: "charts/web/templates/config.yaml:7",
      names: "set host",
    },
    valid: { when: "when the value is set", also: [append(RELEASE, "  values: { host: example.com }")] },
  },
  release(helm) {
    const failure = helm.fails ? helm.render?.failure : undefined;
    return failure ? [failedRender(helm.release, failure)] : chartProblems(helm, "render-failed");
  },
});
