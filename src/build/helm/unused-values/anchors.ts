import { isAlias, isNode, isPair, isScalar, LineCounter, parseAllDocuments, visit } from "yaml";

/** The lines of the keys in a YAML text that hold an anchor which is used outside them, also in a block scalar. */
export function linesOfAnchorKeys(text: string): Set<number> {
  const lineCounter = new LineCounter();
  const lines = new Set<number>();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  for (const document of text.includes("&") ? parseAllDocuments(text, { lineCounter, uniqueKeys: false }) : []) {
    // An anchor may be defined again, and an alias means the latest definition.
    const parentsOf = new Map<string, readonly unknown[]>();
    visit(document, {
      Node(_, node, parents) {
        if (isAlias(node)) {
          const around = new Set<unknown>(parents);
          const holders = parentsOf.get(node.source)?.filter((parent) => !around.has(parent)) ?? [];
          for (const { key } of holders.filter(isPair)) if (isNode(key) && key.range) lines.add(lineAt(key.range[0]));
          return;
        }
        if (node.anchor) parentsOf.set(node.anchor, parents);
        if (isScalar(node) && node.type === "BLOCK_LITERAL" && node.range)
          for (const line of linesOfAnchorKeys(String(node.value))) lines.add(lineAt(node.range[0]) + line);
      },
    });
  }
  return lines;
}
