import { type ScalarTag, Schema, stringify } from "yaml";
import type { Json } from "../json.js";
import { BIG_INTEGER_TAG } from "./big-integers.js";

/**
 * The printer quotes any string that matches a `compat` tag. This one covers `1e_3` and `-0o7`, which Go reads as
 * numbers.
 */
const GO_NUMBER: ScalarTag = {
  tag: "!go-number",
  default: true,
  test: /^(?:[-+\d][-+\d_.eE]*_[-+\d_.eE]*|[-+]?_*0[_0]*[xXoObB][-+\da-fA-F_]+)$/,
  resolve: (text: string): string => text,
};
const COMPATIBLE_TAGS = [...new Schema({ schema: "yaml-1.1" }).tags, GO_NUMBER];

/** YAML with sorted keys and unfolded lines, quoted so that the Go tools read back the same types. */
export function printYaml(value: Json): string {
  return stringify(value, {
    compat: COMPATIBLE_TAGS,
    customTags: (tags) => [BIG_INTEGER_TAG, ...tags],
    sortMapEntries: true,
    lineWidth: 0,
    blockQuote: "literal",
    aliasDuplicateObjects: false,
  });
}
