import { describeObject, toKubeObject } from "../../../flux/kube-object.js";
import { unique } from "../../../lib/collections.js";
import { linesOf, type Span, spanInFile, startOf, textOf } from "../../../lib/files/span.js";
import type { TreeFile } from "../../../lib/git/tree.js";
import { stringAt } from "../../../lib/json.js";
import { RANDOM } from "../../declared/model.js";
import { type Chart, dependenciesOf, isTemplate, subchartDirectories, subchartName } from "../charts/chart.js";
import { questionsIn } from "./api-questions.js";
import type { KnownCapabilities } from "./capabilities.js";
import type { RenderedDocument } from "./rendered.js";
import { refusedValue } from "./schema-error.js";

export interface RenderFailure {
  readonly cause: string;
  readonly help: string;
  readonly spans: readonly Span[];
  /** The field of the HelmRelease's spec that causes the failure, if one does. */
  readonly specPath?: readonly (string | number)[];
  /** An assumption of preflux's that may be the cause. */
  readonly assumption?: string;
  /** It happens whatever the values are. */
  readonly isInChart?: boolean;
}

const KUBE_VERSION = "the assumed Kubernetes version (set it with --kube-version)";

/** The file behind a path as Helm prints it, where subcharts go by name or alias: `web/charts/db/templates/x.yaml`. */
export function templateFile(chart: Chart, printed: string): TreeFile | undefined {
  let files = chart.files;
  let rest = printed.startsWith("crds/") ? printed : printed.slice(printed.indexOf("/") + 1);
  for (let match = /^charts\/([^/]+)\/(.*)/.exec(rest); match; match = /^charts\/([^/]+)\/(.*)/.exec(rest)) {
    const [, label, inner = ""] = match;
    const name = dependenciesOf(files).declared.find(({ alias }) => alias === label)?.name ?? label;
    const parent = files;
    const directory = subchartDirectories(parent).find((each) => subchartName(parent, each) === name);
    if (!directory) return undefined;
    [files, rest] = [parent.subtree(directory), inner];
  }
  return files.files.get(rest);
}

function tidy(error: string): string {
  const text = error
    .slice(Math.max(0, error.search(/^Error: /m)))
    .replace(/^Error: /, "")
    .replace(/\n+Use --debug flag.*/s, "")
    .replace(/\s+/g, " ")
    .trim();
  return text.length > 400 ? `${text.slice(0, 150)} … ${text.slice(-240)}` : text;
}

/** Reads Helm's error: where it points, and whether it would also happen in the cluster. */
export function explainRenderError(error: string, chart: Chart, known: KnownCapabilities): RenderFailure {
  const cause = tidy(error);
  const mentions = [...error.matchAll(/([^\s("]+\/templates\/[^\s:)"]+)(?::(\d+))?(?::(\d+))?/g)];
  const spans = mentions.flatMap(([, printed = "", line, column]): Span[] => {
    const file = templateFile(chart, printed);
    return file ? [{ file, line: Number(line ?? 1), column: Number(column ?? 0) + 1, width: 0 }] : [];
  });
  const shared = { cause, spans: spans.toReversed().slice(0, 2) };
  const chartFile = chart.files.files.get("Chart.yaml");
  if (/chart requires kubeVersion/.test(error)) {
    const assumption = known.hasKubeVersion ? undefined : KUBE_VERSION;
    const at = chartFile ? [spanInFile(chartFile, ["kubeVersion"])] : [];
    const help = "use a version of the chart that supports this cluster";
    return { cause, spans: at, assumption, isInChart: true, help };
  }
  if (/don't meet the specifications/.test(error)) {
    const { path, node } = refusedValue(error, chart);
    const schema = node.files?.files.get("values.schema.json");
    const help = "change the values to fit the chart's values.schema.json";
    return { cause, spans: schema ? [startOf(schema)] : [], specPath: ["values", ...path], help };
  }
  if (/(?<!YAML )parse error|validation: chart|not installable|cannot load/.test(error))
    return { ...shared, isInChart: true, help: "correct the chart" };
  const assumption = assumptionBehind(chart, spans, known);
  return { ...shared, assumption, help: "correct the template, or set the value that it needs" };
}

const LOOKUP = /\{\{[^}]*\blookup\b/;

/** The quoted names of the named templates that use `lookup`, themselves or through others. */
function helpersThatLookUp({ files }: Chart): string[] {
  const helpers = [...files.files]
    .filter(([path]) => isTemplate(path))
    .flatMap(([, file]) =>
      textOf(file)
        .split(/\{\{-?\s*define\s+(?=")/)
        .slice(1),
    )
    .map((body) => ({ name: body.slice(0, body.indexOf('"', 1) + 1), body }));
  const found = new Set(helpers.filter(({ body }) => LOOKUP.test(body)).map(({ name }) => name));
  for (const callee of found) for (const { name, body } of helpers) if (body.includes(callee)) found.add(name);
  return [...found];
}

function assumptionBehind(chart: Chart, spans: readonly Span[], known: KnownCapabilities): string | undefined {
  const helpers = helpersThatLookUp(chart);
  for (const { file, line } of spans) {
    const lines = linesOf(file);
    const nearby = lines.slice(Math.max(0, line - 8), line).join("\n");
    const above = lines.slice(0, line === 1 ? undefined : line).join("\n");
    if (LOOKUP.test(above) || helpers.some((name) => nearby.includes(name)))
      return "`lookup`, which finds nothing outside a cluster";
    if (/Capabilities\.APIVersions/.test(nearby) && !known.answers(questionsIn([nearby])))
      return "the cluster's APIs (list them under apiVersions in .prefluxrc)";
    if (!known.hasKubeVersion && /KubeVersion|kubeVersion/.test(nearby)) return KUBE_VERSION;
  }
  return undefined;
}

/** Flux reads every release's output with kustomize in order to label it, and kustomize is stricter than Helm. */
export function malformedOutput(
  chart: Chart,
  documents: readonly RenderedDocument[],
  withHooks: boolean,
): RenderFailure | undefined {
  const spansOf = (...templates: string[]): Span[] =>
    unique(templates)
      .flatMap((template) => templateFile(chart, template) ?? [])
      .map((file) => startOf(file));
  const seen = new Map<string, string>();
  const isPassed = ({ role, body }: RenderedDocument): boolean =>
    role === "resource" || (role === "hook" && withHooks && Boolean(stringAt(body, "metadata", "name")));
  for (const { body, template } of documents.filter(isPassed)) {
    const lacking = ["apiVersion", "kind"].find((field) => !stringAt(body, field));
    const object = toKubeObject(body);
    if (lacking || !object.name) {
      const cause = `${template} renders a document with no ${lacking ?? "metadata.name"}`;
      const help = "complete the object; a {{- or -}} may have joined the field to a comment";
      return { cause, help, spans: spansOf(template) };
    }
    const id = [object.apiVersion, object.kind, object.namespace ?? "default", object.name].join("|");
    const first = seen.get(id);
    if (first !== undefined && !id.includes(RANDOM)) {
      const cause = `it holds ${describeObject(object)} twice: may not add resource with an already registered id`;
      const isHook = documents.some((each) => each.role === "hook" && [template, first].includes(each.template));
      const help = isHook
        ? "this Flux passes hooks to its post-renderer too: rename the hook, or use Flux 2.8.6 to 2.8.8, or on 2.9 set postRenderStrategy: nohooks"
        : "give each object its own name; Flux refuses duplicates, though helm template does not";
      return { cause, help, spans: spansOf(template, first) };
    }
    seen.set(id, template);
  }
  return undefined;
}
