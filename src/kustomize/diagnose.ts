import { isObject, type Json, listAt, stringAt, valueAt } from "../core/json.js";
import { baseName, isYamlPath } from "../core/paths.js";
import { contentOf, type TreeFile } from "../git/tree.js";
import { documentsOf, type Place, placeInFile, placeOfField, startOf, textOf } from "../sources/place.js";
import type { YamlDocument } from "../yaml/document.js";
import { orYamlError, parseDocuments } from "../yaml/parse.js";
import { isUtf16, YamlError } from "../yaml/text.js";
import { type BuildInputs, placeInLayer } from "./inputs.js";
import { documentsOfPatch, type Patch, patchesOf } from "./patches.js";
import { type BuildProblem, isOversized, limitExceededBy, oversizedProblem, yamlProblem } from "./problem.js";

function filesOf(inputs: BuildInputs, ...roles: string[]): [string, TreeFile][] {
  const paths = [...inputs.files].flatMap(([path, role]) => (roles.length === 0 || roles.includes(role) ? [path] : []));
  return inputs.request.artifact.tree.entries(paths);
}

/** What must not reach kustomize: files past a limit, and UTF-16, of which it silently reads only one document. */
export function refusals(inputs: BuildInputs): BuildProblem[] {
  const inFiles = filesOf(inputs).flatMap(([path, file]): BuildProblem | never[] => {
    if (isOversized(file)) return oversizedProblem(path, file);
    const isData = inputs.files.get(path) === "data";
    if (isData && !isYamlPath(path)) return [];
    if (!isData && isUtf16(contentOf(file))) {
      const cause = `${file.repoPath ?? path} is saved as UTF-16, of which Flux reads the first document at most`;
      return { rule: "yaml-invalid", cause, help: "save it as UTF-8", places: [startOf(file)] };
    }
    const excess = limitExceededBy(contentOf(file));
    return excess ? yamlProblem(path, file, excess) : [];
  });
  const inPatches = patchesOf(inputs).flatMap((patch): BuildProblem | never[] => {
    const excess = patch.file ? undefined : limitExceededBy(patch.text);
    const at = (): Pick<BuildProblem, "places"> => placeInLayer(patch.layer, patch.path);
    return excess
      ? { rule: "build-failed", cause: `a patch was refused: ${excess.message}`, help: "simplify it", ...at() }
      : [];
  });
  return [...inFiles, ...inPatches];
}

/** Turns kustomize's one long error into problems that point at lines. */
export function diagnose(inputs: BuildInputs, error: string): BuildProblem[] {
  const inFiles = [
    ...filesOf(inputs, "resource", "patch", "plugin").flatMap(([path, file]) => syntaxProblem(path, file) ?? []),
    ...filesOf(inputs, "resource").flatMap(([path, file]) => nonObjectProblem(path, file) ?? []),
  ];
  // Our reader is stricter here and there, so its word counts only when kustomize also stumbled over a file.
  if (inFiles.length > 0 && /yaml|unmarshal|missing (kind|metadata|Resource)|unable to parse|invalid|json/i.test(error))
    return inFiles;
  const cause = lastCause(error);
  return [{ rule: "build-failed", cause, ...blame(inputs, error, cause) }];
}

