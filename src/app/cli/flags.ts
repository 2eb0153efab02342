import { type Command, InvalidArgumentError, Option } from "commander";
import type { CheckOptions } from "../../load/config/options.js";
import type { FailOn } from "../../load/config/severity.js";
import { FORMATS, type Format } from "../../report/formats.js";
import { terminal } from "./terminal.js";

/** The flags that commands share, as commander hands them over. */
export interface Flags {
  readonly repo?: string;
  readonly base?: string;
  readonly head?: string;
  readonly staged?: boolean;
  readonly since?: string;
  readonly all?: boolean;
  readonly accept?: string[];
  readonly path?: string[];
  readonly cluster?: string[];
  readonly fluxVersion?: string;
  readonly kubeVersion?: string;
  readonly fluxCliVersion?: string;
  readonly targetBranch?: string;
  readonly offline?: boolean;
  readonly format: Format;
  readonly failOn: FailOn;
}

/** An unset variable in a script must not turn into the default, and so check something else. */
function filled(value: string): string {
  if (value === "") throw new InvalidArgumentError("It is empty; give a value, or leave the flag out.");
  return value;
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, filled(value)];

/** They are the program's, so they may stand before or after the command's name. */
export function addSharedFlags(program: Command): void {
  program
    .optionsGroup("Revisions:")
    .option("-C, --repo <dir>", "run as if in this directory", filled)
    .option("--base <ref>", "compare with the merge base of this ref, not of the default branch", filled)
    .option("--head <ref>", "read a commit, not the working tree", filled)
    .option("--staged", "read the index; report what is new since HEAD")
    .option("--since <ref>", "report only what is new since this commit", filled)
    .option("--target-branch <name>", "the branch that the change lands on", filled)
    .optionsGroup("Clusters:")
    .option("--path <dir>", "a cluster's entry directory, instead of discovery (repeatable)", collect)
    .option("--cluster <name>", "only this cluster (repeatable)", collect)
    .option("--flux-version <v>", "their Flux version, such as 2.6")
    .option("--kube-version <v>", "their Kubernetes version, such as 1.30")
    .option("--flux-cli-version <v>", "the version of the flux CLI in use")
    .optionsGroup("Report:")
    .option("--all", "every finding, not only those that the change brings")
    .option("--accept <rule[:name]>", "let a deliberate finding through (repeatable)", collect)
    .addOption(
      new Option("--format <format>", "text (default), json, markdown, sarif or github")
        .choices(FORMATS)
        .default("text"),
    )
    .addOption(
      new Option("--fail-on <severity>", "exit with 1 from error (default), warning or never")
        .choices(["error", "warning", "never"])
        .default("error"),
    )
    .optionsGroup("Options:")
    .option("--offline", "open no network connection");
}

export function toOptions({ path, cluster, format: _format, failOn: _failOn, ...same }: Flags): CheckOptions {
  return { ...same, paths: path, clusters: cluster, onLog: terminal.log, onProgress: terminal.progress };
}
