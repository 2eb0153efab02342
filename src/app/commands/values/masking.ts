import type { Release } from "../../../build/helm/release.js";
import type { Render } from "../../../build/helm/rendering/render.js";
import { secretPathsInManifest } from "../../../build/secrets/manifests.js";
import type { Secrets } from "../../../build/secrets/secrets.js";
import { HIDDEN, isNamedLikeSecret } from "../../../build/secrets/texts.js";
import { hasCiphertext } from "../../../flux/kube-object.js";
import { isUsersFile } from "../../../lib/git/tree.js";
import { type FieldPath, type Json, mapScalars, startsWithPath, valueAt } from "../../../lib/json.js";
import { withHidden } from "../../../report/findings/hide.js";
import { ENCRYPTED, NOT_IN_GIT } from "./layers.js";
import type { Trace } from "./trace.js";

/** How a value given for `path` is shown. */
export type ValueMask = (trace: Pick<Trace, "value" | "isSecret">, path: FieldPath) => Json;

export const NO_MASK: ValueMask = ({ value }) => value;

/**
 * An overridden value was never rendered, so nothing shows that the chart would write it into a Secret. It is hidden
 * when the value that replaced it is, or when its key is named like a secret.
 */
export function maskFor(release: Release, render: Render | undefined, secrets: Secrets): ValueMask {
  const { values } = release.values().composed;
  const inline = secrets.pathsOf(release.object, release.declared);
  const marked = [
    ...(render ? secrets.pathsOfValues(render) : []),
    ...inline.flatMap(({ path, ranges }) => (path[1] === "values" && !ranges ? [path.slice(2)] : [])),
    ...secretPathsInManifest(values).map(({ path }) => path),
  ];
  const published = render?.request.chart.defaults.filter(({ file }) => !isUsersFile(file)) ?? [];
  return ({ value, isSecret }, path) => {
    const masked = mapScalars(value, (leaf, inner) => {
      const [text, at] = [String(leaf), [...path, ...inner]];
      if (leaf === ENCRYPTED || leaf === NOT_IN_GIT) return leaf;
      if (hasCiphertext(text)) return ENCRYPTED;
      if (isSecret) return HIDDEN;
      if (leaf === null || typeof leaf === "boolean" || /^(\$\{\w+\})?$/.test(text)) return leaf;
      if (valueAt(values, ...at) !== leaf && published.some((each) => valueAt(each.values, ...at) === leaf))
        return leaf;
      if (isNamedLikeSecret(at) || marked.some((each) => startsWithPath(at, each))) return HIDDEN;
      const hidden = secrets.hide(text);
      return hidden === text ? leaf : hidden;
    });
    return withHidden({ masked }, secretPathsInManifest({ masked })).masked ?? null;
  };
}
