import { lookup } from "node:dns";
import type { LookupFunction } from "node:net";
import type Undici from "undici";
import type { Dispatcher } from "undici";
import { remember } from "../core/collections.js";
import { isLinkLocal, proxyFor } from "./http-address.js";

/** PEM texts, for a server with a private authority or one that asks for a client certificate. */
export interface TlsSettings {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly rejectUnauthorized?: boolean;
}

const agents = new Map<string, Dispatcher>();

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

/** In the bundle, a CommonJS package that is loaded on demand has its default export and no other. */
export async function loadUndici(): Promise<typeof Undici> {
  return (await import("undici")).default;
}

export async function agentFor(url: URL, tls: TlsSettings = {}): Promise<Dispatcher> {
  const { Agent, Pool, ProxyAgent } = await loadUndici();
  const proxy = proxyFor(url);
  const timeout = stallSeconds() * 1000;
  const connect = { ...tls, timeout };
  const clientFactory = (origin: URL, options: object): Dispatcher =>
    new Pool(origin, { ...options, headersTimeout: timeout });
  return remember(agents, JSON.stringify([proxy, connect]), () =>
    proxy
      ? new ProxyAgent({ uri: proxy, requestTls: connect, proxyTls: { timeout }, proxyTunnel: false, clientFactory })
      : new Agent({ connect: { ...connect, lookup: guardedLookup } }),
  );
}
