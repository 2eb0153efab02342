import type { Span } from "../../../lib/files/span.js";
import { differingPaths, type FieldPath, type Json, leavesOf, stringAt, stringsAt } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { entriesLeadingTo } from "../entries.js";
import { type BuildInputs, type KustomizeLayer, listsNothing, spanInLayer } from "../inputs.js";
import { decodeLeniently, knownKeysAt } from "../kustomization-file.js";
import type { ErrorLocation } from "../problem.js";
import { atEntry, atManifests, atValue, type Explain, filesOf, ID, type KnownError, NAME } from "./locate.js";

const GENERATORS = ["configMapGenerator", "secretGenerator"];

/** By the Go type that kustomize wants. */
const FORM_HELP: Readonly<Record<string, string>> = {
  string: "quote the value",
  "[]string": "write each entry on a line of its own, after a dash",
  "types.Patch": "write a file as `- path: FILE`",
};

const SHAPES: readonly [goType: RegExp, shape: string][] = [
  [/^string$/, "text"],
  [/^\[\]/, "a list"],
  [/^(map|types\.)/, "a map"],
];

const mentions = (entry: Json, text: string): boolean => [...leavesOf(entry)].some(([, value]) => value === text);

function droppedPathsTo(key: string, { content }: KustomizeLayer): FieldPath[] {
  return differingPaths(content, decodeLeniently(content)).filter((path) => path.at(-1) === key);
}

function helpForUnknownKey(layers: readonly KustomizeLayer[], key: string): string {
  const [path] = layers.flatMap((layer) => droppedPathsTo(key, layer));
  const meant = path && nearest(key, knownKeysAt(path.slice(0, -1)));
  return meant ? `did you mean ${meant}?` : "correct its spelling or indentation, or remove it";
}

/** A key may be valid in one map and not in another, so look first among the keys that a lenient reading drops. */
function atUnknownKey(layers: readonly KustomizeLayer[], key: string): ErrorLocation | undefined {
  const found = layers.flatMap((layer) => droppedPathsTo(key, layer).map((path) => spanInLayer(layer, path, "key")));
  return found[0] ?? atValue(layers, (path) => path.includes(key));
}

/** The entries that lead to the one manifest of an object, if they get there by more than one way. */
function listedTwice(inputs: BuildInputs, manifest: Span): ErrorLocation | undefined {
  const [path] = filesOf(inputs, "resource").find(([, file]) => file === manifest.file) ?? [];
  const entries = path === undefined ? [] : entriesLeadingTo(inputs, path);
  const fork = entries.filter(({ layer }) => entries.filter((other) => other.layer === layer).length > 1);
  const spans = fork.flatMap(({ layer, path }) => spanInLayer(layer, path).spans);
  return spans.length > 0 ? { spans: [...spans, manifest] } : undefined;
}

const duplicate: Explain = ({ inputs, layers }, kind = "", name = "") => {
  const spans = atManifests(inputs, kind, name, NAME)?.spans ?? [];
  const renames = kind === "Namespace" && spans.length < 2 && layers.some(({ content }) => content.namespace === name);
  if (renames) {
    return {
      cause: `setting the namespace renames every Namespace object to ${name}, and there is more than one`,
      help: "apply the Namespace objects from a Kustomization that sets no namespace",
      at:
        inputs.request.spec.targetNamespace === name
          ? { spans: [], specPath: ["targetNamespace"] }
          : atValue(layers, ([key], value) => key === "namespace" && value === name),
    };
  }
  const twice = spans[0] && spans.length === 1 ? listedTwice(inputs, spans[0]) : undefined;
  return {
    cause: `${kind} ${name} is ${twice ? "listed" : "defined"} twice`,
    help: `each object may be listed once: remove ${twice ? "one of the entries that lead to it" : "or rename one of the two"}`,
    at: twice ?? { spans, specPath: ["path"] },
  };
};

