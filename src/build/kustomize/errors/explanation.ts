import type { BuildInputs, KustomizeLayer } from "../inputs.js";
import type { Blame } from "./blame.js";

export interface ErrorExplanation {
  readonly cause: string;
  readonly help: string;
  readonly at: Blame | undefined;
  readonly isMalformed?: boolean;
}

/** `layers` start with the one that the error names, if it names any. `names` are the pattern's groups. */
export type Explain = (
  build: { inputs: BuildInputs; layers: readonly KustomizeLayer[] },
  ...names: string[]
) => ErrorExplanation;

/** `Deployment.v1.apps/web.shop`, as its kind and name. */
export const ID = String.raw`"?([A-Z]\w*)\.[^\s/]+/([^\s"]+)\.[^\s.:;"']+`;
export const NAME = ["metadata", "name"];

export type KnownError = readonly [RegExp, Explain];
