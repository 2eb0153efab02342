import { once } from "node:events";
import { connect } from "node:net";
import { Worker } from "node:worker_threads";
import { expect, onTestFinished, test, vi } from "vitest";
import { HttpClient } from "../../src/lib/host/http.js";
import { setEnvironment } from "../support/remote-machine.js";

// Node limits the time of a handshake only if the host has another address.
vi.mock("node:dns", () => ({
  lookup: (_name, _options, callback) =>
    callback(null, [
      { address: "127.0.0.1", family: 4 },
      { address: "::1", family: 6 },
    ]),
}));

const BUSY_SERVER = `
  const server = require("node:http").createServer((_, response) => response.end());
  server.listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => {
    require("node:worker_threads").parentPort.postMessage(server.address().port);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 900);
  });`;

// While the backlog is full, Linux drops a handshake, and the client repeats it a second later.
test.runIf(process.platform === "linux")("a slow handshake does not make a host count as down", async () => {
  setEnvironment({ HTTP_PROXY: "", http_proxy: "" });
  const worker = new Worker(BUSY_SERVER, { eval: true });
  const [port] = await once(worker, "message");
  const backlog = [connect(port, "127.0.0.1"), connect(port, "127.0.0.1")];
  onTestFinished(async () => {
    for (const socket of backlog) socket.destroy();
    await worker.terminate();
  });
  await Promise.all(backlog.map((socket) => once(socket, "connect")));
  expect((await new HttpClient(false).request(new URL(`http://localhost:${port}`))).status).toBe(200);
});
