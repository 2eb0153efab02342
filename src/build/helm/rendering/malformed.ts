import { describeObject, toKubeObject } from "../../../flux/kube-object.js";
import { stringAt } from "../../../lib/json.js";
import { RANDOM } from "../../declared/model.js";
import type { RenderedDocument } from "./rendered.js";

export interface Malformed {
  readonly cause: string;
  readonly help: string;
  readonly templates: readonly string[];
}

/** Flux reads every release's output with kustomize in order to label it, which asks more of it than Helm does. */
export function malformedOutput(documents: readonly RenderedDocument[]): Malformed | undefined {
  const seen = new Map<string, string>();
  for (const { body, template } of documents.filter(({ role }) => role === "resource")) {
    const lacking = ["apiVersion", "kind"].find((field) => !stringAt(body, field));
    const object = toKubeObject(body);
    if (lacking || !object.name) {
      return {
        cause: `${template} renders a document with no ${lacking ?? "metadata.name"}`,
        help: "complete the object; a {{- or -}} may have joined the field to a comment",
        templates: [template],
      };
    }
    const id = [object.apiVersion, object.kind, object.namespace ?? "default", object.name].join("|");
    const first = seen.get(id);
    if (first !== undefined && !id.includes(RANDOM)) {
      return {
        cause: `it holds ${describeObject(object)} twice: may not add resource with an already registered id`,
        help: "give each object a name of its own; Flux refuses the repeat, though helm template does not",
        templates: [...new Set([template, first])],
      };
    }
    seen.set(id, template);
  }
  return undefined;
}
