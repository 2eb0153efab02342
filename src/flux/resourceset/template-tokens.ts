import { malformed, unsupported } from "./not-expandable.js";

/** The tokens between one `<<` and its `>>`. A field token that follows a space starts with that space. */
export type Action = readonly string[];

const TOKEN = /\s*("(?:[^"\\\n]|\\.)*"|`[^`]*`|-?\d[\w.]*|[.$]?[\p{L}\p{Nd}_]+|:=|[.$|(),=])/uy;
const COMMENT = /\/\*.*?\*\//sy;
const CLOSE = /\s+->>[ \t\r\n]*|\s*>>/y;

/** Cuts a Go template with `<<` and `>>` delimiters into text and actions, and applies its trim markers. */
export function tokenize(template: string): (string | Action)[] {
  const pieces: (string | Action)[] = [];
  let at = 0;
  const take = (sticky: RegExp): RegExpExecArray | null => {
    sticky.lastIndex = at;
    const match = sticky.exec(template);
    if (match) at = sticky.lastIndex;
    return match;
  };

  for (let open = template.indexOf("<<"); open >= 0; open = template.indexOf("<<", at)) {
    const text = template.slice(at, open);
    at = open + "<<".length;
    pieces.push(take(/-\s/y) ? text.trimEnd() : text);
    const isComment = take(COMMENT) !== null;
    const tokens: string[] = [];
    while (!take(CLOSE)) {
      if (take(/\s*'/y)) unsupported("a character constant");
      const [spaced, token = ""] = take(TOKEN) ?? malformed("a << is not followed by an action and its >>");
      tokens.push(token.startsWith(".") && spaced !== token ? ` ${token}` : token);
    }
    if (!isComment) pieces.push(tokens);
  }
  return [...pieces, template.slice(at)];
}
