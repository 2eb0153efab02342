import { BlockList, isIPv4, isIPv6 } from "node:net";
import { orUndefined } from "../errors.js";

function subnets(...ranges: string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const range of ranges) {
    const [network = "", bits] = range.split("/");
    list.addSubnet(network, Number(bits), familyOf(network));
  }
  return (address) =>
    (familyOf(address) === "ipv6" ? isIPv6 : isIPv4)(address) && list.check(address, familyOf(address));
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return address.includes(":") ? "ipv6" : "ipv4";
}

const inLinkLocal = subnets(
  "169.254.0.0/16",
  "fe80::/10",
  "64:ff9b::a9fe:0/112",
  // The metadata services that are not link-local.
  "fd00:ec2::/64",
  "100.100.100.200/32",
);
const inLoopback = subnets("127.0.0.0/8", "::1/128");

/** A URL's host without the brackets of IPv6, a zone or a final dot. */
function bareHost(hostname: string): string {
  return hostname.replace(/^\[|(%.*|\]|\.)$/g, "").toLowerCase();
}

/** Whether a host may be a cloud metadata service, which hands out credentials. preflux never fetches from these. */
export function isLinkLocal(hostname: string): boolean {
  const host = bareHost(hostname);
  return inLinkLocal(host) || host === "metadata.google.internal";
}

export function isLoopback(hostname: string): boolean {
  const host = bareHost(hostname);
  return inLoopback(host) || host === "localhost";
}

/** A URL that is safe to show: no user, password or query, any of which may be a credential. */
export function withoutCredentials(url: URL | string): string {
  const [, scheme = "", rest = ""] = /^((?:git::)?[a-z][a-z0-9+.-]*:\/\/|)(.*)$/is.exec(String(url)) ?? [];
  const [authority = ""] = rest.split(/[/?#]/, 1);
  // A password that was not escaped may hold any character, and then ends at the last `@`.
  const hasLogin = scheme ? /@|:\d*[^\d]/.test(authority.replace(/^\[.*\]/, "")) : /:.*@/.test(authority);
  const withoutQuery = rest.replace(/\?[\w.-]+=.*$/s, "");
  return scheme + (hasLogin ? withoutQuery.replace(/^.*@/s, "") : withoutQuery).replace(/[?#].*$/s, "");
}

/** The proxy that the environment names for a URL, by the rules of Helm and other Go programs. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const proxy = url.protocol === "https:" ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  if (!proxy || isLoopback(url.hostname)) return undefined;
  const exceptions = (env.NO_PROXY || env.no_proxy || "").toLowerCase().split(/[\s,]+/);
  if (exceptions.some((exception) => exception !== "" && covers(exception, url))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

function covers(exception: string, url: URL): boolean {
  const host = bareHost(url.hostname);
  if (exception === "*" || exception === host) return true;
  if (exception.includes("/")) return orUndefined(() => subnets(exception)(host)) ?? false;
  const [, name = "", port] = /^\*?(.*?)(?::(\d+))?$/.exec(exception) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  return name.startsWith(".") ? host.endsWith(name) : host === bareHost(name) || host.endsWith(`.${name}`);
}
