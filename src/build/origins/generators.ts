import { toKubeObject } from "../../flux/kube-object.js";
import { documentsOf, textOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { type FieldPath, listAt, stringAt, stringsAt } from "../../lib/json.js";
import { baseName, resolveInside } from "../../lib/paths.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import type { BuiltDocument } from "../kustomize/output.js";
import { type Origin, originInLayer } from "./origin.js";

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

/** A key of a generated ConfigMap or Secret comes from a file, a line of an env file, or a literal. */
export function generatedOrigin(inputs: BuildInputs, built: BuiltDocument, path: FieldPath): Origin | undefined {
  const { tree } = inputs.request.artifact;
  const { kind, name } = toKubeObject(built.body);
  const list = kind === "Secret" ? "secretGenerator" : "configMapGenerator";
  const key = path[0] === "data" ? String(path[1]) : undefined;
  let fallback: Origin | undefined;
  for (const layer of inputs.layers.toReversed()) {
    for (const [index, generator] of listAt(layer.written, list).entries()) {
      if (!layer.file || !name.includes(stringAt(generator, "name") ?? "\0")) continue;
      const fileAt = (entry: string | undefined): TreeFile | undefined =>
        tree.files.get(resolveInside(layer.directory, entry?.slice(entry.indexOf("=") + 1) ?? "\0") ?? "");
      const whole = fileAt(
        stringsAt(generator, "files").find(
          (entry) => entry.startsWith(`${key}=`) || (!entry.includes("=") && baseName(entry) === key),
        ),
      );
      const env = stringsAt(generator, "envs")
        .map(fileAt)
        .find((each) => `\n${textOf(each)}`.includes(`\n${key}=`));
      const literal = stringsAt(generator, "literals").findIndex((entry) => entry.startsWith(`${key}=`));
      const file = whole ?? env;
      if (file) return { file, field: undefined };
      if (literal >= 0) return originInLayer(layer, [list, index, "literals", literal]);
      fallback = originInLayer(layer, [list, index, "name"]);
    }
  }
  return fallback;
}
