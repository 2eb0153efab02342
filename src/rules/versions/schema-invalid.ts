import { isObject, type Json, type JsonObject } from "../../lib/json.js";
import { append } from "../examples/edits.js";
import { RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { apiProblems, bringsCrdOf } from "../shared/api-problems.js";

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
    "A Flux object, or one whose CRD is in the repository, has an unknown field, a wrong type or a bad name, or breaks a rule across fields.",
  safeWay: "Correct the field. If it is merely too new, the finding says which Flux version adds it.",
  headline: "Will fail",
  examples: {
    invalid: { change: [append(RELEASE, "  timeout: 300")], at: "apps/web.yaml:11", names: "spec.timeout" },
    valid: { when: "with a duration", instead: [append(RELEASE, "  timeout: 300s")] },
  },
  async resource(resource, { declared, helm }) {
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