/** Errors in the resources, generators, replacements and other fields of a kustomization file. */
export const LAYER_ERRORS: readonly KnownError[] = [
  [new RegExp(`already registered id: ${ID}`), duplicate],
  [/ID conflict: .*?"kind":"(\w+)","metadata":.*?"name":"([\w.:-]+)"/, duplicate],
  [
    /Kind:"(\w+)", [^}]*\}, Name:"([^"]*)".*?\} (does not exist|exists)/,
    ({ layers }, kind, name, state) => ({
      cause: `the generator of ${kind} ${name} ${state === "exists" ? "makes one that exists already" : "has none to merge with or replace"}`,
      help: state === "exists" ? "set behavior to merge or replace" : "match the name and namespace, or drop behavior",
      at: atEntry(layers.toReversed(), GENERATORS, (entry) => stringAt(entry, "name") === name),
    }),
  ],
  [
    /invalid literal source/,
    ({ layers }) => ({
      cause: "a generator's literal is not of the form key=value",
      isMalformed: true,
      help: "write it as key=value",
      at: atValue(layers, (path, value) => path.includes("literals") && !/^[^=]+=/.test(String(value))),
    }),
  ],
  [
    /configmap (\S+) illegally repeats the key/,
    ({ layers }, name) => ({
      cause: `the generator ${name} has the same key twice`,
      help: "give each literal, file and env line a key of its own",
      at: atEntry(layers, GENERATORS, (entry) => stringAt(entry, "name") === name),
    }),
  ],
  [
    /env source files: \[([^\]]*)\].*invalid utf8/s,
    ({ layers }, files) => ({
      cause: `the env file ${files} is not saved as UTF-8`,
      help: "save it as UTF-8",
      at: atEntry(layers, GENERATORS, (entry) => stringsAt(entry, "envs").join(" ") === files),
    }),
  ],
  [
    /must have a name/,
    ({ layers }) => ({
      cause: "a generator has no name",
      isMalformed: true,
      help: "give it one",
      at: atEntry(layers, GENERATORS, (entry) => !stringAt(entry, "name")),
    }),
  ],
  [
    /unknown field "([\w-]+)"/,
    ({ layers }, field = "") => ({
      cause: `kustomize knows no field "${field}"`,
      isMalformed: true,
      help: helpForUnknownKey(layers, field),
      at: atUnknownKey(layers, field),
    }),
  ],
  [
    /cannot unmarshal (\w+) into Go struct field \S*?(\w+) of type (\S+)/,
    ({ layers }, found, field = "", wanted = "") => {
      const shape = SHAPES.find(([goType]) => goType.test(wanted))?.[1] ?? "something else";
      const isScalar = found !== "object" && found !== "array";
      return {
        cause: `${field} holds ${isScalar ? `a ${found}` : `an ${found}`} where kustomize expects ${shape}`,
        isMalformed: true,
        help: FORM_HELP[wanted] ?? "correct its form",
        at: atValue(
          layers,
          (path, value) => path.includes(field) && (!isScalar || (typeof value).startsWith(String(found))),
        ),
      };
    },
  ],
  [
    /\b(kind|apiVersion)( (?:for \w+ )?should be [\w./ ]+)/,
    ({ layers }, field = "", rest) => ({
      cause: `a kustomization file's ${field}${rest}`,
      help: layers.some(({ content }) => stringAt(content, "apiVersion")?.includes("fluxcd.io"))
        ? "a Flux Kustomization belongs in a file of another name"
        : "correct it, or leave it out",
      at: atValue(layers, ([key]) => key === field),
    }),
  ],
  [
    /kustomization\.yaml is empty/,
    ({ layers }) => {
      const empty = layers.find(listsNothing);
      return {
        cause: `${empty?.path ?? "a kustomization file"} lists nothing`,
        help: "write resources: [] in it, or take its directory out of the build",
        at: empty && spanInLayer(empty, ["resources"]),
      };
    },
  ],
  [
    /must specify --enable-helm/,
    ({ layers }) => ({
      cause: "it uses helmCharts, which Flux does not run",
      isMalformed: true,
      help: "use a HelmRelease",
      at: atValue(layers, ([key]) => String(key).startsWith("helmChart")),
    }),
  ],
  [
    /resource with name (\S+) does not match a config/,
    ({ layers }, name) => ({
      cause: `replicas names ${name}, which is no workload of this build`,
      help: "correct the name; kustomize cannot change what a chart renders",
      at: atEntry(layers, ["replicas"], (entry) => stringAt(entry, "name") === name),
    }),
  ],
  [
    /(?:fieldPath `|unable to find (?:or create )?field ")(\S+)[`"] .*?replacement (source|target)/,
    ({ layers }, field = "", end) => ({
      cause: `the ${end} of a replacement has no field ${field}`,
      help: end === "target" ? "correct the path, or set options.create" : "correct the path",
      at: atValue(layers, ([key], value) => key === "replacements" && value === field),
    }),
  ],
  [
    /(nothing selected by|multiple matches for selector) \[?(\w+)/,
    ({ layers }, what = "", kind = "") => ({
      cause: `the source of a replacement matches ${what.startsWith("nothing") ? "no" : "more than one"} object`,
      help: "make it select exactly one",
      at: atEntry(layers, ["replacements"], (entry) => kind === "noKind" || mentions(entry, kind)),
    }),
  ],
  [
    /options\.index (-?\d+) is out of bounds/,
    ({ layers }, index) => ({
      cause: `a replacement's options.index ${index} is past the end of its value`,
      help: "correct the index or the delimiter",
      at: atValue(layers, (path, value) => path.at(-1) === "index" && String(value) === index),
    }),
  ],
  [
    /var '\{(\w+) /,
    ({ layers }, name) => ({
      cause: `the var ${name} refers to no field of an object in this build`,
      help: "correct its objref",
      at: atEntry(layers, ["vars"], (entry) => stringAt(entry, "name") === name),
    }),
  ],
  [
    new RegExp(`considering field '([\\w/]+)' of object ${ID}`),
    ({ inputs }, field = "", kind = "", name = "") => ({
      cause: `${field.replaceAll("/", ".")} of ${kind} ${name} has the wrong form`,
      help: "check whether it should be a map or a list",
      at: atManifests(inputs, kind, name, field.split("/")),
    }),
  ],
];
