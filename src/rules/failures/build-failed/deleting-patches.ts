import { specLocation } from "../../../build/declared/locations.js";
import { type Declared, isBuilt, type Owner } from "../../../build/declared/model.js";
import { spanInLayer } from "../../../build/kustomize/inputs.js";
import { documentsOfPatch, type Patch, patchesOf } from "../../../build/kustomize/patches.js";
import { describeObject } from "../../../flux/kube-object.js";
import { startOf } from "../../../lib/files/span.js";
import { stringAt } from "../../../lib/json.js";
import type { ProblemDetails } from "../../../plan/problem.js";

function continuesAfterDeletion(patch: Patch): boolean {
  if (patch.path[0] !== "patches" || patch.target || !patch.text.includes("$patch")) return false;
  return documentsOfPatch(patch)
    .slice(0, -1)
    .some(({ value }) => stringAt(value, "$patch") === "delete");
}

/** The kustomize that preflux runs builds these patches, but the one inside an older Flux does not. */
export function panickingPatches({ behaviours, flux }: Declared, owner: Owner): ProblemDetails[] {
  if (!behaviours.panicsAfterDeletingPatch || !owner.inputs || !isBuilt(owner)) return [];
  return patchesOf(owner.inputs)
    .filter(continuesAfterDeletion)
    .map(({ layer, path, file }) => {
      const { spans, specPath } = spanInLayer(layer, path);
      const label = "has more documents after a deletion";
      return {
        subject: owner,
        detail: "a document after $patch: delete",
        message: `${describeObject(owner)} does not build: the kustomize in Flux ${flux?.text} panics on a patch that has another document after a $patch: delete`,
        help: "give each deletion an entry of its own under patches, or upgrade to Flux 2.7",
        notes: ["Flux will log: recovered from kustomize build panic"],
        locations: [
          ...[...(file ? [startOf(file)] : []), ...spans].map((span) => ({ span, label })),
          ...(specPath ? specLocation(owner, specPath, label) : []),
        ],
        build: owner.id,
        stops: owner.id,
      };
    });
}
