// Which of the values that a user wrote in plain text a chart puts into a Secret.

import { isSecret, type KubeObject } from "../../flux/kube-object.js";
import { mergeMaps } from "../../flux/values/merge.js";
import { isUsersFile } from "../../lib/git/tree.js";
import { type FieldPath, type JsonObject, leavesOf, sameJson, startsWithPath, valueAt } from "../../lib/json.js";
import { plainEntriesOf } from "../declared/config-data.js";
import type { Chart } from "../helm/charts/chart.js";
import { templatesMention } from "../helm/rendering/helm-template.js";
import type { Render, RenderRequest } from "../helm/rendering/render.js";
import type { Workspace } from "../workspace.js";
import { replaceAt } from "./other-values.js";
import { renderWith } from "./renders.js";
import { makesSecret, pathsIntoSecrets } from "./templates.js";
import { isDistinctive, isNamedLikeSecret, type SecretTexts } from "./texts.js";

interface ValuesInSecrets {
  /** Paths of the values that are known to reach a Secret. These values are hidden wherever they appear. */
  readonly known: readonly FieldPath[];
  /** Paths of the values that may reach a Secret, or are common words. These are hidden only at their own path. */
  readonly withheld: readonly FieldPath[];
}

/** How often the list of suspect values is halved to find those that reach a Secret. Each half costs a render. */
const MOST_SPLITS = 2;
/** The result of these functions differs in each render, so a second render cannot show what went into them. */
const SALTED = /\b(htpasswd|bcrypt|encryptAES)\b/;

/** The defaults that are in this repository. Those of a published chart are public. */
export function ownDefaults({ defaults }: Chart): JsonObject[] {
  return defaults.filter(({ file }) => isUsersFile(file)).map(({ values }) => values);
}

export function ownValues({ chart, values }: RenderRequest): JsonObject {
  return [...ownDefaults(chart), values].reduce((merged, layer) => mergeMaps(merged, layer), {});
}

/** The base64 inside a text, such as the login in a Docker configuration, decoded. */
function decodedParts(text: string): string[] {
  const decoded = (text.match(/[A-Za-z0-9+/]{8,}/g) ?? []).map((part) => Buffer.from(part, "base64").toString());
  return decoded.filter((part) => !part.includes("\uFFFD"));
}

function secretDataOf(objects: readonly KubeObject[]): JsonObject[] {
  return objects.filter(isSecret).map(({ body: { metadata: _metadata, ...data } }) => data);
}

/** Those of `paths` that cannot be changed without changing a Secret. */
async function pathsThatChangeSecrets(
  workspace: Workspace,
  original: Render,
  paths: readonly FieldPath[],
  splits: number,
): Promise<readonly FieldPath[]> {
  if (paths.length === 0) return [];
  const { objects } = await renderWith(workspace, original, replaceAt(ownValues(original.request), paths));
  if (objects && sameJson(secretDataOf(objects), secretDataOf(original.objects ?? []))) return [];
  if (splits === 0 || paths.length === 1) return paths;
  const halves = [paths.slice(0, paths.length / 2), paths.slice(paths.length / 2)];
  return (
    await Promise.all(halves.map((half) => pathsThatChangeSecrets(workspace, original, half, splits - 1)))
  ).flat();
}

export async function valuesInSecrets(
  workspace: Workspace,
  original: Render,
  fromSecrets: readonly FieldPath[],
  texts: SecretTexts,
): Promise<ValuesInSecrets> {
  const { objects, request } = original;
  const { chart } = request;
  const entries = (objects ?? []).filter(isSecret).flatMap((secret) => plainEntriesOf(secret).map(({ text }) => text));
  if (objects ? entries.length === 0 : !makesSecret(chart.files)) return { known: [], withheld: [] };

  const contents = [...entries, ...entries.flatMap(decodedParts)];
  const named = pathsIntoSecrets(chart);
  const published = chart.defaults.filter(({ file }) => !isUsersFile(file));
  // Files in crds/ are not templates, so they show no value.
  const elsewhere = JSON.stringify(
    (objects ?? []).flatMap((object) => (isSecret(object) || object.role === "crd" ? [] : object.body)),
  );
  const [known, withheld, suspects]: [FieldPath[], FieldPath[], FieldPath[]] = [[], [], []];
  for (const [path, value] of leavesOf(ownValues(request))) {
    if (typeof value === "object" || typeof value === "boolean" || value === "") continue;
    if (fromSecrets.some((each) => startsWithPath(path, each))) continue;
    const text = String(value);
    const isCredential = isNamedLikeSecret(path);
    const containing = contents.filter((content) => content.includes(text));
    const isPublic = texts.isInName(text) || published.some(({ values }) => valueAt(values, ...path) === value);
    const isShown = elsewhere.includes(JSON.stringify(text).slice(1, -1));
    // A long entry may contain a common word by chance.
    const isWritten = containing.some(
      (content) =>
        content === text || (text.length >= 4 && (isCredential || isDistinctive(text) || !content.includes("\n"))),
    );
    // Without a render every value is suspect, except a small number, which is a count or a port.
    const isCount = !objects && typeof value === "number" && !isDistinctive(text);
    if (isPublic) {
      if (isCredential && containing.includes(text)) withheld.push(path);
    } else if (isWritten || (isCredential && !isShown) || named.some((each) => sameJson([...each], [...path])))
      known.push(path);
    else if (!isShown && !isCount) (containing.length > 0 ? withheld : suspects).push(path);
  }
  const canTest = objects && !templatesMention(chart, SALTED);
  const left = canTest ? await pathsThatChangeSecrets(workspace, original, suspects, MOST_SPLITS) : suspects;
  return { known, withheld: [...withheld, ...left] };
}
