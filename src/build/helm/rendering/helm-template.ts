import { join } from "node:path";
import { remember } from "../../../lib/collections.js";
import { textOf } from "../../../lib/files/span.js";
import { contentOf, memoryFile, Tree, type TreeFile } from "../../../lib/git/tree.js";
import { hashOf } from "../../../lib/hash.js";
import type { Host } from "../../../lib/host/host.js";
import { withCore } from "../../../lib/host/process.js";
import { withScratch } from "../../../lib/host/scratch.js";
import { type JsonObject, listAt, stringAt } from "../../../lib/json.js";
import { isYamlPath } from "../../../lib/paths.js";
import { runTool } from "../../../lib/tools/run-tool.js";
import type { Tool } from "../../../lib/tools/toolbox.js";
import type { YamlError } from "../../../lib/yaml/text.js";
import { limitExceededBy } from "../../kustomize/problem.js";
import { type Chart, firstMapOf, isTemplate, subchartNames } from "../charts/chart.js";
import { apiFlags } from "./api-flags.js";
import type { RenderedDocument } from "./rendered.js";
import { readRendered } from "./rendered.js";
import { steadyTemplate, type Take } from "./steady-template.js";
import { maskRandom } from "./variation.js";

export interface TemplateRequest {
  readonly chart: Chart;
  /** With Flux's suffix. */
  readonly version: string;
  readonly values: JsonObject;
  /** `--set` arguments for the values that are integers to Helm; numbers in a values file are floats. */
  readonly integers: readonly string[];
  readonly releaseName: string;
  readonly namespace: string;
  readonly kubeVersion: string;
  readonly apiVersions: readonly string[];
  readonly skipsSchema: boolean;
  readonly runsTests: boolean;
  readonly isUpgrade?: boolean;
}

export type TemplateResult = { documents: RenderedDocument[] } | { error: string; isRefused?: boolean };

const CACHE_FORMAT = "helm 5";
const VARIES = /\b(rand[A-Z]\w*|uuidv4|now|gen[A-Z]\w+|htpasswd|bcrypt|shuffle|encryptAES|ago)\b/;

export function templatesMention(chart: Chart, pattern: RegExp): boolean {
  return [...chart.files.files].some(([path, file]) => isTemplate(path) && pattern.test(textOf(file)));
}

const running = new WeakMap<Host, Map<string, Promise<TemplateResult>>>();

/** Runs the real `helm template`, once for each distinct request. Random output is replaced by `<random>`. */
export function helmTemplate(host: Host, helm: Tool, request: TemplateRequest): Promise<TemplateResult> {
  const key = hashOf([CACHE_FORMAT, helm.version, { ...request, chart: request.chart.files.hash }]);
  const results = remember(running, host, () => new Map<string, Promise<TemplateResult>>());
  return remember(results, key, async () => {
    const cached = host.cache.getJson<TemplateResult>(key);
    if (cached) return cached;
    const result = refusal(request.chart) ?? (await renderSteadily(host, helm, request));
    host.cache.putJson(key, result);
    return result;
  });
}

const excesses = new WeakMap<TreeFile, YamlError | undefined>();

function refusal({ files }: Chart): TemplateResult | undefined {
  for (const [path, file] of files.files) {
    if (!isYamlPath(path) || isTemplate(path)) continue;
    const excess = remember(excesses, file, () => limitExceededBy(contentOf(file)));
    if (excess) return { error: `${file.repoPath ?? path} was refused: ${excess.message}`, isRefused: true };
  }
  return undefined;
}

function activityOf({ namespace, releaseName }: TemplateRequest): string {
  return `rendering ${namespace}/${releaseName}`;
}

