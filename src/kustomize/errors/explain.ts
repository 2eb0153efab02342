// Kustomize's errors quote whole patches, objects and generator inputs, any of which may hold a Secret. So known
// ones are said anew from the names in them, and others are cut off where a quotation may begin.
import { baseName } from "../../core/paths.js";
import { startOf } from "../../sources/place.js";
import { type BuildInputs, placeInLayer } from "../inputs.js";
import { type Blame, filesOf } from "./blame.js";
import type { Explanation } from "./explanation.js";
import { LAYER_ERRORS } from "./layer-errors.js";
import { PATCH_ERRORS } from "./patch-errors.js";

const KNOWN = [...PATCH_ERRORS, ...LAYER_ERRORS];
const SEE_MORE = "run `kustomize build --load-restrictor LoadRestrictionsNone` on the directory to see the whole error";
const MOST_CHARACTERS = 200;

/** What is left of an error without its wrappers and quotations. */
function gistOf(error: string): string {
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

export function explainError(inputs: BuildInputs, error: string): Omit<Explanation, "at"> & Blame {
  const withSlashes = error.replaceAll("\\", "/");
  const named = inputs.layers.find(({ directory }) => directory !== "" && withSlashes.includes(`${directory}'`));
  const layers = named ? [named, ...inputs.layers.filter((layer) => layer !== named)] : inputs.layers;
  const known = KNOWN.find(([pattern]) => pattern.test(error));
  const { at, ...explanation } = known
    ? known[1]({ inputs, layers }, ...(known[0].exec(error)?.slice(1) ?? []))
    : { cause: gistOf(error), help: SEE_MORE, at: undefined };
  if (at) return { ...explanation, ...at };
  const file = filesOf(inputs, "resource", "patch", "data").find(([path]) =>
    explanation.cause.includes(` ${baseName(path)}`),
  );
  const layer = named ?? inputs.layers.at(-1);
  const { places, specPath } = layer ? placeInLayer(layer, []) : { places: [], specPath: ["path"] };
  return { ...explanation, places: [...(file ? [startOf(file[1])] : []), ...places], specPath };
}
