import { TemplateSyntaxError } from "./tokens.js";

/** A `bigint` is a Go integer or character, and a `number` a float. Of a complex number only the real part is kept. */
export type Literal = null | boolean | number | bigint | string;

const WORDS = new Map<string, Literal>(Object.entries({ true: true, false: false, nil: null }));
const ESCAPE = /(?:\\x[\da-fA-F]{2}|\\[0-3][0-7]{2})+|\\u[\da-fA-F]{4}|\\U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|\\./g;
const LETTERS = new Map(Object.entries({ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" }));

/** The value of a token, or undefined if it is no literal. Throws `TemplateSyntaxError`. */
export function parseLiteral(token: string): Literal | undefined {
  if (token[0] === '"') return unescaped(token.slice(1, -1), "utf8");
  if (token[0] === "`") return token.slice(1, -1).replaceAll("\r", "");
  if (token[0] === "'") return BigInt(unescaped(token.slice(1, -1), "latin1").codePointAt(0) ?? 0);
  return /^[+-]?\.?\d/.test(token) ? parseNumber(token.replaceAll("_", "").toLowerCase()) : WORDS.get(token);
}

/** Hexadecimal and octal escapes stand for bytes in a string, and for code points in a character. */
function unescaped(text: string, bytesAs: BufferEncoding): string {
  return text.replace(ESCAPE, (sequence) => {
    const letter = sequence.charAt(1);
    if (sequence.length === 2) {
      const character = `"'\\`.includes(letter) ? letter : LETTERS.get(letter);
      if (character === undefined) throw new TemplateSyntaxError("a string has an invalid escape");
      return character;
    }
    if (letter === "u" || letter === "U") return String.fromCodePoint(Number.parseInt(sequence.slice(2), 16));
    const codes = sequence.split("\\").slice(1);
    return Buffer.from(codes.map((code) => Number(code[0] === "x" ? `0${code}` : `0o${code}`))).toString(bytesAs);
  });
}

function parseNumber(token: string): number | bigint {
  if (token.endsWith("i")) return Number(/^.+?(?<!e)(?=[+-])/.exec(token)?.[0] ?? 0);
  const digits = token.replace(/^[+-]/, "");
  const isNegative = token[0] === "-";
  if (/^(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/.test(digits)) {
    const integer = BigInt(digits.replace(/^0(?=\d)/, "0o"));
    return isNegative ? -integer : integer;
  }
  const [, whole, fraction = "", exponent] = /^0x([\da-f]*)\.?([\da-f]*)p([+-]?\d+)$/.exec(digits) ?? [];
  const float = exponent
    ? Number(`0x${whole}${fraction}`) * 2 ** (Number(exponent) - 4 * fraction.length)
    : Number(digits);
  if (Number.isNaN(float)) throw new TemplateSyntaxError("a number is not valid");
  return isNegative ? -float : float;
}
