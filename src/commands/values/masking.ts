import { plainEntriesOf } from "../../cluster/config-data.js";
import { type FieldPath, type Json, mapScalars, valueAt } from "../../core/json.js";
import { hasCiphertext, isSecret } from "../../core/kube-object.js";
import { secretValueTest } from "../../findings/secrets/masking.js";
import { HIDDEN, isNamedLikeSecret, Secrets } from "../../findings/secrets/secrets.js";
import type { Release } from "../../helm/release.js";
import type { Render } from "../../helm/rendering/render.js";
import { ENCRYPTED, NOT_IN_GIT } from "./layers.js";
import type { Trace } from "./trace.js";

/** How a value given for `path` is shown. `final` is the value that won there. */
export type ValueMask = (trace: Pick<Trace, "value" | "isSecret">, path: FieldPath, final: Json | undefined) => Json;

export const NO_MASK: ValueMask = ({ value }) => value;

/**
 * An overridden value was never rendered, so nothing shows that the chart would write it into a Secret. It is hidden
 * when the value that replaced it ends up in one, or when its key is named like a secret.
 */
export function maskFor(release: Release, render: Render | undefined): ValueMask {
  const [inGit, inChart] = [new Secrets(), new Secrets()];
  inGit.addCluster(release.cluster);
  if (render) inChart.addRender(render);
  const entries = new Set(
    render?.objects?.filter(isSecret).flatMap((secret) => plainEntriesOf(secret).map(({ text }) => text)),
  );
  const isText = (value: Json | undefined): boolean =>
    typeof value === "number" || (typeof value === "string" && value !== "");
  const isWritten = (value: Json | undefined): boolean =>
    isText(value) && (entries.has(String(value)) || inChart.hide(String(value)) !== String(value));
  const cameFromSecret = secretValueTest(release);
  return ({ value, isSecret: isFromSecret }, path, final) =>
    mapScalars(value, (leaf, inner) => {
      const text = String(leaf);
      if (leaf === ENCRYPTED || leaf === NOT_IN_GIT) return leaf;
      if (hasCiphertext(text)) return ENCRYPTED;
      if (isFromSecret || (leaf === final && cameFromSecret?.(path, leaf))) return HIDDEN;
      if (!isText(leaf) || /^\$\{\w+\}$/.test(text)) return leaf;
      if (isWritten(leaf) || isWritten(valueAt(final, ...inner)) || isNamedLikeSecret([...path, ...inner]))
        return HIDDEN;
      const covered = inGit.hide(text);
      return covered === text ? leaf : covered;
    });
}
