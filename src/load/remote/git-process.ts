import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

import { orUndefined } from "../../lib/errors.js";
import { stallSeconds } from "../../lib/host/http-agent.js";
import { credentialHelperTokens, type RunResult, run } from "../../lib/host/process.js";
import { formatBytes, LIMITS } from "../../lib/limits.js";

const FETCH_SECONDS = 300;

const ENVIRONMENT = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
  GIT_ALLOW_PROTOCOL: "http:https:ssh",
  LC_ALL: "C",
  LANGUAGE: "",
};

const SETTINGS = [
  "credential.interactive=false",
  "core.hooksPath=",
  // A redirect would get round the check of the address, so the caller follows it instead.
  "http.followRedirects=false",
  // One pack, whose size can be watched.
  "fetch.unpackLimit=1",
  "gc.auto=0",
  "maintenance.auto=false",
];

/** Runs a git command that contacts a server, in the bare repository `directory`. Neither git nor ssh may prompt. */
export async function runNetworkGit(git: string, directory: string, args: readonly string[]): Promise<RunResult> {
  const started = Date.now();
  let [lastActive, lastBytes] = [started, 0];
  // Git counts as active while it prints something or its pack grows.
  const watch = (outputBytes: number): string | undefined => {
    const [now, size] = [Date.now(), packBytes(directory)];
    if (size > LIMITS.downloadBytes) return `it is larger than the limit of ${formatBytes(LIMITS.downloadBytes)}`;
    if (size + outputBytes !== lastBytes) [lastActive, lastBytes] = [now, size + outputBytes];
    const isStalled = now - lastActive > Math.ceil(stallSeconds()) * 1000;
    return isStalled || now - started > FETCH_SECONDS * 1000 ? "it timed out" : undefined;
  };
  const command = [...SETTINGS.flatMap((setting) => ["-c", setting]), "--git-dir=.", ...args];
  const env = { ...credentialHelperTokens(), ...ENVIRONMENT };
  const result = await run(git, command, { cwd: directory, env, seconds: 2 * FETCH_SECONDS, detached: true, watch });
  return result.interrupted ? { ...result, stderr: result.stderr.replace(`${git} `, "") } : result;
}

function packBytes(directory: string): number {
  const packs = join(directory, "objects", "pack");
  // Git may rename a file while the directory is being read.
  return orUndefined(() => readdirSync(packs).reduce((sum, name) => sum + statSync(join(packs, name)).size, 0)) ?? 0;
}
