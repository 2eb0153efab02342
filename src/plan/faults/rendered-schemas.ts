import { isObject, type Json, type JsonObject, valueAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import type { Render } from "../../helm/rendering/render.js";
import type { RenderedObject } from "../../helm/rendering/rendered.js";
import type { Fault } from "../observation.js";
import { appliedObjects, fatalFor, isUnknownIn, templateSites, versionSite } from "./release.js";

function withoutNulls(body: JsonObject): JsonObject {
  const clean = (value: Json): Json =>
    Array.isArray(value) ? value.map(clean) : isObject(value) ? withoutNulls(value) : value;
  return Object.fromEntries(
    Object.entries(body).flatMap(([key, value]) => (value === null ? [] : [[key, clean(value)]])),
  );
}

async function faultsOf(render: Render, object: RenderedObject): Promise<Fault[]> {
  const { release } = render.request;
  // Without server-side apply, nulls and unknown fields are pruned rather than refused.
  const sent = { ...object, body: withoutNulls(object.body) };
  const problems = await release.cluster.api.problemsOf(sent, isUnknownIn(render.request));
  return problems
    .filter(({ rule, detail }) => rule === "schema-invalid" && !detail.endsWith(" unknown"))
    .map(({ rule, path, message, help, detail }) => ({
      ...fatalFor(release),
      rule,
      detail: `${object.kind} ${detail}`,
      cause: `${render.request.chart.name} ${object.kind} ${detail}`,
      message: `${describeObject(object)} in the chart of ${describeObject(release.object)} ${message}`,
      help,
      sites: [
        ...templateSites(render, object, `${path.findLast((step) => typeof step === "string")}:`, ""),
        versionSite(release, "rendered for this release"),
      ],
    }));
}

/** Rendered objects that break the schema of a Flux kind, or of a CRD in the repository. */
export async function renderedSchemaFaults(render: Render): Promise<Fault[]> {
  const { cluster, destination } = render.request.release;
  if (destination !== "") return [];
  const judged = appliedObjects(render).filter(
    ({ group, kind }) =>
      cluster.api.servedVersions(group, kind) !== undefined &&
      // A chart may bring the CRD itself.
      !render.objects?.some(({ body }) => valueAt(body, "spec", "group") === group),
  );
  return (await Promise.all(judged.map((object) => faultsOf(render, object)))).flat();
}
