import type { Tree } from "../../../lib/git/tree.js";
import type { Source } from "../../declared/model.js";
import { type Chart, ChartError, ChartUnavailable } from "../charts/chart.js";
import { type ChartRequest, isChartInSource } from "../release.js";

/** What is known of the chart that a release asks for. */
export interface ResolvedChart {
  readonly name: string | undefined;
  /** False when the name is only the last part of a URL. */
  readonly isNameCertain: boolean;
  /** Of an OCIRepository. */
  readonly url?: string;
  /** The version without Flux's suffix. */
  readonly version: string | undefined;
  /** The fields that select the version. Equal selectors mean equal versions, even if the version is unknown. */
  readonly selector: string;
  /** The commit or digest that Flux puts into the version: false if it puts none, undefined if it is unknown. */
  readonly revision: string | false | undefined;
  readonly source: Source | undefined;
  /** The files of the source that the chart is built from. */
  readonly inputs: Tree | undefined;
  /** Where among the inputs the chart itself is. */
  readonly directory?: string;
  readonly built: Chart | ChartError | ChartUnavailable;
  /** Flux reports the error at once, and not only when it next rebuilds the chart. */
  readonly failsAtOnce: boolean;
}

/** The same reason for every chart, so that one notice covers them all. */
export const NOT_CACHED = "it is not cached, and the run is offline";

export const NOTHING_KNOWN = {
  name: undefined,
  isNameCertain: false,
  version: undefined,
  revision: false,
  source: undefined,
  inputs: undefined,
  failsAtOnce: true,
} as const;

export async function caught<Result>(work: () => Promise<Result>): Promise<Result | ChartError | ChartUnavailable> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ChartError || error instanceof ChartUnavailable) return error;
    throw error;
  }
}

export function isChart(built: ResolvedChart["built"] | undefined): built is Chart {
  return built !== undefined && !(built instanceof Error);
}

/** Whether an edit to the chart's files needs a new version to deploy: it is in a source, or published from here. */
export function needsBump(request: ChartRequest, { inputs }: ResolvedChart): boolean {
  return isChartInSource(request) || (request.isBuilt && inputs !== undefined);
}

export function unreadSource({ unread }: Source, specPath: string[]): ChartError | ChartUnavailable {
  const reason = unread?.reason ?? "";
  return unread?.isMissing
    ? new ChartError(reason, { help: "ask for a ref or version that exists", specPath })
    : new ChartUnavailable(unread?.code ?? "not-in-git", reason);
}
