import type { Declared, Resource } from "../../build/declared/model.js";
import { fieldsMatching } from "../../flux/api/serving/dropped.js";
import { kindFacts } from "../../flux/tables/lifecycle.js";
import { unique } from "../../lib/collections.js";
import { type FieldPath, valueAt } from "../../lib/json.js";
import type { Version } from "../../lib/version.js";

export interface DoomedField {
  readonly object: Resource;
  readonly path: FieldPath;
}

/** The fields that a cluster stores today and Flux `to` would lose, whichever API version their objects have by then. */
export function doomedFields({ index, api }: Declared, to: Version): DoomedField[] {
  return index.all
    .filter(({ target }) => target === "")
    .flatMap((object) =>
      unique(Object.values(kindFacts(to, object.group, object.kind)?.dropped ?? {}).flat())
        .flatMap((pattern) => fieldsMatching(object.body, pattern.split(".")))
        .filter((path) => valueAt(api.stored(object), ...path) !== undefined)
        .map((path) => ({ object, path })),
    );
}
