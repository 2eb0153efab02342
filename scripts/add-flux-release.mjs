// Takes a Flux release into schemas/flux/ from the output of `flux install --export`. See docs/flux-versions.md.
import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { parseAllDocuments } from "yaml";
import { mapChildren, readTables, valuesOfKeyword, writeTables } from "./flux-tables.mjs";

const USAGE = `Usage: node scripts/add-flux-release.mjs EXPORT.yaml [options]
  --kubernetes-minimum 1.33.0       the oldest Kubernetes that \`flux check\` accepts (needed for a new minor)
  --kubernetes-announced 1.34-1.36  the minors that the release notes support (needed for a new minor)
  --chart 2.19.0                    a version of the community flux2 chart that installs it (repeatable)
  --operator 0.59.0                 a Flux Operator version whose newest Flux it is (repeatable)
  --tables DIR                      the tables to update, instead of schemas/flux`;

const OPTIONS = {
  "kubernetes-minimum": { type: "string" },
  "kubernetes-announced": { type: "string" },
  chart: { type: "string", multiple: true, default: [] },
  operator: { type: "string", multiple: true, default: [] },
  tables: { type: "string", default: path.join(import.meta.dirname, "..", "schemas", "flux") },
};

/** Keeps what decides whether an object is accepted, and says in JSON Schema's terms that other fields are not. */
function compact({ description: _, format: _format, "x-kubernetes-map-type": _mapType, ...schema }) {
  if (schema["x-kubernetes-list-type"] === "atomic") delete schema["x-kubernetes-list-type"];
  for (const keyword of ["required", "enum"]) if (schema[keyword]) schema[keyword] = schema[keyword].toSorted();
  if (schema.properties && !schema["x-kubernetes-preserve-unknown-fields"]) schema.additionalProperties = false;
  return mapChildren(schema, compact);
}

/** Orders versions of Flux or of an API. A final version is given a last word, so that it follows its pre-releases. */
function compareVersions(a, b) {
  const padded = (version) => (/\d-?[a-z]/.test(version) ? version : `${version}z`).replace("-", "");
  return padded(a).localeCompare(padded(b), "en", { numeric: true });
}

/** v1beta1 before v1beta2 before v1. */
function oldestFirst(names) {
  return names.toSorted(compareVersions);
}

function readExport(file) {
  const text = fs.readFileSync(file, "utf8");
  const version = /^# Flux Version: v?(\d+\.\d+\.\d+(?:-[\w.]+)?)/im.exec(text)?.[1];
  if (!version) throw new Error(`${file} has no "# Flux Version" comment. Give the output of flux install --export.`);
  const objects = parseAllDocuments(text).map((document) => {
    if (document.errors.length > 0) throw new Error(`${file} is not valid YAML: ${document.errors[0].message}`);
    return document.toJS();
  });
  const release = { version, controllers: {}, kinds: {}, schemas: {} };
  for (const { metadata, spec } of objects.filter((object) => object?.kind === "Deployment"))
    release.controllers[metadata.name] = spec.template.spec.containers[0].image.split("@")[0].split(":").at(-1);
  for (const { metadata, spec } of objects.filter((object) => object?.kind === "CustomResourceDefinition")) {
    const served = spec.versions.filter((each) => each.served);
    const storage = spec.versions.find((each) => each.storage).name;
    release.kinds[`${spec.group}/${spec.names.kind}`] = {
      controller: metadata.labels["app.kubernetes.io/component"],
      served: oldestFirst(served.map((each) => each.name)),
      deprecated: oldestFirst(served.filter((each) => each.deprecated).map((each) => each.name)),
      storage,
      // The CLI of a release asks for the version that the release stores.
      cli: storage,
    };
    for (const { name, schema } of served) {
      const properties = { spec: compact(schema.openAPIV3Schema.properties.spec) };
      release.schemas[`${spec.names.kind}.${name}`] = { type: "object", properties };
    }
  }
  return release;
}

function kubernetesOf(version, previous, options) {
  const { "kubernetes-minimum": minimum, "kubernetes-announced": announced } = options;
  const isNewMinor = !previous.version.startsWith(`${version.split(".", 2).join(".")}.`);
  if (isNewMinor && !(minimum && announced))
    throw new Error(`Flux ${version} starts a minor. Give --kubernetes-minimum and --kubernetes-announced.`);
  if (minimum && !/^1\.\d+\.\d+$/.test(minimum)) throw new Error("Write --kubernetes-minimum like 1.33.0.");
  if (announced && !/^1\.\d+-1\.\d+$/.test(announced)) throw new Error("Write --kubernetes-announced like 1.34-1.36.");
  return {
    ...previous.kubernetes,
    ...(minimum && { accepted: [minimum] }),
    ...(announced && { announced: announced.split("-") }),
  };
}

function celRulesOf(releases) {
  const schemas = releases.flatMap((release) => Object.values(release.schemas));
  const validations = valuesOfKeyword(schemas, "x-kubernetes-validations").flat();
  return new Set(validations.map(({ rule }) => rule));
}

function main() {
  const { values: options, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (positionals.length !== 1) throw new Error(USAGE);
  const release = readExport(positionals[0]);
  const tables = readTables(options.tables);
  const previous = tables.releases.findLast(({ version }) => compareVersions(version, release.version) <= 0);
  if (!previous) throw new Error(`Flux ${release.version} is older than the tables, which only grow forwards.`);
  const missing = Object.keys(previous.controllers).filter((name) => !release.controllers[name]);
  if (missing.length > 0)
    throw new Error(`${positionals[0]} lacks ${missing.join(", ")}. Export again with --components-extra.`);
  for (const [kind, facts] of Object.entries(release.kinds)) if (previous.kinds[kind]?.cli === null) facts.cli = null;
  release.kubernetes = kubernetesOf(release.version, previous, options);

  const knownRules = celRulesOf(tables.releases);
  const others = tables.releases.filter(({ version }) => version !== release.version);
  const releases = [...others, release].sort((a, b) => compareVersions(a.version, b.version));
  for (const chart of options.chart) tables.communityChart[chart] = release.version;
  for (const operator of options.operator) tables.operatorBundles[operator] = release.version;
  writeTables(options.tables, { ...tables, releases });

  console.log(`Took in Flux ${release.version}: ${Object.keys(release.kinds).length} kinds.`);
  for (const rule of celRulesOf([release]))
    if (!knownRules.has(rule))
      console.log(`New CEL rule, to be added to src/flux/api/validation/cross-field.ts: ${rule}`);
}

try {
  main();
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}
