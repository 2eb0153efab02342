import { randomBytes } from "node:crypto";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseGitUrl } from "../../src/load/remote/git-url.js";
import type { GitRef } from "../../src/load/remote/remote.js";
import { startGitServer } from "../support/git-server.js";
import { fetched, freshMachine, outcome, setEnvironment } from "../support/remote-machine.js";

async function setUp(options: Parameters<typeof startGitServer>[0] = {}) {
  const server = await startGitServer(options);
  const commit = (name: string, ...label: string[]) => {
    const hash = server.commit({ name, "dir/naïve file.yaml": "a: 1\n" });
    if (label.length > 0) server.git(...label);
    return hash;
  };
  const commits = {
    bare: commit("bare"),
    tag: commit("tag", "tag", "1.0.0"),
    semver: commit("semver", "tag", "--annotate", "--message=Release", "v1.10.0"),
    branch: commit("branch", "branch", "next"),
    name: commit("name", "update-ref", "refs/pull/1/head", "HEAD"),
    master: commit("master", "tag", "2.0.0-rc.1"),
  };
  return { server, commits, machine: freshMachine(), at: (ref: GitRef) => ({ url: server.url, ref }) };
}

test.each([false, true])("refs take precedence as in Flux (old protocol: %s)", async (oldProtocol) => {
  const { commits, machine, at } = await setUp({ oldProtocol });
  const remote = machine.online();
  const nameAt = async (ref: GitRef) => (await fetched(remote.git(at(ref)))).files.read("name")?.toString();
  const branch = { branch: "next" };
  const semver = { ...branch, semver: ">=1" };
  const tag = { ...semver, tag: "1.0.0" };
  const name = { ...tag, name: "refs/pull/1/head" };
  const refs = [{}, branch, semver, tag, name, { ...name, commit: commits.bare }];
  expect(await Promise.all(refs.map(nameAt))).toEqual(["master", "branch", "semver", "tag", "name", "bare"]);
  expect((await fetched(remote.git(at({ tag: "v1.10.0" })))).commit).toBe(commits.semver);

  const absent = [
    { branch: "main" },
    { tag: "next" },
    { semver: "3.x" },
    { name: "refs/pull/2/head" },
    { tag: "--help" },
  ];
  for (const ref of [...absent, { commit: "1".repeat(40) }, { commit: commits.bare.slice(0, 7) }])
    expect(await outcome(remote.git(at(ref))), JSON.stringify(ref)).toMatch(/^missing/);
});

test("files come as committed, with links and submodules marked", async () => {
  const { server, commits, machine, at } = await setUp();
  const binary = randomBytes(5000);
  symlinkSync("../outside", join(server.directory, "link"));
  server.commit({ binary, empty: "", ".gitattributes": "name export-ignore\n" });
  server.git("update-index", "--add", "--cacheinfo", `160000,${commits.bare},module`);
  server.git("commit", "--message=Add a submodule");
  const { files } = await fetched(machine.online().git(at({})));
  expect(files.paths).toEqual([".gitattributes", "binary", "dir/naïve file.yaml", "empty", "link", "module", "name"]);
  expect([files.files.get("link")?.type, files.files.get("module")?.type]).toEqual(["symlink", "submodule"]);
  expect(files.read("binary")).toEqual(binary);
  expect(files.read("empty")).toHaveLength(0);
});

test("offline has the last resolution; online a branch is asked again and a commit is not", async () => {
  const { server, commits, machine, at } = await setUp();
  expect(await outcome(machine.offline().git(at({})))).toMatch(/^unreachable: offline/);
  expect(server.requests).toEqual([]);
  await fetched(machine.online().git(at({})));
  const later = server.commit({ name: "later" });
  server.requests.length = 0;
  expect((await fetched(machine.offline().git(at({})))).commit).toBe(commits.master);
  expect(await outcome(machine.offline().git(at({ tag: "9.0.0" })))).toMatch(/^unreachable: offline/);
  expect(await outcome(machine.online().git(at({ commit: commits.master })))).toBe("ok");
  expect(server.requests).toEqual([]);
  expect((await fetched(machine.online().git(at({})))).commit).toBe(later);
});

