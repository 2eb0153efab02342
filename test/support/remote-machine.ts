import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { Cache } from "../../src/lib/host/cache.js";
import { type Fetched, Remote } from "../../src/load/remote/remote.js";
import { type FileContents, writeContents } from "./archives.js";
import { testDirectory } from "./loopback.js";

/** Sets variables until the test ends. */
export function setEnvironment(variables: Record<string, string | undefined>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A user's machine with an empty cache and no credentials, until the test ends. */
export function freshMachine() {
  const home = testDirectory();
  setEnvironment({
    HELM_REPOSITORY_CONFIG: undefined,
    HELM_REGISTRY_CONFIG: undefined,
    HELM_CONFIG_HOME: join(home, "helm"),
    DOCKER_CONFIG: join(home, "docker"),
    GIT_CONFIG_GLOBAL: join(home, "gitconfig"),
    GIT_CONFIG_NOSYSTEM: "1",
  });
  const logged: string[] = [];
  const host = (offline = false) => ({
    cache: new Cache(join(home, "cache")),
    offline,
    log: (message: string) => void logged.push(message),
    progress: () => {},
  });
  return {
    home,
    logged,
    host,
    /** Each is a new run, with the same cache. */
    online: () => new Remote(host()),
    offline: () => new Remote(host(true)),
    /** Writes under `home`: `helm/repositories.yaml`, `docker/config.json`, `gitconfig`. */
    write: (files: FileContents) => writeContents(home, files),
  };
}

export async function fetched<Value>(answer: Promise<Fetched<Value>>) {
  const result = await answer;
  if (result.status !== "ok") throw new Error(`${result.status}: ${result.reason}`);
  return result.value;
}

/** `ok`, or the status and the reason. */
export async function outcome(answer: Promise<Fetched<unknown>>) {
  const result = await answer;
  return result.status === "ok" ? "ok" : `${result.status}: ${result.reason}`;
}
