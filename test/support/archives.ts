import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { Header, type HeaderData } from "tar";

export type FileContents = Record<string, Buffer | string>;

/** A tar with exactly these entries, however odd. */
export function tarOf(entries: (HeaderData & { content?: Buffer | string })[]) {
  const blocks = entries.flatMap(({ content = "", ...data }) => {
    const bytes = Buffer.from(content);
    const header = Buffer.alloc(512);
    new Header({ type: "File", mode: 0o755, size: bytes.length, mtime: new Date(0), ...data }).encode(header);
    return [header, bytes, Buffer.alloc(-bytes.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export function tgzOf(files: FileContents, prefix = "") {
  return gzipSync(tarOf(Object.entries(files).map(([path, content]) => ({ path: prefix + path, content }))));
}

/** A packaged chart. `files` go beside a Chart.yaml, which they may replace. */
export function chartArchive(name: string, version: string, files: FileContents = {}) {
  return tgzOf({ "Chart.yaml": `apiVersion: v2\nname: ${name}\nversion: ${version}\n`, ...files }, `${name}/`);
}

export function writeContents(directory: string, files: FileContents) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), content);
  }
}
