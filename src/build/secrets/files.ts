// Which lines of the repository's files may hold a secret. It reads only the files, so it needs no build to succeed.
import { posix } from "node:path";
import { lazy, remember } from "../../lib/collections.js";
import { documentsOf, textOf } from "../../lib/files/span.js";
import type { Tree, TreeFile } from "../../lib/git/tree.js";
import { type FieldPath, isObject, type JsonObject, leavesOf, stringAt, valueAt } from "../../lib/json.js";
import { childPath, clampPath, isYamlPath } from "../../lib/paths.js";
import type { Render } from "../helm/rendering/render.js";
import { KUSTOMIZATION_FILE_NAMES } from "../kustomize/kustomization-file.js";
import { linesNearSecrets } from "./lines.js";
import { secretPathsInManifest } from "./manifests.js";
import { linesOfField } from "./paths.js";
import { filesIntoSecrets, makesSecret } from "./templates.js";
import type { SecretTexts } from "./texts.js";

function directoriesAbove(path: string): string[] {
  const steps = path.split("/");
  return steps.map((_, count) => steps.slice(0, count).join("/"));
}

function isValuesFile(path: string): boolean {
  return isYamlPath(path) && !/(^|\/)(templates\/|crds\/|Chart\.yaml$)/.test(path);
}

export class SecretFiles {
  readonly trees = new Set<Tree>();
  /** Files of which any line may hold a secret. */
  readonly whole = new Set<string>();
  /** The Chart.yaml files of the charts that were rendered, whose secret values are therefore known. */
  private readonly renderedCharts = new Set<string>();
  /** The paths of secret values, by the name of a rendered release and by the path of a values file. */
  private readonly inReleases = new Map<string, FieldPath[]>();
  private readonly inValuesFiles = new Map<string, FieldPath[]>();
  private readonly texts: SecretTexts;
  private readonly tests = new Map<TreeFile, (line: number) => boolean>();

  constructor(texts: SecretTexts) {
    this.texts = texts;
  }

  addRender({ request: { chart, release }, objects }: Render, secretValues: readonly FieldPath[]): void {
    for (const path of filesIntoSecrets(chart)) this.whole.add(path);
    for (const { file } of chart.defaults)
      remember(this.inValuesFiles, file.repoPath ?? "", () => []).push(...secretValues);
    if (objects || secretValues.length > 0)
      remember(this.inReleases, release.object.name, () => []).push(...secretValues);
    for (const [path, { repoPath }] of objects ? chart.files.files : [])
      if (repoPath && path.endsWith("Chart.yaml")) this.renderedCharts.add(repoPath);
  }

  /** Without a render, any value of a chart that makes a Secret may be one that goes into it. */
  addUnrendered(chartInputs: Tree): void {
    if (!makesSecret(chartInputs)) return;
    for (const [path, { repoPath }] of chartInputs.files) if (repoPath && isValuesFile(path)) this.whole.add(repoPath);
  }

  mayHoldSecret(file: TreeFile, line: number): boolean {
    return remember(this.tests, file, () => this.testFor(file))(line);
  }

  private testFor(file: TreeFile): (line: number) => boolean {
    const path = file.repoPath ?? "";
    const above = directoriesAbove(path);
    const isInChart = isValuesFile(path) && above.some((directory) => this.isUnrenderedChartWithSecret(directory));
    if (this.whole.has(path) || isInChart || above.some((directory) => this.generatesSecretFrom(directory, path)))
      return () => true;
    const lines = (isYamlPath(path) ? documentsOf(file, "go") : []).flatMap((document) =>
      (isObject(document.value) ? this.pathsIn(document.value, file) : []).flatMap((at) => linesOfField(document, at)),
    );
    const [marked, nearSecrets] = [new Set(lines), linesNearSecrets(file)];
    return (line) => marked.has(line) || nearSecrets[line - 1] === true;
  }

  private pathsIn(body: JsonObject, file: TreeFile): FieldPath[] {
    const source = lazy(() => textOf(file));
    const marked = secretPathsInManifest(body).map(({ path }) => path);
    // A secret that is written with escapes or over several lines cannot be found by searching its line.
    const escaped = [...leavesOf(body)].flatMap(([path, value]) => {
      const text = String(value);
      const found = this.texts.rangesIn(text).map((range) => text.slice(...range));
      return found.some((secret) => secret.includes("\n") || !source().includes(secret)) ? [path] : [];
    });
    const inputs = [
      ...(body.kind === "ResourceSet" && marked.length > 0 ? [["spec", "inputs"]] : []),
      ...(body.kind === "HelmRelease" ? this.secretValuesOf(body).map((path) => ["spec", "values", ...path]) : []),
      ...(this.inValuesFiles.get(file.repoPath ?? "") ?? []),
    ];
    return [...marked, ...escaped, ...inputs.filter((path) => valueAt(body, ...path))];
  }

  private secretValuesOf(release: JsonObject): FieldPath[] {
    const known = this.inReleases.get(stringAt(release, "metadata", "name") ?? "");
    if (known) return known;
    const chart = stringAt(release, "spec", "chart", "spec", "chart");
    // A patch of a HelmRelease does not say which chart it is for.
    const mayMakeSecret =
      chart === undefined ? !valueAt(release, "spec", "chartRef") : this.isChartWithSecret(clampPath(chart));
    return mayMakeSecret ? [[]] : [];
  }

  private isUnrenderedChartWithSecret(directory: string): boolean {
    return !this.renderedCharts.has(childPath(directory, "Chart.yaml")) && this.isChartWithSecret(directory);
  }

  private isChartWithSecret(directory: string): boolean {
    return [...this.trees].some(
      (tree) =>
        tree.files.has(childPath(directory, "Chart.yaml")) &&
        makesSecret(tree.filter((path) => directoriesAbove(path).includes(directory))),
    );
  }

  private generatesSecretFrom(directory: string, path: string): boolean {
    return [...this.trees]
      .flatMap((tree) => KUSTOMIZATION_FILE_NAMES.flatMap((name) => tree.files.get(childPath(directory, name)) ?? []))
      .map((file) => documentsOf(file, "go")[0]?.value)
      .some((content) => JSON.stringify(valueAt(content, "secretGenerator") ?? "").includes(posix.basename(path)));
  }
}
