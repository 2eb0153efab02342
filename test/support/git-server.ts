import { devNull } from "node:os";
import { join } from "node:path";
import { execa, execaSync } from "execa";
import { childEnvironment } from "../../src/lib/host/process.js";
import { type FileContents, writeContents } from "./archives.js";
import { type Login, startLoopback, testDirectory } from "./loopback.js";

/**
 * One repository, on branch `master`, served by the real `git http-backend` on loopback until the test ends.
 * With `oldProtocol` it speaks version 0, where a commit cannot be asked for by its hash.
 */
export async function startGitServer(options: { login?: Login; oldProtocol?: boolean; hash?: string } = {}) {
  const root = testDirectory();
  const directory = join(root, "team", "repo.git");
  const env = { ...childEnvironment(), GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...args: string[]) =>
    execaSync("git", [...identity, ...args], { cwd: directory, env, extendEnv: false }).stdout;
  execaSync("git", ["init", "--initial-branch=master", `--object-format=${options.hash ?? "sha1"}`, directory], {
    env,
    extendEnv: false,
  });

  const server = await startLoopback(async ({ url = "", method, headers }, input) => {
    const [path, query = ""] = url.split("?");
    const request = {
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: options.oldProtocol ? "" : String(headers["git-protocol"] ?? ""),
      PATH_INFO: path,
      QUERY_STRING: query,
      REQUEST_METHOD: method,
      CONTENT_TYPE: headers["content-type"],
      HTTP_CONTENT_ENCODING: headers["content-encoding"],
    };
    const settings = { env: { ...env, ...request }, extendEnv: false, input, reject: false, stripFinalNewline: false };
    const output = Buffer.from((await execa("git", ["http-backend"], { ...settings, encoding: "buffer" })).stdout);
    const head = output.toString("latin1", 0, output.indexOf("\r\n\r\n"));
    return {
      status: Number(/^Status: (\d+)/m.exec(head)?.[1] ?? 200),
      headers: { "content-type": /^Content-Type: (.*)/m.exec(head)?.[1] ?? "text/plain" },
      body: output.subarray(head.length + 4),
    };
  }, options.login);

  return {
    ...server,
    origin: server.url,
    url: `${server.url}/team/repo.git`,
    /** The served repository's working tree, in which `git` runs. */
    directory,
    git,
    /** Commits these files over what is there, and returns the hash. */
    commit(files: FileContents) {
      writeContents(directory, files);
      git("add", "--all");
      git("commit", "--allow-empty", "--message", "Change");
      return git("rev-parse", "HEAD");
    },
  };
}
