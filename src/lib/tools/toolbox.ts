import { basename, resolve } from "node:path";
import { remember, uniqueBy } from "../collections.js";
import { PrefluxError, ToolNotInstalled } from "../errors.js";
import type { Host } from "../host/host.js";
import { findOnPath, isExecutable } from "../host/programs.js";
import { isAtLeast, parseVersion } from "../version.js";
import { HELM_PINS, installedPath, KUSTOMIZE_PIN, type Pin, variableFor } from "./pins.js";
import { type Program, probeVersion } from "./probe.js";

export interface Tool {
  /** An absolute path. */
  command: string;
  /** Leading arguments: `build` for kustomize, `kustomize` for kubectl, none for helm. */
  args: readonly string[];
  /** Without a `v`. For kubectl, that of the kustomize inside it. */
  version: string;
  major: number;
  /** `PREFLUX_HELM`, `PREFLUX_KUSTOMIZE`, `PATH` or `cache`. */
  foundBy: string;
}

interface Candidate {
  readonly program: Program;
  readonly command: string;
  readonly foundBy: string;
}

// Every Flux 2 release builds with kustomize 5, and helm gained `template --kube-version` in 3.6.
const PROGRAMS: Record<Program, { args: readonly string[]; oldest: string }> = {
  helm: { args: [], oldest: "3.6" },
  kustomize: { args: ["build"], oldest: "5.0" },
  kubectl: { args: ["kustomize"], oldest: "5.0" },
  flux: { args: [], oldest: "0.0" },
};

/** Finds helm and kustomize by their variables, then PATH, then the cache, and installs them as a last resort. */
export class Toolbox {
  /** What a report should say about the programs that were chosen. */
  readonly notes: string[] = [];
  private readonly chosen = new Map<Pin, Promise<Tool>>();
  private readonly versions = new Map<string, Promise<string | undefined>>();
  private lastChoice: Promise<unknown> = Promise.resolve();

  constructor(private readonly host: Host) {}

  kustomize(): Promise<Tool> {
    return this.choose(KUSTOMIZE_PIN, () => this.findKustomize());
  }

  /** Helm 4 can imitate Helm 3, but not the reverse, so Helm 3 replaces Helm 4 only as a last resort. */
  helm(major: 3 | 4): Promise<Tool> {
    return this.choose(HELM_PINS[major], async () => {
      const named = await this.named("helm");
      const candidates = this.helmCandidates();
      const found = named ?? (await this.first(candidates, major)) ?? (await this.first(candidates));
      if (!found || found.major >= major) return found;
      if (named) return this.fallBackTo(found, `Point ${variableFor("helm")} at Helm 4, or unset it.`);
      if (this.host.offline) return this.fallBackTo(found, "Run `preflux tools install` while online.");
      try {
        return await this.install(HELM_PINS[major]);
      } catch (error) {
        if (!(error instanceof PrefluxError)) throw error;
        this.host.log(error.message);
        return this.fallBackTo(found, "Installing Helm 4 failed; put it on PATH.");
      }
    });
  }

  private fallBackTo(helm: Tool, advice: string): Tool {
    this.notes.push(
      `Flux 2.8 and later embed Helm 4, but charts were rendered with Helm ${helm.version}, so the result may differ. ${advice}`,
    );
    return helm;
  }

  /** The tools that a run would use, with the first helm of each major. Installs nothing. Errors go to `onFailure`. */
  async find(
    onFailure?: (error: unknown) => undefined,
  ): Promise<{ kustomize: Tool | undefined; helm: Tool[]; flux: Tool | undefined }> {
    const [kustomize, helm = [], flux] = await Promise.all([
      this.findKustomize().catch(onFailure),
      this.findHelms().catch(onFailure),
      this.first(onPath("flux")),
    ]);
    return { kustomize, helm, flux };
  }

  /** Puts every pinned version in the cache, whatever else is on the machine. */
  async installAll(): Promise<Tool[]> {
    const tools: Tool[] = [];
    for (const pin of [KUSTOMIZE_PIN, HELM_PINS[3], HELM_PINS[4]]) tools.push(await this.pinned(pin));
    return tools;
  }

  /** The pinned version from the cache, which is installed first if it is absent. */
  async pinned(pin: Pin): Promise<Tool> {
    return (await this.first(this.inCache(pin))) ?? this.install(pin);
  }

