// Reads image policy markers as image-automation-controller does (v1.2.1, internal/update/setters.go and filter.go).

import { documentsOf, linesOf, type Span, textOf } from "../../../lib/files/span.js";
import type { TreeFile } from "../../../lib/git/tree.js";
import { leavesOf, parseJson, stringAt } from "../../../lib/json.js";
import { editDistance } from "../../../lib/nearest.js";

/** Why a marker does nothing. `code` is part of the finding's identity. */
export interface Flaw {
  readonly code: string;
  readonly why: string;
  readonly help: string;
}

export interface Marker {
  readonly span: Span;
  /** `namespace:name`, or the whole comment if it does not parse. */
  readonly policy: string;
  /** What is wrong with it, whatever the cluster has. */
  readonly flaw: Flaw | undefined;
}

const KEY = "$imagepolicy";
const FORM = `write it as # {"${KEY}": "NAMESPACE:NAME"}, with :tag, :name or :digest after the name for a part of the image`;
/** The code of a line, and a comment that starts like a marker. A line that is commented out whole does not match. */
const COMMENT = /^(\s*|\s*[^#\s][^#]*?\s)(#+\s*(\{?\s*["'“]?(\$?[\w-]{8,14})["'”]?\s*:.*?))\s*$/;

export function mayHaveMarkers(file: TreeFile | undefined): boolean {
  return /#\s*\{?\s*["'“]?(\$\w|imagepolicy)/i.test(textOf(file));
}

function syntaxFlaw(reference: string | undefined): Flaw | undefined {
  if (reference === undefined) return { code: "syntax", why: `it is not JSON with the key "${KEY}"`, help: FORM };
  if (/^[a-z\d-]+:[a-z\d.-]+(:(tag|name|digest))?$/.test(reference) && !/^[^:]+:(tag|digest)$/.test(reference))
    return undefined;
  return { code: "syntax", why: `"${reference}" is not a policy's namespace and name`, help: FORM };
}

function isInString(file: TreeFile, line: string): boolean {
  return documentsOf(file, "kustomize").some(({ value }) =>
    [...leavesOf(value)].some(([, text]) => typeof text === "string" && text.includes(line.trim())),
  );
}

/** A comment counts only on a scalar. On a line of its own, it belongs to the next key, unless a bare scalar follows. */
function placeFlaw(code: string, next: string): Flaw | undefined {
  const value = code.replace(/^\s*(- +)*([\w./"'-]+:(\s+|$))?/, "").trim();
  const isBeforeScalar = next !== "" && !/:(\s|$)/.test(next) && (code.trim() === "" || !next.startsWith("- "));
  const isOnScalar = value === "" ? isBeforeScalar : !/^[{[*]/.test(value);
  if (isOnScalar) return undefined;
  return {
    code: "place",
    why: "it is not on the line of a plain value",
    help: "put it at the end of the line that has the image or tag",
  };
}

/** `hasTagBeside` says that the line before or after has the tag. */
function partFlaw(code: string, part: string | undefined, hasTagBeside: boolean): Flaw | undefined {
  const [, key = "", value = ""] = /([\w.-]+)["']?:\s+["']?([^\s"']*)/.exec(code) ?? [];
  const isTag = /^(tag|newTag|imageTag)$/.test(key) && !value.includes("/");
  const wrong = (written: string, held: string, help: string): Flaw => ({
    code: "part",
    why: `it would write ${written} over ${held}`,
    help,
  });
  if (isTag && (part === undefined || part === "name"))
    return wrong(part ? "the image's name" : "the whole image reference", "a tag", "end the marker in :tag");
  const isItemName = /^\s*- +name:/.test(code) && part !== "name" && !/[/:]/.test(value);
  if (isItemName || /^((image)?pullPolicy|replicas|replicaCount)$/i.test(key))
    return wrong("the image", `the ${key} ${value}`, "move it to the line that has the image or tag");
  if (key === "repository" && hasTagBeside && part !== "name")
    return wrong(
      part ? `the ${part}` : "the whole image reference",
      "a repository",
      "move it to the line of the tag, and end it in :tag",
    );
  if (part === "tag" && value.includes("/"))
    return wrong(
      "only the tag",
      "an image reference",
      key === "image" ? "remove :tag from the marker" : "end the marker in :name",
    );
  return undefined;
}

const IN_STRING: Flaw = {
  code: "place",
  why: "it is inside a block of text, where it is not a YAML comment",
  help: "move that YAML to a file of its own, and list it as a patch or in a generator",
};

export function markersIn(file: TreeFile): Marker[] {
  const lines = mayHaveMarkers(file) ? linesOf(file) : [];
  return lines.flatMap((line, index): Marker | [] => {
    const [, code = "", comment = "", json = "", key = ""] =
      (line.includes("#") && line.length < 1000 && COMMENT.exec(line)) || [];
    const isMarker = editDistance(key.toLowerCase(), KEY) <= 2 && (json.startsWith("{") || key.startsWith("$"));
    if (!isMarker) return [];
    const reference = stringAt(parseJson(Buffer.from(json)), KEY);
    const [namespace, name, part] = reference?.split(":") ?? [];
    const next = lines.slice(index + 1, index + 10).find((each) => !/^\s*(#|$)/.test(each)) ?? "";
    const hasTagBeside = [lines[index - 1] ?? "", next].some((each) => /^\s*tag: +["']?\w/.test(each));
    const flaw = isInString(file, line)
      ? IN_STRING
      : (syntaxFlaw(reference) ?? placeFlaw(code, next.trim()) ?? partFlaw(code, part, hasTagBeside));
    const span = { file, line: index + 1, column: code.length + 1, width: comment.length };
    return { span, policy: name ? `${namespace}:${name}` : (reference ?? json), flaw };
  });
}
