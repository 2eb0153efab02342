// node scripts/benchmark/chart-upgrade.mjs OLD.tgz NEW.tgz [--runs 5] [--cli dist/cli.js]
// Times a check of one chart upgrade with an empty cache against two bare renders. See docs/performance.md.
import { execFile } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { parseArgs, promisify } from "node:util";
import { parse, stringify } from "yaml";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string", default: "5" },
    cli: { type: "string", default: path.join(import.meta.dirname, "..", "..", "dist", "cli.js") },
  },
});
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "preflux-benchmark-"));
const [served, root] = ["charts", "repository"].map((name) => path.join(scratch, name));
// Loading extra certificates slows the start, and the charts come over plain HTTP.
const { NODE_EXTRA_CA_CERTS: _, SSL_CERT_FILE: __, ...env } = process.env;
const REPORT_MEMORY =
  'data:text/javascript,process.on("exit",()=>console.error("maxRSS",process.resourceUsage().maxRSS))';
// preflux looks up no image at a reserved host, so the time of real registries stays out of the result.
const VALUES = { global: { imageRegistry: "registry.example.com" } };

const run = (command, args, options) => promisify(execFile)(command, args, { env, maxBuffer: 1 << 28, ...options });
const helm = (...args) => run(env.PREFLUX_HELM ?? "helm", args);
const git = (...args) =>
  run(
    "git",
    ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgsign=false", ...args],
    { cwd: root },
  );

function writeRelease({ name, version }, url) {
  const metadata = { name, namespace: "monitoring" };
  const chart = { spec: { chart: name, version, sourceRef: { kind: "HelmRepository", name } } };
  const release = { interval: "1h", chart, upgrade: { crds: "CreateReplace" }, values: VALUES };
  const objects = [
    { apiVersion: "source.toolkit.fluxcd.io/v1", kind: "HelmRepository", metadata, spec: { interval: "1h", url } },
    { apiVersion: "helm.toolkit.fluxcd.io/v2", kind: "HelmRelease", metadata, spec: release },
  ];
  fs.writeFileSync(path.join(root, "release.yaml"), objects.map((object) => stringify(object)).join("---\n"));
}

async function prepare(archives, url) {
  for (const directory of [served, root]) fs.mkdirSync(directory);
  for (const archive of archives) fs.copyFileSync(archive, path.join(served, path.basename(archive)));
  await helm("repo", "index", served);
  const [before, after] = await Promise.all(
    archives.map(async (each) => parse((await helm("show", "chart", each)).stdout)),
  );
  writeRelease(before, url);
  await git("init", "--quiet", "--initial-branch=main");
  await git("add", "--all");
  await git("commit", "--quiet", "--no-verify", "--message=Install");
  writeRelease(after, url);
  return `${after.name} ${before.version} to ${after.version}`;
}

/** Returns the peak memory in megabytes. */
async function check() {
  const args = [
    "--import",
    REPORT_MEMORY,
    path.resolve(flags.cli),
    "check",
    "--base",
    "HEAD",
    "--format",
    "json",
    "--fail-on",
    "never",
  ];
  const cache = fs.mkdtempSync(path.join(scratch, "cache-"));
  const { stdout, stderr } = await run(process.execPath, args, {
    cwd: root,
    env: { ...env, PREFLUX_CACHE_DIR: cache },
  });
  const [release] = JSON.parse(stdout).releases;
  if (release?.verdict !== "upgrade" || !release.diff) throw new Error(`the upgrade has no diff: ${release?.reason}`);
  return Number(/maxRSS (\d+)/.exec(stderr)[1]) / 1024;
}

async function timed(work) {
  const start = performance.now();
  const result = await work();
  return { result, time: performance.now() - start };
}

const median = (samples) => samples.map(({ time }) => time).sort((a, b) => a - b)[samples.length >> 1];

const server = http.createServer((request, response) =>
  fs.readFile(path.join(served, path.basename(request.url)), (error, content) =>
    response.writeHead(error ? 404 : 200).end(content),
  ),
);
try {
  if (positionals.length !== 2) throw new Error("give two packaged charts: the old version and the new one");
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const title = await prepare(positionals, `http://127.0.0.1:${server.address().port}`);
  const renderBoth = async () => {
    for (const archive of positionals) await helm("template", "--include-crds", "release", archive);
  };
  const [checks, renders] = [[], []];
  for (let turn = 0; turn < Number(flags.runs); turn++) {
    checks.push(await timed(check));
    renders.push(await timed(renderBoth));
  }
  const [time, baseline] = [median(checks), median(renders)];
  console.log("| Work | Time | Baseline | Ratio | Target |\n|---|---|---|---|---|");
  console.log(
    `| ${title}, empty cache | ${Math.round(time)} ms | two helm template: ${Math.round(baseline)} ms | ${(time / baseline).toFixed(1)} | 3 |`,
  );
  console.log(`\nPeak memory: ${Math.round(Math.max(...checks.map(({ result }) => result)))} MB (target: under 300).`);
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 2;
} finally {
  server.close();
  fs.rmSync(scratch, { recursive: true, force: true });
}
