import { join } from "node:path";
import { remember } from "../../lib/collections.js";
import { memoryFile, Tree, type TreeFile } from "../../lib/git/tree.js";
import { sha256 } from "../../lib/hash.js";
import type { Host } from "../../lib/host/host.js";
import { withCore } from "../../lib/host/process.js";
import { withScratch } from "../../lib/host/scratch.js";
import { isObject, type Json, type JsonObject, listAt, mapScalars, sameJson } from "../../lib/json.js";
import { childPath, relativePath } from "../../lib/paths.js";
import { runTool, type ToolAnswer } from "../../lib/tools/run-tool.js";
import type { Tool, Toolbox } from "../../lib/tools/toolbox.js";
import { orYamlError } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";
import { Artifact } from "../../load/sources/artifact.js";
import { collectInputs } from "./collect-inputs.js";
import { diagnose, refusals } from "./diagnose.js";
import { withoutIdlePatches } from "./idle-patches.js";
import { type BuildInputs, type KustomizeLayer, listsNothing } from "./inputs.js";
import { type BuiltDocument, hasCopiedOrigin, readOutput } from "./output.js";
import { needsKubernetesSchema } from "./patches.js";
import type { BuildProblem } from "./problem.js";

export type BuildResult =
  | { readonly status: "built"; readonly objects: readonly BuiltDocument[] }
  | { readonly status: "failed"; readonly problems: readonly BuildProblem[] }
  | { readonly status: "skipped"; readonly reason: string };

type Outcome = { objects: BuiltDocument[] } | { error: string } | { isRefused: true };

const CACHE_FORMAT = "kustomize 5";
const EMPTY_SCHEMA = ".preflux-openapi.json";
const FILLER = ".preflux-empty.yaml";

/** Runs the real kustomize, once for each distinct set of inputs. */
export class Builder {
  private readonly host: Host;
  private readonly tools: Toolbox;
  private readonly outcomes = new Map<string, Promise<Outcome>>();
  private readonly bodies = new Map<string, JsonObject>();

  constructor(host: Host, tools: Toolbox) {
    this.host = host;
    this.tools = tools;
  }

  async build(inputs: BuildInputs): Promise<BuildResult> {
    if (inputs.problems.length > 0) return { status: "failed", problems: inputs.problems };
    if (inputs.unsupported[0]) return { status: "skipped", reason: inputs.unsupported[0] };
    const outcome = await this.outcomeOf(inputs);
    if ("objects" in outcome) return { status: "built", objects: outcome.objects };
    if ("isRefused" in outcome) return { status: "failed", problems: refusals(inputs) };
    const errorOf = async (variant: BuildInputs): Promise<string | undefined> => {
      const other = await this.outcomeOf(variant);
      return "error" in other ? other.error : undefined;
    };
    return { status: "failed", problems: await diagnose(inputs, outcome.error, errorOf) };
  }

  /** Applies the `patches` and `images` of `spec` to objects that are in no file. */
  transform(objects: readonly JsonObject[], spec: JsonObject): Promise<BuildResult> {
    const artifact = Artifact.verbatim(
      Tree.fromContents([["objects.yaml", objects.map((body) => JSON.stringify(body)).join("\n---\n")]]),
    );
    const behaviours = { mergesImageOverrides: true, readsLegacyPatches: true, refusesEmptyKustomizationFile: true };
    return this.build(collectInputs({ artifact, spec: { ...spec, path: "" }, behaviours }));
  }

  private async outcomeOf(inputs: BuildInputs): Promise<Outcome> {
    const tool = await this.tools.kustomize();
    const key = keyOf(inputs, tool);
    return remember(this.outcomes, key, () => this.cachedOrRun(inputs, tool, key));
  }

  private async cachedOrRun(inputs: BuildInputs, tool: Tool, key: string): Promise<Outcome> {
    const cached = this.host.cache.getJson<Outcome>(key);
    if (cached) return cached;
    await inputs.request.artifact.tree.preload(inputs.files.keys());
    if (refusals(inputs).length > 0) return { isRefused: true };
    const outcome = await withCore(() => {
      this.host.progress(activityOf(inputs));
      return buildObjects(inputs, tool, this.bodies);
    });
    this.host.cache.putJson(key, outcome);
    return outcome;
  }
}

function keyOf(inputs: BuildInputs, tool: Tool): string {
  const { artifact, vendored, leftOut, behaviours } = inputs.request;
  const fillsEmptyFiles = !behaviours.refusesEmptyKustomizationFile && inputs.layers.some(listsNothing);
  const files = [...inputs.files.keys()].map((path) => `${path}\0${artifact.tree.files.get(path)?.id}`);
  const content = withoutIdlePatches(inputs);
  const top = JSON.stringify([
    inputs.directory,
    content,
    [...(vendored ?? [])],
    inputs.variant,
    leftOut,
    fillsEmptyFiles,
  ]);
  return sha256([CACHE_FORMAT, tool.version, top, ...files].join("\0"));
}

