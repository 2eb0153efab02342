// Derives schemas/kubernetes/types.json from Kubernetes' OpenAPI. src/flux/api/kubernetes/types.ts describes the format.
import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";

const USAGE = `Usage: node scripts/derive-kubernetes-types.mjs [--output FILE] 1.24=PATH 1.25=PATH ...
  Give every minor, with no gaps. PATH is a swagger.json (OpenAPI v2), or a folder of OpenAPI v3 documents.
  Kubernetes publishes both under api/openapi-spec, and an API server serves them under /openapi.`;

/** Types that Go decodes by hand, which OpenAPI does not describe well. */
const SCALARS = { Quantity: "quantity", IntOrString: "intOrString", Time: "time", MicroTime: "time" };
const FORMATS = { int32: "int32", int64: "int64", byte: "base64" };

function fail(message) {
  console.error(`${message}\n\n${USAGE}`);
  process.exit(2);
}

function readDefinitions(source) {
  if (!fs.existsSync(source)) fail(`${source} does not exist.`);
  const names = fs.statSync(source).isDirectory() ? fs.readdirSync(source, { recursive: true }).sort() : undefined;
  const files = names?.filter((name) => name.endsWith(".json")).map((name) => path.join(source, name)) ?? [source];
  const documents = files.map((file) => JSON.parse(fs.readFileSync(file, "utf8")));
  const definitions = Object.assign({}, ...documents.map((each) => each.definitions ?? each.components?.schemas));
  if (Object.keys(definitions).length === 0) fail(`${source} holds no OpenAPI definitions.`);
  return definitions;
}

/** `io.k8s.api.core.v1.Pod` becomes `core.v1.Pod`. */
const shortName = (name) => name.split(".").slice(-3).join(".");

/** The fields by which server-side apply tells the items of a list apart. */
function keysOf(list) {
  const listType = list["x-kubernetes-list-type"];
  const isMerged = !listType && list["x-kubernetes-patch-strategy"]?.includes("merge");
  if (listType === "map") return `(${list["x-kubernetes-list-map-keys"]})`;
  return listType === "set" || isMerged ? `(${list["x-kubernetes-patch-merge-key"] ?? ""})` : "";
}

/** The kinds of one minor, and the fields of every type that they reach. */
function describeMinor(definitions) {
  const kinds = new Map();
  const types = new Map();

  function named(name) {
    const short = shortName(name);
    const last = name.split(".").at(-1);
    if (SCALARS[last]) return SCALARS[last];
    // Go decodes an object here as a schema, but server-side apply does not look inside.
    if (/^JSONSchemaPropsOr(Array|Bool)$/.test(last)) return `~${named(name.replace(/Or\w+$/, ""))}`;
    const { properties } = definitions[name];
    if (!properties) return "any";
    if (!types.has(short)) {
      types.set(short, []);
      // Flux removes status before it applies an object, and the API server ignores it.
      for (const [field, schema] of Object.entries(properties))
        types.get(short).push(`${field}:${field === "status" && properties.metadata ? "any" : typeOf(schema)}`);
    }
    return short;
  }

  function typeOf(schema) {
    const reference = schema.$ref ?? schema.allOf?.[0].$ref;
    if (reference) return named(reference.split("/").at(-1));
    if (schema.type === "array") return `[${keysOf(schema)}${typeOf(schema.items)}`;
    if (schema.additionalProperties) return `{${typeOf(schema.additionalProperties)}`;
    return FORMATS[schema.format] ?? (["string", "boolean", "number"].includes(schema.type) ? schema.type : "any");
  }

  for (const [name, schema] of Object.entries(definitions)) {
    if (!JSON.stringify(schema.properties?.metadata ?? "").includes(".ObjectMeta")) continue;
    for (const { group, version, kind } of schema["x-kubernetes-group-version-kind"] ?? [])
      kinds.set(`${group ? `${group}/` : ""}${version}/${kind}`, named(name));
  }
  return { kinds, types };
}

/** Merges what each minor says of one thing: `text`, or `text@25-31` where only some of `minors` say so. */
function withRanges(minors, textsIn) {
  const runs = [];
  for (const [index, minor] of minors.entries())
    for (const text of textsIn(minor)) {
      const run = runs.find((each) => each.text === text && each.last === minors[index - 1]);
      if (run) run.last = minor;
      else runs.push({ text, first: minor, last: minor });
    }
  const entries = runs.map(({ text, first, last }) => {
    const range = `${first === minors[0] ? "" : first}-${last === minors.at(-1) ? "" : last}`;
    return range === "-" ? text : `${text}@${range}`;
  });
  return entries.sort().join(" ");
}

const output = { type: "string", default: path.join(import.meta.dirname, "..", "schemas", "kubernetes", "types.json") };
const { values, positionals } = parseArgs({ options: { output }, allowPositionals: true });
const described = new Map(
  positionals.map((argument) => {
    const [, minor, source] = /^1\.(\d+)=(.+)$/.exec(argument) ?? fail(`${argument} is not of the form 1.30=PATH.`);
    return [Number(minor), describeMinor(readDefinitions(source))];
  }),
);
const minors = [...described.keys()].sort((a, b) => a - b);
if (minors.at(-1) - minors[0] + 1 !== minors.length) fail("A minor is missing.");

const namesOf = (part) => [...new Set(minors.flatMap((minor) => [...described.get(minor)[part].keys()]))].sort();
const kinds = namesOf("kinds").map((name) => [
  name,
  withRanges(minors, (minor) => [described.get(minor).kinds.get(name) ?? []].flat()),
]);
const types = namesOf("types").map((name) => {
  const fieldsIn = (minor) => described.get(minor).types.get(name);
  return [name, withRanges(minors.filter(fieldsIn), fieldsIn)];
});
const table = {
  oldest: minors[0],
  newest: minors.at(-1),
  kinds: Object.fromEntries(kinds),
  types: Object.fromEntries(types),
};
fs.writeFileSync(values.output, `${JSON.stringify(table, null, 2)}\n`);
