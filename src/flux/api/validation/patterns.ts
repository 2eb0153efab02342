import { boundedMemo, remember } from "../../../lib/collections.js";
import { orUndefined } from "../../../lib/errors.js";
import { isFluxPattern } from "../../tables/releases.js";

type Matcher = (text: string) => boolean;

const matchers = boundedMemo<string, Promise<Matcher>>(1000);

async function compile(pattern: string): Promise<Matcher> {
  if (isFluxPattern(pattern)) {
    const expression = new RegExp(pattern);
    return (text) => expression.test(text);
  }
  // A CRD's pattern is written for Go: JavaScript reads some differently, and may backtrack for ever on others.
  const { RE2JS } = await import("re2js");
  const expression = orUndefined(() => RE2JS.compile(pattern));
  return (text) => expression?.matcher(text).find() ?? true;
}

/** Whether Go would find `pattern` in `text`. A pattern that does not compile rejects nothing. */
export async function matchesPattern(pattern: string, text: string): Promise<boolean> {
  return (await remember(matchers, pattern, () => compile(pattern)))(text);
}
