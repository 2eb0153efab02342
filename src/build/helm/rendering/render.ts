import { toKubeObject, withCommonMetadata } from "../../../flux/kube-object.js";
import { formatPath, type JsonObject, leavesOf, listAt, objectAt, stringAt, valueAt } from "../../../lib/json.js";
import { satisfies } from "../../../lib/semver.js";
import type { Workspace } from "../../workspace.js";
import { type Chart, subchartDirectories } from "../charts/chart.js";
import type { Release } from "../release.js";
import { apiQuestionsOf } from "./api-questions.js";
import { withHelm3Defaults, withHelm3Nulls } from "./as-helm3.js";
import { capabilitiesOf, knownCapabilities } from "./capabilities.js";
import { helmTemplate, templatesMention } from "./helm-template.js";
import { explainRenderError, malformedOutput, type RenderFailure } from "./render-error.js";
import { type RenderedDocument, type RenderedResource, renderedKey } from "./rendered.js";
import { toResources } from "./resources.js";

/** Each has its own section of settings in a HelmRelease's spec. */
export type HelmCommand = "install" | "upgrade";

export interface RenderRequest {
  readonly release: Release;
  readonly chart: Chart;
  /** With Flux's suffix. */
  readonly version: string;
  readonly values: JsonObject;
  /** The spec whose `postRenderers` and `commonMetadata` apply, if not the release's own. */
  readonly postRenderSpec?: JsonObject;
  /** For `.Capabilities`: the APIs whose CRDs are in charts. */
  readonly apisFromCharts?: readonly string[];
  /** What Helm does, where that is known. */
  readonly action?: HelmCommand;
}

export type Render =
  | { readonly request: RenderRequest; readonly objects: readonly RenderedResource[]; readonly failure?: undefined }
  | { readonly request: RenderRequest; readonly objects?: undefined; readonly failure: RenderFailure };

/** Renders a release as helm-controller does: Helm, then the post-renderers, then `commonMetadata`. */
export async function render(workspace: Workspace, request: RenderRequest): Promise<Render> {
  const { release, chart, version, values } = request;
  const { declared, spec, identity } = release;
  const constraint = stringAt(chart.metadata, "kubeVersion");
  // In a cluster Helm treats a suffix such as -eks-1 as a pre-release. `helm template` drops the suffix, and would pass.
  if (constraint && declared.kube?.text.includes("-") && satisfies(declared.kube.text, constraint) === false) {
    const error = `chart requires kubeVersion: ${constraint} which is incompatible with Kubernetes v${declared.kube.text}`;
    const help = "end the constraint's versions in -0, so that they admit a vendor's suffix, or use a chart that fits";
    return { request, failure: { ...explainRenderError(error, chart, knownCapabilities(release)), help } };
  }
  const helm = await workspace.tools.helm(declared.behaviours.embedsHelm4 ? 4 : 3);
  const standsInForHelm3 = helm.major === 4 && !declared.behaviours.embedsHelm4;
  const result = await helmTemplate(workspace.host, helm, {
    chart: standsInForHelm3 ? withHelm3Defaults(chart) : chart,
    version,
    values:
      standsInForHelm3 && subchartDirectories(chart.files).length > 0
        ? withHelm3Nulls(chart, Boolean(release.request?.valuesFiles.length), values)
        : values,
    integers: integerSettings(release, values),
    releaseName: withoutPlaceholders(identity.name),
    namespace: withoutPlaceholders(identity.namespace),
    ...capabilitiesOf(declared, apiQuestionsOf(chart, values), request.apisFromCharts ?? []),
    ...(request.action === "upgrade" && tellsUpgradeFromInstall(chart) && { isUpgrade: true }),
    skipsSchema: (request.action ? [request.action] : ["install", "upgrade"]).some(
      (action) => valueAt(spec, action, "disableSchemaValidation") === true,
    ),
    runsTests: valueAt(spec, "test", "enable") === true,
  });
  if ("error" in result) {
    const failure = explainRenderError(result.error, chart, knownCapabilities(release));
    return {
      request,
      failure: result.isRefused ? { ...failure, isInChart: true, help: "correct the chart" } : failure,
    };
  }
  const malformed = malformedOutput(chart, result.documents, passesHooksWithTemplates(release));
  if (malformed) return { request, failure: malformed };
  const documents = await postRender(workspace, request, result.documents);
  if (!Array.isArray(documents)) return { request, failure: documents };
  return { request, objects: toResources(request, documents) };
}