  /** One choice at a time, so that a helm that is being installed serves the next request too. */
  private choose(pin: Pin, find: () => Promise<Tool | undefined>): Promise<Tool> {
    return remember(this.chosen, pin, () => {
      const choice = this.lastChoice.then(async () => (await find()) ?? this.install(pin));
      this.lastChoice = choice.catch(() => undefined);
      return choice;
    });
  }

  private async findKustomize(): Promise<Tool | undefined> {
    const named = await this.named("kustomize");
    return named ?? this.first([...onPath("kustomize"), ...onPath("kubectl"), ...this.inCache(KUSTOMIZE_PIN)]);
  }

  private async findHelms(): Promise<Tool[]> {
    const named = await this.named("helm");
    if (named) return [named];
    const tools = await Promise.all(this.helmCandidates().map((candidate) => this.usable(candidate)));
    const usable = tools.filter((tool) => tool !== undefined);
    return uniqueBy(usable, (tool) => tool.major);
  }

  private helmCandidates(): Candidate[] {
    return [...onPath("helm"), ...this.inCache(HELM_PINS[4]), ...this.inCache(HELM_PINS[3])];
  }

  private inCache(pin: Pin): Candidate[] {
    const command = installedPath(this.host.cache.directory, pin);
    return isExecutable(command) ? [{ program: pin.program, command, foundBy: "cache" }] : [];
  }

  /**
   * The program named by PREFLUX_HELM or PREFLUX_KUSTOMIZE. Throws if the variable is set and the program is unusable.
   */
  private async named(wanted: Pin["program"]): Promise<Tool | undefined> {
    const variable = variableFor(wanted);
    const value = process.env[variable];
    if (!value) return undefined;
    const refuse = (cause: string): PrefluxError =>
      new PrefluxError(
        `${variable} is ${value}, which ${cause}`,
        `Set it to the path of ${wanted} ${PROGRAMS[wanted].oldest} or later, or unset it and let preflux find one.`,
      );
    const command = (basename(value) === value ? findOnPath(value)[0] : undefined) ?? resolve(value);
    if (!isExecutable(command)) throw refuse("is not an executable file");
    const program = wanted === "kustomize" && basename(command).startsWith("kubectl") ? "kubectl" : wanted;
    const candidate: Candidate = { program, command, foundBy: variable };
    const tool = await this.usable(candidate);
    if (tool) return tool;
    const version = await this.versionOf(candidate);
    throw refuse(version ? `is too old (${wanted} ${version})` : `does not report a ${wanted} version`);
  }

  private async first(candidates: readonly Candidate[], major?: number): Promise<Tool | undefined> {
    for (const candidate of candidates) {
      const tool = await this.usable(candidate);
      if (tool && (major === undefined || tool.major === major)) return tool;
    }
    return undefined;
  }

  private async usable(candidate: Candidate): Promise<Tool | undefined> {
    const { program, command, foundBy } = candidate;
    const version = parseVersion((await this.versionOf(candidate)) ?? "");
    const { args, oldest } = PROGRAMS[program];
    if (!version || !isAtLeast(version, oldest)) return undefined;
    return { command, args, version: version.text, major: version.major, foundBy };
  }

  private versionOf({ program, command }: Candidate): Promise<string | undefined> {
    return remember(this.versions, `${program} ${command}`, () => probeVersion(this.host, program, command));
  }

  private async install(pin: Pin): Promise<Tool> {
    const { program, version } = pin;
    const { args, oldest } = PROGRAMS[program];
    if (this.host.offline) {
      throw new ToolNotInstalled(
        `${program} ${oldest} or later was not found, and nothing is installed when offline`,
        `Put ${program} on PATH, set ${variableFor(program)} to its path, or run \`preflux tools install\` while online.`,
      );
    }
    const { installPin } = await import("./install.js");
    const command = await installPin(this.host, pin);
    this.versions.set(`${program} ${command}`, Promise.resolve(version));
    return { command, args, version, major: Number.parseInt(version, 10), foundBy: "cache" };
  }
}

function onPath(program: Program): Candidate[] {
  return findOnPath(program).map((command) => ({ program, command, foundBy: "PATH" }));
}
