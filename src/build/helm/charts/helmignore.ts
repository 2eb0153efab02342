import { textOf } from "../../../lib/files/span.js";
import type { Tree } from "../../../lib/git/tree.js";
import { baseName } from "../../../lib/paths.js";
import { ChartError } from "./chart.js";

interface Rule {
  readonly isNegated: boolean;
  readonly wantsDirectory: boolean;
  matches(path: string): boolean;
}

/** Go's `filepath.Match`, where `*` stops at a slash. */
function globExpression(pattern: string): RegExp {
  const source = pattern.replace(/\\(.)|\[(\^?(?:\\.|[^\]\\])+)\]|./g, (token, escaped?: string, set?: string) => {
    if (set !== undefined) return `[${set}]`;
    return { "*": "[^/]*", "?": "[^/]" }[token] ?? (escaped ?? token).replace(/[^\w/]/, "\\$&");
  });
  try {
    return new RegExp(`^${source}$`);
  } catch {
    return /$^/;
  }
}

function ruleOf(line: string): Rule {
  const pattern = line.replace(/^!/, "").replace(/\/$/, "");
  const expression = globExpression(pattern.replace(/^\//, ""));
  return {
    isNegated: line.startsWith("!"),
    wantsDirectory: line.endsWith("/"),
    matches: (path) => expression.test(pattern.includes("/") ? path : baseName(path)),
  };
}

/** Helm's `!` does not bring files back: it leaves out whatever does not match. */
function ignores(rule: Rule, path: string, isDirectory: boolean): boolean {
  const applies = (isDirectory || !rule.wantsDirectory) && rule.matches(path);
  return applies !== rule.isNegated;
}

/** A chart's directory without what its `.helmignore` leaves out. Throws `ChartError`. */
export function applyHelmignore(directory: Tree): Tree {
  const file = directory.files.get(".helmignore");
  const lines = textOf(file)
    .split("\n")
    .map((line) => line.trim());
  const isPattern = (line: string): boolean => line !== "" && !line.startsWith("#");
  const unsupported = lines.findIndex((line) => isPattern(line) && line.includes("**"));
  if (file && unsupported >= 0) {
    const spans = [{ file, line: unsupported + 1, column: 1, width: 0 }];
    throw new ChartError("its .helmignore uses **, which Helm does not support", { help: "use a single *", spans });
  }
  const rules = [...lines.filter(isPattern), "templates/.?*"].map(ruleOf);
  return directory.filter((path) => {
    const segments = path.split("/");
    const isIgnored = (_: string, index: number): boolean =>
      rules.some((rule) => ignores(rule, segments.slice(0, index + 1).join("/"), index < segments.length - 1));
    return path !== ".helmignore" && !segments.some(isIgnored);
  });
}
