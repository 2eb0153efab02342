import { documentsOf, textOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { listAt, stringAt, stringsAt } from "../../lib/json.js";
import { baseName, resolveInside } from "../../lib/paths.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import type { Origin } from "./origin.js";

/** One key that a `configMapGenerator` writes. */
export interface GeneratedKey {
  /** The generator's name. */
  readonly name: string;
  readonly key: string;
  readonly text: string;
  origin(): Origin;
}

function splitAssignment(line: string): [key: string, text: string] {
  const at = line.indexOf("=");
  return [line.slice(0, Math.max(at, 0)), line.slice(at + 1)];
}

/** The keys of a build's generated ConfigMaps, from literals, env files and files, in the order in which they apply. */
export function generatedKeysOf({ layers, request }: BuildInputs): GeneratedKey[] {
  return layers.flatMap(({ file: host, directory, written }) =>
    listAt(written, "configMapGenerator").flatMap((generator, index) => {
      const name = stringAt(generator, "name");
      if (!name || !host) return [];
      const fileAt = (path: string): TreeFile | [] =>
        request.artifact.tree.files.get(resolveInside(directory, path) ?? "") ?? [];
      const literals = stringsAt(generator, "literals").map((literal, position): GeneratedKey => {
        const [key, text] = splitAssignment(literal);
        const path = ["configMapGenerator", index, "literals", position];
        const origin = (): Origin => ({ file: host, field: documentsOf(host, "go")[0]?.field(path) });
        return { name, key, text: text.replace(/^(["'])(.*)\1$/s, "$2"), origin };
      });
      const variables = stringsAt(generator, "envs")
        .flatMap(fileAt)
        .flatMap((file) =>
          textOf(file)
            .split(/\r?\n/)
            .filter((line) => /^\s*[^#\s=]+=/.test(line))
            .map((line) => splitAssignment(line.trimStart()))
            .map(([key, text]): GeneratedKey => ({ name, key, text, origin: () => ({ file, field: undefined }) })),
        );
      const files = stringsAt(generator, "files").flatMap((entry) => {
        const [key, path] = splitAssignment(entry);
        return [fileAt(path)].flat().map(
          (file): GeneratedKey => ({
            name,
            key: key || baseName(path),
            text: textOf(file),
            origin: () => ({ file, field: undefined }),
          }),
        );
      });
      return [...variables, ...literals, ...files];
    }),
  );
}
