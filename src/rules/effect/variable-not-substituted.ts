import { append } from "../examples/edits.js";
import { APPS, CLAIM } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { unexpandedInManifest, unexpandedInValues } from "./variable-not-substituted/other-expanders.js";
import { unsubstitutedVariables, variablesInChartFiles } from "./variable-not-substituted/post-build.js";

export default defineRule({
  id: "variable-not-substituted",
  category: "Will not take effect",
  severity: "warning",
  summary: "A placeholder is applied as it is",
  why: "Flux substitutes only in what a Kustomization with at least one variable applies. Variables are not inherited, do not apply to the Kustomization's own spec, need braces, and reach neither base64 nor a chart's values files. Helm does not evaluate `{{ … }}` in values, and Kubernetes expands `$(NAME)` only if NAME comes earlier in `env`.",
  firesWhen:
    "A placeholder is in a field that nothing else expands, or names a variable that a Kustomization sets. Scripts, and variables that the workload sets itself, are left alone. An error if the text makes Flux fail.",
  safeWay:
    "Set the variable in `postBuild` of the Kustomization that applies the object. In a Secret, use `stringData`.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      change: [
        append(
          CLAIM,
          "---",
          "apiVersion: v1",
          "kind: ConfigMap",
          "metadata: { name: shop }",
          "data:",
          "  currency: ${CURRENCY:=EUR}",
        ),
      ],
      at: "apps/uploads.yaml:13",
      names: "CURRENCY",
    },
    valid: { when: "with postBuild", also: [append(APPS, "  postBuild: { substitute: { CURRENCY: GBP } }")] },
  },
  owner: unsubstitutedVariables,
  resource: (resource, { owner }) => (owner ? unexpandedInManifest(resource) : []),
  async plan({ releases }, { workspace }) {
    const unexpanded = await Promise.all(releases.map((release) => unexpandedInValues(workspace, release)));
    return [...unexpanded.flat(), ...releases.flatMap(variablesInChartFiles)];
  },
});
