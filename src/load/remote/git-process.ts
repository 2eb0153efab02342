import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { stallSeconds } from "../../lib/host/http-agent.js";
import { childEnvironment, credentialHelperTokens, type RunResult } from "../../lib/host/process.js";
import { formatBytes, LIMITS } from "../../lib/limits.js";

const FETCH_SECONDS = 300;
const HAS_PROCESS_GROUPS = process.platform !== "win32";

const NEVER_PROMPT = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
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

/**
 * Runs a git command that talks to a server, in the bare repository `directory`. It gets a session of its own, so
 * ssh has no terminal to ask questions on, and stopping it also stops the helpers that hold its connection.
 */
export async function runNetworkGit(git: string, directory: string, args: readonly string[]): Promise<RunResult> {
  const stall = Math.ceil(stallSeconds());
  const child = execa(git, [...SETTINGS.flatMap((setting) => ["-c", setting]), "--git-dir=.", ...args], {
    cwd: directory,
    env: {
      ...childEnvironment(),
      ...credentialHelperTokens(),
      ...NEVER_PROMPT,
      GIT_ALLOW_PROTOCOL: "http:https:ssh",
      LC_ALL: "C",
      LANGUAGE: "",
    },
    extendEnv: false,
    detached: HAS_PROCESS_GROUPS,
    stdin: "ignore",
    encoding: "buffer",
    maxBuffer: LIMITS.processOutputBytes,
    reject: false,
  });
  const stop = (): void => {
    try {
      if (HAS_PROCESS_GROUPS && child.pid) process.kill(-child.pid, "SIGKILL");
      else child.kill();
    } catch {
      // It has just ended.
    }
    child.stdout.destroy();
    child.stderr.destroy();
  };

  // Output, progress messages and a growing pack are the signs of life.
  const started = Date.now();
  let [lastSign, lastSize] = [started, 0];
  let interruption: string | undefined;
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", () => {
      lastSign = Date.now();
    });
  }
  const watch = setInterval(() => {
    const size = packBytes(directory);
    if (size !== lastSize) [lastSign, lastSize] = [Date.now(), size];
    if (size > LIMITS.downloadBytes)
      interruption = `it is larger than the limit of ${formatBytes(LIMITS.downloadBytes)}`;
    else if (Date.now() - lastSign > stall * 1000 || Date.now() - started > FETCH_SECONDS * 1000)
      interruption = "it timed out";
    if (interruption) stop();
  }, 250);
  process.once("exit", stop);
  const result = await child;
  process.off("exit", stop);
  clearInterval(watch);
  return {
    ok: !result.failed && !interruption,
    stdout: Buffer.from(result.stdout ?? []),
    stderr: interruption ?? Buffer.from(result.stderr ?? []).toString(),
    interrupted: interruption !== undefined,
  };
}

function packBytes(directory: string): number {
  const packs = join(directory, "objects", "pack");
  try {
    return readdirSync(packs).reduce((sum, name) => sum + statSync(join(packs, name)).size, 0);
  } catch {
    // Git renamed a file meanwhile.
    return 0;
  }
}
