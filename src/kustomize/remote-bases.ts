import { sha256 } from "../core/digest.js";
import { LIMITS } from "../core/limits.js";
import { childPath } from "../core/paths.js";
import { Tree } from "../git/tree.js";
import type { Remote } from "../remote/remote.js";
import { Artifact } from "../sources/artifact.js";
import { type BuildInputs, collectInputs, placeInLayer } from "./inputs.js";

export interface WithRemoteBases {
  readonly inputs: BuildInputs;
  /** Why each remote entry that is left out could not be fetched. */
  readonly unreachable: ReadonlyMap<string, string>;
}

/** Fetches a build's remote resources, and theirs, into its artifact. */
export async function fetchRemoteBases(start: BuildInputs, remote: Remote): Promise<WithRemoteBases> {
  const files = new Map(start.request.artifact.tree.files);
  const vendored = new Map<string, string>();
  const unreachable = new Map<string, string>();
  let inputs = start;
  for (let depth = 0; depth < LIMITS.depth; depth++) {
    const wanted = inputs.remotes.filter(({ entry }) => !vendored.has(entry) && !unreachable.has(entry));
    if (wanted.length === 0) break;
    const answers = await Promise.all(
      wanted.map(async (each) => ({ ...each, answer: await remote.kustomizeResource(each.entry) })),
    );
    for (const { entry, answer, layer, path } of answers) {
      if (answer.status === "missing") {
        const problem = {
          rule: "build-failed",
          cause: answer.reason,
          help: "correct the URL or its ref",
          ...placeInLayer(layer, path),
        } as const;
        return { inputs: { ...inputs, problems: [problem] }, unreachable };
      }
      if (answer.status === "unreachable") unreachable.set(entry, answer.reason);
      else {
        const directory = `.remote/${sha256(entry).slice(0, 12)}`;
        for (const [each, file] of answer.value.files.files) files.set(childPath(directory, each), file);
        vendored.set(entry, childPath(directory, answer.value.path));
      }
    }
    if (vendored.size > 0)
      inputs = collectInputs({ ...start.request, artifact: Artifact.verbatim(new Tree(files)), vendored });
  }
  return { inputs, unreachable };
}
