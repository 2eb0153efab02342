import { stringify } from "yaml";
import type { Json } from "../core/json.js";

/** YAML with sorted keys and unfolded lines, quoted so that the Go tools read back the same types. */
export function printYaml(value: Json): string {
  return stringify(value, {
    compat: "yaml-1.1",
    sortMapEntries: true,
    lineWidth: 0,
    blockQuote: "literal",
    aliasDuplicateObjects: false,
  });
}
