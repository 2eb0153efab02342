import { expect, test } from "vitest";
import { isRemoteResource, parseRemoteBase } from "../../src/load/remote/kustomize-url.js";
import { startGitServer } from "../support/git-server.js";
import { startFileServer } from "../support/loopback.js";
import { fetched, freshMachine, outcome } from "../support/remote-machine.js";

test.each([
  ["github.com/team/repo/a/b?ref=v1", "https://github.com/team/repo", "a/b", "v1"],
  ["GitHub.com:team/repo", "https://github.com/team/repo", "", ""],
  ["ssh://git@github.com/team/repo.git/a?version=v2", "git@github.com:team/repo.git", "a", "v2"],
  ["git::https://example.com/a/b/c//d/?timeout=9&ref=x/y", "https://example.com/a/b/c", "d", "x/y"],
  ["deploy@example.com:team/repo/a", "deploy@example.com:team/repo", "a", ""],
  ["ssh://git@example.com:2222/team/repo//a", "ssh://git@example.com:2222/team/repo", "a", ""],
  ["https://example.com/org/project/_git/repo/a", "https://example.com/org/project/_git/repo", "a", ""],
])("%s is split as kustomize splits it", (entry, repository, path, ref) => {
  expect(isRemoteResource(entry)).toBe(true);
  expect(parseRemoteBase(entry)).toEqual({ repository, path, ref });
});

test("other entries are remote but name no repository, or are local", () => {
  const odd = ["file:///repo//a", "FILE://repo", "HTTPS://example.com/a.yaml", "http:a", "github.com/team/repo//../a"];
  expect(odd.filter((entry) => !isRemoteResource(entry) || parseRemoteBase(entry))).toEqual([]);
  expect(
    ["../base", "app.yaml", "./github.com/a/b", "example.com/a/b", "a/b@c.yaml", "http/a.yaml"].filter(
      isRemoteResource,
    ),
  ).toEqual([]);
});

test("a file is fetched, and kept for offline runs", async () => {
  const machine = freshMachine();
  const server = await startFileServer(
    new Map([
      ["/a/b/crds.yaml", "kind: A"],
      ["/a/b/raw", "kind: B"],
      ["/a/b/private.yaml", "\n<!DOCTYPE html>"],
    ]),
  );
  const read = async (remote: ReturnType<typeof machine.online>, name: string) => {
    const { files, path } = await fetched(remote.kustomizeResource(`${server.url}/a/b/${name}`));
    return [path, files.read(path)?.toString()];
  };
  for (const remote of [machine.online(), machine.offline()]) {
    expect(await read(remote, "crds.yaml")).toEqual(["crds.yaml", "kind: A"]);
    expect(await read(remote, "raw?ref=main")).toEqual(["raw", "kind: B"]);
  }
  await expect(read(machine.offline(), "other.yaml")).rejects.toThrow(/^unreachable: offline/);
  expect(server.requests).toHaveLength(2);
  await expect(read(machine.online(), "other.yaml")).rejects.toThrow(/^unreachable: .* private/);
  await expect(read(machine.online(), "private.yaml")).rejects.toThrow(/^unreachable: .* web page/);
});

test("a base comes with its whole repository, at the ref that it names", async () => {
  const machine = freshMachine();
  const server = await startGitServer();
  const first = server.commit({ "base/kustomization.yaml": "", name: "first" });
  server.git("tag", "v1");
  server.commit({ name: "second" });
  const entries = {
    [`${server.url}//base?ref=v1`]: "first",
    [`${server.url}/base?ref=${first}`]: "first",
    [`git::${server.url}//base?ref=master`]: "second",
    [`${server.origin}/team/repo/base`]: "second",
  };
  for (const remote of [machine.online(), machine.offline()]) {
    for (const [entry, name] of Object.entries(entries)) {
      const { files, path } = await fetched(remote.kustomizeResource(entry));
      expect([path, files.read("name")?.toString()], entry).toEqual(["base", name]);
    }
  }
  const remote = machine.online();
  expect(await outcome(remote.kustomizeResource(`${server.url}//base?ref=v2`))).toMatch(/^missing: .* no ref v2/);
  expect(await outcome(remote.kustomizeResource(`${server.url}//other`))).toMatch(/^missing: .* no directory other/);
  expect(await outcome(remote.kustomizeResource(`file://${server.directory}//base`))).toMatch(
    /^unreachable: .* is not an HTTP/,
  );
});
