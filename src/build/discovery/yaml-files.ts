import { behavioursOf } from "../../flux/versions/behaviours.js";
import { boundedMemo, remember } from "../../lib/collections.js";
import { documentsOf, type Span, spanOfField, textOf } from "../../lib/files/span.js";
import type { Tree, TreeFile } from "../../lib/git/tree.js";
import { isObject, type Json, type JsonObject, listAt, stringAt } from "../../lib/json.js";
import { isYamlPath } from "../../lib/paths.js";
import { Artifact } from "../../load/sources/artifact.js";
import { collectInputs } from "../kustomize/collect-inputs.js";
import { directoriesWith, outermostAround } from "../kustomize/scan.js";

/** A document as it is written in the repository, which may be a whole object or a patch. */
export interface Written {
  readonly path: string;
  readonly body: JsonObject;
  spanOf(...field: (string | number)[]): Span;
}

/** Keyed by content, since the base and the head have mostly the same files. */
const matches = new WeakMap<RegExp, Map<string, boolean>>();

/** A tree's YAML files, for discovery before anything is built. Charts and excluded paths are left out. */
export class YamlFiles {
  readonly tree: Tree;
  readonly files: readonly [string, TreeFile][];
  private readonly reads = new Map<string, ReadonlySet<string>>();

  constructor(tree: Tree, isExcluded: (path: string) => boolean) {
    this.tree = tree;
    // A chart at the repository's root may have manifests beside it. Anywhere else, its whole directory is left out.
    const charts = directoriesWith(tree, "", ["Chart.yaml"]);
    if (charts.delete("")) for (const inner of ["templates", "charts", "crds"]) charts.add(inner);
    const paths = tree.paths.filter(
      (path) => isYamlPath(path) && outermostAround(path, charts) === undefined && !isExcluded(path),
    );
    this.files = tree.entries(paths).filter(([, file]) => file.type === "file");
  }

  filesMatching(pattern: RegExp): [string, TreeFile][] {
    const known = remember(matches, pattern, () => boundedMemo<string, boolean>(20_000));
    return this.files.filter(([, file]) => remember(known, file.id, () => pattern.test(textOf(file))));
  }

  documentsIn(files: readonly [string, TreeFile][]): Written[] {
    return files.flatMap(([path, file]) =>
      documentsOf(file, "kustomize").flatMap((document) => {
        const isList = stringAt(document.value, "kind") === "List";
        const items: Json[] = isList ? listAt(document.value, "items") : [document.value];
        return items.flatMap((body, index): Written[] => {
          const prefix = isList ? ["items", index] : [];
          return isObject(body)
            ? [{ path, body, spanOf: (...field) => spanOfField(file, document.field([...prefix, ...field])) }]
            : [];
        });
      }),
    );
  }

  /** The files that a build of `directory` reads. */
  filesReadBy(directory: string, components: readonly string[] = []): ReadonlySet<string> {
    return remember(this.reads, [directory, ...components].join("\0"), () => {
      const spec = { path: directory, components: [...components] };
      const request = { artifact: Artifact.archive(this.tree), spec, behaviours: behavioursOf(null) };
      return new Set(this.tree.isDirectory(directory) ? collectInputs(request).files.keys() : []);
    });
  }
}

export function isWrittenKustomization({ body }: Written): boolean {
  return (
    body.kind === "Kustomization" && (stringAt(body, "apiVersion")?.startsWith("kustomize.toolkit.fluxcd.io/") ?? false)
  );
}