test("a password comes from Git's credential helper, without a prompt and without being shown", async () => {
  const { server, machine, at } = await setUp({ login: { username: "reader", password: "s3cret" } });
  expect(await outcome(machine.online().git(at({})))).toMatch(/^unreachable: .* needs credentials/);
  const wrong = await outcome(machine.online().git({ url: server.url.replace("//", "//reader:wr0ng@"), ref: {} }));
  expect(wrong).toBe(
    `unreachable: ${server.url} cannot be fetched: it needs credentials that this machine does not have`,
  );
  machine.write({
    passwords: `${server.origin.replace("//", "//reader:s3cret@")}\n`,
    gitconfig: `[credential]\nhelper = store --file '${join(machine.home, "passwords").replaceAll("\\", "/")}'\n`,
  });
  expect(await outcome(machine.online().git(at({})))).toBe("ok");
});

test("a repository that has moved is followed, and one that is not there may be private", async () => {
  const { server, machine } = await setUp();
  server.fail(/^\/old/, { status: 301, headers: { location: `${server.url}/info/refs?service=git-upload-pack` } });
  expect(await outcome(machine.online().git({ url: `${server.origin}/old`, ref: {} }))).toBe("ok");
  expect(await outcome(machine.online().git({ url: `${server.origin}/none`, ref: {} }))).toMatch(
    /^unreachable: .* private/,
  );
});

test("a connection that breaks is tried again, once", async () => {
  const { server, commits, machine, at } = await setUp();
  server.fail(/git-upload-pack$/, "drop", 1);
  expect(await outcome(machine.online().git(at({})))).toBe("ok");
  server.fail(/\/git-upload-pack$/, "drop");
  expect(await outcome(machine.online().git(at({ commit: commits.bare })))).toMatch(/^unreachable: .* broke off/);
  await server.stop();
  expect(await outcome(machine.online().git(at({})))).toMatch(/^unreachable: .* refused/);
});

test("after a stall the server is not asked again in that run", async () => {
  const { server, commits, machine, at } = await setUp();
  setEnvironment({ PREFLUX_NETWORK_TIMEOUT: "2" });
  server.fail(/\/git-upload-pack$/, "stall");
  const remote = machine.online();
  expect(await outcome(remote.git(at({ commit: commits.bare })))).toMatch(/^unreachable: .* timed out/);
  server.requests.length = 0;
  expect(await outcome(remote.git(at({})))).toMatch(/^unreachable: .* timed out/);
  expect(server.requests).toEqual([]);
});

test("a repository on this machine is not read", async () => {
  const { server, machine } = await setUp();
  for (const url of [server.directory, `file://${server.directory}`])
    expect(await outcome(machine.online().git({ url, ref: {} }))).toMatch(
      /^unreachable: .* not an HTTP\(S\) or SSH address/,
    );
});

test.each([
  "ext::program",
  "git://example.com/repo",
  "--option=value",
  "../repo",
  "C:\\repo",
  "ssh://-option/repo",
  "ssh://-option@example.com/repo",
  "ssh://%2doption/repo",
  "git@-option:repo",
  "git@example.com:-option",
  "git@ext::program",
  "https://example.com\\@example.org/repo",
  "https://example.com/repo\n",
])("%j is not a Git address", (url) => {
  expect(() => parseGitUrl(url)).toThrow(/not an HTTP/);
});

test.each([
  ["ssh://git@example.com:2222/team/repo", "example.com"],
  ["git@example.com:team/repo.git", "example.com"],
  ["https://user@example.com/team/My%20Project/_git/repo", "example.com"],
  ["http://0x7f.1/repo", "127.0.0.1"],
])("%s is on %s", (url, hostname) => {
  expect(parseGitUrl(url).hostname).toBe(hostname);
});

test.each([
  ["sha1", "sha256"],
  ["sha256", "sha1"],
])("a %s repository is fetched by a user whose default is %s", async (hash, GIT_DEFAULT_HASH) => {
  const { commits, machine, at } = await setUp({ hash });
  setEnvironment({ GIT_DEFAULT_HASH });
  const { commit, files } = await fetched(machine.online().git(at({ branch: "next" })));
  expect([commit, String(files.read("name"))]).toEqual([commits.branch, "branch"]);
});

test("a credential helper can read GH_TOKEN", async () => {
  const { machine, at } = await setUp({ login: { username: "x-access-token", password: "t0ken" } });
  machine.write({ gitconfig: '[credential]\nhelper = "!echo username=x-access-token; echo password=$GH_TOKEN; :"\n' });
  setEnvironment({ GH_TOKEN: "t0ken" });
  expect(await outcome(machine.online().git(at({})))).toBe("ok");
});
