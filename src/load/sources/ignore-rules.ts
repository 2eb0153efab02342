import ignore, { type Ignore } from "ignore";
import QuickLRU from "quick-lru";
import { remember } from "../../lib/collections.js";
import { type Span, textOf } from "../../lib/files/span.js";
import { contentOf, type Tree, type TreeFile } from "../../lib/git/tree.js";
import { baseName, parentOf } from "../../lib/paths.js";

export interface IgnoreRule {
  readonly pattern: string;
  /** The directory that the pattern counts from. */
  readonly directory: string;
  /** Undefined for Flux's defaults and for `spec.ignore`. */
  readonly span: Span | undefined;
  readonly writtenIn: string;
}

// The default exclusions follow fluxcd/pkg kustomize/v1.39.0, sourceignore/sourceignore.go.
const VERSION_CONTROL = /(^|\/)\.git(\/|(ignore|modules|attributes)$)/;
const DEFAULT_EXCLUSIONS = new RegExp(
  [
    /\.(jpe?g|gif|png|wmv|flv|tar\.gz|zip)(\/|$)/,
    /(^|\/)\.(github|circleci)\//,
    /(^|\/)(\.travis|\.gitlab-ci|appveyor|\.drone|codeship-services|codeship-steps|\.goreleaser)\.yml$/,
    /(^|\/)(cloudbuild|\.sops|\.flux)\.yaml$/,
  ]
    .map((part) => part.source)
    .join("|"),
);

export function isExcludedByDefault(path: string): boolean {
  return DEFAULT_EXCLUSIONS.test(path);
}

function rulesIn(text: string, directory: string, writtenIn: string, file?: TreeFile): IgnoreRule[] {
  return text.split(/\r?\n/).flatMap((pattern, index) => {
    if (pattern.startsWith("#") || pattern.trim() === "") return [];
    return { pattern, directory, writtenIn, span: file && { file, line: index + 1, column: 1, width: 0 } };
  });
}

/** A matcher remembers its answer for every path, which the base and the head share. It expires so as not to grow. */
const matchers = new QuickLRU<string, Ignore>({ maxSize: 500, maxAge: 60_000 });

/**
 * Unlike Git, Flux applies the last pattern that matches a file or one of its parents, so `!` can bring back a file
 * under an excluded directory. Each pattern is therefore matched separately.
 */
function matches({ pattern, directory }: IgnoreRule, path: string): boolean {
  if (directory !== "" && !path.startsWith(`${directory}/`)) return false;
  // The library would drop a leading byte-order mark, which to Flux is a character of the pattern.
  const positive = pattern.replace(/^!/, "").replace(/^\uFEFF/, "[$&]");
  const matcher = remember(matchers, positive, () =>
    ignore({ ignorecase: false, allowRelativePaths: true }).add(positive),
  );
  return matcher.ignores(directory === "" ? path : path.slice(directory.length + 1));
}

/** What keeps a path out of an artifact, if anything does. */
export type Exclusion = (path: string) => IgnoreRule | undefined;

/** Flux does not decode the file: a byte-order mark stays in the first pattern, and UTF-16 spoils them all. */
function undecodedText(file: TreeFile): string {
  return textOf(file) === "" ? "" : contentOf(file).toString();
}

export function exclusionsOf(
  tree: Tree,
  specIgnore: string,
  read: (file: TreeFile) => string = undecodedText,
): Exclusion {
  const files = tree.entries(tree.paths.filter((path) => path === ".sourceignore" || path.endsWith("/.sourceignore")));
  const rules = [
    ...files
      .sort(([a], [b]) => a.split("/").length - b.split("/").length)
      .flatMap(([path, file]) => rulesIn(read(file), parentOf(path), path, file)),
    ...rulesIn(specIgnore, "", "the source's spec.ignore"),
  ];
  const byDefault = (path: string, pattern: RegExp): IgnoreRule | undefined =>
    pattern.test(path)
      ? { pattern: baseName(path), directory: "", span: undefined, writtenIn: "Flux's default exclusions" }
      : undefined;
  return (path) => {
    // Any pattern of the user's turns off all default exclusions except those for version control.
    if (rules.length === 0) return byDefault(path, VERSION_CONTROL) ?? byDefault(path, DEFAULT_EXCLUSIONS);
    const last = rules.findLast((rule) => matches(rule, path));
    if (!last) return byDefault(path, VERSION_CONTROL);
    return last.pattern.startsWith("!") ? undefined : last;
  };
}
