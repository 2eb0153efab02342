import { documentsOf, linesOf, spanOfField, startOf, textOf } from "../../lib/files/span.js";
import { contentOf, type TreeFile } from "../../lib/git/tree.js";
import { isObject, type Json, leavesOf, stringAt, valueAt } from "../../lib/json.js";
import { baseName, isWithin, isYamlPath, parentOf } from "../../lib/paths.js";
import { orYamlError, parseDocuments } from "../../lib/yaml/parse.js";
import { resolvePlainScalar } from "../../lib/yaml/scalars.js";
import { isUtf16, TooManyAliases, YamlError } from "../../lib/yaml/text.js";
import { isExcludedByDefault } from "../../load/sources/ignore-rules.js";
import { type ErrorOf, explainError } from "./errors/explain.js";
import { filesOf } from "./errors/locate.js";
import { type BuildInputs, spanInLayer } from "./inputs.js";
import { patchesOf } from "./patches.js";
import {
  type BuildProblem,
  isOversized,
  limitExceededBy,
  mayHaveAliases,
  oversizedProblem,
  yamlProblem,
} from "./problem.js";

const ABOUT_A_FILE = /yaml|unmarshal|missing (kind|metadata|Resource)|unable to parse|invalid|json/i;

/** What must not reach kustomize: files past a limit, and UTF-16, of which it silently reads only one document. */
export function refusals(inputs: BuildInputs): BuildProblem[] {
  const inFiles = filesOf(inputs).flatMap(([path, file]): BuildProblem | never[] => {
    if (isOversized(file)) return oversizedProblem(path, file);
    const isData = inputs.files.get(path) === "data";
    if (isData && !isYamlPath(path)) {
      // Kustomize parses replacements and the like whatever their name, but a generator's file may be anything.
      const excess = mayHaveAliases(textOf(file)) ? limitExceededBy(contentOf(file)) : undefined;
      return excess instanceof TooManyAliases ? yamlProblem(path, file, excess) : [];
    }
    if (!isData && isUtf16(contentOf(file))) {
      const cause = `${file.repoPath ?? path} is saved as UTF-16, of which Flux reads the first document at most`;
      return { rule: "yaml-invalid", cause, help: "save it as UTF-8", isMalformed: true, spans: [startOf(file)] };
    }
    const excess = limitExceededBy(contentOf(file));
    return excess ? yamlProblem(path, file, excess) : [];
  });
  const inPatches = patchesOf(inputs).flatMap((patch): BuildProblem | never[] => {
    const excess = patch.file ? undefined : limitExceededBy(patch.text);
    if (!excess) return [];
    const cause = `a patch was refused: ${excess.message}`;
    return { rule: "build-failed", cause, help: "simplify it", ...spanInLayer(patch.layer, patch.path) };
  });
  return [...inFiles, ...inPatches];
}

/** Turns kustomize's one long error into problems that point at lines. */
export async function diagnose(inputs: BuildInputs, error: string, errorOf: ErrorOf): Promise<BuildProblem[]> {
  // preflux's YAML parser is stricter than kustomize's, so its errors count only if kustomize also failed on a file.
  const inFiles = ABOUT_A_FILE.test(error) ? problemsInFiles(inputs, error) : [];
  return inFiles.length > 0 ? inFiles : [{ rule: "build-failed", ...(await explainError(inputs, error, errorOf)) }];
}

function problemsInFiles(inputs: BuildInputs, error: string): BuildProblem[] {
  return withChartsAsOne(inputs, [
    ...filesOf(inputs, "resource", "patch", "plugin").flatMap(([path, file]) => syntaxProblem(path, file) ?? []),
    ...filesOf(inputs, "resource").flatMap(([path, file]) => nonObjectProblem(inputs, path, file) ?? []),
    ...(error.includes("unsupported type") ? filesOf(inputs, "resource", "patch") : []).flatMap(typedKeyProblems),
  ]);
}

