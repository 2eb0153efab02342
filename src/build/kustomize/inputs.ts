import { spanInFile } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { type FieldPath, type JsonObject, listAt } from "../../lib/json.js";
import type { Artifact } from "../../load/sources/artifact.js";
import type { FileReference } from "./kustomization-file.js";
import type { MergeBehaviours } from "./merge-spec.js";
import type { BuildProblem, ErrorLocation } from "./problem.js";

export interface BuildRequest {
  readonly artifact: Artifact;
  /** The Flux Kustomization's spec. */
  readonly spec: JsonObject;
  readonly behaviours: MergeBehaviours;
  /** For a Kustomization that is not in Git: scan leniently, or take just these files. */
  readonly scan?: "lenient" | readonly string[];
  /** Where remote resources have been put in the artifact, by the entry that names them. */
  readonly vendored?: ReadonlyMap<string, string>;
  /** Files and directories to skip where they are listed as resources. */
  readonly leftOut?: readonly string[];
}

/** One kustomization file of a build. */
export interface KustomizeLayer {
  readonly directory: string;
  readonly path: string;
  /** Undefined for the file that Flux generates. */
  readonly file: TreeFile | undefined;
  /** What the file itself says. */
  readonly written: JsonObject;
  /** What kustomize is given: for the top layer, with the Flux spec merged in. */
  readonly content: JsonObject;
  readonly isTop: boolean;
  readonly isComponent: boolean;
  /** The manifests and the layers that it lists. */
  readonly manifests: string[];
  readonly children: KustomizeLayer[];
}

interface RemoteReference extends FileReference {
  readonly layer: KustomizeLayer;
}

/** Everything that one build reads, found without running kustomize. */
export interface BuildInputs {
  readonly request: BuildRequest;
  readonly directory: string;
  /** Each layer after those that it lists, which is the order in which their patches apply. */
  readonly layers: KustomizeLayer[];
  /** Every file that is read, with the part that it plays. */
  readonly files: Map<string, FileReference["role"] | "kustomization">;
  readonly remotes: RemoteReference[];
  readonly problems: BuildProblem[];
  /** Why preflux cannot build this although Flux may. */
  readonly unsupported: string[];
  /** Set when preflux has altered a layer's content to test something. It is part of the cache key. */
  readonly variant?: string;
}

export function spanInLayer(layer: KustomizeLayer, path: FieldPath, part?: "key" | "value"): ErrorLocation {
  const [field, index, ...rest] = path;
  const own = listAt(layer.written, String(field)).length;
  if (layer.isTop && typeof index === "number" && index >= own)
    return { spans: [], specPath: [String(field), index - own, ...rest] };
  return layer.file ? { spans: [spanInFile(layer.file, path, part)] } : { spans: [], specPath: ["path"] };
}

/** Whether a kustomization file is empty. The top one never counts, because Flux fills it in. */
export function listsNothing({ isTop, written }: Pick<KustomizeLayer, "isTop" | "written">): boolean {
  return (
    !isTop && Object.entries(written).every(([key, value]) => key === "apiVersion" || key === "kind" || value === null)
  );
}
