import type { ErrorObject } from "ajv";
import schema from "../../../schemas/prefluxrc.schema.json" with { type: "json" };
import { childSchema, type Schema } from "../../flux/api/schema.js";
import { PrefluxError } from "../../lib/errors.js";
import { formatPath, isObject, type Json, objectAt, stringsAt } from "../../lib/json.js";
import type { YamlDocument } from "../../lib/yaml/document.js";
import { orYamlError, parseDocuments } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";
import type { Severity } from "./severity.js";
import { suggestion } from "./suggest.js";

export const CONFIG_FILE = ".prefluxrc";

/** `npm run docs` writes these into the schema, from the index of rules. */
export const RULE_IDS: readonly string[] = schema.properties.rules.propertyNames.enum;

type Severities = Readonly<Partial<Record<string, Severity | "off">>>;

export interface ClusterConfig {
  readonly path?: string;
  readonly fluxVersion?: string;
  readonly kubeVersion?: string;
  readonly apiVersions?: readonly string[];
  readonly variables?: Readonly<Record<string, string>>;
  readonly rules?: Severities;
}

export interface Config {
  readonly clusters?: Readonly<Record<string, ClusterConfig>>;
  readonly fluxCliVersion?: string;
  readonly external?: readonly string[];
  readonly rules?: Severities;
  readonly exclude?: readonly string[];
  readonly sources?: Readonly<Record<string, string>>;
}

/** Scalars are read as typed, so that `1.30` is not the number 1.3 and `off` is not false. */
export async function parseConfig(content: Buffer | undefined, name = CONFIG_FILE): Promise<Config> {
  const documents = content ? orYamlError(() => parseDocuments(content, "text")) : [];
  if (documents instanceof YamlError) {
    const nextStep = documents.overLimit ? "Simplify the file." : "Correct the YAML on that line.";
    throw new PrefluxError(`${name}:${documents.line}: ${documents.message}`, nextStep);
  }
  const [document, second] = documents.filter(({ value }) => value !== null);
  if (!document) return {};
  if (second) {
    const { line } = second.field([]).key;
    throw new PrefluxError(`${name}:${line}: a second YAML document starts here`, "Remove the --- above it.");
  }
  const { Ajv } = (await import("ajv")).default;
  const ajv = new Ajv({ meta: false, validateSchema: false, verbose: true, strict: false, code: { optimize: false } });
  const validate = ajv.compile<Config>(schema);
  const value = withoutEmptyKeys(document.value, schema);
  if (validate(value)) return value;
  throw explain(validate.errors?.[0], document, name);
}

/** Drops known keys without a value, such as a map whose entries are all commented out. Unknown keys stay. */
function withoutEmptyKeys(value: Json, rule: Schema | undefined): Json {
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([key, item]) => item !== null || !childSchema(rule, key));
  return Object.fromEntries(kept.map(([key, item]) => [key, withoutEmptyKeys(item, childSchema(rule, key))]));
}

/** Advice for a top-level key that is written under a cluster, or the reverse. */
function nestingAdvice(key: string): string | undefined {
  if (Object.hasOwn(schema.properties, key)) return "It belongs at the top level.";
  return Object.hasOwn(schema.properties.clusters.additionalProperties.properties, key)
    ? `It belongs under a cluster, as clusters.NAME.${key}; \`preflux doctor\` lists the names.`
    : undefined;
}

function explain(error: ErrorObject | undefined, document: YamlDocument, name: string): PrefluxError {
  const steps = (error?.instancePath ?? "").split("/").slice(1);
  const parent = steps.map((step) => (/^(0|[1-9]\d*)$/.test(step) ? Number(step) : step.replaceAll("~1", "/")));
  const rule = error?.parentSchema as Json | undefined;
  const fail = (path: (string | number)[], cause: string, nextStep: string): PrefluxError =>
    new PrefluxError(`${name}:${document.field(path).key.line}: ${cause}`, nextStep);

  const unknown: string | undefined = error?.params.additionalProperty ?? error?.propertyName;
  if (unknown !== undefined) {
    const known = error?.propertyName ? stringsAt(rule, "enum") : Object.keys(objectAt(rule, "properties") ?? {});
    const meant = suggestion(unknown, known);
    const choices = error?.propertyName ? "`preflux rules` lists the rules." : `The keys here are ${known.join(", ")}.`;
    const nextStep = nestingAdvice(unknown) ?? (meant ? `Did you mean "${meant}"?` : choices);
    return fail([...parent, unknown], `unknown key "${unknown}"`, nextStep);
  }
  const subject = formatPath(parent) || "the file";
  const refused = `${subject} cannot be ${JSON.stringify(error?.data)}`;
  if (error?.keyword === "enum") return fail(parent, refused, `Use one of ${stringsAt(rule, "enum").join(", ")}.`);
  if (error?.keyword === "pattern") {
    const version = parent.at(-1) === "kubeVersion" ? "1.30 or v1.30.4" : "2.6 or v2.6.4";
    const form = parent[0] === "external" ? "Kind/namespace/name" : `a version such as ${version}`;
    return fail(parent, refused, `Write ${form}.`);
  }
  const shape = { object: "a map", array: "a list" }[String(error?.params.type)] ?? "a single value";
  return fail(parent, `${subject} must be ${shape}`, "docs/configuration.md shows every key.");
}