async function renderSteadily(host: Host, helm: Tool, request: TemplateRequest): Promise<TemplateResult> {
  const once = (take: Take): Promise<TemplateResult> =>
    withCore(() => {
      host.progress(activityOf(request));
      return withScratch((scratch) => runHelm(host, helm, request, take, scratch));
    });
  const passedToTpl =
    JSON.stringify([request.values, request.chart.defaults.map(({ values }) => values)]).match(/\{\{.*?\}\}/g) ?? [];
  const mayVary = templatesMention(request.chart, VARIES) || VARIES.test(passedToTpl.join());
  const [first, second] = await Promise.all([once(0), mayVary ? once(1) : undefined]);
  return "documents" in first && second && "documents" in second
    ? { documents: maskRandom(first.documents, second.documents) }
    : first;
}

/** The Helm CLI refuses a chart that lacks a dependency, while Flux renders without it. */
function stagedMetadata({ chart, version }: TemplateRequest): [string, TreeFile][] {
  const present = subchartNames(chart.files);
  const staged = (content: JsonObject | undefined): TreeFile => {
    const dependencies = listAt(content, "dependencies").filter((each) =>
      present.includes(stringAt(each, "name") ?? ""),
    );
    return memoryFile(JSON.stringify({ ...content, dependencies }));
  };
  const files: [string, TreeFile][] = [["chart/Chart.yaml", staged({ ...chart.metadata, version })]];
  const listed = firstMapOf(chart.files.files.get("requirements.yaml"));
  return listed ? [...files, ["chart/requirements.yaml", staged(listed)]] : files;
}

function stage(request: TemplateRequest, take: Take): Tree {
  const files = [...request.chart.files.files]
    .filter(([path]) => path !== ".helmignore")
    .map(([path, file]) => [`chart/${path}`, isTemplate(path) ? steadyTemplate(file, take) : file] as const);
  return new Tree([...files, ...stagedMetadata(request), ["values.json", memoryFile(JSON.stringify(request.values))]]);
}

async function runHelm(
  host: Host,
  helm: Tool,
  request: TemplateRequest,
  take: Take,
  scratch: string,
): Promise<TemplateResult> {
  const staged = stage(request, take);
  await staged
    .filter((path, file) => !(path.endsWith("values.schema.json") && (request.skipsSchema || refersOutside(file))))
    .writeTo(scratch);
  const args = [
    ...["template", "--values=values.json", `--namespace=${request.namespace}`],
    // Files in crds/ are not templates, so they cannot vary.
    ...(take === 0 ? ["--include-crds"] : []),
    ...request.integers.map((setting) => `--set=${setting}`),
    `--kube-version=${request.kubeVersion}`,
    ...apiFlags(helm, request),
    ...(request.runsTests ? [] : ["--skip-tests"]),
    ...(request.isUpgrade ? ["--is-upgrade"] : []),
    ...["--", request.releaseName, join(scratch, "chart")],
  ];
  // The user's plugins, repositories and cluster must not affect a render.
  const nowhere = join(scratch, "none");
  const paths = { KUBECONFIG: nowhere, HELM_PLUGINS: nowhere, HELM_REPOSITORY_CONFIG: nowhere };
  const env = { ...paths, HELM_DEBUG: undefined, TZ: "UTC" };
  const answer = await runTool(helm, { program: "helm", args, activity: activityOf(request), cwd: scratch, env });
  if ("error" in answer) return { error: answer.error.replaceAll(join(scratch, "/"), "") };
  return readRendered(answer.output, host);
}

/** Helm follows a schema's `$ref` to any URL or file. Such a schema is left out, and the values go unvalidated. */
export function refersOutside(schema: TreeFile): boolean {
  const text = textOf(schema).replace(/\\u([0-9a-f]{4})/gi, (_, code: string) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  );
  const isKnownDialect = (url: string): boolean =>
    /^https?:\\?\/\\?\/json-schema\.org\\?\/(draft-0[467]|draft\\?\/20(19-09|20-12))?\\?\/?schema#?$/.test(url);
  const targets = [...text.matchAll(/"\$(ref|dynamicRef|recursiveRef|schema)"\s*:\s*"([^"]*)"/g)];
  return targets.some(([, keyword, target = ""]) =>
    keyword === "schema" ? !isKnownDialect(target) : !target.startsWith("#"),
  );
}
