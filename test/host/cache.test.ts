import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { Cache, cacheDirectory } from "../../src/lib/host/cache.js";
import { fleet, secret, yaml } from "../support/fleet.js";
import { editChart } from "../support/hooks.js";
import { createRepository, scratchDirectory } from "../support/repository.js";

function filesIn(directory: string) {
  const paths = fs.readdirSync(directory, { recursive: true }).map((name) => path.join(directory, name));
  return paths.filter((file) => fs.statSync(file).isFile());
}

afterEach(() => vi.restoreAllMocks());

test("over its bound, the cache drops the oldest entries and what a killed run left half written", () => {
  const cache = new Cache(scratchDirectory(), 10_000);
  cache.put("old", Buffer.alloc(4000));
  fs.writeFileSync(`${filesIn(cache.directory)[0]}.partial`, Buffer.alloc(4000));
  for (const file of filesIn(cache.directory)) fs.utimesSync(file, 1000, 1000);
  for (const key of ["new", "newer"]) cache.put(key, Buffer.alloc(4000));
  cache.trim();
  expect(["old", "new", "newer"].map((key) => cache.get(key)?.length)).toEqual([undefined, 4000, 4000]);
  expect(filesIn(path.join(cache.directory, "entries"))).toHaveLength(2);
});

test("a write that fills the disk keeps the earlier entry and leaves nothing behind", () => {
  const cache = new Cache(scratchDirectory());
  cache.putJson("key", "earlier");
  const write = fs.writeFileSync;
  vi.spyOn(fs, "writeFileSync").mockImplementation((file) => {
    write(file, "half");
    throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
  });
  cache.putJson("key", "later");
  expect([cache.getJson("key"), filesIn(cache.directory).length]).toEqual(["earlier", 1]);
});

test("the cache is never below the working directory by accident, and needs no home", () => {
  const homedir = vi.spyOn(os, "homedir").mockReturnValue("/home/user");
  expect(cacheDirectory({ XDG_CACHE_HOME: "/var/cache" })).toBe("/var/cache/preflux");
  expect(cacheDirectory({ XDG_CACHE_HOME: "cache" })).toBe("/home/user/.cache/preflux");
  homedir.mockReturnValue("");
  expect(cacheDirectory({})).toBe("/.cache/preflux");
  homedir.mockImplementation(() => {
    throw new Error("uv_os_homedir returned ENOENT");
  });
  expect(cacheDirectory({})).toBe("/.cache/preflux");
});

describe("a run", () => {
  const PASSWORD = "correct-horse-battery";

  async function checkedOnce() {
    const files = { ...fleet(), "apps/secret.yaml": yaml(secret("apps/db", { password: PASSWORD })) };
    const repository = editChart(createRepository(files));
    const report = async (env) => {
      const { exitCode, stdout, stderr } = await repository.cli(["--offline", "--format=json"], { env });
      return { exitCode, stdout, stderr };
    };
    const directory = scratchDirectory();
    const expected = await report({ PREFLUX_CACHE_DIR: directory });
    expect(expected.stdout).toContain("chart-edit-ignored");
    return { report, directory, expected };
  }

  test("caches no Secret in the clear, and is not misled by damaged or swapped entries", async () => {
    const { report, directory, expected } = await checkedOnce();
    const entries = filesIn(path.join(directory, "entries"));
    const contents = entries.map((file) => fs.readFileSync(file));
    expect(entries.length).toBeGreaterThan(3);
    expect(Buffer.concat(contents).toString("latin1")).not.toMatch(
      new RegExp(`${PASSWORD}|${btoa(PASSWORD)}|apiVersion`),
    );
    for (const [index, file] of entries.entries()) {
      const own = contents[index];
      const damages = [own.subarray(0, -1), "", own.map((byte, at) => byte ^ Number(at === 30)), contents[0]];
      fs.writeFileSync(file, damages[index % damages.length]);
    }
    expect(await report({ PREFLUX_CACHE_DIR: directory })).toEqual(expected);
  });

  test("gives the same report beside others on one cache, and in a home that cannot be written", async () => {
    const { report, expected } = await checkedOnce();
    const shared = { PREFLUX_CACHE_DIR: scratchDirectory() };
    // Not even root can make a directory below a file.
    const home = scratchDirectory();
    fs.writeFileSync(path.join(home, ".cache"), "");
    const homeless = { PREFLUX_CACHE_DIR: undefined, XDG_CACHE_HOME: undefined, HOME: home };
    expect(await Promise.all([shared, shared, shared, homeless].map(report))).toEqual(Array(4).fill(expected));
  });
});
