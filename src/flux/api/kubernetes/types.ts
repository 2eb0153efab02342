import table from "../../../../schemas/kubernetes/types.json" with { type: "json" };
import { lazy } from "../../../lib/collections.js";

// The table holds each type as one string, which is parsed when an object first needs it:
//
//   name:string ports:[(port,protocol)core.v1.ServicePort selector:{string trafficDistribution:string@30-
//
// `[` is a list, with the keys of its items in parentheses, or `()` for a set. `{` is a map. `~` is a type that
// server-side apply does not look into. `@30-33` gives the minors that have the field, and either end may be open.

const SCALARS = ["string", "boolean", "number", "int32", "int64", "intOrString", "quantity", "base64", "time"] as const;

export type Scalar = (typeof SCALARS)[number];

export type Type =
  | { readonly is: "any" }
  | { readonly is: "scalar"; readonly name: Scalar }
  | { readonly is: "list"; readonly of: Type; readonly keys: readonly string[] | undefined }
  | { readonly is: "map"; readonly of: Type }
  | { readonly is: "struct"; readonly name: string; readonly isUntyped: boolean };

/** A type, and the first and last Kubernetes minor in which a field or kind has it. */
export interface Declaration {
  readonly type: Type;
  readonly first: number;
  readonly last: number;
}

/** A Kubernetes version is given by its minor here: 30 is 1.30. */
export const OLDEST_MINOR: number = table.oldest;
export const NEWEST_MINOR: number = table.newest;

const KINDS: Readonly<Record<string, string>> = table.kinds;

function parseType(text: string): Type {
  const [, keys, item] = /^\[(?:\((.*?)\))?(.*)/.exec(text) ?? [];
  if (item) return { is: "list", of: parseType(item), keys: keys?.split(",").filter(Boolean) };
  if (text.startsWith("{")) return { is: "map", of: parseType(text.slice(1)) };
  if (text === "any") return { is: "any" };
  const scalar = SCALARS.find((name) => name === text);
  if (scalar) return { is: "scalar", name: scalar };
  return { is: "struct", name: text.replace("~", ""), isUntyped: text.startsWith("~") };
}

function parseDeclaration(text: string): Declaration {
  const [type = "", range = "-"] = text.split("@");
  const [first, last] = range.split("-");
  return { type: parseType(type), first: Number(first || OLDEST_MINOR), last: Number(last || NEWEST_MINOR) };
}

export type Fields = ReadonlyMap<string, readonly Declaration[]>;

function parseFields(text: string): Fields {
  const fields = new Map<string, Declaration[]>();
  for (const entry of text.split(" ")) {
    const [name = "", declaration = ""] = entry.split(":");
    fields.set(name, [...(fields.get(name) ?? []), parseDeclaration(declaration)]);
  }
  return fields;
}

const structs = lazy(
  () => new Map(Object.entries(table.types).map(([name, text]) => [name, lazy(() => parseFields(text))])),
);

/** The fields that a struct has in any minor. */
export function fieldsOfStruct(name: string): Fields {
  return structs().get(name)?.() ?? new Map();
}

export function typeIn(minor: number, declarations: readonly Declaration[] | undefined): Type | undefined {
  return declarations?.find(({ first, last }) => first <= minor && minor <= last)?.type;
}

export function typeOfKind(apiVersion: string, kind: string, minor: number): Type | undefined {
  return typeIn(minor, KINDS[`${apiVersion}/${kind}`]?.split(" ").map(parseDeclaration));
}
