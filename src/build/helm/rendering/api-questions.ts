import { remember, unique } from "../../../lib/collections.js";
import { textOf } from "../../../lib/files/span.js";
import type { Tree } from "../../../lib/git/tree.js";
import type { JsonObject } from "../../../lib/json.js";
import type { Chart } from "../charts/chart.js";

/** What a chart may ask of `.Capabilities.APIVersions`. */
export interface ApiQuestions {
  /** The APIs that it names: `group/version` or `group/version/Kind`. */
  readonly named: readonly string[];
  /** It computes a name or reads the whole list, so any API may matter. */
  readonly isOpenEnded: boolean;
}

// A quote is escaped where a template is a string in the values.
const LITERAL_QUESTION = /(?:Capabilities)?\.APIVersions\.Has\s+\\*["`]([\w./-]+)\\*["`]/g;
const OTHER_USE = /\bAPIVersions\b|\bCapabilities\b(?![.\w])[^\n{]*\}\}/;
const CUSTOM_API = /\b[a-z0-9-]+(?:\.[a-z0-9-]+)+\/v\d+(?:(?:alpha|beta)\d+)?\b/g;

export function questionsIn(texts: readonly string[]): ApiQuestions {
  const asking = texts.filter((text) => /APIVersions|Capabilities|apiVersions\.has/.test(text));
  const isOpenEnded = asking.some((text) => OTHER_USE.test(text.replace(LITERAL_QUESTION, "")));
  const named = asking.flatMap((text) => [
    ...[...text.matchAll(LITERAL_QUESTION)].map(([, api = ""]) => api),
    // A name that is passed to a helper is written near the call.
    ...((isOpenEnded && text.match(CUSTOM_API)) || []),
  ]);
  return { named: unique(named), isOpenEnded };
}

const ofCharts = new WeakMap<Tree, ApiQuestions>();

/** Any file or value counts, since `tpl` can make a template of it. */
export function apiQuestionsOf({ files }: Chart, values: JsonObject): ApiQuestions {
  const own = remember(ofCharts, files, () =>
    questionsIn([...files.files].flatMap(([path, file]) => (/^crds\/|\.md$/.test(path) ? [] : textOf(file)))),
  );
  const given = questionsIn([JSON.stringify(values)]);
  return { named: unique([...own.named, ...given.named]), isOpenEnded: own.isOpenEnded || given.isOpenEnded };
}
