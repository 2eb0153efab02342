const VALUE_START = /^(\s*(?:- +)*(?:(?:"[^"]*"|'[^']*'|[^\s"'[{#][^#]*?): +)?(?:[&!]\S+ +)*)([[{"'|>])/;

interface OpenValue {
  depth: number;
  quote: string | undefined;
}

/**
 * The Go readers let a flow collection or a quoted scalar continue at any indentation, which YAML forbids.
 * Indents such continuation lines, so that a strict parser reads the same data on the same lines.
 */
export function indentContinuations(text: string): string {
  const open: OpenValue = { depth: 0, quote: undefined };
  let padding = "";
  let blockScalarIndent: number | undefined;
  const lines = text.split("\n").map((line) => {
    if (open.depth > 0 || open.quote) {
      scan(line, open);
      return padding + line.replace(/^[ \t]+/, (indent) => " ".repeat(indent.length));
    }
    const indent = line.search(/\S/);
    if (blockScalarIndent !== undefined && (indent < 0 || indent > blockScalarIndent)) return line;
    const [, prefix = "", opener] = VALUE_START.exec(line) ?? [];
    blockScalarIndent = opener === "|" || opener === ">" ? indent : undefined;
    if (opener && blockScalarIndent === undefined) {
      padding = " ".repeat(prefix.length + 1);
      scan(line.slice(prefix.length), open);
    }
    return line;
  });
  return lines.join("\n");
}

function scan(line: string, open: OpenValue): void {
  for (let at = 0; at < line.length; at++) {
    const character = line.charAt(at);
    if (open.quote) {
      if (open.quote === '"' ? character === "\\" : line.startsWith("''", at)) at++;
      else if (character === open.quote) open.quote = undefined;
    } else if (character === "#" && !/\S/.test(line.charAt(at - 1))) return;
    else if (/["']/.test(character) && !/[^\s[{,:]/.test(line.charAt(at - 1))) open.quote = character;
    else if ("[{".includes(character)) open.depth++;
    else if ("]}".includes(character)) open.depth--;
    if (open.depth <= 0 && !open.quote) return;
  }
}
