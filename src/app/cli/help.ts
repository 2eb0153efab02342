import { type Command, Help, type HelpConfiguration, type Option } from "commander";
import { colorsFor } from "../../report/terminal/parts.js";
import { terminal } from "./terminal.js";

const CLUSTERS = ["--path", "--fleet", "--cluster", "--context", "--flux-version", "--kube-version"];
const SELECTING = ["--repo", "--head", "--config", ...CLUSTERS];
const RUNNING = ["--format", "--fail-on", "--offline"];

/** Every command accepts all shared flags, but the help of these commands lists only the ones that have an effect. */
const USEFUL_FLAGS: Readonly<Record<string, readonly string[]>> = {
  audit: [...SELECTING, ...RUNNING],
  build: [...SELECTING, "--staged", ...RUNNING],
  values: [...SELECTING, "--staged", ...RUNNING],
  compare: [...SELECTING.filter((flag) => flag !== "--cluster"), "--staged", "--format", "--offline"],
  why: [...SELECTING, "--staged", "--format", "--offline"],
  list: [...SELECTING, "--staged", "--format", "--offline"],
  upgrade: [...SELECTING.filter((flag) => flag !== "--fleet"), "--staged", ...RUNNING],
  doctor: [...SELECTING, "--staged", "--base", "--flux-cli-version", ...RUNNING],
  snapshot: ["--repo", "--config", "--path", "--context", "--format"],
  init: ["--repo", "--path", "--format", "--offline"],
  rules: ["--format"],
  tools: [],
  install: ["--format"],
  hook: [],
};

export const HELP_FOOTER = `
Examples:
  preflux                          check this branch and the working tree
  preflux --base HEAD~1            check the last commit too
  preflux --all --cluster staging  list every finding in one cluster
  preflux rules data-loss          explain a finding

Exit codes: 0 passed; 1 findings; 2 preflux could not do its job.`;

/** A command's own flags, and the shared ones that apply to it. Listing them together keeps their group headings. */
function visibleOptions(command: Command): Option[] {
  const help = Object.assign(new Help(), { showGlobalOptions: true });
  const useful = USEFUL_FLAGS[command.name()];
  const shared = help
    .visibleGlobalOptions(command)
    .filter(({ long = "" }) => useful?.includes(long) ?? long !== "--version");
  return [...help.visibleOptions(command), ...shared];
}

export const HELP: HelpConfiguration = {
  visibleOptions,
  // Every command takes options. Saying so would leave the descriptions too narrow to be wrapped.
  subcommandTerm: (command) => new Help().subcommandTerm(command).replace(" [options]", ""),
  // The descriptions already name the choices and defaults.
  optionDescription: ({ description }) => description,
  styleTitle: (title) => colorsFor(terminal.color).bold(title),
};
