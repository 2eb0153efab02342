import { isObject, type Json, type JsonObject } from "../../lib/json.js";
import { append } from "../examples/edits.js";
import { RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { apiProblems, bringsCrdOf } from "../shared/api-problems.js";
import { builtInRefusals } from "../shared/built-in-errors.js";

function withoutNulls(body: JsonObject): JsonObject {
  const clean = (value: Json): Json =>
    Array.isArray(value) ? value.map(clean) : isObject(value) ? withoutNulls(value) : value;
  return Object.fromEntries(
    Object.entries(body).flatMap(([key, value]) => (value === null ? [] : [[key, clean(value)]])),
  );
}

export default defineRule({
  id: "schema-invalid",
  category: "Versions and schemas",
  severity: "error",
  summary: "The API server would reject the object",
  why: "The server-side dry run fails, and blocks the rest of the Kustomization.",
  firesWhen:
    "An object of a built-in kind, of Flux or of a CRD in the repository has a wrong type, a bad name or an unknown field that is not dropped, or breaks another of the API server's rules.",
  safeWay: "Correct the field. If it is merely too new, the finding says which version of Flux or Kubernetes adds it.",
  headline: "Will fail",
  examples: {
    invalid: { change: [append(RELEASE, "  timeout: 300")], at: "apps/web.yaml:11", names: "spec.timeout" },
    valid: { when: "with a duration", instead: [append(RELEASE, "  timeout: 300s")] },
  },
  async resource(resource, context) {
    const { declared, helm } = context;
    const refusals = await builtInRefusals(resource, context);
    if (refusals.length > 0) return refusals;
    if (!helm) return apiProblems("schema-invalid", declared, resource);
    const hasSchema = declared.api.servedVersions(resource.group, resource.kind) !== undefined;
    // A field may be empty only because preflux cannot see its value.
    if (!hasSchema || helm.skips.length > 0 || bringsCrdOf(helm, resource)) return [];
    // Without server-side apply, the API server drops nulls and unknown fields rather than refusing them.
    const problems = await apiProblems("schema-invalid", declared, { ...resource, body: withoutNulls(resource.body) });
    return problems
      .filter(({ detail }) => !detail?.endsWith(" unknown"))
      .map((problem) => ({ ...problem, cause: `${helm.chart.name} ${problem.detail}` }));
  },
});
