import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { sha256 } from "../../src/lib/hash.js";
import { chartArchive, type FileContents, tgzOf } from "./archives.js";
import { basic, type Login, startLoopback, testDirectory } from "./loopback.js";

export const CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
export const FLUX_LAYER = "application/vnd.cncf.flux.content.v1.tar+gzip";
export const MANIFEST = "application/vnd.oci.image.manifest.v1+json";

/**
 * The real `docker-registry` until the test ends, for system tests. It sits on a socket file behind a loopback
 * relay, which records requests and can stall or drop them. A login needs `htpasswd`.
 */
export async function startRegistry(login?: Login) {
  const directory = testDirectory();
  const socketPath = join(directory, "socket");
  const passwords = join(directory, "htpasswd");
  if (login) await execa("htpasswd", ["-Bci", passwords, login.username], { input: login.password });
  const config = {
    version: "0.1",
    log: { level: "error", accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: join(directory, "data") } },
    http: { net: "unix", addr: socketPath, relativeurls: true },
    ...(login && { auth: { htpasswd: { realm: "test", path: passwords } } }),
  };
  writeFileSync(join(directory, "config.yml"), JSON.stringify(config));
  const registry = execa("docker-registry", ["serve", join(directory, "config.yml")], { reject: false });
  let ended: string | undefined;
  void registry.then((result) => {
    ended = String(result.message);
  });
  onTestFinished(async () => {
    registry.kill();
    await registry;
  });

  const call = async (method = "GET", path = "", headers: IncomingMessage["headers"] = {}, body?: Buffer) => {
    const request = httpRequest({ socketPath, method, path, headers }).end(body);
    const [response] = (await once(request, "response")) as [IncomingMessage];
    const { "transfer-encoding": _, ...kept } = response.headers as Record<string, string>;
    return { status: response.statusCode, headers: kept, body: Buffer.concat(await response.toArray()) };
  };
  while (!(await call("GET", "/v2/").catch(() => undefined))) {
    if (ended) throw new Error(ended);
    await sleep(25);
  }
  const relay = await startLoopback(({ method, url, headers }, body) => call(method, url, headers, body));

  const upload = async (method: string, path: string, body?: Buffer, type = "application/octet-stream") => {
    const reply = await call(
      method,
      path,
      { "content-type": type, ...(login && { authorization: basic(login) }) },
      body,
    );
    if (Number(reply.status) >= 300) throw new Error(`${method} ${path}: ${reply.status} ${reply.body}`);
    return reply;
  };
  const describe = (mediaType: string, bytes: Buffer) => ({
    mediaType,
    digest: `sha256:${sha256(bytes)}`,
    size: bytes.length,
  });
  const pushBlob = async (repository: string, mediaType: string, bytes: Buffer) => {
    const { headers } = await upload("POST", `/v2/${repository}/blobs/uploads/`);
    await upload("PUT", `${headers.location}&digest=sha256:${sha256(bytes)}`, bytes);
    return describe(mediaType, bytes);
  };
  const pushManifest = async (repository: string, tag: string, manifest: { mediaType: string }) => {
    const bytes = Buffer.from(JSON.stringify({ schemaVersion: 2, ...manifest }));
    await upload("PUT", `/v2/${repository}/manifests/${tag}`, bytes, manifest.mediaType);
    return describe(manifest.mediaType, bytes);
  };
  const pushLayers = async (repository: string, tag: string, contents: [mediaType: string, bytes: Buffer][]) => {
    const config = await pushBlob(repository, "application/vnd.cncf.helm.config.v1+json", Buffer.from("{}"));
    const layers = await Promise.all(contents.map(([mediaType, bytes]) => pushBlob(repository, mediaType, bytes)));
    const manifest = { mediaType: MANIFEST, config, layers };
    return pushManifest(repository, tag, manifest);
  };

  const host = new URL(relay.url).host;
  return {
    ...relay,
    host,
    /** `oci://127.0.0.1:PORT`, which speaks plain HTTP. */
    url: `oci://${host}`,
    pushManifest,
    pushLayers,
    /** Pushes to `charts/NAME`, and returns the manifest's digest. */
    async pushChart(name: string, version: string, files: FileContents = {}, tag = version.replace("+", "_")) {
      return (await pushLayers(`charts/${name}`, tag, [[CHART_LAYER, chartArchive(name, version, files)]])).digest;
    },
    /** As `flux push artifact` does. Returns the manifest's digest. */
    async pushArtifact(repository: string, tag: string, files: FileContents) {
      return (await pushLayers(repository, tag, [[FLUX_LAYER, tgzOf(files)]])).digest;
    },
  };
}
