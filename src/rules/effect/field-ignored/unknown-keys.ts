import type { Owner } from "../../../build/declared/model.js";
import { decodeLeniently, knownKeysAt } from "../../../build/kustomize/kustomization-file.js";
import { spanInFile } from "../../../lib/files/span.js";
import { differingPaths, formatPath, valueAt } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { namedSubject, type ProblemDetails } from "../../../plan/problem.js";

/** kustomize refuses a key that it does not know, but Flux first rewrites the file at `spec.path` without it. */
export function unknownKeys({ inputs }: Owner): ProblemDetails[] {
  const layer = inputs?.layers.find(({ isTop }) => isTop);
  const file = layer?.file;
  if (!layer || file?.repoPath === undefined) return [];
  const { repoPath } = file;
  const kept = decodeLeniently(layer.written);
  return differingPaths(layer.written, kept).flatMap((path): ProblemDetails | [] => {
    const key = String(path.at(-1));
    // Keys like these only hold YAML anchors.
    if (valueAt(kept, ...path) !== undefined || /^(x-|[._])/.test(key)) return [];
    const meant = nearest(key, knownKeysAt(path.slice(0, -1)));
    return {
      subject: namedSubject("File", repoPath),
      detail: formatPath(path.filter((step) => typeof step === "string")),
      message: () => `${formatPath(path)} in ${repoPath} has no effect: kustomize has no such field, and Flux drops it`,
      help: meant ? `did you mean ${meant}?` : "correct its indentation, or remove it",
      locations: [{ span: spanInFile(file, path, "key"), label: "ignored" }],
    };
  });
}
