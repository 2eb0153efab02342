import type { RenderedRelease } from "../../../build/helm/rendered-release.js";
import type { Secrets } from "../../../build/secrets/secrets.js";
import { isUsersFile } from "../../../lib/git/tree.js";
import { type FieldPath, type Json, type JsonObject, mapScalars, valueAt } from "../../../lib/json.js";
import { userValuesOf } from "../values/layers.js";
import { maskFor, type ValueMask } from "../values/masking.js";
import { overDefaults } from "../values/over-defaults.js";
import { ValuesTracer } from "../values/trace.js";

/** A release's values, traced and masked only where they are asked for, since a chart may have thousands. */
export class ShownValues {
  /** For finding paths. Never print these. */
  readonly unmasked: JsonObject;
  private readonly tracer: ValuesTracer;
  private readonly mask: ValueMask;

  constructor({ release, chart, render }: RenderedRelease, secrets: Secrets, withDefaults: boolean) {
    const traced = overDefaults(release, withDefaults ? chart.built : undefined, userValuesOf(release, false).composed);
    this.unmasked = traced.coalesced.values;
    this.tracer = new ValuesTracer(traced);
    this.mask = maskFor(release, render, secrets);
  }

  at(path: FieldPath): Json | undefined {
    const found = valueAt(this.unmasked, ...path);
    const shown = (value: Json, leaf: FieldPath): Json =>
      this.mask({ value, isSecret: this.tracer.tracesOf(leaf)[0]?.isSecret ?? false }, leaf);
    return found === undefined ? undefined : mapScalars(found, shown, path);
  }

  locationOf(path: FieldPath): string | null {
    return this.tracer.tracesOf(path)[0]?.location ?? null;
  }

  /** Whether the user set or removed the value, as opposed to a published chart. */
  isOwn(path: FieldPath): boolean {
    const [winner] = this.tracer.tracesOf(path);
    if (!winner) return false;
    return typeof winner.layer === "string" || !("file" in winner.layer) || isUsersFile(winner.layer.file);
  }
}
