/** The message quotes nothing from the template, which may be a secret. */
export class TemplateSyntaxError extends Error {}

export type Delimiters = readonly [open: string, close: string];

/** The tokens between two delimiters. A field token that follows a space starts with that space. */
export type Action = readonly string[];

const SPACE = /[ \t\r\n]*/y;
const COMMENT = /\/\*.*?\*\//sy;
const QUOTED = /"(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)+'/;
const NUMBER = /[+-]?\.?\d(?:[eEpP][+-]|[\w.]|[+-](?=[\d.]+i))*/;
const TOKEN = new RegExp(`${QUOTED.source}|${NUMBER.source}|[.$]?[\\p{L}\\p{Nd}_]+|:=|[.$|(),=]`, "uy");

function isSpace(character: string | undefined): boolean {
  return character === " " || character === "\n" || character === "\t" || character === "\r";
}

/** Cuts a Go template into text and actions, applies its trim markers and drops its comments. */
export function tokenize(template: string, [open, close]: Delimiters = ["{{", "}}"]): (string | Action)[] {
  const pieces: (string | Action)[] = [];
  let at = 0;
  const skip = (sticky: RegExp): boolean => {
    sticky.lastIndex = at;
    if (!sticky.test(template)) return false;
    at = sticky.lastIndex;
    return true;
  };

  for (let start = template.indexOf(open); start >= 0; start = template.indexOf(open, at)) {
    const inside = start + open.length;
    const trimsLeft = template[inside] === "-" && isSpace(template[inside + 1]);
    while (trimsLeft && start > at && isSpace(template[start - 1])) start--;
    pieces.push(template.slice(at, start));
    at = trimsLeft ? inside + 2 : inside;
    const isComment = skip(COMMENT);
    const tokens: string[] = [];
    for (skip(SPACE); !template.startsWith(close, at); skip(SPACE)) {
      const from = at;
      const followsSpace = isSpace(template[from - 1]);
      if (followsSpace && template[from] === "-" && template.startsWith(close, from + 1)) break;
      if (!skip(TOKEN)) throw new TemplateSyntaxError(`a ${open} is not followed by an action and its ${close}`);
      const token = template.slice(from, at);
      tokens.push(followsSpace && token[0] === "." ? ` ${token}` : token);
    }
    const trimsRight = !template.startsWith(close, at);
    at += close.length + Number(trimsRight);
    if (trimsRight) skip(SPACE);
    if (!isComment) pieces.push(tokens);
  }
  pieces.push(template.slice(at));
  return pieces;
}
