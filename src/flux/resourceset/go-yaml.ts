import { Document, Scalar, visit } from "yaml";
import { resolvePlainScalar } from "../../lib/yaml/scalars.js";
import type { Value } from "./template-value.js";

const TIME = /^(\d{4}-\d\d?-\d\d?([Tt ]\d[\d:.Z+-]*)?|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?)$/;

/**
 * YAML with Go's indentation and quotes, but unfolded. Templates depend on both: `nindent` counts columns, and what
 * is rendered into a plain scalar takes a new type.
 */
export function printGoYaml(value: Value): string {
  const document = new Document(value, { sortMapEntries: true, aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node): void {
      const text = node.value;
      if (typeof text !== "string") return;
      if (resolvePlainScalar(text, "go") !== text || TIME.test(text)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ indentSeq: false, lineWidth: 0, singleQuote: true, blockQuote: "literal" });
}
