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

/** Most documents come out the same in each render of a release, and CRDs are slow to parse. Kept for one run. */
const parsedIn = new WeakMap<Host, Map<string, Json>>();

/** Reads the output of `helm template`. */
export function readRendered(output: string, host: Host): { documents: RenderedDocument[] } | { error: string } {
  const parsed = remember(parsedIn, host, () => new Map<string, Json>());
  const documents: RenderedDocument[] = [];
  let template = "";
  for (const text of output.split(/^---[ \t]*\r?\n/m)) {
    // On Windows, helm writes some of these paths with backslashes.
    template = /^# Source: (.*)/.exec(text)?.[1]?.replaceAll("\\", "/") ?? template;
    const isCrd = /(^|\/)crds\//.test(template) && !isTemplate(template);
    // Flux passes ordinary objects through kustomize's reader, to label them.
    const dialect = isCrd || text.includes("helm.sh/hook") ? "go" : "kustomize";
    const value = orYamlError(() => remember(parsed, text, () => parseYaml(text, dialect)));
    if (value instanceof YamlError)
      return { error: `${template} renders YAML that Flux's post-renderer refuses: ${value.message}` };
    const bodies = stringAt(value, "kind")?.endsWith("List") ? listAt(value, "items") : [value];
    for (const body of bodies.filter(isObject).filter((each) => Object.keys(each).length > 0)) {
      const isHook = stringAt(body, "metadata", "annotations", "helm.sh/hook") !== undefined;
      const role = isCrd ? "crd" : isHook ? "hook" : "resource";
      documents.push({ body, bigIntegers: bigIntegersIn(text, body), template, role });
    }
  }
  return { documents };
}

export function renderedKey({ group, kind, namespace, name }: KubeObject): string {
  return `${group}|${kind}|${namespace ?? ""}|${name}`;
}
