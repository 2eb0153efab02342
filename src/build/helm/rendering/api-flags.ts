import { textOf } from "../../../lib/files/span.js";
import type { Tool } from "../../../lib/tools/toolbox.js";
import type { TemplateRequest } from "./helm-template.js";

// Windows allows a command line 32,767 characters, or 8,191 for a batch file. The rest is left for other arguments.
const ROOM = { program: 24_000, batchFile: 5_000 };

const flagFor = (api: string): string => `--api-versions=${api}`;
const lengthOf = (apis: readonly string[]): number => apis.reduce((sum, api) => sum + flagFor(api).length + 3, 0);

/**
 * Helm takes `.Capabilities.APIVersions` only as flags, and a cluster may have thousands. If they do not all fit, those
 * whose group and kind the chart or its values name go first. Every platform gets the same flags, and so the same render.
 */
export function apiFlags(helm: Tool, { apiVersions, chart, values }: TemplateRequest): string[] {
  const room = /\.(cmd|bat)$/i.test(helm.command) ? ROOM.batchFile : ROOM.program;
  if (lengthOf(apiVersions) <= room) return apiVersions.map(flagFor);

  const texts = [...chart.files.files].flatMap(([path, file]) => (/(^|\/)crds\//.test(path) ? [] : textOf(file)));
  const words = new Set([...texts, JSON.stringify(values)].flatMap((text) => text.match(/[\w-]+(\.[\w-]+)*/g) ?? []));
  const isNamed = (api: string): boolean => api.split("/").every((part) => /^v\d/.test(part) || words.has(part));
  const chosen = new Set(apiVersions.filter(isNamed));
  let length = lengthOf([...chosen]);
  for (const api of apiVersions.filter((each) => !chosen.has(each))) {
    length += lengthOf([api]);
    if (length > room) break;
    chosen.add(api);
  }
  return apiVersions.filter((api) => chosen.has(api)).map(flagFor);
}
