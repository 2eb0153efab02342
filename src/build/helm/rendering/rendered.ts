import type { KubeObject } from "../../../flux/kube-object.js";
import { remember } from "../../../lib/collections.js";
import type { Host } from "../../../lib/host/host.js";
import { isObject, type Json, listAt, stringAt } from "../../../lib/json.js";
import { bigIntegersIn, type WithBigIntegers } from "../../../lib/yaml/big-integers.js";
import { orYamlError, parseYaml } from "../../../lib/yaml/parse.js";
import { YamlError } from "../../../lib/yaml/text.js";
import type { Resource } from "../../declared/model.js";
import { isTemplate } from "../charts/chart.js";

export interface RenderedDocument extends WithBigIntegers {
  /** As Helm names it: `web/charts/cache/templates/config.yaml`. */
  readonly template: string;
  readonly role: "resource" | "hook" | "crd";
}

export interface RenderedResource extends Resource, RenderedDocument {}

export class RenderedYamlError extends Error {
  readonly template: string;

  constructor(template: string, cause: string) {
    super(`${template} renders YAML that Flux's post-renderer refuses: ${cause}`);
    this.template = template;
  }
}

/** Most documents come out the same in each render of a release, and CRDs are slow to parse. Kept for one run. */
const parsedIn = new WeakMap<Host, Map<string, Json>>();

/** Reads the output of `helm template`. Throws `RenderedYamlError`. */
export function readRendered(output: string, host: Host): RenderedDocument[] {
  const parsed = remember(parsedIn, host, () => new Map<string, Json>());
  let template = "";
  return output.split(/^---[ \t]*\r?\n/m).flatMap((text): RenderedDocument[] => {
    // On Windows, helm writes some of these paths with backslashes.
    template = /^# Source: (.*)/.exec(text)?.[1]?.replaceAll("\\", "/") ?? template;
    const isCrd = /(^|\/)crds\//.test(template) && !isTemplate(template);
    // Flux passes ordinary objects through kustomize's reader, to label them.
    const dialect = isCrd || text.includes("helm.sh/hook") ? "go" : "kustomize";
    const value = remember(parsed, text, () => parseOrBlame(text, dialect, template));
    const bodies = stringAt(value, "kind")?.endsWith("List") ? listAt(value, "items") : [value];
    return bodies.filter(isObject).flatMap((body) => {
      const isHook = stringAt(body, "metadata", "annotations", "helm.sh/hook") !== undefined;
      return Object.keys(body).length === 0
        ? []
        : {
            body,
            bigIntegers: bigIntegersIn(text, body),
            template,
            role: isCrd ? "crd" : isHook ? "hook" : "resource",
          };
    });
  });
}

function parseOrBlame(text: string, dialect: "go" | "kustomize", template: string): Json {
  const value = orYamlError(() => parseYaml(text, dialect));
  if (value instanceof YamlError) throw new RenderedYamlError(template, value.message);
  return value;
}

export function renderedKey({ group, kind, namespace, name }: KubeObject): string {
  return `${group}|${kind}|${namespace ?? ""}|${name}`;
}
