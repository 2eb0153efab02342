import { withoutCredentials } from "../../lib/host/http-address.js";

const HOST = String.raw`(?:[a-z0-9][a-z0-9._-]*|\[[0-9a-f:.]+\])`;
const USER = String.raw`(?:\w[\w.+-]*@)`;
// Strict enough that git and the URL parser cannot disagree about the host, and that nothing reads as an option.
const FORMS = [
  new RegExp(String.raw`^https?://(?:[\w.~%+:=-]*@)?(${HOST}(?::\d+)?)(?:/[^\s\\?#]*)?$`, "i"),
  new RegExp(String.raw`^ssh://${USER}?(${HOST}(?::\d+)?)/(?!-)[^\s\\]+$`, "i"),
  new RegExp(String.raw`^${USER}(${HOST}):(?![-:])[^\s\\]+$`, "i"),
  /^(github\.com):\w[^\s\\]*$/,
];

export interface GitAddress {
  readonly isHttp: boolean;
  readonly hostname: string;
  /** Scheme, host and port. If one URL of a server is unreachable, all are. */
  readonly server: string;
}

/** Throws for all but HTTP(S) and SSH: git would read a path from this machine, and run a helper for `ext::`. */
export function parseGitUrl(url: string): GitAddress {
  const host = FORMS.map((form) => form.exec(url)?.[1]).find((each) => each !== undefined);
  if (!host || /\p{Cc}/u.test(url) || !URL.canParse(`http://${host}`))
    throw new Error(`${withoutCredentials(url)} is not an HTTP(S) or SSH address, and preflux fetches no other`);
  const scheme = /^https?(?=:\/\/)/i.exec(url)?.[0].toLowerCase() ?? "ssh";
  // The parser spells out the other ways of writing an IP address.
  return { isHttp: scheme !== "ssh", hostname: new URL(`http://${host}`).hostname, server: `${scheme}://${host}` };
}
