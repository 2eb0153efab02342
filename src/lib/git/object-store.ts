import { spawnSync } from "node:child_process";
import { lazy } from "../collections.js";
import { PrefluxError } from "../errors.js";
import { childEnvironment, run } from "../host/process.js";
import { findOnPath } from "../host/programs.js";
import { LIMITS } from "../limits.js";
import { fetchMissingBlobs, promisorRemote } from "./partial-clone.js";
import { type BlobStore, OversizedFile } from "./tree.js";

export interface GitInvocation {
  readonly cwd: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

/** Blobs of one repository, read in batches and kept for the run. */
export class ObjectStore implements BlobStore {
  private readonly git: GitInvocation;
  private readonly blobs = new Map<string, Buffer | "oversized">();
  private readonly loading = new Map<string, Promise<void>>();
  private readonly promisor: () => Promise<string | undefined>;

  /** With `mayFetch`, the blobs that a partial clone lacks are fetched in batches too. */
  constructor(git: GitInvocation, mayFetch = false) {
    this.git = git;
    this.promisor = lazy(async () => (mayFetch ? promisorRemote(git) : undefined));
  }

  read(id: string): Buffer {
    const blob = this.blobs.get(id) ?? this.readAlone(id);
    this.blobs.set(id, blob);
    if (blob === "oversized") throw new OversizedFile();
    return blob;
  }

  async preload(ids: readonly string[]): Promise<void> {
    const absent = [...new Set(ids)].filter((id) => !this.blobs.has(id));
    const unasked = absent.filter((id) => !this.loading.has(id));
    if (unasked.length > 0) {
      const batch = this.fetchAndLoad(unasked);
      for (const id of unasked) this.loading.set(id, batch);
    }
    await Promise.all(new Set(absent.map((id) => this.loading.get(id))));
  }

  private async fetchAndLoad(ids: readonly string[]): Promise<void> {
    const remote = await this.promisor();
    if (remote) await fetchMissingBlobs(this.git, remote, ids);
    await this.loadBatch(ids);
  }

  private async loadBatch(ids: readonly string[]): Promise<void> {
    const { cwd, args, env } = this.git;
    const input = `${ids.join("\n")}\n`;
    const { stdout, ok } = await run("git", [...args, "cat-file", "--batch", "--buffer"], { cwd, env, input });
    let at = 0;
    for (const [index, id] of ids.entries()) {
      const headerEnd = stdout.indexOf(10, at);
      const size = Number(stdout.toString("latin1", at, Math.max(at, headerEnd)).split(" ")[2]);
      const end = headerEnd + 1 + size;
      if (size > LIMITS.fileBytes) this.blobs.set(id, "oversized");
      else if (end <= stdout.length) this.blobs.set(id, stdout.subarray(headerEnd + 1, end));
      if (!ok && !(end <= stdout.length)) {
        // The output was cut at its limit. What is left goes into a batch of its own.
        const rest = ids.slice(this.blobs.has(id) || index === 0 ? index + 1 : index);
        return rest.length > 0 && stdout.length > 0 ? this.loadBatch(rest) : undefined;
      }
      at = Number.isNaN(size) ? headerEnd + 1 : end + 1;
    }
  }

  private readAlone(id: string): Buffer | "oversized" {
    const { cwd, args, env } = this.git;
    const [git] = findOnPath("git");
    if (!git) throw new PrefluxError("git is not on PATH", "Install Git, and put it on PATH.");
    const result = spawnSync(git, [...args, "cat-file", "blob", id], {
      cwd,
      env: { ...childEnvironment(), ...env },
      maxBuffer: LIMITS.fileBytes,
      timeout: LIMITS.processSeconds * 1000,
    });
    if (result.error && "code" in result.error && result.error.code === "ENOBUFS") return "oversized";
    if (result.status === 0) return result.stdout;
    throw new PrefluxError(
      `Git cannot read the object ${id}: ${result.stderr?.toString().trim()}`,
      "In a partial clone, run once without --offline so that Git can fetch it; otherwise run `git fsck`.",
    );
  }
}
