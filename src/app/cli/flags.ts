import { type Command, InvalidArgumentError, Option } from "commander";
import type { CheckOptions } from "../../load/config/options.js";
import type { FailOn } from "../../load/config/severity.js";
import { FORMATS, type Format } from "../../report/formats.js";
import { ciScope } from "../commands/ci-scope.js";
import { readJob } from "../forges/job.js";
import { terminal } from "./terminal.js";

/** The flags that commands share, as commander parses them. All others have the name of their option. */
export interface Flags extends Omit<CheckOptions, "paths" | "clusters" | "contexts"> {
  readonly path?: string[];
  readonly cluster?: string[];
  readonly context?: string[];
  readonly format: Format;
  readonly failOn: FailOn;
}

/** An empty value usually comes from an unset shell variable. Using the default instead would check the wrong thing. */
export function nonEmpty(value: string): string {
  if (value === "") throw new InvalidArgumentError("It is empty; give a value, or leave the flag out.");
  return value;
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, nonEmpty(value)];

/** These flags belong to the program, so they may come before or after the command's name. */
export function addSharedFlags(program: Command): void {
  program
    .optionsGroup("Revisions:")
    .option("-C, --repo <dir>", "run as if in this directory", nonEmpty)
    .option("--base <ref>", "compare with the merge base of this ref, not of the default branch", nonEmpty)
    .option("--head <ref>", "check this commit, not the working tree", nonEmpty)
    .option("--staged", "check the staged files; report what is new since HEAD")
    .option("--since <ref>", "report only what is new since this commit", nonEmpty)
    .option("--target-branch <name>", "the branch that the change will be merged into", nonEmpty)
    .optionsGroup("Clusters:")
    .option("--path <dir>", "a cluster's root directory, instead of discovery (repeatable)", collect)
    .option("--fleet <dir>", "the Flux repository whose clusters read this one", nonEmpty)
    .option("--cluster <name>", "only this cluster (repeatable)", collect)
    .option("--context <[cluster=]name>", "read facts from this kubeconfig context (repeatable)", collect)
    .option("--flux-version <v>", "the clusters' Flux version, such as 2.6")
    .option("--kube-version <v>", "the clusters' Kubernetes version, such as 1.30")
    .option("--flux-cli-version <v>", "the version of the flux CLI in use")
    .optionsGroup("Report:")
    .option("--all", "report every finding, not only the new ones")
    .option("--accept <rule[:name]>", "show this finding, but do not fail (repeatable)", collect)
    .addOption(
      new Option("--format <format>", "text (default), json, markdown, sarif, github, gitlab, junit or short")
        .choices(FORMATS)
        .default("text"),
    )
    .addOption(
      new Option("--fail-on <severity>", "when to exit with 1: error (default), warning or never")
        .choices(["error", "warning", "never"])
        .default("error"),
    )
    .optionsGroup("Options:")
    .option("--config <file>", "read the config from this file, not from .prefluxrc", nonEmpty)
    .addOption(
      new Option("--config-from <revision>", "read the config from the head (default) or the base").choices([
        "head",
        "base",
      ]),
    )
    .option("--offline", "open no network connection");
}

export function toOptions({ path, cluster, context, format: _format, failOn: _failOn, ...same }: Flags): CheckOptions {
  return {
    ...same,
    paths: path,
    clusters: cluster,
    contexts: context,
    onLog: terminal.log,
    onProgress: terminal.progress,
  };
}

/** The options of a command that checks a change. In a CI job they have the base that the job's variables give. */
export async function changeOptions(flags: Flags): Promise<CheckOptions> {
  const options = toOptions(flags);
  return (await ciScope(readJob(), options)) ?? options;
}