/** A chart in a scanned path is one problem, however many of its files are not manifests. */
function withChartsAsOne(inputs: BuildInputs, problems: readonly BuildProblem[]): BuildProblem[] {
  const resources = filesOf(inputs, "resource");
  const charts = resources.filter(([path]) => baseName(path) === "Chart.yaml");
  const inCharts = new Set(
    resources.flatMap(([path, file]) => (charts.some(([chart]) => isWithin(path, parentOf(chart))) ? file : [])),
  );
  return [
    ...charts.map(
      ([path, file]): BuildProblem => ({
        rule: "build-failed",
        cause: `${file.repoPath ?? path} is part of a Helm chart, whose files Flux takes for manifests`,
        help: "move the chart out of the applied path, or add a kustomization file that lists only the manifests",
        spans: [startOf(file)],
      }),
    ),
    ...problems.filter(({ spans: [span] }) => !span || !inCharts.has(span.file)),
  ];
}

function syntaxProblem(path: string, file: TreeFile): BuildProblem | undefined {
  const result = orYamlError(() => parseDocuments(contentOf(file), "kustomize"));
  if (result instanceof YamlError) return yamlProblem(path, file, result);
  const line = linesOf(file).findIndex((text, index) => index > 0 && /^--- +[^\s#]/.test(text)) + 1;
  if (line === 0) return undefined;
  return yamlProblem(path, file, new YamlError("content follows --- on the same line", { line, column: 1 }));
}

function missingFieldOf(value: Json): string | undefined {
  if (value === null || (isObject(value) && Object.keys(value).length === 0)) return undefined;
  if (!stringAt(value, "kind")) return "kind";
  return stringAt(value, "kind")?.endsWith("List") || valueAt(value, "metadata", "name") ? undefined : "metadata.name";
}

function helpWithNonObject({ request }: BuildInputs, path: string, value: Json): string {
  const ignoreFile = request.artifact.misencodedIgnoreFileFor(path);
  if (ignoreFile)
    return `save ${ignoreFile} as UTF-8 without a byte-order mark: Flux takes the mark for part of a pattern, so this file is not left out`;
  if (isExcludedByDefault(path))
    return "list it in .sourceignore: any ignore pattern of yours turns off the default exclusions, which keep this file out";
  if (stringAt(value, "apiVersion")?.startsWith("kustomize.config.k8s.io/"))
    return "kustomize reads it only under the name kustomization.yaml, and by listing its directory";
  return "move the file out of the applied path or list it in .sourceignore; if it is meant as an object, complete it";
}

function nonObjectProblem(inputs: BuildInputs, path: string, file: TreeFile): BuildProblem | undefined {
  const document = documentsOf(file, "kustomize").find(({ value }) => missingFieldOf(value));
  if (!document) return undefined;
  return {
    rule: "build-failed",
    cause: `${file.repoPath ?? path} holds YAML that is not a Kubernetes object: it has no ${missingFieldOf(document.value)}`,
    help: helpWithNonObject(inputs, path, document.value),
    spans: [spanOfField(file, document.field([]), "key")],
  };
}

/** The first key that kustomize takes for a number or a boolean, such as an unquoted port. */
function typedKeyProblems([path, file]: [string, TreeFile]): BuildProblem[] {
  for (const document of documentsOf(file, "kustomize")) {
    for (const [steps] of leavesOf(document.value)) {
      for (const [index, key] of steps.entries()) {
        if (typeof key === "number" || typeof resolvePlainScalar(key, "kustomize") === "string") continue;
        const field = document.field(steps.slice(0, index + 1));
        if (field.keyWidth !== key.length) continue;
        const cause = `the key ${key} in ${file.repoPath ?? path} is not a string`;
        return [{ rule: "build-failed", cause, help: `quote it: "${key}"`, spans: [spanOfField(file, field, "key")] }];
      }
    }
  }
  return [];
}
