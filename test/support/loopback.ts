// What the loopback servers share: starting, recording, passwords and faults.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export interface Login {
  username: string;
  password: string;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: Buffer | string;
}

/** `stall` and `drop` strike halfway through the body; `silence` sends nothing at all. */
export type Fault = "stall" | "drop" | "silence" | Reply;

export interface Loopback {
  /** `http://127.0.0.1:PORT` */
  url: string;
  requests: { method: string; path: string; authorization: string | undefined }[];
  /** Makes the next `times` requests whose path matches go wrong. */
  fail(path: RegExp, fault: Fault, times?: number): void;
  heal(): void;
  stop(): Promise<void>;
}

export function basic({ username, password }: Login) {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

/** Call inside a test; the server stops when the test ends. */
export async function startLoopback(
  answer: (request: IncomingMessage, body: Buffer) => Reply | Promise<Reply>,
  login?: Login,
): Promise<Loopback> {
  const requests: Loopback["requests"] = [];
  let faults: { path: RegExp; fault: Fault; times: number }[] = [];

  const respond = async (request: IncomingMessage, response: ServerResponse) => {
    const { method = "", url: path = "", headers } = request;
    requests.push({ method, path, authorization: headers.authorization });
    const planned = faults.find((each) => each.times > 0 && each.path.test(path));
    if (planned) planned.times--;
    const fault = planned?.fault;
    if (fault === "silence") return;
    let reply: Reply;
    if (typeof fault === "object") reply = fault;
    else if (login && headers.authorization !== basic(login))
      reply = { status: 401, headers: { "www-authenticate": 'Basic realm="test"' } };
    else reply = await answer(request, Buffer.concat(await request.toArray()));
    const body = Buffer.from(reply.body ?? "");
    response.writeHead(reply.status ?? 200, { "content-length": body.length, ...reply.headers });
    if (typeof fault !== "string") response.end(body);
    else response.write(body.subarray(0, body.length >> 1), () => fault === "drop" && response.destroy());
  };

  const server = createServer((request, response) => respond(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => {
    server.closeAllConnections();
    return new Promise<void>((resolve) => server.close(() => resolve()));
  };
  onTestFinished(stop);
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    fail: (path, fault, times = Infinity) => void faults.push({ path, fault, times }),
    heal: () => {
      faults = [];
    },
    stop,
  };
}

/** Serves `files`, which may change meanwhile, by URL path. */
export function startFileServer(files: Map<string, Buffer | string>, login?: Login) {
  return startLoopback(({ url = "" }) => {
    const body = files.get(url.split("?")[0] ?? "");
    return body === undefined ? { status: 404 } : { body };
  }, login);
}

/** A directory that is removed when the test ends. */
export function testDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "preflux-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}
