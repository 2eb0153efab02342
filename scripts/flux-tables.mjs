// Reads and writes schemas/flux/. In memory every release is complete; on disk it holds only what it changed.
import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";

const REFERENCE = "#/definitions/";
/** A schema shorter than this is cheaper to repeat than to refer to. */
const SHARED_FROM_LENGTH = 70;

function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/** A copy of `schema` with `change` applied to the schemas directly inside it. */
export function mapChildren(schema, change) {
  return mapValues(schema, (value, keyword) => {
    if (keyword === "properties") return mapValues(value, (child) => change(child));
    return ["items", "additionalProperties"].includes(keyword) && typeof value === "object" ? change(value) : value;
  });
}

/** The distinct values of a keyword anywhere in `schemas`. */
export function valuesOfKeyword(schemas, keyword) {
  const values = new Set();
  const collect = (schema) => {
    if (schema[keyword]) values.add(schema[keyword]);
    mapChildren(schema, collect);
  };
  new Set(schemas).forEach(collect);
  return [...values];
}

function sorted(value) {
  if (Array.isArray(value)) return value.map(sorted);
  if (typeof value !== "object" || value === null) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, sorted(value[key])]));
}

const textOf = (value) => JSON.stringify(sorted(value));
const schemaName = (groupAndKind, version) => `${groupAndKind.split("/")[1]}.${version}`;

/** The entries of `after` that `before` lacks or has otherwise, and null for those that are gone. */
function changes(before, after) {
  const keys = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  return keys.length > 0 ? Object.fromEntries(keys.map((key) => [key, after[key] ?? null])) : undefined;
}

function applied(before, changed) {
  return Object.fromEntries(Object.entries({ ...before, ...changed }).filter(([, value]) => value !== null));
}

/** `schemas` of each release maps `HelmRelease.v2` to a schema without references. */
export function readTables(directory) {
  const read = (file) => JSON.parse(fs.readFileSync(path.join(directory, file), "utf8"));
  const { definitions } = read("schemas.json");
  const inline = (schema) =>
    schema.$ref ? inline(definitions[schema.$ref.slice(REFERENCE.length)]) : mapChildren(schema, inline);
  const tables = read("releases.json");
  let previous = { controllers: {}, kinds: {}, schemas: {} };
  const releases = tables.releases.map(({ version, kubernetes, controllers, kinds }) => {
    const own = Object.keys(definitions).filter((name) => name.endsWith(`@${version}`));
    const schemas = Object.fromEntries(own.map((name) => [name.split("@")[0], inline(definitions[name])]));
    const allKinds = applied(previous.kinds, kinds);
    const served = Object.entries(allKinds).flatMap(([key, facts]) =>
      facts.served.map((each) => schemaName(key, each)),
    );
    const allSchemas = Object.entries({ ...previous.schemas, ...schemas });
    previous = {
      version,
      kubernetes: kubernetes ?? previous.kubernetes,
      controllers: applied(previous.controllers, controllers),
      kinds: allKinds,
      schemas: Object.fromEntries(allSchemas.filter(([name]) => served.includes(name))),
    };
    return previous;
  });
  return { ...tables, releases };
}

/** The outermost fields that `written` declares and `stored` does not. `*` is any item of a list or map. */
function fieldsLost(written, stored, prefix) {
  const named = Object.entries(stored.properties ? (written.properties ?? {}) : {}).flatMap(([name, field]) =>
    stored.properties[name] ? fieldsLost(field, stored.properties[name], [...prefix, name]) : [[...prefix, name]],
  );
  const [item, storedItem] = [written, stored].map((schema) => schema.items ?? schema.additionalProperties);
  return item && storedItem ? [...named, ...fieldsLost(item, storedItem, [...prefix, "*"])] : named;
}

function withDroppedFields({ kinds, schemas }) {
  return mapValues(kinds, ({ dropped: _, ...facts }, key) => {
    const schemaOf = (version) => schemas[schemaName(key, version)] ?? {};
    const dropped = facts.served
      .map((version) => [version, fieldsLost(schemaOf(version), schemaOf(facts.storage), [])])
      .filter(([, fields]) => fields.length > 0)
      .map(([version, fields]) => [version, fields.map((field) => field.join(".")).sort()]);
    return dropped.length > 0 ? { ...facts, dropped: Object.fromEntries(dropped) } : facts;
  });
}

/** Moves every schema that is used more than once into a definition named after its content. */
function shareRepeats(definitions) {
  const uses = new Map();
  const count = (schema) => {
    const text = textOf(schema);
    uses.set(text, (uses.get(text) ?? 0) + 1);
    if (uses.get(text) === 1) mapChildren(schema, count);
  };
  Object.values(definitions).forEach(count);
  const shared = {};
  const share = (schema) => {
    const text = textOf(schema);
    if (uses.get(text) === 1 || text.length < SHARED_FROM_LENGTH) return mapChildren(schema, share);
    const name = hash("sha256", text).slice(0, 8);
    shared[name] ??= mapChildren(schema, share);
    return { $ref: REFERENCE + name };
  };
  const named = mapValues(definitions, share);
  return [...Object.entries(named), ...Object.entries(shared).sort(([a], [b]) => (a < b ? -1 : 1))];
}

/** Writes one release or definition a line, so that a new release is a small diff. */
export function writeTables(directory, { releases, communityChart, operatorBundles }) {
  const definitions = {};
  let previous = { controllers: {}, kinds: {}, schemas: {} };
  const lines = releases.map((release) => {
    const { version, kubernetes, controllers, schemas } = release;
    const kinds = withDroppedFields(release);
    const changed = {
      kubernetes: isDeepStrictEqual(previous.kubernetes, kubernetes) ? undefined : kubernetes,
      controllers: changes(previous.controllers, controllers),
      kinds: changes(previous.kinds, kinds),
    };
    for (const [name, schema] of Object.entries(sorted(changes(previous.schemas, schemas) ?? {})))
      if (schema) definitions[`${name}@${version}`] = schema;
    previous = { kubernetes, controllers, kinds, schemas };
    return JSON.stringify({ version, ...sorted(changed) });
  });
  const write = (file, ...parts) => fs.writeFileSync(path.join(directory, file), `${parts.join("\n")}\n`);
  write(
    "releases.json",
    `{"communityChart":${JSON.stringify(communityChart)},`,
    `"operatorBundles":${JSON.stringify(operatorBundles)},`,
    `"patterns":${JSON.stringify(valuesOfKeyword(Object.values(definitions), "pattern").sort())},`,
    `"releases":[\n${lines.join(",\n")}\n]}`,
  );
  const entries = shareRepeats(definitions).map(([name, schema]) => `"${name}":${textOf(schema)}`);
  write(
    "schemas.json",
    '{"$schema":"http://json-schema.org/draft-07/schema#","definitions":{',
    entries.join(",\n"),
    "}}",
  );
}
