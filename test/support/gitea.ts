// A real Gitea on loopback, with one user. It needs `gitea` on PATH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import os from "node:os";
import path from "node:path";
import { execa } from "execa";
import { vi } from "vitest";
import { basic } from "./loopback.js";

export const USER = { username: "shop", password: "only-on-loopback" };
const PATIENCE = { timeout: 120_000, interval: 200 };

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

const settings = (home: string, port: number) => `\
WORK_PATH = ${home}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$100$32
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
`;

export async function startGitea() {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "preflux-gitea-"));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const config = ["--config", path.join(home, "app.ini")];
  fs.writeFileSync(config[1], settings(home, port));
  const options = { cwd: home, env: { ...process.env, HOME: home } };
  const server = spawn("gitea", ["web", ...config], { ...options, stdio: "ignore" });
  const exited = once(server, "exit");

  async function stop() {
    server.kill("SIGKILL");
    await exited;
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }

  async function send(method: string, route: string, body?: object, headers = {}) {
    const all = { "content-type": "application/json", ...headers };
    const response = await fetch(url + route, { method, headers: all, body: body && JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${route}: ${response.status} ${text}`);
    return response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  }
  const api = (method: string, route: string, body?: object) =>
    send(method, `/api/v1${route}`, body, { authorization: basic(USER) });

  /** Registers as a runner of the repository. The result waits for the next job, as a runner does. */
  async function registerRunner(repository: string, labels: string[]) {
    const service = "/api/actions/runner.v1.RunnerService";
    const { token } = await api("POST", `/repos/${repository}/actions/runners/registration-token`);
    const { runner } = await send("POST", `${service}/Register`, { name: "test", token, labels });
    const headers = { "x-runner-uuid": runner.uuid, "x-runner-token": runner.token };
    return () => vi.waitUntil(async () => (await send("POST", `${service}/FetchTask`, {}, headers)).task, PATIENCE);
  }

  try {
    await Promise.race([vi.waitFor(() => send("GET", "/api/healthz"), PATIENCE), exited]);
    const user = ["--username", USER.username, "--password", USER.password, "--email", "shop@example.com"];
    await execa("gitea", ["admin", "user", "create", ...user, "--must-change-password=false", ...config], options);
  } catch (error) {
    await stop().catch(() => {});
    throw error;
  }
  const tokenWith = async (...scopes: string[]): Promise<string> =>
    (await api("POST", `/users/${USER.username}/tokens`, { name: crypto.randomUUID(), scopes })).sha1;
  return { url, api, tokenWith, registerRunner, stop };
}
