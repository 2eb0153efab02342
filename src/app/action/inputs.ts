import { resolve } from "node:path";
import { getInput } from "@actions/core";
import { PrefluxError } from "../../lib/errors.js";
import type { CheckOptions } from "../../load/config/options.js";
import { parseSuppression, unknownRule } from "../../load/config/settings.js";
import type { FailOn } from "../../load/config/severity.js";

/** The validated inputs of action.yml. */
export interface Inputs {
  readonly token: string;
  readonly directory: string;
  readonly base: string | undefined;
  readonly failOn: FailOn;
  readonly accept: readonly string[];
  readonly comment: boolean;
  readonly commentKey: string | undefined;
  /** The inputs that are passed to `check` unchanged. */
  readonly check: Pick<
    CheckOptions,
    "paths" | "clusters" | "fluxVersion" | "kubeVersion" | "offline" | "config" | "configFrom" | "fleet"
  >;
}

function text(name: string): string | undefined {
  return getInput(name) || undefined;
}

/** Paths are relative to the workspace, as `path` of actions/checkout is. */
function pathIn(name: string): string | undefined {
  const given = text(name);
  return given && resolve(process.env.GITHUB_WORKSPACE ?? "", given);
}

function list(name: string, separator: RegExp): string[] | undefined {
  const items = getInput(name).split(separator);
  const filled = items.map((item) => item.trim()).filter(Boolean);
  return filled.length > 0 ? filled : undefined;
}

function oneOf<Choice extends string>(name: string, choices: readonly Choice[], fallback: Choice): Choice {
  const given = text(name) ?? fallback;
  const choice = choices.find((each) => each === given.toLowerCase());
  if (choice === undefined)
    throw new PrefluxError(`the input ${name} is "${given}"`, `Set it to one of: ${choices.join(", ")}.`);
  return choice;
}

function flag(name: string, fallback: "true" | "false"): boolean {
  return oneOf(name, ["true", "false"], fallback) === "true";
}

function suppressions(): string[] {
  const given = list("accept", /[\n,]/) ?? [];
  const unknown = given.find((each) => !parseSuppression(each));
  if (unknown) throw unknownRule(unknown, "the input accept");
  return given;
}

export function readInputs(): Inputs {
  return {
    token: getInput("github-token"),
    directory: resolve(process.env.GITHUB_WORKSPACE ?? "", getInput("working-directory")),
    base: text("base"),
    failOn: oneOf("fail-on", ["error", "warning", "never"], "error"),
    accept: suppressions(),
    comment: flag("comment", "true"),
    commentKey: text("comment-key"),
    check: {
      paths: list("path", /\n/),
      clusters: list("cluster", /[\n,]/),
      fluxVersion: text("flux-version"),
      kubeVersion: text("kube-version"),
      fleet: pathIn("fleet"),
      config: pathIn("config"),
      configFrom: oneOf("config-from", ["head", "base"], "head"),
      offline: flag("offline", "false"),
    },
  };
}
