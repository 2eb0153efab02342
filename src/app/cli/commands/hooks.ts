import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { uniqueBy } from "../../../lib/collections.js";
import { PrefluxError } from "../../../lib/errors.js";
import { NO_COMMIT } from "../../../lib/git/refs.js";
import { Repository } from "../../../lib/git/repository.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { type PushDestination, type PushedRef, parsePushedRefs } from "../../../load/revisions/push.js";
import type { Report } from "../../../report/report.js";
import { ruleOf } from "../../../rules/index.js";
import { ciScope } from "../../commands/ci-scope.js";
import { checkIfFlux } from "../../commands/hooks/hook-check.js";
import { pushScope, uncommittedScope } from "../../commands/hooks/scopes.js";
import { readJob } from "../../forges/job.js";
import { type Flags, toOptions } from "../flags.js";
import { finishWith } from "../output.js";
import { terminal } from "../terminal.js";

export function addHookCommands(program: Command): void {
  const hook = program.command("hook").description("run as a Git hook");
  hook
    .command("pre-commit")
    .description("check the staged files")
    .action(() => runHook(program.opts<Flags>(), commitScopes));
  hook
    .command("pre-push")
    .description("check the refs being pushed, which Git lists on stdin")
    .argument("[remote]", "the remote's name, as Git passes it")
    .argument("[url]", "the remote's URL, as Git passes it")
    .action((name: string | undefined, url: string | undefined) =>
      runHook(program.opts<Flags>(), (repository, options) => pushScopes(repository, options, { name, url })),
    );
}

type Scopes = (repository: Repository, options: CheckOptions) => Promise<CheckOptions[]>;

async function runHook(flags: Flags, scopesIn: Scopes): Promise<void> {
  const directory = resolve(flags.repo ?? ".");
  const repository = await Repository.open(directory, flags.offline ?? false);
  if (!repository) throw new PrefluxError(`${directory} is not in a Git repository`, "Use `preflux check` here.");
  const scopes = await scopesIn(repository, {
    ...toOptions(flags),
    all: flags.all ?? false,
    // The commit hook runs before there is a message with a trailer, and `git commit` cannot pass it flags.
    accept: [...(flags.accept ?? []), ...(process.env.PREFLUX_ACCEPT?.split(/[\s,]+/).filter(Boolean) ?? [])],
    // pre-commit gives the hook a terminal but prints the output afterwards, with every redrawn progress line.
    ...(process.env.PRE_COMMIT && { onProgress: undefined }),
  });
  for (const scope of scopes) {
    const report = await checkIfFlux(scope);
    if (!report) terminal.log("No Flux objects here yet, so there is nothing to check.");
    else {
      finishWith(report, flags);
      if (process.exitCode && report.head === "index") suggestAccepting(report);
    }
  }
}

function suggestAccepting({ findings }: Report): void {
  if (findings.some(({ rule, severity, accepted }) => severity === "error" && !accepted && ruleOf(rule)?.acceptIf))
    terminal.log("This hook runs before the message exists, so also set PREFLUX_ACCEPT to the trailer's value.");
}

/** The range of `pre-commit run --from-ref A --to-ref B`. */
function givenRange(options: CheckOptions): CheckOptions | undefined {
  const { PRE_COMMIT_FROM_REF: base, PRE_COMMIT_TO_REF: head } = process.env;
  return base && head ? { ...options, base, head } : undefined;
}

/** With nothing staged, as for `pre-commit run --all-files` in CI, the hook checks the whole branch. */
async function commitScopes(repository: Repository, options: CheckOptions): Promise<CheckOptions[]> {
  const range = givenRange(options);
  if (range) return [range];
  const staged = process.env.GIT_INDEX_FILE !== undefined || (await repository.hasStagedChanges());
  const inCi = staged ? undefined : await ciScope(readJob(), options);
  return [inCi ?? (await uncommittedScope(repository, options, staged))];
}

async function pushScopes(
  repository: Repository,
  options: CheckOptions,
  given: PushDestination,
): Promise<CheckOptions[]> {
  const refs = await pushedRefs();
  if (!refs) return [givenRange(options) ?? { ...(await uncommittedScope(repository, options, false)), head: "HEAD" }];
  const { PRE_COMMIT_REMOTE_NAME, PRE_COMMIT_REMOTE_URL } = process.env;
  const remote = { name: given.name ?? PRE_COMMIT_REMOTE_NAME, url: given.url ?? PRE_COMMIT_REMOTE_URL };
  const scopes = await Promise.all(refs.map((ref) => pushScope(repository, options, ref, remote)));
  const toCheck = scopes.filter((scope) => scope !== undefined);
  return uniqueBy(toCheck, (scope) => JSON.stringify(scope));
}

/** pre-commit reads stdin itself and passes one ref on in the environment. Undefined when no push is under way. */
async function pushedRefs(): Promise<PushedRef[] | undefined> {
  const { env, stdin } = process;
  if (!env.PRE_COMMIT) return stdin.isTTY ? undefined : parsePushedRefs(await text(stdin));
  const [commit, remoteRef] = [env.PRE_COMMIT_TO_REF ?? env.PRE_COMMIT_LOCAL_BRANCH, env.PRE_COMMIT_REMOTE_BRANCH];
  return commit && remoteRef
    ? [{ commit, remoteRef, remoteCommit: env.PRE_COMMIT_FROM_REF ?? NO_COMMIT, mayBeOlder: true }]
    : undefined;
}
