import { generateKeyPairSync, randomUUID } from "node:crypto";
import fs from "node:fs";
import https from "node:https";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";

const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const ATTEMPTS = 1200;

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => net.createServer());
  await Promise.all(servers.map((server) => new Promise((resolve) => server.listen(0, "127.0.0.1", resolve))));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => new Promise((resolve) => server.close(resolve))));
  return ports;
}

/** The manifests of every component, from the `flux` on PATH. */
export async function exportFlux() {
  const extra = "--components-extra=image-reflector-controller,image-automation-controller,source-watcher";
  return (await execa("flux", ["install", "--export", extra])).stdout;
}

/** A real kube-apiserver and etcd on loopback, both found on PATH. Each of `users` has its name as its token. */
export async function startApiServer({ users = [] } = {}) {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "preflux-api-server-"));
  const at = (...names) => path.join(directory, ...names);
  const [clientPort, peerPort, port] = await freePorts(3);
  const [clientUrl, peerUrl] = [clientPort, peerPort].map((each) => `http://127.0.0.1:${each}`);
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  fs.writeFileSync(at("sa.key"), privateKey.export({ type: "pkcs1", format: "pem" }));
  fs.writeFileSync(
    at("tokens.csv"),
    [`${token},admin,admin,system:masters`, ...users.map((name) => `${name},${name},${name}`), ""].join("\n"),
  );
  const audited = { level: "Metadata", users, omitStages: ["RequestReceived"] };
  const rules = [users.length > 0 ? audited : { level: "None" }];
  fs.writeFileSync(at("audit-policy.json"), JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules }));

  let failure: string | undefined;
  const start = (command, flags) => {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const child = execa(command, args, { reject: false, stdout: "ignore", killSignal: "SIGKILL" });
    child.then((result) => {
      failure ??= `${command} is needed on PATH and must keep running: ${result.shortMessage}\n${result.stderr?.slice(-2000)}`;
    });
    return child;
  };
  const children = [
    start("etcd", {
      "data-dir": at("etcd"),
      "listen-client-urls": clientUrl,
      "advertise-client-urls": clientUrl,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "initial-cluster": `default=${peerUrl}`,
    }),
    start("kube-apiserver", {
      "etcd-servers": clientUrl,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": port,
      "endpoint-reconciler-type": "none",
      "cert-dir": at("certs"),
      "token-auth-file": at("tokens.csv"),
      "authorization-mode": "RBAC",
      "service-account-issuer": "https://kubernetes.default.svc",
      "service-account-key-file": at("sa.key"),
      "service-account-signing-key-file": at("sa.key"),
      "service-cluster-ip-range": "10.0.0.0/24",
      "allow-privileged": true,
      "audit-policy-file": at("audit-policy.json"),
      "audit-log-path": at("audit.log"),
    }),
  ];

  let agent: https.Agent | undefined;
  function request(method, url, body?, type = "application/json") {
    agent ??= new https.Agent({ keepAlive: true, ca: fs.readFileSync(at("certs", "apiserver.crt")) });
    const headers = { authorization: `Bearer ${token}`, "content-type": type };
    return new Promise((resolve, reject) => {
      const sent = https.request({ host: "127.0.0.1", port, path: url, method, headers, agent }, async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        resolve({
          ok: response.statusCode < 300,
          body: text.startsWith("{") ? JSON.parse(text) : { message: text },
          warning: response.headers.warning ?? "",
        });
      });
      sent.on("error", reject).end(body && JSON.stringify(body));
    });
  }

  async function until(what, holds) {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (failure) throw new Error(failure);
      if (await holds()) return;
      await sleep(100);
    }
    throw new Error(`Gave up waiting until ${what}`);
  }

  async function stop() {
    agent?.destroy();
    for (const child of children) child.kill();
    await Promise.all(children);
    fs.rmSync(directory, { recursive: true, force: true });
  }

  async function isReady() {
    try {
      return (await request("GET", "/readyz")).ok && (await request("GET", "/api/v1/namespaces/default")).ok;
    } catch {
      // The certificate may have been read while it was being written.
      agent = undefined;
      return false;
    }
  }

  await until("the API server is ready", isReady).catch(async (error) => {
    await stop();
    throw error;
  });

  return {
    stop,
    request,
    cluster: { server: `https://127.0.0.1:${port}`, "certificate-authority": at("certs", "apiserver.crt") },
    /** Every request of `users` so far. */
    auditLog: () =>
      fs
        .readFileSync(at("audit.log"), "utf8")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    get: async (url) => (await request("GET", url)).body,

    /** Makes these the only CRDs. */
    async useCrds(crds) {
      await request("DELETE", CRDS);
      await until("the old CRDs are gone", async () => (await request("GET", CRDS)).body.items.length === 0);
      for (const crd of crds) {
        const { ok, body } = await request("POST", CRDS, crd);
        if (!ok) throw new Error(body.message);
      }
      for (const { spec } of crds) {
        const url = `/apis/${spec.group}/${spec.versions.find((each) => each.storage).name}/${spec.names.plural}`;
        await until(`${url} is served`, async () => (await request("GET", url)).ok);
      }
    },

    /** Server-side apply as a dry run, which is how kustomize-controller first tries an object. */
    apply(object, plural) {
      const { namespace, name } = object.metadata;
      const root = object.apiVersion === "v1" ? "api" : "apis";
      const url = `/${root}/${object.apiVersion}/namespaces/${namespace}/${plural}/${encodeURIComponent(name)}`;
      return request("PATCH", `${url}?fieldManager=test&force=true&dryRun=All`, object, "application/apply-patch+yaml");
    },
  };
}
