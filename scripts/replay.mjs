// node scripts/replay.mjs [--commits 100] REPOSITORY...
// Checks each of a repository's last commits against its parent, offline: once building only what the change reaches,
// and once building everything. Exits with 1 if any two reports differ in more than `skipped`.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { createTwoFilesPatch } from "diff";

const { values: flags, positionals: repositories } = parseArgs({
  allowPositionals: true,
  options: {
    commits: { type: "string", default: "100" },
    dist: { type: "string", default: path.join(import.meta.dirname, "..", "dist") },
  },
});
if (repositories.length === 0 || !(Number(flags.commits) > 0)) {
  console.error("usage: node scripts/replay.mjs [--commits COUNT] [--dist DIRECTORY] REPOSITORY...");
  process.exit(2);
}
const { check } = await import(pathToFileURL(path.resolve(flags.dist, "index.js")));

function outcomeOf(options) {
  return check({ ...options, all: false, offline: true }).then(
    ({ skipped: _, ...report }) => report,
    (error) => ({ error: error.message }),
  );
}

for (const repo of repositories) {
  const log = ["log", "--first-parent", "--min-parents=1", "-n", flags.commits, "--format=%H"];
  const commits = execFileSync("git", log, { cwd: repo, encoding: "utf8" }).split("\n").filter(Boolean);
  let [different, failed] = [0, 0];
  for (const head of commits) {
    const options = { repo, base: `${head}^`, head };
    const [full, lazy] = [await outcomeOf({ ...options, buildEverything: true }), await outcomeOf(options)];
    if (full.error) failed++;
    if (isDeepStrictEqual(lazy, full)) continue;
    different++;
    const texts = [full, lazy].map((report) => `${JSON.stringify(report, null, 2)}\n`);
    console.log(createTwoFilesPatch(`${head} with everything built`, head, ...texts));
  }
  console.log(
    `${repo}: ${commits.length} commits, ${different} with different reports, ${failed} that cannot be checked`,
  );
  if (different > 0) process.exitCode = 1;
}
