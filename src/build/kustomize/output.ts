import { remember } from "../../lib/collections.js";
import { sha256 } from "../../lib/hash.js";
import { isObject, type JsonObject, stringAt } from "../../lib/json.js";
import { resolveInside } from "../../lib/paths.js";
import { bigIntegersIn, type WithBigIntegers } from "../../lib/yaml/big-integers.js";
import { parseYaml } from "../../lib/yaml/parse.js";

/** An object as kustomize printed it, before substitution. */
export interface BuiltDocument extends WithBigIntegers {
  /** Equal hashes mean equal bodies. */
  readonly hash: string;
  /** The printed text, which is what Flux substitutes in. Kept only if it has a `$`. */
  readonly text?: string;
  /** The manifest that it came from, or the kustomization file that generated it. */
  readonly origin?: string;
}

const DOCUMENT_START = /^---\n/m;
const ORIGIN_KEY = /config\.kubernetes\.io\/origin["']?:/;
const ORIGIN = /^ {4}config\.kubernetes\.io\/origin:.*\n(?: {5,}.*\n)*/m;
const EMPTY_ANNOTATIONS = /^ {2}annotations:\n(?! {4})/m;

/** An object's own origin annotation, and its text without that. */
function splitOrigin(printed: string): { annotation: string | undefined; text: string } {
  const start = Math.max(0, printed.search(/^metadata:$/m));
  const [before, metadata] = [printed.slice(0, start), printed.slice(start)];
  const annotation = ORIGIN.exec(metadata)?.[0];
  const text = annotation ? before + metadata.replace(ORIGIN, "").replace(EMPTY_ANNOTATIONS, "") : printed;
  return { annotation, text };
}

interface OutputOptions {
  readonly directory: string;
  readonly keepsOrigin: boolean;
  /** Objects that are already parsed, by hash. Clusters share most objects, and Flux's CRDs are large. */
  readonly bodies: Map<string, JsonObject>;
}

function readObject(printed: string, { directory, keepsOrigin, bodies }: OutputOptions): BuiltDocument {
  const { annotation, text: withoutOrigin } = splitOrigin(printed);
  const text = keepsOrigin ? printed : withoutOrigin;
  const hash = sha256(text);
  const body = remember(bodies, hash, () => {
    const value = parseYaml(text, "go");
    return isObject(value) ? value : {};
  });
  const origin = annotation && originPath(annotation);
  return {
    body,
    bigIntegers: bigIntegersIn(text, body),
    hash,
    ...(text.includes("$") && { text }),
    ...(origin && { origin: resolveInside(directory, origin) }),
  };
}

function originPath(annotation: string): string | undefined {
  const simple = /\|\n {6}(?:path|configuredIn): ([\w./-]+)\n(?! {8})/.exec(annotation)?.[1];
  if (simple) return simple;
  const origin = parseYaml(stringAt(parseYaml(annotation, "text"), "config.kubernetes.io/origin") ?? "", "text");
  // On Windows, kustomize writes the path with backslashes.
  return (stringAt(origin, "path") ?? stringAt(origin, "configuredIn"))?.replaceAll("\\", "/");
}

/** Whether a replacement or a patch may have copied an object's origin annotation to another field. */
export function hasCopiedOrigin(output: string): boolean {
  return output.split(DOCUMENT_START).some((printed) => ORIGIN_KEY.test(splitOrigin(printed).text));
}

/** Parses kustomize's output, and removes the origin annotations that preflux asked for. Throws `YamlError`. */
export function readOutput(output: string, options: OutputOptions): BuiltDocument[] {
  return output
    .split(DOCUMENT_START)
    .filter((printed) => printed.trim() !== "")
    .map((printed) => readObject(printed, options));
}
