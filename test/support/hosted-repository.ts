// A repository as GitHub hosts it, and the clone that actions/checkout makes of it.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { PULL_NUMBER } from "./github.js";
import { testDirectory } from "./loopback.js";

export function git(cwd: string, ...args: string[]): string {
  const settings = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false"].flatMap((each) => [
    "-c",
    each,
  ]);
  return execFileSync("git", [...settings, ...args], { cwd, encoding: "utf8", stdio: "pipe" }).trim();
}

export class HostedRepository {
  readonly root = testDirectory();
  readonly origin = path.join(this.root, "origin");

  constructor(files: Record<string, string>) {
    git(this.root, "init", "--initial-branch=main", this.origin);
    git(this.origin, "config", "uploadpack.allowAnySHA1InWant", "true");
    this.commit("main", files);
  }

  tip(branch: string): string {
    return git(this.origin, "rev-parse", branch);
  }

  /** Commits on `branch`, which starts from main if it is new. */
  commit(branch: string, files: Record<string, string>, message = "Edit"): string {
    const exists = git(this.origin, "branch", "--list", branch) !== "";
    if (exists) git(this.origin, "switch", branch);
    else if (branch !== "main") git(this.origin, "switch", "--create", branch, "main");
    for (const [file, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(this.origin, file)), { recursive: true });
      fs.writeFileSync(path.join(this.origin, file), content);
    }
    git(this.origin, "add", "--all");
    git(this.origin, "commit", "--allow-empty", "--message", message);
    return this.tip("HEAD");
  }

  /** Merges `branch` into main on the side, as GitHub does for a pull request. */
  testMerge(branch: string): string {
    git(this.origin, "switch", "--detach", "main");
    git(this.origin, "merge", "--no-ff", "--no-edit", branch);
    git(this.origin, "update-ref", `refs/pull/${PULL_NUMBER}/merge`, "HEAD");
    return this.tip("HEAD");
  }

  /** Squashes `branch` onto main on the side, as a merge queue does, keeping none of its messages. */
  squash(branch: string, message: string): string {
    git(this.origin, "update-ref", `refs/pull/${PULL_NUMBER}/head`, branch);
    git(this.origin, "switch", "--detach", "main");
    git(this.origin, "merge", "--squash", branch);
    git(this.origin, "commit", "--message", message);
    return this.tip("HEAD");
  }

  /** Depth 0 fetches every branch in full. */
  checkout(commit: string, depth = 1): string {
    const workspace = fs.mkdtempSync(path.join(this.root, "work space-"));
    git(workspace, "init");
    git(workspace, "remote", "add", "origin", pathToFileURL(this.origin).href);
    const extent = depth > 0 ? [`--depth=${depth}`, "origin"] : ["origin", "+refs/heads/*:refs/remotes/origin/*"];
    git(workspace, "fetch", "--no-tags", ...extent, `+${commit}:refs/remotes/pull/${PULL_NUMBER}/merge`);
    git(workspace, "checkout", "--detach", commit);
    return workspace;
  }
}
