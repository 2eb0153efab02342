import { baseName, isWithin, parentOf } from "../../lib/paths.js";
import type { Builder } from "./builder.js";
import { collectInputs } from "./collect-inputs.js";
import type { BuildInputs } from "./inputs.js";
import type { BuiltDocument } from "./output.js";
import type { BuildProblem } from "./problem.js";
import { withTolerantPatches } from "./remote-bases.js";

interface Remainder {
  /** Further errors, which kustomize reports only once the first ones are gone. */
  readonly problems: readonly BuildProblem[];
  /** Undefined if the rest does not build either. */
  readonly rest?: { readonly inputs: BuildInputs; readonly objects: readonly BuiltDocument[] };
}

/** Each attempt is a build, and gets past one of kustomize's errors. */
const MOST_ATTEMPTS = 8;

function brokenFile({ files, request }: BuildInputs, { spans: [span] }: BuildProblem): string | undefined {
  return span && [...files.keys()].find((path) => request.artifact.tree.files.get(path) === span.file);
}

/**
 * What to leave out for a problem: a manifest, a chart, or else the directory of the broken kustomization file.
 * Dropping only a patch or a generator would give objects that nobody wrote.
 */
function partToLeaveOut(inputs: BuildInputs, problem: BuildProblem): string | undefined {
  if (problem.absent !== undefined) return problem.absent;
  const path = brokenFile(inputs, problem);
  if (path === undefined) return undefined;
  const role = inputs.files.get(path);
  if (role === "resource") return baseName(path) === "Chart.yaml" ? parentOf(path) : path;
  const directories = inputs.layers.map(({ directory }) => directory).filter((each) => isWithin(path, each));
  const directory = role === "kustomization" ? parentOf(path) : directories.sort().at(-1);
  return directory === inputs.directory ? undefined : directory;
}

/**
 * Whether `part` is new since the working build. A missing file may be a misspelling of one that the working build
 * read.
 */
function isNewSince(working: BuildInputs, failed: BuildInputs, part: string): boolean {
  const former = [...working.files.keys()];
  if (former.some((path) => isWithin(path, part))) return false;
  return failed.request.artifact.has(part) || former.every((path) => failed.files.has(path));
}

/**
 * Builds a failing Kustomization without its broken files, so that the rest can be checked. Given the inputs with which it
 * last built, it leaves out only files that are new since.
 */
export async function buildRemainder(
  builder: Builder,
  failed: BuildInputs,
  first: readonly BuildProblem[],
  working?: BuildInputs,
): Promise<Remainder> {
  const leftOut = new Set<string>();
  const further: BuildProblem[] = [];
  let [inputs, problems] = [failed, first];
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const count = leftOut.size;
    for (const part of problems.flatMap((problem) => partToLeaveOut(inputs, problem) ?? [])) leftOut.add(part);
    if (leftOut.size === count || (working && ![...leftOut].every((part) => isNewSince(working, failed, part)))) break;
    inputs = collectInputs({ ...failed.request, leftOut: [...leftOut] });
    const result = await builder.build(withTolerantPatches(inputs));
    if (result.status === "built") return { problems: further, rest: { inputs, objects: result.objects } };
    if (result.status === "skipped") break;
    problems = result.problems;
    // Any other error may be about an object that was left out.
    const isInManifest = (problem: BuildProblem): boolean =>
      inputs.files.get(brokenFile(inputs, problem) ?? "") === "resource";
    further.push(...problems.filter((problem) => problem.isMalformed || isInManifest(problem)));
  }
  return { problems: further };
}
