import tables from "../../../schemas/flux/schemas.json" with { type: "json" };
import { groupBy, lazy, remember } from "../../lib/collections.js";
import { isObject, type Json } from "../../lib/json.js";
import type { Schema } from "../api/schema.js";
import { type FluxRelease, fluxReleases } from "./releases.js";

/**
 * `HelmRelease.v2@2.3.0` is valid from that release until the next entry for HelmRelease v2. Other keys are shared
 * parts.
 */
const DEFINITIONS = tables.definitions as unknown as Readonly<Record<string, Schema>>;

export interface SchemaRevision {
  readonly since: FluxRelease;
  readonly schema: Schema;
}

const resolved = new Map<string, Schema>();

function inline(node: Json): Json {
  if (!isObject(node)) return node;
  if (typeof node.$ref === "string") return definition(node.$ref.slice("#/definitions/".length));
  return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, inline(value)]));
}

function definition(name: string): Schema {
  return remember(resolved, name, () => inline(DEFINITIONS[name] ?? {}) as Schema);
}

const namesByApi = lazy(() => groupBy(Object.keys(DEFINITIONS), (name) => name.split("@")[0]));

function revisionsOf(kind: string, version: string): { since: FluxRelease; name: string }[] {
  return (namesByApi().get(`${kind}.${version}`) ?? []).flatMap((name) => {
    const since = fluxReleases().find((release) => name.endsWith(`@${release.version.text}`));
    return since ? [{ since, name }] : [];
  });
}

/** Every revision of an API version's schema, oldest first. */
export function schemaHistory(kind: string, version: string): SchemaRevision[] {
  return revisionsOf(kind, version).map(({ since, name }) => ({ since, schema: definition(name) }));
}

const inRelease = new Map<string, Schema | undefined>();

/** Undefined if the release does not serve the version, or is older than the oldest schemas. */
export function schemaInRelease(
  release: FluxRelease,
  group: string,
  kind: string,
  version: string,
): Schema | undefined {
  if (!release.kinds[`${group}/${kind}`]?.served.includes(version)) return undefined;
  return remember(inRelease, `${kind}.${version}@${release.version.text}`, () => {
    const releases = fluxReleases();
    const index = releases.indexOf(release);
    const revision = revisionsOf(kind, version).findLast(({ since }) => releases.indexOf(since) <= index);
    return revision && definition(revision.name);
  });
}
