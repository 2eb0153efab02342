import type { Json } from "../core/json.js";

/** Null if it is not JSON. The parser's own message would quote the text, which may be a password. */
export function parseJson(text: Buffer | string | undefined): Json {
  try {
    return JSON.parse(String(text).replace(/^\uFEFF/, "")) as Json;
  } catch {
    return null;
  }
}
