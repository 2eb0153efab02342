import type { Json } from "../../lib/json.js";

/** Null if it is not JSON. The parser's own message would quote the text, which may be a password. */
export function parseJson(bytes: Uint8Array | undefined): Json {
  try {
    return JSON.parse(new TextDecoder().decode(bytes)) as Json;
  } catch {
    return null;
  }
}
