import type { Command } from "commander";
import { countOf, listOf } from "../../../lib/phrases.js";
import { safeLine } from "../../../report/safe-text.js";
import { type SavedSnapshot, snapshot } from "../../commands/snapshot.js";
import { toOptions } from "../flags.js";
import { plainFlags, printResult } from "../output.js";

function linesOf({ file, changed, kubeVersion, fluxVersion, crds, objects, unread }: SavedSnapshot): string[] {
  const flux = fluxVersion ? `Flux ${fluxVersion}` : "no Flux version";
  const holds = `Kubernetes ${kubeVersion}, ${flux}, ${countOf(crds, "CRD")}, ${countOf(objects, "object")}`;
  return [
    changed ? `wrote ${file} (${holds}); commit it` : `${file} is up to date (${holds})`,
    ...(unread.length > 0
      ? [`not checked: the account is not allowed to list every ${listOf(unread, unread.length)}`]
      : []),
  ];
}

export function addSnapshotCommand(program: Command): void {
  program
    .command("snapshot")
    .description("save facts about the cluster of --context, for later runs")
    .action(async () => {
      const flags = plainFlags(program, "snapshot");
      printResult(await snapshot(toOptions(flags)), flags, ({ snapshots }) =>
        snapshots
          .flatMap(linesOf)
          .map((line) => `${safeLine(line)}\n`)
          .join(""),
      );
    });
}
