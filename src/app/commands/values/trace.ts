import type { Resource } from "../../../build/declared/model.js";
import type { ValuesReference } from "../../../build/declared/release-values.js";
import { chartsIn, type DefaultsDocument, type WrittenDefaults } from "../../../build/helm/charts/defaults.js";
import type { Release } from "../../../build/helm/release.js";
import { assignments, originOf } from "../../../build/origins/assignments.js";
import { spanOf } from "../../../build/origins/locate.js";
import { type Origin, within } from "../../../build/origins/origin.js";
import type { Coalesced } from "../../../flux/values/coalesce.js";
import type { Assignment, Composed } from "../../../flux/values/compose.js";
import type { Contribution } from "../../../flux/values/value-tree.js";
import { remember } from "../../../lib/collections.js";
import { type FieldPath, type Json, valueAt } from "../../../lib/json.js";
import type { YamlDocument } from "../../../lib/yaml/document.js";
import { readableDocuments } from "../../../lib/yaml/parse.js";
import { lineOf } from "../line-of.js";
import { contentOf, referenceLocation } from "./layers.js";
import { type UsedVariable, variablesAt } from "./variables.js";

export type LayerId = DefaultsDocument | ValuesReference | "inline";

/** One assignment to a value, in any layer. Secrets are not hidden yet. */
export interface Trace {
  readonly layer: LayerId;
  readonly value: Json;
  readonly location: string | null;
  readonly via: string;
  readonly variables: readonly UsedVariable[];
  readonly isSecret: boolean;
}

export interface TracedValues {
  readonly release: Release;
  readonly defaults: WrittenDefaults;
  readonly composed: Composed;
  readonly coalesced: Coalesced;
}

/** Follows a release's final values back to the lines that give them. */
export class ValuesTracer {
  private readonly traced: TracedValues;
  private readonly contents = new Map<ValuesReference, YamlDocument | undefined>();

  constructor(traced: TracedValues) {
    this.traced = traced;
  }

  /** Every assignment to the value at `path`, the winner first. */
  tracesOf(path: FieldPath): Trace[] {
    return this.traced.coalesced
      .contributionsTo(path)
      .flatMap((contribution) =>
        contribution.chart
          ? this.inDefaults(contribution)
          : this.traced.composed.assignmentsTo(contribution.path).flatMap((each) => this.inUserValues(each)),
      );
  }

  private inDefaults({ chart = [], path }: Contribution): Trace[] {
    const { defaults, release } = this.traced;
    const [, { documents = [] } = {}] = chartsIn(defaults).find(([names]) => names.join("/") === chart.join("/")) ?? [];
    const own = release.request?.valuesFiles.length ? "valuesFiles" : "chart default";
    const via = chart.length > 0 ? "subchart default" : own;
    return documents.toReversed().flatMap((layer) => {
      const value = valueAt(layer.values, ...path);
      if (value === undefined) return [];
      const location = `${layer.name}:${layer.document.field(path).key.line}`;
      return { layer, value, location, via, variables: [], isSecret: false };
    });
  }

  private inUserValues({ layer, pathInLayer, value }: Assignment): Trace[] {
    const { release } = this.traced;
    const reference = release.values().references[layer];
    if (reference) return [this.inReference(reference, pathInLayer, value)];
    const path = ["spec", "values", ...pathInLayer];
    const { object } = release;
    const trace = (by: string, given: Json, origin: Origin | undefined): Trace => ({
      layer: "inline",
      value: given,
      via: by === "patch" ? by : "inline",
      ...this.writtenAt(object, path, origin),
    });
    const [winner, ...overridden] = assignments({ object, path });
    // A value that a transformer or a variable gives is shown at its place in the manifest.
    const isWritten = winner?.value !== undefined && winner.by !== "transformer";
    return [
      isWritten ? trace(winner.by, value, winner.origin) : trace("manifest", value, originOf(object, path)),
      ...overridden.flatMap((each) =>
        each.value !== undefined && (isWritten || each.by === "patch") ? trace(each.by, each.value, each.origin) : [],
      ),
    ];
  }

  private inReference(reference: ValuesReference, path: FieldPath, value: Json): Trace {
    const { object, data, ref, targetPath } = reference;
    const common = { layer: reference, value, via: `${ref.kind} ${ref.name}${targetPath ? ", targetPath" : ""}` };
    const isSecret = ref.kind === "Secret";
    const host = object && data && originOf(object, data.path);
    if (!object || !data || !host)
      return { ...common, location: referenceLocation(this.traced.release, reference), variables: [], isSecret };
    const content = targetPath
      ? undefined
      : remember(this.contents, reference, () => readableDocuments(contentOf(reference), "go")[0]);
    const written = this.writtenAt(object, data.path, content ? within(host, content.field(path)) : host);
    return { ...common, ...written, isSecret: isSecret || written.isSecret };
  }

  private writtenAt(
    object: Resource,
    path: FieldPath,
    origin: Origin | undefined,
  ): Pick<Trace, "location" | "variables" | "isSecret"> {
    const variables = variablesAt(this.traced.release.declared, object, origin);
    const file = origin && (origin.file.outsidePath ? `fleet:${origin.file.outsidePath}` : origin.file.repoPath);
    const location = file ? `${file}:${origin.field?.key.line ?? 1}` : lineOf(spanOf({ object, path, label: "" }));
    return { location, variables, isSecret: variables.some(({ isSecret, state }) => isSecret && state === "set") };
  }
}
