import { stringify } from "yaml";
import { sha256 } from "../../src/lib/hash.js";
import { chartArchive, type FileContents } from "./archives.js";
import { type Login, startLoopback } from "./loopback.js";

/** An HTTP chart repository on loopback, until the test ends. */
export async function startChartRepository(login?: Login) {
  const entries: Record<string, object[]> = {};
  const archives = new Map<string, Buffer>();
  const server = await startLoopback(({ url = "", headers }) => {
    const path = url.split("?")[0] ?? "";
    if (path !== "/index.yaml") return archives.has(path) ? { body: archives.get(path) } : { status: 404 };
    const body = stringify({ apiVersion: "v1", entries }, { indentSeq: false });
    const etag = `"${sha256(body)}"`;
    return headers["if-none-match"] === etag ? { status: 304 } : { body, headers: { etag } };
  }, login);
  return {
    ...server,
    /** `entry` overrides what the index says about this version. */
    publish(name: string, version: string, files: FileContents = {}, entry: object = {}) {
      const archive = chartArchive(name, version, files);
      const path = `archives/${name}-${version}.tgz`;
      archives.set(`/${path}`, archive);
      entries[name] = [{ digest: sha256(archive), name, urls: [path], version, ...entry }, ...(entries[name] ?? [])];
    },
  };
}
