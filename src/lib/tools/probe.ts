import { realpathSync, statSync } from "node:fs";
import { devNull } from "node:os";
import { basename, dirname } from "node:path";
import { orUndefined } from "../errors.js";
import type { Host } from "../host/host.js";
import { run } from "../host/process.js";
import { withScratch } from "../host/scratch.js";

export type Program = "helm" | "kustomize" | "kubectl" | "flux";

const VERSION = /(\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?)/;
const PROBES: Record<Program, { args: string[]; pattern: RegExp }> = {
  helm: { args: ["version", "--short"], pattern: /v(\d+\.\d+(?:\.\d+)?(?:-[0-9A-Za-z.]+)?)/ },
  kustomize: { args: ["version"], pattern: VERSION },
  // What counts is the kustomize inside it.
  kubectl: { args: ["version", "--client", "--output=json"], pattern: /"kustomizeVersion":\s*"v?(\d+\.\d+\.\d+)/ },
  flux: { args: ["--version"], pattern: VERSION },
};

/** Each of the real programs is several times this size. */
const LARGEST_SHIM_BYTES = 4 * 1024 * 1024;
const NO_LAZY_INSTALLS = { MISE_NOT_FOUND_AUTO_INSTALL: "false", AQUA_DISABLE_LAZY_INSTALL: "true" };

/** The version that a program reports, without a `v`. Undefined if it does not run or does not say. */
export async function probeVersion(host: Host, program: Program, file: string): Promise<string | undefined> {
  const key = fingerprint(program, file);
  const known = key && host.cache.getJson<string>(key);
  if (known) return known;
  const { args, pattern } = PROBES[program];
  // A version manager picks by directory, and builds run in a temporary one, not in the checked repository.
  const env = { KUBECONFIG: devNull, ...(host.offline && NO_LAZY_INSTALLS) };
  const result = await withScratch((cwd) => run(file, args, { cwd, env }));
  const version = result.ok ? pattern.exec(result.stdout.toString())?.[1] : undefined;
  if (key && version) host.cache.putJson(key, version);
  return version;
}

/** Undefined for a shim or wrapper script, which stays the same while the program behind it changes. */
function fingerprint(program: Program, file: string): string | undefined {
  return orUndefined(() => {
    const real = realpathSync.native(file);
    const { size, mtimeMs } = statSync(real);
    const isShim =
      size <= LARGEST_SHIM_BYTES || !basename(real).includes(program) || basename(dirname(real)) === "shims";
    return isShim ? undefined : JSON.stringify(["tool version", program, real, size, mtimeMs]);
  });
}
