import fs from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { expect } from "vitest";
import { DIST, scratchDirectory, type TestRepository } from "./repository.js";

/** Gives the repository a real origin that has its branches. */
export function publish(repository: TestRepository, ...branches: string[]) {
  const remote = scratchDirectory();
  repository.git("init", "--quiet", "--bare", remote);
  repository.git("remote", "set-url", "--push", "origin", remote);
  if (branches.length > 0) repository.git("push", "--quiet", "--set-upstream", "origin", ...branches);
  return repository;
}

/** Runs git as a developer does, hooks and all, with the bundle under test on PATH as `preflux`. */
export async function gitAs(repository: TestRepository, args: string[], env = {}) {
  const bin = scratchDirectory();
  fs.symlinkSync(path.join(DIST, "cli.js"), path.join(bin, "preflux"));
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  const { exitCode, all } = await execa("git", [...identity, ...args], {
    cwd: repository.root,
    env: { PATH: `${bin}${path.delimiter}${process.env.PATH}`, PWD: repository.root, NO_COLOR: "1", ...env },
    all: true,
    reject: false,
  });
  return { passed: exitCode === 0, output: all };
}

export const editChart = (repository: TestRepository, tag = "two") =>
  repository.write({ "charts/web/values.yaml": `replicas: 1\ntag: ${tag}\n` });

export const bumpChart = (repository: TestRepository, version = "1.0.1") =>
  repository.write({ "charts/web/Chart.yaml": `apiVersion: v2\nname: web\nversion: ${version}\n` });

export const BLOCKED = { passed: false, output: expect.stringContaining("error[chart-edit-ignored]") };
export const PASSED = { passed: true, output: expect.not.stringContaining("error[") };