function runKustomize(inputs: BuildInputs, tool: Tool, withOrigins: boolean): Promise<ToolAnswer> {
  return withScratch(async (scratch) => {
    await stage(inputs, withOrigins).writeTo(scratch);
    const answer = await runTool(tool, {
      program: "kustomize",
      args: ["--load-restrictor", "LoadRestrictionsNone", join(scratch, inputs.directory)],
      activity: activityOf(inputs),
      cwd: scratch,
      // Remote bases are fetched beforehand, so kustomize must never run git.
      env: { GIT_ALLOW_PROTOCOL: "none" },
    });
    if ("output" in answer) return answer;
    return { error: answer.error.replaceAll(join(scratch, "/"), "").replaceAll(scratch, ".") };
  });
}

function activityOf({ directory }: BuildInputs): string {
  return `building ${directory || "the root"}`;
}

/** preflux asks for origin annotations, to learn each object's file. They must leave no trace in the objects. */
async function buildObjects(inputs: BuildInputs, tool: Tool, bodies: Map<string, JsonObject>): Promise<Outcome> {
  const keepsOrigin = listAt(inputs.layers.at(-1)?.content, "buildMetadata").includes("originAnnotations");
  const read = (answer: ToolAnswer, keeps: boolean): Outcome => {
    if ("error" in answer) return answer;
    const objects = orYamlError(() =>
      readOutput(answer.output, { directory: inputs.directory, keepsOrigin: keeps, bodies }),
    );
    return objects instanceof YamlError ? { error: `its output was refused: ${objects.message}` } : { objects };
  };
  const answer = await runKustomize(inputs, tool, true);
  const annotated = read(answer, keepsOrigin);
  if (keepsOrigin || !("output" in answer && "objects" in annotated && hasCopiedOrigin(answer.output)))
    return annotated;
  const plain = read(await runKustomize(inputs, tool, false), true);
  if (!("objects" in plain)) return plain;
  return { objects: plain.objects.map((object, index) => ({ ...object, origin: annotated.objects[index]?.origin })) };
}

/** The files that kustomize gets. Kustomization files are rewritten, so that it follows only the checked references. */
function stage(inputs: BuildInputs, withOrigins: boolean): Tree {
  const files = new Map<string, TreeFile>(inputs.request.artifact.tree.entries(inputs.files.keys()));
  for (const layer of inputs.layers) {
    const content = withLocalReferences(inputs, layer);
    if (listsNothing(layer) && !inputs.request.behaviours.refusesEmptyKustomizationFile) content.resources = [];
    if (layer.isTop || !layer.isComponent) {
      // Kustomize refuses a file that lists nothing, where Flux builds nothing.
      if (sameJson(content.resources ?? [], []) && (layer.isTop || inputs.remotes.length > 0))
        content.resources = [FILLER];
      files.set(childPath(layer.directory, FILLER), memoryFile(""));
    }
    if (layer.isTop) {
      if (withOrigins) content.buildMetadata = [...new Set([...listAt(content, "buildMetadata"), "originAnnotations"])];
      content.sortOptions ??= { order: "fifo" };
      if (!needsKubernetesSchema(inputs)) {
        content.openapi = { path: EMPTY_SCHEMA };
        files.set(childPath(layer.directory, EMPTY_SCHEMA), memoryFile('{"definitions":{}}'));
      }
    }
    files.set(layer.path, memoryFile(JSON.stringify(content)));
  }
  return new Tree(files);
}

/** Points remote entries at their fetched copies, and leaves out those that could not be fetched. */
function withLocalReferences(inputs: BuildInputs, layer: KustomizeLayer): JsonObject {
  const remotes = inputs.remotes.filter((remote) => remote.layer.path === layer.path);
  const pathKey = (path: readonly (string | number)[]): string => path.join("\0");
  const byPath = new Map(remotes.map((remote) => [pathKey(remote.path), remote.entry]));
  const content = mapScalars(layer.content, (value, path): Json => {
    const entry = byPath.get(pathKey(path));
    if (entry === undefined || typeof value !== "string") return value;
    const copy = inputs.request.vendored?.get(entry);
    return copy === undefined ? null : value.replace(entry, () => `./${relativePath(layer.directory, copy)}`);
  });
  if (!isObject(content)) return {};
  for (const field of ["resources", "bases", "components"]) {
    if (Array.isArray(content[field])) content[field] = listAt(content, field).filter((entry) => entry !== null);
  }
  return content;
}
