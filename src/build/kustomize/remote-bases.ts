import { memoryFile, Tree, type TreeFile } from "../../lib/git/tree.js";
import { sha256 } from "../../lib/hash.js";
import { type Json, listAt, stringAt } from "../../lib/json.js";
import { LIMITS } from "../../lib/limits.js";
import { baseName, childPath } from "../../lib/paths.js";
import type { Unknown } from "../../lib/unknown.js";
import type { Remote } from "../../load/remote/remote.js";
import { Artifact } from "../../load/sources/artifact.js";
import { collectInputs } from "./collect-inputs.js";
import { type BuildInputs, type KustomizeLayer, spanInLayer } from "./inputs.js";
import { documentsOfPatch, patchesOf } from "./patches.js";

interface WithRemoteBases {
  readonly inputs: BuildInputs;
  /** Why each remote entry that is left out could not be fetched. */
  readonly unreachable: ReadonlyMap<string, Unknown>;
}

/** The artifact's directories for fetched files, and for the empty files that replace unfetched ones. */
const [FETCHED, ABSENT] = [".remote", ".remote-absent"];

function withFiles(
  inputs: BuildInputs,
  added: Iterable<readonly [string, TreeFile]>,
  vendored: Iterable<readonly [string, string]>,
): BuildInputs {
  const { request } = inputs;
  const artifact = Artifact.verbatim(new Tree([...request.artifact.tree.files, ...added]));
  return collectInputs({ ...request, artifact, vendored: new Map([...(request.vendored ?? []), ...vendored]) });
}

export function unfetchedEntries(inputs: BuildInputs | undefined): string[] {
  const entries = (inputs?.remotes ?? []).map(({ entry }) => entry);
  return entries.filter((entry) => !inputs?.request.vendored?.get(entry)?.startsWith(`${FETCHED}/`));
}

/** Fetches a build's remote resources, and theirs, into its artifact. */
export async function fetchRemoteBases(start: BuildInputs, remote: Remote): Promise<WithRemoteBases> {
  const unreachable = new Map<string, Unknown>();
  let inputs = start;
  for (let depth = 0; depth < LIMITS.depth; depth++) {
    const wanted = inputs.remotes.filter(
      ({ entry }) => !inputs.request.vendored?.has(entry) && !unreachable.has(entry),
    );
    const answers = await Promise.all(
      wanted.map(async (each) => ({ ...each, answer: await remote.kustomizeResource(each.entry) })),
    );
    const [files, vendored] = [new Map<string, TreeFile>(), new Map<string, string>()];
    for (const { entry, answer, layer, path } of answers) {
      if (answer.status === "missing") {
        const problem = { cause: answer.reason, help: "correct the URL or its ref", ...spanInLayer(layer, path) };
        return { inputs: { ...inputs, problems: [{ rule: "build-failed", ...problem }] }, unreachable };
      }
      if (answer.status === "unreachable") unreachable.set(entry, answer);
      else {
        const directory = `${FETCHED}/${sha256(entry).slice(0, 12)}`;
        for (const [each, file] of answer.value.files.files) files.set(childPath(directory, each), file);
        vendored.set(entry, childPath(directory, answer.value.path));
      }
    }
    if (vendored.size === 0) break;
    inputs = withFiles(inputs, files, vendored);
  }
  return { inputs, unreachable };
}

/** Gives a generator an empty file for each remote one that was not fetched, so that the rest can be checked. */
export function withStandInFiles(inputs: BuildInputs): BuildInputs {
  const unfetched = unfetchedEntries(inputs);
  const generated = inputs.remotes.filter(({ entry, path }) => unfetched.includes(entry) && path[2] === "files");
  const standIns = generated.map(({ entry }) => [entry, `${ABSENT}/${baseName(entry)}`] as const);
  const files = standIns.map(([, path]) => [path, memoryFile("")] as const);
  return standIns.length > 0 ? withFiles(inputs, files, standIns) : inputs;
}

/** Gives every patch a target. Without one, a patch fails the build if its object was left out. */
export function withTolerantPatches(inputs: BuildInputs): BuildInputs {
  return { ...inputs, layers: inputs.layers.map((layer) => withTargets(inputs, layer)), variant: "tolerant" };
}

function withTargets(inputs: BuildInputs, layer: KustomizeLayer): KustomizeLayer {
  const own = patchesOf(inputs).filter((patch) => patch.layer === layer && patch.path[0] !== "patchesJson6902");
  if (own.every(({ target }) => target)) return layer;
  const patches = own.flatMap((patch): Json[] => {
    const documents = documentsOfPatch(patch);
    const [list = "", index = 0] = patch.path;
    if (patch.target) return [listAt(layer.content, list)[Number(index)] ?? null];
    if (documents.length === 0) return [{ patch: patch.text }];
    return documents.map(({ value }) => ({
      patch: JSON.stringify(value),
      target: { kind: stringAt(value, "kind") ?? "", name: stringAt(value, "metadata", "name") ?? "" },
    }));
  });
  return { ...layer, content: { ...layer.content, patchesStrategicMerge: null, patches } };
}
