import { realpathSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { selectRoots } from "../../../build/discovery/select.js";
import { type Workspace, withWorkspace } from "../../../build/workspace.js";
import { PrefluxError } from "../../../lib/errors.js";
import { textOf } from "../../../lib/files/span.js";
import type { Repository } from "../../../lib/git/repository.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { CONFIG_FILE } from "../../../load/config/prefluxrc.js";
import { FORGE_NAMES, type ForgeName } from "../../forges/forge.js";
import { identifyForge, type Origin, originOf } from "../../forges/origin.js";
import { addJob } from "./ci-job.js";
import { type IsScanned, rootScanOf } from "./root-scan.js";
import { type InitReport, Setup } from "./setup.js";
import { configText, type Distribution, PLAIN_HOOK, PRE_COMMIT_CONFIG } from "./templates.js";

const PRE_COMMIT_FILE = ".pre-commit-config.yaml";
// The URL and the ref end up in a shell command and in YAML, so they may hold nothing that needs quoting.
const DISTRIBUTION = /^(https?:\/\/[\w.:[\]-]+(?:\/[\w.~-]+){2,})\/?(?:#(\w[\w./-]*))?$/;

export interface InitOptions extends CheckOptions {
  forge?: ForgeName;
  /** `URL` or `URL#REF` of the copy of preflux that the job installs. */
  from?: string;
  dryRun?: boolean;
}

function parseDistribution(text: string): Distribution | undefined {
  const [, url, ref = "main"] = DISTRIBUTION.exec(text) ?? [];
  return url && URL.canParse(url) ? { url, ref } : undefined;
}

/**
 * preflux is not published, so the default is a repository beside the user's own, whose name no stranger can register.
 */
function besideOrigin(origin: Origin | undefined): Distribution | undefined {
  return origin && parseDistribution(`${origin.server}/${origin.path.replace(/[^/]+$/, "preflux")}`);
}

/** The config of the pre-commit framework can be shared. Where it cannot be written, this clone gets a plain hook. */
async function addHook(
  setup: Setup,
  workspace: Workspace,
  repository: Repository,
  isScanned: IsScanned,
): Promise<void> {
  if (setup.has(PRE_COMMIT_FILE)) {
    const hasHook = /\bpreflux\b/.test(textOf(workspace.revisions.head.tree.files.get(PRE_COMMIT_FILE)));
    setup.record("kept", PRE_COMMIT_FILE, hasHook ? "it already runs preflux" : "it already exists");
    if (!hasHook)
      setup.nextSteps.push(
        `Add the hook to ${PRE_COMMIT_FILE}:\n${PRE_COMMIT_CONFIG.replace(/^repos:\n/, "").trimEnd()}`,
      );
    return;
  }
  if (!isScanned(PRE_COMMIT_FILE)) {
    setup.create(PRE_COMMIT_FILE, PRE_COMMIT_CONFIG, "the hook, which checks each commit");
    setup.nextSteps.push("Run `pre-commit install` in each clone, to turn the hook on.");
    return;
  }
  setup.record("skipped", PRE_COMMIT_FILE, "Flux scans the root of this repository, and would try to apply it");
  // That directory may serve other repositories too.
  if ((await repository.ask(["config", "core.hooksPath"])).length > 0) {
    setup.nextSteps.push(
      "Add `preflux hook pre-commit` to the pre-commit hook in the directory that core.hooksPath names.",
    );
    return;
  }
  const [common = repository.gitDirectory] = await repository.ask([
    "rev-parse",
    "--path-format=absolute",
    "--git-common-dir",
  ]);
  const hook = relative(setup.root, join(realpathSync(common), "hooks", "pre-commit")).replaceAll(sep, "/");
  setup.create(hook, PLAIN_HOOK, "the hook, which checks each commit in this clone", 0o777);
}

async function setUp(workspace: Workspace, options: InitOptions, given: Distribution | undefined): Promise<InitReport> {
  const { repository, head, defaultBranch = "main" } = workspace.revisions;
  if (!repository)
    throw new PrefluxError(`${workspace.revisions.root} is not in a Git repository`, "Run `preflux init` in a clone.");
  // Throws if this is no Flux repository, before anything is written.
  const { all: roots } = await selectRoots(workspace, head.tree, options);
  const origin = await originOf(repository);
  const forge = options.forge ?? (origin && (await identifyForge(origin, repository.root, options.offline ?? false)));
  const isScanned = await rootScanOf(workspace);
  const setup = new Setup(realpathSync(repository.root), options.dryRun ?? false);
  // The hook and the job get no flags, so clusters that only --path names go into the config.
  const config = configText(options.paths?.length ? roots : []);
  setup.create(CONFIG_FILE, config, "the config, which makes data-loss and ownership-race errors");
  await addHook(setup, workspace, repository, isScanned);
  const from = given ?? besideOrigin(origin);
  if (!forge || !from) {
    const unknown = options.offline
      ? "cannot be asked offline which forge it is"
      : "is not a forge that preflux recognises";
    const cause = origin ? `${origin.server} ${unknown}` : "origin is not on a forge";
    const flags = [!forge && `--forge ${FORGE_NAMES.join("|")}`, !from && "--from URL"].filter(Boolean).join(" ");
    setup.nextSteps.push(`No CI job was written, because ${cause}. Run \`preflux init ${flags}\`.`);
  } else if (addJob({ setup, tree: head.tree, isScanned, from, branch: defaultBranch }, forge) && !given)
    setup.nextSteps.push(`The job gets preflux from ${from.url}. Push a copy there, or edit the job to name yours.`);
  return { schemaVersion: 1, forge: forge ?? null, files: setup.files, nextSteps: setup.nextSteps };
}

/** Writes the config, the hook and the CI job. It changes no file that exists. */
export function init(options: InitOptions): Promise<InitReport> {
  const given = options.from === undefined ? undefined : parseDistribution(options.from);
  if (options.from !== undefined && !given) {
    throw new PrefluxError(
      "--from is not the web address of a repository",
      "Give it without credentials, such as https://git.example.com/team/preflux#v1.",
    );
  }
  if (options.fleet !== undefined) {
    throw new PrefluxError(
      "preflux init cannot write a job that checks out another repository, as --fleet needs",
      "Copy the job from docs/several-repositories.md.",
    );
  }
  const ofWorkingTree = { ...options, head: undefined, staged: false, configFrom: undefined, baseCommit: null };
  return withWorkspace(ofWorkingTree, (workspace) => setUp(workspace, options, given));
}

export function formatInit({ files, nextSteps }: InitReport, dryRun: boolean): string {
  const done = files.map(
    ({ file, action, reason }) => `${dryRun && action === "wrote" ? "would write" : action} ${file}: ${reason}`,
  );
  const next = nextSteps.length > 0 ? ["", "Next:", ...nextSteps.map((step) => `- ${step}`)] : [];
  return `${[...done, ...next].join("\n")}\n`;
}
