import { isAlias, isCollection, isNode, isPair, LineCounter, parseAllDocuments, visit } from "yaml";

/** The lines of the keys in a YAML text that hold nothing but anchors which an alias uses. */
export function linesOfAnchorKeys(text: string): Set<number> {
  const lineCounter = new LineCounter();
  const lines = new Set<number>();
  for (const document of text.includes("&") ? parseAllDocuments(text, { lineCounter, uniqueKeys: false }) : []) {
    // An anchor may be defined again, and an alias means the latest definition.
    const latest = new Map<string, unknown>();
    const used = new Set<unknown>();
    visit(document, {
      Node(_, node) {
        if (isAlias(node)) used.add(latest.get(node.source));
        else if (node.anchor) latest.set(node.anchor, node);
      },
    });
    const isAnchored = (node: unknown): boolean => {
      if (isPair(node)) return isAnchored(node.value);
      return used.has(node) || (isCollection(node) && node.items.length > 0 && node.items.every(isAnchored));
    };
    visit(document, {
      Pair(_, { key, value }) {
        if (isNode(key) && key.range && isAnchored(value)) lines.add(lineCounter.linePos(key.range[0]).line);
      },
    });
  }
  return lines;
}
