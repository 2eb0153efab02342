import type { Command, Help, HelpConfiguration, Option } from "commander";
import { colorsFor } from "../report/terminal/parts.js";
import { terminal } from "./terminal.js";

const SELECTING = ["--repo", "--head", "--path", "--cluster", "--flux-version", "--kube-version"];
const RUNNING = ["--format", "--fail-on", "--offline"];

/** Every command accepts all shared flags, but these commands have a use for only some. */
const USEFUL_FLAGS: Readonly<Record<string, readonly string[]>> = {
  audit: [...SELECTING, ...RUNNING],
  build: [...SELECTING, "--staged", ...RUNNING],
  values: [...SELECTING, "--staged", ...RUNNING],
  upgrade: [...SELECTING, "--staged", ...RUNNING],
  doctor: [...SELECTING, "--staged", "--base", "--flux-cli-version", ...RUNNING],
  rules: ["--format"],
  tools: [],
  install: ["--format"],
  hook: [],
};

const EXAMPLES = [
  ["preflux", "judge this branch and the working tree"],
  ["preflux --base HEAD~1", "judge the last commit too"],
  ["preflux --all --cluster staging", "list every finding in one cluster"],
  ["preflux rules data-loss", "explain a finding"],
] as const;

const EXIT_CODES = "Exit codes: 0 passed; 1 findings; 2 preflux could not do its job.";

type Row = readonly [term: string, description: string];

function asSentence(phrase: string): string {
  return `${phrase.charAt(0).toUpperCase()}${phrase.slice(1)}.`;
}

function sharedFlagsOf(command: Command, help: Help): Option[] {
  const useful = USEFUL_FLAGS[command.name()];
  return help.visibleGlobalOptions(command).filter(({ long = "" }) => useful?.includes(long) ?? long !== "--version");
}

/** Commander's own layout buries the commands below the flags, and lists every flag for every command. */
function formatHelp(command: Command, help: Help): string {
  const { bold } = colorsFor(terminal.color);
  const section = (title: string, rows: readonly Row[], alignedWith = rows): string[] => {
    const width = Math.max(...alignedWith.map(([term]) => term.length));
    const lines = rows.map(([term, description]) => help.formatItem(term, width, description, help));
    return rows.length > 0 ? [[bold(title), ...lines].join("\n")] : [];
  };
  const commandRow = (each: Command): Row => [help.subcommandTerm(each).replace(" [options]", ""), each.description()];
  const flagRow = ({ flags, description }: Option): Row => [flags, description];
  const flags = [...help.visibleOptions(command), ...sharedFlagsOf(command, help)];
  const flagGroups = help.groupItems(flags, flags, ({ helpGroupHeading }) => helpGroupHeading ?? "Options:");
  const paragraphs = [
    `${bold("Usage:")} ${help.commandUsage(command)}`,
    help.boxWrap(asSentence(command.description()), help.helpWidth ?? 80),
    ...section("Commands:", command.commands.map(commandRow)),
    ...section(
      "Arguments:",
      command.registeredArguments.map((each) => [each.name(), each.description]),
    ),
    ...[...flagGroups].flatMap(([title, own]) => section(title, own.map(flagRow), flags.map(flagRow))),
    ...(command.parent ? [] : [...section("Examples:", EXAMPLES), EXIT_CODES]),
  ];
  return `${paragraphs.join("\n\n")}\n`;
}

export const HELP: HelpConfiguration = { showGlobalOptions: true, formatHelp };
