import { createCipheriv, createDecipheriv, hash, randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import { dirname, isAbsolute, join, resolve, sep } from "node:path";
import { orUndefined } from "../errors.js";
import { LIMITS } from "../limits.js";

const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const HOUR = 3_600_000;

export function cacheDirectory(env: NodeJS.ProcessEnv = process.env): string {
  if (env.PREFLUX_CACHE_DIR) return resolve(env.PREFLUX_CACHE_DIR);
  const platformCache = process.platform === "win32" ? env.LOCALAPPDATA : undefined;
  // A relative path would lead into the checked repository, which could then supply the tools and the bytecode.
  const named = [env.XDG_CACHE_HOME, platformCache].find((path) => path && isAbsolute(path));
  return join(named ?? join(homeDirectory(), ".cache"), "preflux");
}

/** A container's user may have no home. The root directory is used then, and the cache is simply not writable. */
function homeDirectory(): string {
  const home = orUndefined(os.homedir);
  return home && isAbsolute(home) ? home : sep;
}

/**
 * A bounded store on disk that may lose any entry at any time, and never fails a run.
 *
 * Each entry is encrypted with a digest of its key and filed under another. The key of a build or render names the
 * content of all its inputs, so only someone who already has those can read a Secret in the output. A damaged entry
 * fails authentication and counts as a miss.
 */
export class Cache {
  private readonly entries: string;
  private bytesWritten = 0;

  constructor(
    readonly directory: string,
    private readonly maxBytes: number = LIMITS.cacheBytes,
  ) {
    this.entries = join(directory, "entries");
  }

  isEmpty(): boolean {
    return !fs.existsSync(this.entries);
  }

  get(key: string): Buffer | undefined {
    const { file, secret } = this.slot(key);
    return orUndefined(() => {
      const sealed = fs.readFileSync(file);
      const nonce = sealed.subarray(0, NONCE_BYTES);
      const decipher = createDecipheriv("aes-256-gcm", secret, nonce, { authTagLength: TAG_BYTES });
      decipher.setAuthTag(sealed.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      const content = decipher.update(sealed.subarray(NONCE_BYTES + TAG_BYTES));
      decipher.final();
      return content;
    });
  }

  put(key: string, content: Uint8Array): void {
    const { file, secret } = this.slot(key);
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", secret, nonce);
    const body = Buffer.concat([cipher.update(content), cipher.final()]);
    const partial = `${file}.${nonce.toString("hex")}`;
    try {
      fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      fs.writeFileSync(partial, Buffer.concat([nonce, cipher.getAuthTag(), body]));
      fs.renameSync(partial, file);
      this.bytesWritten += body.length;
    } catch {
      orUndefined(() => fs.unlinkSync(partial));
    }
  }

  /** An entry that `putJson` wrote. The key must change whenever the shape of `Value` does. */
  getJson<Value>(key: string): Value | undefined {
    const content = this.get(key);
    return content && (JSON.parse(content.toString()) as Value);
  }

  putJson(key: string, value: unknown): void {
    this.put(key, Buffer.from(JSON.stringify(value)));
  }

  /**
   * Drops the least recently used entries if the cache is too large. Checks hourly, or after a run that wrote a lot.
   */
  trim(): void {
    if (this.bytesWritten === 0) return;
    const stamp = join(this.directory, "trimmed");
    try {
      const lastLook = fs.statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - lastLook < HOUR && this.bytesWritten < this.maxBytes / 100) return;
      fs.writeFileSync(stamp, "");
      let room = this.maxBytes;
      for (const { file, bytes } of this.newestFirst()) {
        room -= bytes;
        if (room < 0) orUndefined(() => fs.unlinkSync(file));
      }
      this.bytesWritten = 0;
    } catch {
      // Another run is trimming, or the directory is read-only.
    }
  }

  private newestFirst(): { file: string; bytes: number; usedAt: number }[] {
    return fs
      .readdirSync(this.entries, { recursive: true, encoding: "utf8" })
      .flatMap((name) => {
        const file = join(this.entries, name);
        const stats = fs.statSync(file, { throwIfNoEntry: false });
        return stats?.isFile() ? [{ file, bytes: stats.size, usedAt: Math.max(stats.atimeMs, stats.mtimeMs) }] : [];
      })
      .sort((a, b) => b.usedAt - a.usedAt);
  }

  private slot(key: string): { file: string; secret: Buffer } {
    const digest = hash("sha512", key, "buffer");
    const name = digest.toString("hex", 32, 52);
    return { file: join(this.entries, name.slice(0, 1), name), secret: digest.subarray(0, 32) };
  }
}
