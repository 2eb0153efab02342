// Runs and times the processes that the benchmark compares.
import { execFile, execFileSync, spawnSync } from "node:child_process";

// Loading extra certificates slows Node's own start, which would flatter every ratio.
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
const REPORT_MEMORY =
  'data:text/javascript,process.on("exit",()=>console.error("maxRSS",process.resourceUsage().maxRSS))';

export function git(cwd, ...args) {
  const settings = ["user.name=benchmark", "user.email=benchmark@example.com", "commit.gpgsign=false", "gc.auto=0"];
  return execFileSync("git", [...settings.flatMap((each) => ["-c", each]), ...args], {
    cwd,
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
}

/** The median time of each work. They take turns, so that a change in the machine's pace hits them alike. */
export async function medians(runs, ...works) {
  const times = works.map(() => []);
  for (let run = 0; run < runs; run++) {
    for (const [index, work] of works.entries()) {
      const start = performance.now();
      await work();
      times[index].push(performance.now() - start);
    }
  }
  return times.map((each) => each.sort((a, b) => a - b)[runs >> 1]);
}

/** Measuring memory slows Node's start a little, so it can be left out. */
export function runCheck({ cli, root, cache, measuresMemory }) {
  const nodeFlags = measuresMemory ? ["--import", REPORT_MEMORY] : [];
  const args = [...nodeFlags, cli, "check", "--base", "HEAD", "--offline", "--format", "json"];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: root,
    env: { ...env, PREFLUX_CACHE_DIR: cache },
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  if (status !== 0 && status !== 1) throw new Error(`preflux failed in ${root}: ${stderr}`);
  return { report: JSON.parse(stdout), megabytes: Number(/maxRSS (\d+)/.exec(stderr)?.[1] ?? 0) / 1024 };
}

export function bareNode() {
  spawnSync(process.execPath, ["-e", "0"], { env });
}

/** Two at a time. */
export async function bareKustomize(directories) {
  const queue = [...directories];
  const build = (directory) =>
    new Promise((resolve, reject) => {
      const done = (error) => (error?.code === "ENOENT" ? reject(new Error("kustomize is not on PATH")) : resolve());
      execFile(env.PREFLUX_KUSTOMIZE ?? "kustomize", ["build", directory], { env, maxBuffer: 1 << 28 }, done);
    });
  const worker = async () => {
    while (queue.length > 0) await build(queue.pop());
  };
  await Promise.all([worker(), worker()]);
}
