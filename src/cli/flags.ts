import { type Command, Option } from "commander";
import type { CheckOptions } from "../config/options.js";
import type { FailOn } from "../core/report.js";
import type { Format } from "../report/formats.js";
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

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** They are the program's, so they may stand before or after the command's name. */
export function addSharedFlags(program: Command): Command {
  return program
    .option("-C, --repo <dir>", "run as if in this directory")
    .option("--base <ref>", "compare with the merge base of this ref and the head (default: the default branch)")
    .option("--head <ref>", "read the head from a commit (default: the working tree)")
    .option("--staged", "read the head from the index, and report what is new since HEAD")
    .option("--since <ref>", "report only what is new since this commit and still holds against the base")
    .option("--all", "report every finding at the head, not only those that the change brings")
    .option("--accept <rule[:name]>", "let a deliberate finding through (repeatable)", collect)
    .option("--path <dir>", "a cluster's entry directory, instead of discovery (repeatable)", collect)
    .option("--cluster <name>", "only this cluster (repeatable)", collect)
    .option("--flux-version <version>", "the clusters' Flux version, such as 2.6")
    .option("--kube-version <version>", "the clusters' Kubernetes version, such as 1.30")
    .option("--flux-cli-version <version>", "the version of the flux CLI in use")
    .option("--target-branch <name>", "the branch that the change lands on")
    .addOption(
      new Option("--format <format>", "the form of the report")
        .choices(["text", "json", "markdown", "sarif", "github"])
        .default("text"),
    )
    .addOption(
      new Option("--fail-on <severity>", "the severity from which to exit with 1")
        .choices(["error", "warning", "never"])
        .default("error"),
    )
    .option("--offline", "open no network connection");
}

export function toOptions({ path, cluster, format: _format, failOn: _failOn, ...same }: Flags): CheckOptions {
  return { ...same, paths: path, clusters: cluster, onLog: terminal.log, onProgress: terminal.progress };
}
