import { mergeMaps } from "../../flux/values/merge.js";
import { documentsOf } from "../../lib/files/span.js";
import { memoryFile, Tree, type TreeFile } from "../../lib/git/tree.js";
import { globCompiler, globExcess, type PathMatcher } from "../../lib/glob.js";
import { isObject, type Json, listAt, stringAt, stringsAt } from "../../lib/json.js";
import { baseName, childPath, clampPath, parentOf } from "../../lib/paths.js";
import { printYaml } from "../../lib/yaml/print.js";

export class CopyError extends Error {}

const GLOB_CHARACTER = /[*?[{]/;

/** `@repo/apps/**` gives the alias and the path. */
export function splitAlias(reference: string): [alias: string, path: string] {
  const [, alias = "", path = ""] = /^@([^/]*)\/?(.*)$/.exec(reference) ?? [];
  return [alias, path.replace(/^(\.\/)+/, "")];
}

/** Assembles one entry of an ArtifactGenerator's `artifacts`. Throws `CopyError` for what it cannot reproduce. */
export async function generateArtifact(artifact: Json, sources: ReadonlyMap<string, Tree>): Promise<Tree> {
  const compile = await globCompiler();
  const matcher = (pattern: string): PathMatcher => {
    const excess = globExcess(pattern);
    if (excess) throw new CopyError(`its pattern ${pattern} ${excess}`);
    return compile(pattern);
  };
  const files = new Map<string, TreeFile>();
  for (const step of listAt(artifact, "copy")) {
    const [alias, from] = splitAlias(stringAt(step, "from") ?? "");
    const [, to] = splitAlias(stringAt(step, "to") ?? "");
    const strategy = stringAt(step, "strategy");
    const source = sources.get(alias);
    if (!source) throw new CopyError(`it copies from @${alias}, which is not among its sources`);
    if (strategy === "Extract") throw new CopyError("it extracts an archive, which preflux does not follow");
    const exclusions = stringsAt(step, "exclude").map(matcher);
    const copies = GLOB_CHARACTER.test(from)
      ? globCopies(source, from, to, matcher(from))
      : plainCopies(source, from, to);
    for (const [path, target, inner] of copies) {
      const file = source.files.get(path);
      if (!file || exclusions.some((excludes) => [path, inner, baseName(path)].some(excludes))) continue;
      const existing = strategy === "Merge" ? files.get(clampPath(target)) : undefined;
      files.set(clampPath(target), existing ? merged(existing, file) : file);
    }
  }
  return new Tree(files);
}

type Copy = readonly [path: string, target: string, pathInsideCopiedDirectory: string];

/** `dir/**` copies the directory's contents; any other glob keeps the whole path of what it matches. */
function globCopies(source: Tree, from: string, to: string, matches: PathMatcher): Copy[] {
  const fixed = parentOf(from.slice(0, from.search(GLOB_CHARACTER)));
  const stripped = from === childPath(fixed, "**") && fixed !== "" ? fixed.length + 1 : 0;
  return source
    .pathsUnder(fixed)
    .filter(matches)
    .map((path) => [path, childPath(to, path.slice(stripped)), path.slice(fixed === "" ? 0 : fixed.length + 1)]);
}

function plainCopies(source: Tree, from: string, to: string): Copy[] {
  const path = clampPath(from);
  if (source.isFile(path)) return [[path, to === "" || to.endsWith("/") ? to + baseName(path) : to, baseName(path)]];
  const skip = path === "" ? 0 : path.length + 1;
  const directory = childPath(to, baseName(path));
  return source.pathsUnder(path).map((each) => [each, childPath(directory, each.slice(skip)), each.slice(skip)]);
}

function merged(existing: TreeFile, added: TreeFile): TreeFile {
  const [before, after] = [existing, added].map((file) => documentsOf(file, "go")[0]?.value ?? {});
  if (!isObject(before) || !isObject(after)) throw new CopyError(`${added.repoPath} is not a YAML map to merge`);
  return memoryFile(printYaml(mergeMaps(before, after)));
}

/** The directories that an ArtifactGenerator's `pathPattern` matches, as the values of its `{captures}`. */
export function capturesOf(pattern: string, tree: Tree): Record<string, string>[] {
  const trimmed = pattern.replace(/\/$/, "");
  const depth = trimmed.split("/").length;
  const names = [...pattern.matchAll(/\{([^}]+)\}/g)].map(([, name = ""]) => name);
  const escaped = trimmed.split(/\{[^}]+\}/).map((part) => part.replace(/[.*+?^$()|[\]\\{}]/g, "\\$&"));
  const expression = new RegExp(`^${escaped.join("([^/]+)")}$`);
  const directories = new Set(tree.paths.map((path) => parentOf(path).split("/").slice(0, depth).join("/")));
  return [...directories].flatMap((directory) => {
    const match = expression.exec(directory);
    return match ? [Object.fromEntries(names.map((name, index) => [name, match[index + 1] ?? ""]))] : [];
  });
}
