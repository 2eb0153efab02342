import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { errorMessage, PrefluxError } from "../errors.js";
import type { Host } from "../host/host.js";
import { run } from "../host/process.js";
import { findOnPath, isExecutable } from "../host/programs.js";
import { withScratch } from "../host/scratch.js";
import { executableName, installedPath, type Pin, variableFor } from "./pins.js";
import { probeVersion } from "./probe.js";
import { downloadRelease } from "./release.js";

interface Installer {
  readonly name: string;
  /** Downloads the program into `scratch` and returns its path. */
  readonly fetch: (scratch: string) => Promise<string>;
}

const CONDA_PACKAGES = { helm: "kubernetes-helm", kustomize: "kustomize" } as const;
const CONDA_SECONDS = 600;
const PARTIAL = "partial-";
const HOUR = 3_600_000;

/**
 * Installs a pinned version into the cache and returns its path. The program gets its name by one rename, once it has
 * run, so concurrent runs need no lock and a kill leaves nothing that another run would pick up.
 */
export async function installPin(host: Host, pin: Pin): Promise<string> {
  const target = installedPath(host.cache.directory, pin);
  const title = `${pin.program} ${pin.version}`;
  const alternative = `put ${pin.program} on PATH, or set ${variableFor(pin.program)} to its path`;
  const staging = makeStaging(dirname(target), alternative);
  const discardStaging = (): void => fs.rmSync(staging, { recursive: true, force: true, maxRetries: 3 });
  process.once("exit", discardStaging);
  const failures: string[] = [];
  try {
    for (const { name, fetch } of installersFor(pin)) {
      host.progress(`Installing ${title} from ${name}`);
      try {
        const staged = join(staging, basename(target));
        await withScratch(async (scratch) => fs.copyFileSync(await fetch(scratch), staged));
        fs.chmodSync(staged, 0o755);
        const version = await probeVersion(host, pin.program, staged);
        if (version !== pin.version) throw new Error(version ? `it gave version ${version}` : "it does not run here");
        publish(staged, target);
        host.log(`Installed ${title} from ${name} in ${dirname(target)}`);
        return target;
      } catch (error) {
        failures.push(`from ${name}: ${errorMessage(error)}`);
      }
    }
  } finally {
    process.off("exit", discardStaging);
    discardStaging();
  }
  throw new PrefluxError(
    `cannot install ${title} ${failures.join("; nor ")}`,
    `Check the network and HTTPS_PROXY, name a mirror in ${variableFor(pin.program)}_MIRROR, ${alternative}.`,
  );
}

function installersFor(pin: Pin): Installer[] {
  const [mamba] = [...findOnPath("micromamba"), ...findOnPath("mamba")];
  const release: Installer = { name: "its release archive", fetch: (scratch) => downloadRelease(pin, scratch) };
  if (!mamba) return [release];
  return [{ name: "conda-forge", fetch: (scratch) => fetchWithMamba(mamba, pin, scratch) }, release];
}

/** Both programs are self-contained, so the one file is all that is kept of the environment. */
async function fetchWithMamba(mamba: string, { program, version }: Pin, scratch: string): Promise<string> {
  const prefix = join(scratch, "environment");
  const options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix", prefix];
  const result = await run(mamba, ["create", ...options, `${CONDA_PACKAGES[program]}==${version}`], {
    cwd: scratch,
    env: { MAMBA_REGISTER_ENVS: "false", CONDA_REGISTER_ENVS: "false" },
    seconds: CONDA_SECONDS,
  });
  if (!result.ok) throw new Error(`${basename(mamba)} failed (${result.stderr.split("\n").at(-1)?.trim()})`);
  const candidates = ["bin", join("Library", "bin"), "Scripts"].map((bin) =>
    join(prefix, bin, executableName(program)),
  );
  const file = candidates.find(isExecutable);
  if (!file) throw new Error(`the package holds no ${program}`);
  return file;
}

/** Makes a directory beside the target, so that the rename stays on one file system. Removes stale ones first. */
function makeStaging(directory: string, alternative: string): string {
  try {
    fs.mkdirSync(directory, { recursive: true, mode: 0o700 });
    for (const name of fs.readdirSync(directory).filter((each) => each.startsWith(PARTIAL))) {
      const age = Date.now() - (fs.statSync(join(directory, name), { throwIfNoEntry: false })?.mtimeMs ?? 0);
      if (age > HOUR) fs.rmSync(join(directory, name), { recursive: true, force: true });
    }
    return fs.mkdtempSync(join(directory, PARTIAL));
  } catch (error) {
    throw new PrefluxError(
      `cannot install into ${directory}: ${errorMessage(error)}`,
      `Point PREFLUX_CACHE_DIR at a writable directory, ${alternative}.`,
    );
  }
}

function publish(staged: string, target: string): void {
  try {
    fs.renameSync(staged, target);
  } catch (error) {
    // Windows will not replace a program that another run has just installed and started.
    if (!isExecutable(target)) throw error;
  }
}
