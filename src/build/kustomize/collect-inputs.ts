import { startOf, textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import {
  type FieldPath,
  type JsonObject,
  leavesOf,
  mapScalars,
  objectAt,
  stringAt,
  stringsAt,
} from "../../lib/json.js";
import { LIMITS } from "../../lib/limits.js";
import { childPath, clampPath, isWithin, relativePath, resolveInside } from "../../lib/paths.js";
import { orYamlError, parseDocuments } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";
import { isRemoteResource } from "../../load/remote/kustomize-url.js";
import type { Artifact } from "../../load/sources/artifact.js";
import { type BuildInputs, type BuildRequest, type KustomizeLayer, spanInLayer } from "./inputs.js";
import {
  decodeLeniently,
  type FileReference,
  fileReferencesOf,
  isInlineYaml,
  kustomizationFilesIn,
  pluginReferencesOf,
  readKustomizationFile,
} from "./kustomization-file.js";
import { mergeSpec } from "./merge-spec.js";
import { type ErrorLocation, isOversized, limitExceededBy, oversizedProblem, yamlProblem } from "./problem.js";
import { scanDirectory } from "./scan.js";

/**
 * Follows every reference from a Kustomization's path. Kustomize is later given only these files, and runs only
 * if none of the references leaves the artifact. Flux enforces that too, but the kustomize CLI does not.
 */
export function collectInputs(request: BuildRequest): BuildInputs {
  return new InputWalk(request).start();
}

const MERGE_KEY = /<<["']?\s*:/;

class InputWalk {
  private readonly inputs: BuildInputs;
  private readonly artifact: Artifact;
  private readonly tree: Tree;
  private readonly finished = new Map<string, KustomizeLayer | undefined>();
  private readonly open: string[] = [];

  constructor(request: BuildRequest) {
    const directory = clampPath(stringAt(request.spec, "path") ?? "");
    this.inputs = { request, directory, layers: [], files: new Map(), remotes: [], problems: [], unsupported: [] };
    this.artifact = request.artifact;
    this.tree = request.artifact.tree;
  }

  start(): BuildInputs {
    const { directory } = this.inputs;
    const at = { spans: [], specPath: ["path"] };
    const components = stringsAt(this.inputs.request.spec, "components");
    const foreign = components.findIndex((entry) => entry.startsWith("/") || isRemoteResource(entry));
    if (foreign >= 0)
      this.fail(
        `component path '${components[foreign]}' must be local and relative`,
        "give it as a path from spec.path; only a kustomization file can list a remote component",
        { spans: [], specPath: ["components", foreign] },
      );
    else if (this.tree.isDirectory(directory)) this.enter(directory);
    else if (this.tree.isFile(directory))
      this.fail(`its path ${directory} is a file`, "name the directory that holds it", at);
    else this.reportAbsent(directory, "kustomization path not found: ", at);
    return this.inputs;
  }

  private enter(directory: string): KustomizeLayer | undefined {
    if (this.finished.has(directory)) return this.finished.get(directory);
    const layer = this.read(directory, this.open.length === 0);
    if (layer) {
      this.open.push(directory);
      for (const reference of fileReferencesOf(layer.content)) this.follow(layer, reference);
      this.open.pop();
      this.inputs.layers.push(layer);
    }
    this.finished.set(directory, layer);
    return layer;
  }

  private read(directory: string, isTop: boolean): KustomizeLayer | undefined {
    const { spec, behaviours, scan } = this.inputs.request;
    const [first, second] = this.tree.entries(kustomizationFilesIn(this.tree, directory));
    const [path, file] = first ?? [childPath(directory, "kustomization.yaml"), undefined];
    if (second) {
      this.fail(`${directory || "the root"} has more than one kustomization file`, "keep one", {
        spans: [startOf(second[1])],
      });
      return undefined;
    }
    let written: JsonObject | YamlError;
    if (file) {
      this.inputs.files.set(path, "kustomization");
      if (isOversized(file)) return void this.inputs.problems.push(oversizedProblem(path, file));
      written = readKustomizationFile(file);
      if (written instanceof YamlError) return void this.inputs.problems.push(yamlProblem(path, file, written));
    } else {
      const found = typeof scan === "object" ? scan : scanDirectory(this.tree, directory, scan === "lenient");
      written = { resources: found.map((each) => `./${relativePath(directory, each)}`) };
    }
    const content = this.withoutLeftOut(
      directory,
      isTop ? mergeSpec(decodeLeniently(written), this.withoutAbsentComponents(spec), behaviours) : written,
    );
    const isComponent = content.kind === "Component";
    return { directory, path, file, written, content, isTop, isComponent, manifests: [], children: [] };
  }

  /** Replaces each entry with null, so that the others keep their indexes, and therefore their lines. */
  private withoutLeftOut(directory: string, content: JsonObject): JsonObject {
    const { leftOut } = this.inputs.request;
    if (!leftOut) return content;
    const kept = mapScalars(content, (entry, [field]) => {
      const isResource = typeof entry === "string" && (field === "resources" || field === "bases");
      const path = isResource ? resolveEntry(directory, entry) : undefined;
      return path !== undefined && leftOut.some((part) => isWithin(path, part)) ? null : entry;
    });
    return objectAt(kept) ?? {};
  }

  private withoutAbsentComponents(spec: JsonObject): JsonObject {
    if (spec.ignoreMissingComponents !== true) return spec;
    const exists = (entry: string): boolean => this.artifact.has(clampPath(childPath(this.inputs.directory, entry)));
    return { ...spec, components: stringsAt(spec, "components").filter(exists) };
  }

  private follow(layer: KustomizeLayer, reference: FileReference, writtenAt: FieldPath = reference.path): void {
    const { entry, role } = reference;
    const at = (): ErrorLocation => spanInLayer(layer, writtenAt);
    let path = resolveEntry(layer.directory, entry);
    if (isInlineYaml(reference)) {
      // If kustomize cannot parse an inline entry as objects, it opens the entry as a path or URL.
      if (path === undefined || isRemoteResource(entry))
        this.inputs.unsupported.push(
          `an inline entry of ${layer.path} could be taken for a path outside the repository`,
        );
      else if (role === "plugin") this.followPlugins(layer, entry, `an inline plugin of ${layer.path}`, writtenAt);
      return;
    }
    // Kustomize tries an entry as a local file first, unless it is a URL, and as a remote base before a directory.
    if (isRemoteResource(entry) && (entry.includes("://") || path === undefined || !this.tree.isFile(path))) {
      this.inputs.remotes.push({ ...reference, layer });
      path = this.inputs.request.vendored?.get(entry);
      const canBeLeftOut = writtenAt === reference.path && (role === "resource" || role === "component");
      if (writtenAt !== reference.path || (path === undefined && !canBeLeftOut)) {
        this.inputs.unsupported.push(`it needs the remote file ${entry}`);
      }
      if (path === undefined) return;
    }
    if (path === undefined) {
      this.fail(`${entry} is outside the repository`, "Flux builds inside its artifact only: copy the file in", at());
    } else if (this.tree.isFile(path)) {
      this.inputs.files.set(path, role);
      if (role === "resource") layer.manifests.push(path);
      if (role === "plugin") this.followPluginFiles(layer, [path], writtenAt);
    } else if (!this.tree.isDirectory(path))
      this.reportAbsent(path, "", { ...at(), ...(role === "resource" && { absent: path }) });
    else if (role === "patch" || role === "data") this.fail(`${path} is a directory`, "name a file", at());
    else this.followDirectory(layer, path, reference);
  }

  private followDirectory(layer: KustomizeLayer, directory: string, { role, path }: FileReference): void {
    const fail = (cause: string, help: string, absent?: string): void =>
      this.fail(cause, help, { ...spanInLayer(layer, path), absent });
    if (this.open.includes(directory)) {
      const cycle = [...this.open.slice(this.open.indexOf(directory)), directory];
      fail(`directories include each other: ${cycle.join(" → ")}`, "remove one of the entries");
    } else if (this.open.length >= LIMITS.depth) {
      fail(`${directory} is nested deeper than the limit of ${LIMITS.depth} kustomization files`, "flatten the layers");
    } else if (kustomizationFilesIn(this.tree, directory).length === 0) {
      const help = "add one there, or list its files: Flux generates one only at spec.path";
      fail(`${directory} has no kustomization file`, help, role === "resource" ? directory : undefined);
    } else {
      const child = this.enter(directory);
      if (!child) return;
      if (role === "plugin") this.followPluginDirectory(layer, child, path);
      else if (child.isComponent === (role === "component")) layer.children.push(child);
      else if (child.isComponent)
        fail(
          `${directory} is a Component, and is taken for a resource`,
          "list it under components, outside any scanned path",
        );
      else
        fail(
          `${directory} is listed as a component but is not a Component`,
          "give it kind: Component, or list it under resources",
        );
    }
  }

  /** A patch could rewrite the paths in a plugin's configuration, so only plain lists of them are followed. */
  private followPluginDirectory(layer: KustomizeLayer, top: KustomizeLayer, writtenAt: FieldPath): void {
    const harmless = ["apiVersion", "kind", "resources", "namespace", "namePrefix", "nameSuffix"];
    const layers = new Set([top]);
    for (const plugins of layers) {
      if (Object.keys(plugins.content).some((key) => !harmless.includes(key)))
        this.inputs.unsupported.push(`${plugins.path} transforms the configuration of kustomize plugins`);
      this.followPluginFiles(layer, plugins.manifests, writtenAt);
      for (const child of plugins.children) layers.add(child);
    }
  }

  private followPluginFiles(layer: KustomizeLayer, paths: readonly string[], writtenAt: FieldPath): void {
    for (const [path, file] of this.tree.entries(paths)) {
      if (isOversized(file)) this.inputs.problems.push(oversizedProblem(path, file));
      else this.followPlugins(layer, textOf(file), `the plugin file ${path}`, writtenAt);
    }
  }

  private followPlugins(layer: KustomizeLayer, text: string, subject: string, writtenAt: FieldPath): void {
    const configs = orYamlError(() => parseDocuments(text, "kustomize").map(({ value }) => value));
    // kustomize parses a plugin's configuration twice, so with a YAML merge key it is unclear which path it uses.
    if (configs instanceof YamlError || MERGE_KEY.test(text + JSON.stringify(configs))) {
      const why = configs instanceof YamlError ? configs.message : "it has a merge key";
      this.inputs.unsupported.push(`preflux cannot tell which files ${subject} reads: ${why}`);
      return;
    }
    for (const [, value] of leavesOf(configs)) {
      const excess = typeof value === "string" ? limitExceededBy(value) : undefined;
      if (excess) this.fail(`${subject} was refused: ${excess.message}`, "simplify it", spanInLayer(layer, writtenAt));
    }
    for (const reference of pluginReferencesOf(configs)) this.follow(layer, reference, writtenAt);
  }

  private reportAbsent(path: string, lead: string, at: ErrorLocation): void {
    const { cause, help, span, isCertain } = this.artifact.explainAbsence(path);
    const location = { ...at, spans: [...at.spans, ...(span ? [span] : [])] };
    if (isCertain) this.fail(`${lead}${path} ${cause}`, help ?? "correct the path, or add what it names", location);
    else this.inputs.unsupported.push(`${path} ${cause}`);
  }

  private fail(cause: string, help: string, at: ErrorLocation): void {
    this.inputs.problems.push({ rule: "build-failed", cause, help, ...at });
  }
}

/** Undefined if the entry leaves the root on any platform: only Windows takes a backslash for a separator. */
function resolveEntry(directory: string, entry: string): string | undefined {
  const onWindows = entry.replaceAll("\\", "/");
  if (/^[a-z]:\//i.test(onWindows) || resolveInside(directory, onWindows) === undefined) return undefined;
  return resolveInside(directory, entry);
}