/** A chart that uses `lookup` would not find its own objects here, so it has to be rendered as an install. */
function tellsUpgradeFromInstall(chart: Chart): boolean {
  return templatesMention(chart, /Release\.Is(Upgrade|Install)/) && !templatesMention(chart, /\blookup\s+["$(.]/);
}

/** A number that comes through a `targetPath` reaches Helm as an integer, and so prints without an exponent. */
function integerSettings(release: Release, values: JsonObject): string[] {
  const { layers, composed } = release.values();
  return layers.flatMap(({ targetPath }, layer) =>
    [...leavesOf(targetPath ? (composed.layers[layer] ?? {}) : {})].flatMap(([path]) => {
      const value = valueAt(values, ...path);
      if (!Number.isSafeInteger(value) || composed.assignmentsTo(path)[0]?.layer !== layer) return [];
      const steps = path.map((step) => (typeof step === "number" ? step : step.replace(/[\\.,=[]/g, "\\$&")));
      return [`${formatPath(steps)}=${value}`];
    }),
  );
}

function withoutPlaceholders(name: string): string {
  return name.replace(/\$\{(\w*)[^}]*\}/g, (_, variable: string) => variable.toLowerCase().replaceAll("_", "-"));
}

export function postRendersHooks({ declared, spec }: Release): boolean {
  const strategy = stringAt(spec, "postRenderStrategy");
  if (strategy) return strategy !== "nohooks";
  return declared.behaviours.postRendersHooks && !declared.install.featureGate("helm-controller", "UseHelm3Defaults");
}

/** In one stream, a hook and a template for the same object are a duplicate. */
function passesHooksWithTemplates(release: Release): boolean {
  return postRendersHooks(release) && stringAt(release.spec, "postRenderStrategy") !== "separate";
}

async function postRender(
  workspace: Workspace,
  { release, postRenderSpec = release.spec }: RenderRequest,
  rendered: readonly RenderedDocument[],
): Promise<RenderedDocument[] | RenderFailure> {
  const isPassed = ({ role }: RenderedDocument): boolean =>
    role === "resource" || (role === "hook" && postRendersHooks(release));
  let documents = rendered.filter(isPassed);
  for (const [position, postRenderer] of listAt(postRenderSpec, "postRenderers").entries()) {
    const kustomize = objectAt(postRenderer, "kustomize");
    if (!kustomize || documents.length === 0) continue;
    const result = await workspace.builder.transform(
      documents.map(({ body }) => body),
      kustomize,
    );
    if (result.status !== "built") {
      const cause = `its post-renderer fails: ${result.status === "failed" ? result.problems[0]?.cause : result.reason}`;
      const help = "correct the patch, or target an object that the chart renders";
      return { cause, help, spans: [], specPath: ["postRenderers", position] };
    }
    const keyOf = (body: JsonObject): string => renderedKey(toKubeObject(body));
    const originals = new Map(documents.map((document) => [keyOf(document.body), document]));
    documents = result.objects.map(({ body }) => ({
      template: "",
      role: "resource",
      ...originals.get(keyOf(body)),
      body,
    }));
  }
  const common = objectAt(postRenderSpec, "commonMetadata");
  const labelled = documents.map((document) => ({ ...document, body: withCommonMetadata(document.body, common) }));
  return [...labelled, ...rendered.filter((document) => !isPassed(document))];
}
