import { removedFieldsIn, SUCCESSORS } from "../../../flux/api/serving/removed-fields.js";
import { kindFacts } from "../../../flux/tables/lifecycle.js";
import { unique } from "../../../lib/collections.js";
import { formatPath, valueAt } from "../../../lib/json.js";
import { hasOutdatedCommitTemplate } from "../../../plan/upgrade/affected-resources.js";
import type { Review } from "../../../rules/rule.js";
import { serves } from "./target.js";
import type { FluxObject } from "./usage.js";

export function fieldNotes(instances: readonly FluxObject[]): string[] {
  return unique(
    instances.flatMap(({ declared, object }) =>
      removedFieldsIn(object.kind, object.body).map((path) => {
        const successor = SUCCESSORS.get(path.at(-1));
        if (!successor) return `${formatPath(path)} is removed: the new version has no such setting`;
        return valueAt(declared.api.stored(object), ...path) === undefined
          ? `${formatPath(path)} was ignored by Flux in ${declared.clusterRoot.name}, and now takes effect as part of ${successor}; review \`preflux diff\` before you merge`
          : `${formatPath(path)} is now part of ${successor}, where it takes effect`;
      }),
    ),
  );
}

function* notesOnMove({ declared, object }: FluxObject, version: string, { plans }: Review): Generator<string> {
  const installed = declared.settings.flux && declared.install.version;
  if (installed && !kindFacts(installed, object.group, object.kind)?.served.includes(version))
    yield `the repository installs Flux ${installed.text}, which does not serve the new version: check which Flux version runs before you merge`;
  const base = plans.find(({ name }) => name === declared.clusterRoot.name)?.base;
  if (base?.flux && !serves(base, object, version))
    yield `Flux ${base.flux.text}, which this change replaces, does not serve the new version: it is safer to merge the Flux upgrade first`;
  if (hasOutdatedCommitTemplate(object))
    yield "its commit template uses .Updated or .Changed.ImageResult, which fail from Flux 2.7: rewrite it by hand with .Changed";
}

export function versionNotes(instances: readonly FluxObject[], version: string, review: Review): string[] {
  return unique(instances.flatMap((instance) => [...notesOnMove(instance, version, review)]));
}
