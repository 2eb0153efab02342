import type { Command } from "commander";
import { formatComparison } from "../../../report/terminal/inventory/compare.js";
import { formatList } from "../../../report/terminal/inventory/list.js";
import { formatWhy } from "../../../report/terminal/inventory/why.js";
import { colorsFor } from "../../../report/terminal/parts.js";
import { compare } from "../../commands/compare/compare.js";
import { list } from "../../commands/list/list.js";
import { why } from "../../commands/why/why.js";
import { nonEmpty, toOptions } from "../flags.js";
import { plainFlags, printResult } from "../output.js";
import { terminal } from "../terminal.js";

/** The commands that answer a question about what the clusters apply. */
export function addQuestionCommands(program: Command): void {
  const colors = colorsFor(terminal.color);
  program
    .command("compare")
    .description("show what differs between two clusters")
    .argument("<a>", "a cluster's name or directory", nonEmpty)
    .argument("<b>", "the other cluster", nonEmpty)
    .action(async (a: string, b: string) => {
      const flags = plainFlags(program, "compare");
      printResult(await compare({ ...toOptions(flags), a, b }), flags, (report) => formatComparison(report, colors));
    });
  program
    .command("why")
    .description("say which clusters apply a file or object, and how")
    .argument("<subject>", "a file, a directory, KIND/NAMESPACE/NAME or KIND/NAME", nonEmpty)
    .action(async (subject: string) => {
      const flags = plainFlags(program, "why");
      printResult(await why({ ...toOptions(flags), subject }), flags, (report) => formatWhy(report, colors));
    });
  program
    .command("list")
    .description("list releases, images, kustomizations or unapplied manifests")
    .argument("<what>", "releases, images, kustomizations or unapplied")
    .action(async (what: string) => {
      const flags = plainFlags(program, "list");
      printResult(await list({ ...toOptions(flags), what }), flags, (report) => formatList(report, colors));
    });
}