function syntaxProblem(path: string, file: TreeFile): BuildProblem | undefined {
  const result = orYamlError(() => parseDocuments(contentOf(file), "kustomize"));
  if (result instanceof YamlError) return yamlProblem(path, file, result);
  const line =
    textOf(file)
      .split("\n")
      .findIndex((text, index) => index > 0 && /^--- +[^\s#]/.test(text)) + 1;
  return line > 0
    ? yamlProblem(path, file, new YamlError("content follows --- on the same line", { line, column: 1 }))
    : undefined;
}

function lackOf(value: Json): string | undefined {
  if (value === null || (isObject(value) && Object.keys(value).length === 0)) return undefined;
  if (!stringAt(value, "kind")) return "kind";
  return stringAt(value, "kind")?.endsWith("List") || valueAt(value, "metadata", "name") ? undefined : "metadata.name";
}

function nonObjectProblem(path: string, file: TreeFile): BuildProblem | undefined {
  const document = documentsOf(file, "kustomize").find(({ value }) => lackOf(value));
  if (!document) return undefined;
  return {
    rule: "build-failed",
    cause: `${file.repoPath ?? path} holds YAML that is not a Kubernetes object: it has no ${lackOf(document.value)}`,
    help: "move the file out of the applied path or list it in .sourceignore; if it is meant as an object, complete it",
    places: [placeOfField(file, document.field([]), "key")],
  };
}

/** Kustomize wraps the cause once for each directory on the way to it, and may quote whole objects. */
function lastCause(error: string): string {
  const cause = error
    .split("\n")
    .filter((line) => !line.startsWith("# Warning"))
    .join(" ")
    .replace(/^(Error|error): /, "")
    .replace(/^.*(accumulating (resources|components|directory)[^:]*: |recursed (merging|accumulation) [^:]*: )/, "")
    .replace(/(from|in) \[patch: ".*"\]/, "$1 an inline patch")
    .replace(/(patch|json|object|content|literal sources?)[:= ]+[[{"].*/is, "$1 …")
    .replace(/map\[.*|\{".*/s, "…")
    .trim();
  return cause.length > 300 ? `${cause.slice(0, 300)}…` : cause;
}

/** `Deployment.v1.apps/web.shop` */
const RESOURCE_ID = /([A-Z]\w*)\.[^\s/]+\/([^\s:]+)\.[^\s.:]+/;

function blame(inputs: BuildInputs, error: string, cause: string): Pick<BuildProblem, "help" | "places" | "specPath"> {
  const [, kind, name] = RESOURCE_ID.exec(cause) ?? [];
  const isNamed = ({ value }: YamlDocument): boolean =>
    stringAt(value, "kind") === kind && stringAt(value, "metadata", "name") === name;
  if (/already registered id|ID conflict/.test(cause)) {
    const places = filesOf(inputs, "resource").flatMap(([, file]): Place[] =>
      documentsOf(file, "kustomize")
        .filter(isNamed)
        .map((document) => placeOfField(file, document.field(["metadata", "name"]))),
    );
    return {
      help: "each object may be listed once: remove or rename one of the two",
      places: places.reverse(),
      specPath: ["path"],
    };
  }
  const pointer = /(?:missing (?:path|key)|nonexistent key|is missing path): "?([^\s:"]+)/.exec(cause)?.[1];
  const isAtFault = (patch: Patch): boolean =>
    documentsOfPatch(patch).some((document) =>
      pointer
        ? listAt(document.value).some((operation) => stringAt(operation, "path")?.endsWith(pointer))
        : kind !== undefined && !patch.target && isNamed(document),
    ) ||
    (/unable to parse/.test(cause) && documentsOfPatch(patch).length === 0);
  const patch = patchesOf(inputs).findLast(isAtFault);
  if (patch) {
    const entry = placeInLayer(patch.layer, patch.path);
    const help = pointer
      ? "the patch names a field that its target lacks: correct the path"
      : "correct the patch, or the object that it is aimed at";
    return { ...entry, help, places: [...(patch.file ? [startOf(patch.file)] : []), ...entry.places] };
  }
  const help = /enable-helm/.test(cause)
    ? "Flux does not run helmCharts: use a HelmRelease"
    : "run `kustomize build --load-restrictor LoadRestrictionsNone` on the directory to see the whole error";
  const named = filesOf(inputs, "resource", "patch", "data").find(([path]) => cause.includes(baseName(path)));
  const field = /unknown field "(\w+)"|Kustomization\.(\w+)|(helmCharts|apiVersion)/
    .exec(cause)
    ?.slice(1)
    .find(Boolean);
  const layer =
    inputs.layers.find(({ written, isTop }) => field && !isTop && field in written) ??
    inputs.layers.find(({ directory }) => directory !== "" && error.includes(`${directory}'`)) ??
    inputs.layers.at(-1);
  const places = [
    ...(named ? [startOf(named[1])] : []),
    ...(layer?.file ? [placeInFile(layer.file, field ? [field] : [], "key")] : []),
  ];
  return { help, places, specPath: places.length > 0 ? undefined : ["path"] };
}
