// Kustomize's errors quote whole patches, objects and generator inputs, any of which may hold a Secret. So known
// errors are rewritten from the names in them, and others are cut off where a quotation may begin.

import { startOf } from "../../../lib/files/span.js";
import { baseName } from "../../../lib/paths.js";
import { type BuildInputs, type KustomizeLayer, spanInLayer } from "../inputs.js";
import type { ErrorLocation } from "../problem.js";
import { atFirstFailingEntry } from "./bisect.js";
import { LAYER_ERRORS } from "./layer-errors.js";
import { type ErrorExplanation, filesOf } from "./locate.js";
import { PATCH_ERRORS } from "./patch-errors.js";

const KNOWN = [...PATCH_ERRORS, ...LAYER_ERRORS];
const SEE_MORE = "run `kustomize build --load-restrictor LoadRestrictionsNone` on the directory to see the whole error";
const MOST_CHARACTERS = 200;

/** The error without its wrapping prefixes and quoted content. */
function summaryOf(error: string): string {
  const gist = error
    .replace(/^# Warning.*\n?/gm, "")
    .replace(/ with config: `.*`:/s, ":")
    .replace(/(?:node contents|map\[|[{[`"\n]|\bvalue\b).*/s, "")
    .replace(/^(Error|error): /, "")
    .replace(
      /^.*(accumulating (resources|components|directory)[^:]*|recursed \w+ [^:]*|make target for path [^:]*): /,
      "",
    )
    .replace(/^Failed to read [^:]*: /, "")
    .replace(/[\s:=]+$/, "");
  return gist.slice(0, MOST_CHARACTERS) || "kustomize fails";
}

/** Runs kustomize on a variant of the build, and gives its error if it has one. */
export type ErrorOf = (inputs: BuildInputs) => Promise<string | undefined>;

function layerNamedIn(error: string, { layers }: BuildInputs): KustomizeLayer | undefined {
  const withSlashes = error.replaceAll("\\", "/");
  return layers.find(({ directory }) => directory !== "" && withSlashes.includes(`${directory}'`));
}

function explanationOf(inputs: BuildInputs, error: string): ErrorExplanation {
  const named = layerNamedIn(error, inputs);
  const layers = named ? [named, ...inputs.layers.filter((layer) => layer !== named)] : inputs.layers;
  const known = KNOWN.find(([pattern]) => pattern.test(error));
  return known
    ? known[1]({ inputs, layers }, ...(known[0].exec(error)?.slice(1) ?? []))
    : { cause: summaryOf(error), help: SEE_MORE, at: undefined };
}

export async function explainError(
  inputs: BuildInputs,
  error: string,
  errorOf: ErrorOf,
): Promise<Omit<ErrorExplanation, "at"> & ErrorLocation> {
  const { at, ...explanation } = explanationOf(inputs, error);
  const failsAlike = async (variant: BuildInputs): Promise<boolean> => {
    const other = await errorOf(variant);
    return other !== undefined && explanationOf(inputs, other).cause === explanation.cause;
  };
  const location = at ?? (await atFirstFailingEntry(inputs, failsAlike));
  if (location) return { ...explanation, ...location };
  const file = filesOf(inputs, "resource", "patch", "data").find(([path]) =>
    explanation.cause.includes(` ${baseName(path)}`),
  );
  const layer = layerNamedIn(error, inputs) ?? inputs.layers.at(-1);
  const { spans, specPath } = layer ? spanInLayer(layer, []) : { spans: [], specPath: ["path"] };
  return { ...explanation, spans: [...(file ? [startOf(file[1])] : []), ...spans], specPath };
}
