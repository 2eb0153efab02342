// Runs the bundled Action as GitHub's runner does: a process with inputs and the event in its environment.
import fs from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { parse } from "yaml";
import { type GitHub, PULL_NUMBER, TOKENS } from "./github.js";
import type { HostedRepository } from "./hosted-repository.js";

const ROOT = path.resolve(import.meta.dirname, "..", "..");
const METADATA = parse(fs.readFileSync(path.join(ROOT, "action.yml"), "utf8"));
const MAIN = path.join(process.env.TEST_DIST, path.relative("dist", METADATA.runs.main));

export const SERVER_URL = "https://git.example.com";

export interface Trigger {
  name: string;
  commit: string;
  payload: object;
  env?: Record<string, string>;
}

export interface StepOptions {
  inputs?: Record<string, string>;
  /** Stands for the steps between the checkout and the Action. */
  afterCheckout?: (workspace: string) => void;
  env?: Record<string, string>;
}

export function pullRequest(hosted: HostedRepository, branch = "topic"): Trigger {
  const base = { ref: "main", sha: hosted.tip("main") };
  const payload = { pull_request: { number: PULL_NUMBER, base, head: { sha: hosted.tip(branch) } } };
  const env = { GITHUB_REF: `refs/pull/${PULL_NUMBER}/merge`, GITHUB_BASE_REF: "main" };
  return { name: "pull_request", commit: hosted.testMerge(branch), payload, env };
}

function inputVariables(given: Record<string, string> = {}) {
  const values = { "github-token": TOKENS.workflow, ...given };
  return Object.fromEntries(
    Object.keys(METADATA.inputs).map((name) => [
      `INPUT_${name.toUpperCase()}`,
      values[name] ?? METADATA.inputs[name].default ?? "",
    ]),
  );
}

/** The lines of a log that the runner would obey. */
function commandsIn(log: string): string[] {
  const obeyed = log.replace(/^::stop-commands::(.+)\n[\s\S]*?^::\1::$/gm, "");
  return obeyed.split(/[\r\n]/).filter((line) => /^\s*::|##\[/.test(line));
}

export async function runStep(
  node: string,
  github: GitHub,
  hosted: HostedRepository,
  trigger: Trigger,
  options: StepOptions = {},
) {
  const workspace = hosted.checkout(trigger.commit);
  options.afterCheckout?.(workspace);
  const temp = fs.mkdtempSync(path.join(hosted.root, "temp-"));
  const file = (name: string, content = "") => {
    fs.writeFileSync(path.join(temp, name), content);
    return path.join(temp, name);
  };
  const inherited = Object.entries(process.env).filter(([name]) => !/^(GITHUB_|INPUT_)|_PROXY$/i.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    ...inputVariables(options.inputs),
    PREFLUX_CACHE_DIR: path.join(hosted.root, "cache"),
    RUNNER_TEMP: temp,
    GITHUB_WORKSPACE: workspace,
    GITHUB_REPOSITORY: "team/fleet",
    GITHUB_RUN_ID: "42",
    GITHUB_SERVER_URL: SERVER_URL,
    GITHUB_API_URL: `${github.origin}/api/v3`,
    GITHUB_GRAPHQL_URL: `${github.origin}/api/graphql`,
    GITHUB_SHA: trigger.commit,
    GITHUB_EVENT_NAME: trigger.name,
    GITHUB_EVENT_PATH: file("event.json", JSON.stringify(trigger.payload)),
    GITHUB_OUTPUT: file("output"),
    GITHUB_STEP_SUMMARY: file("summary"),
    ...trigger.env,
    ...options.env,
  };
  const { exitCode, all: log } = await execa(node, [MAIN], {
    cwd: workspace,
    env,
    extendEnv: false,
    all: true,
    reject: false,
  });
  const written = fs.readFileSync(env.GITHUB_OUTPUT, "utf8").matchAll(/^(\w+)<<(.+)\r?\n(.*)\r?\n\2/gm);
  const outputs = Object.fromEntries([...written].map(([, name, , value]) => [name, value]));
  const report = outputs.report && JSON.parse(fs.readFileSync(outputs.report, "utf8"));
  const summary = fs.readFileSync(env.GITHUB_STEP_SUMMARY, "utf8");
  return { exitCode, log, commands: commandsIn(log), outputs, report, summary, workspace };
}
