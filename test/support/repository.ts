import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { check } from "../../src/app/commands/check/check.js";
import type { CheckOptions } from "../../src/load/config/options.js";
import { type Files, ORIGIN } from "./fleet.js";

export const PROJECT_ROOT = path.resolve(import.meta.dirname, "..", "..");
/** The source, as the test set-up bundled it. */
export const DIST = process.env.TEST_DIST;

const SETTINGS = ["user.name=test", "user.email=test@example.com", "core.autocrlf=false", "commit.gpgsign=false"];

/** A directory that is removed when the test ends. */
export function scratchDirectory() {
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "test-preflux-")));
  onTestFinished(() => fs.rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
  return directory;
}

export class TestRepository {
  constructor(readonly root: string) {}

  git(...args: string[]) {
    const options = { cwd: this.root, encoding: "utf8", stdio: "pipe" } as const;
    return execFileSync("git", [...SETTINGS.flatMap((setting) => ["-c", setting]), ...args], options).trim();
  }

  /** Null removes a file or directory. */
  write(files: Files) {
    for (const [name, content] of Object.entries(files)) {
      const file = path.join(this.root, name);
      fs.mkdirSync(path.dirname(file), { recursive: true });
      if (content === null) fs.rmSync(file, { recursive: true });
      else fs.writeFileSync(file, content);
    }
    return this;
  }

  read(name: string) {
    return fs.readFileSync(path.join(this.root, name), "utf8");
  }

  replace(name: string, from: string, to: string) {
    if (!this.read(name).includes(from)) throw new Error(`${name} lacks ${from}`);
    return this.write({ [name]: this.read(name).replace(from, () => to) });
  }

  append(name: string, text: string) {
    return this.write({ [name]: this.read(name) + text });
  }

  commit(message = "Change") {
    this.git("add", "--all");
    this.git("commit", "--quiet", "--allow-empty", "--message", message);
    return this.git("rev-parse", "HEAD");
  }

  branch(name = "change") {
    this.git("checkout", "--quiet", "-b", name);
    return this;
  }

  /** Runs the source in this process, offline unless told otherwise. */
  check(options: CheckOptions = {}) {
    return check({ repo: this.root, offline: true, ...options });
  }

  /** Runs the bundled CLI. */
  cli(args: string[], options = {}) {
    return execa(process.execPath, [path.join(DIST, "cli.js"), ...args], { cwd: this.root, reject: false, ...options });
  }
}

/** A repository with `files` committed on main. What a test then writes is the change. */
export function createRepository(files: Files) {
  const repository = new TestRepository(scratchDirectory());
  repository.git("init", "--quiet", "--initial-branch=main");
  repository.git("remote", "add", "origin", ORIGIN);
  repository.write(files).commit("Base");
  return repository;
}

/** `{ "apps/web": "upgrade" }` */
export function verdictsOf(report) {
  return Object.fromEntries(report.releases.map(({ namespace, name, verdict }) => [`${namespace}/${name}`, verdict]));
}

/** `["chart-edit-ignored charts/web/values.yaml:2"]`: every finding, so that a stray one fails the test. */
export function findingsOf(report) {
  return report.findings.map(({ rule, locations: [first] }) => (first ? `${rule} ${first.file}:${first.line}` : rule));
}

/** `{ "ConfigMap apps/settings": "update" }` */
export function objectsOf(report) {
  return Object.fromEntries(
    report.objects.map(({ kind, namespace, name, change }) => [
      `${kind} ${namespace ? `${namespace}/` : ""}${name}`,
      change,
    ]),
  );
}

/** The added and removed lines of a diff, without their indentation. */
export function changedLines(diff) {
  return (diff ?? "")
    .split("\n")
    .filter((line) => /^[+-](?!--|\+\+)/.test(line))
    .map((line) => line.replace(/^(.)\s*/, "$1"));
}
