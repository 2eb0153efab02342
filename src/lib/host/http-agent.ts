import { lookup } from "node:dns";
import { readFileSync } from "node:fs";
import type { LookupFunction } from "node:net";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import type Undici from "undici";
import type { Dispatcher } from "undici";
import { boundedMemo, remember } from "../collections.js";
import { orUndefined } from "../errors.js";
import { isLinkLocal, proxyFor } from "./http-address.js";

/** PEM texts, for a server with a private authority or one that asks for a client certificate. */
export interface TlsSettings {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly rejectUnauthorized?: boolean;
}

/** Node's own 250 ms for each address of a host is less than a distant server or one lost packet takes. */
const HANDSHAKE_MILLISECONDS = 2000;

/** An agent that is dropped needs no closing: its requests finish, and its idle sockets time out. */
const agents = boundedMemo<string, Dispatcher>(20);

/** How long a server may stay silent. */
export function stallSeconds(): number {
  const seconds = Number(process.env.PREFLUX_NETWORK_TIMEOUT);
  return seconds > 0 ? Math.min(seconds, 3600) : 20;
}

/** Checks the very addresses that the socket will use, so a name cannot change between the check and the use. */
const guardedLookup: LookupFunction = (hostname, options, callback) => {
  lookup(hostname, options, (error, found, family) => {
    const addresses = typeof found === "string" ? [found] : (found ?? []).map(({ address }) => address);
    const refusal = addresses.some(isLinkLocal) ? new Error("its address is link-local") : null;
    callback(error ?? refusal, found, family);
  });
};

/** Helm trusts SSL_CERT_FILE, and Node does not. Setting `ca` replaces Node's own CAs, so they are added back. */
function trustingCertFile(tls: TlsSettings): SecureContext | undefined {
  const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = process.env;
  if (tls.ca || !SSL_CERT_FILE) return undefined;
  // As in Go, a file that cannot be read is ignored.
  const read = (file = ""): string | [] => orUndefined(() => readFileSync(file, "utf8")) ?? [];
  const ca = [...rootCertificates, ...[SSL_CERT_FILE, NODE_EXTRA_CA_CERTS].flatMap(read)];
  return createSecureContext({ ...tls, ca });
}

/** In the bundle, a CommonJS package that is loaded on demand has its default export and no other. */
export async function loadUndici(): Promise<typeof Undici> {
  return (await import("undici")).default;
}

export async function agentFor(url: URL, tls: TlsSettings = {}): Promise<Dispatcher> {
  const { Agent, Pool, ProxyAgent } = await loadUndici();
  const proxy = proxyFor(url);
  const timeout = stallSeconds() * 1000;
  const socket = { timeout, autoSelectFamilyAttemptTimeout: HANDSHAKE_MILLISECONDS };
  const clientFactory = (origin: URL, options: object): Dispatcher =>
    new Pool(origin, { ...options, headersTimeout: timeout });
  return remember(agents, JSON.stringify([proxy, tls, timeout, process.env.SSL_CERT_FILE]), () => {
    const connect = { ...socket, ...tls, secureContext: trustingCertFile(tls) };
    if (!proxy) return new Agent({ connect: { ...connect, lookup: guardedLookup } });
    const proxyTls = { ...socket, secureContext: trustingCertFile({}) };
    return new ProxyAgent({ uri: proxy, requestTls: connect, proxyTls, proxyTunnel: false, clientFactory });
  });
}
