// What the text of a chart's templates says about its Secrets.

import { textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import type { FieldPath } from "../../lib/json.js";
import type { Chart } from "../helm/charts/chart.js";

const SECRET_KIND = /^kind: *["']?Secret\b/m;

/** Whether any template of a chart, or of its subcharts, may make a Secret. */
export function makesSecret(files: Tree): boolean {
  return [...files.files].some(([path, file]) => path.includes("templates/") && SECRET_KIND.test(textOf(file)));
}

/** The actions with which a chart's own templates print into a Secret's data. */
function actionsIntoSecrets({ files }: Chart): string[] {
  return [...files.files]
    .filter(([path]) => path.startsWith("templates/"))
    .flatMap(([, file]) => textOf(file).split(/^---/m))
    .filter((document) => SECRET_KIND.test(document))
    .flatMap((document) => document.split(/^(?:data|stringData):/m).slice(1))
    .flatMap((data) => data.match(/\{\{(?!-?\s*(?:if|else|with)\b).*?\}\}/g) ?? []);
}

/** The values that go into a Secret, as far as the text of the templates shows. */
export function pathsIntoSecrets(chart: Chart): FieldPath[] {
  return actionsIntoSecrets(chart).flatMap((action) =>
    [...action.matchAll(/\.Values\.([\w.]+)/g)].map(([, path = ""]) => path.split(".")),
  );
}

/** The files of the repository that go into a Secret through `.Files`. For a glob, only its fixed prefix is compared. */
export function filesIntoSecrets(chart: Chart): string[] {
  const starts = actionsIntoSecrets(chart).flatMap((action) =>
    [...action.matchAll(/\.Files\.\w+\s+"([^"*?{[]*)/g)].map(([, start = ""]) => start),
  );
  return [...chart.files.files].flatMap(([path, { repoPath }]) =>
    repoPath !== undefined && starts.some((start) => path.startsWith(start)) ? repoPath : [],
  );
}
