// The part of edit-overridden that is about an edited manifest whose object a patch deletes.

import { isBuilt, type Owner } from "../../../build/declared/model.js";
import { patchesOf, patchesOn } from "../../../build/kustomize/patches.js";
import { originInPatch } from "../../../build/origins/assignments.js";
import { newLines, spanOfOrigin } from "../../../build/origins/locate.js";
import { type Manifest, manifestsIn } from "../../../build/origins/origin.js";
import { describeObject } from "../../../flux/kube-object.js";
import { type Span, spanOfField } from "../../../lib/files/span.js";
import { differingPaths, stringAt } from "../../../lib/json.js";
import { isBootstrapFile, isYamlPath } from "../../../lib/paths.js";
import type { Change, InCluster } from "../../rule.js";
import { type Reader, readersOf } from "../../shared/files-read.js";

/** The line of an older patch that deletes a manifest's object from the owner's build. */
function deletionOf({ base }: Change, owner: Owner, { file, written }: Manifest): Span | undefined {
  const { inputs, manifest, objects } = owner;
  if (!inputs || !isBuilt(owner)) return undefined;
  const deleting = patchesOf(inputs).filter(({ text }) => text.includes("$patch"));
  const patch = patchesOn(inputs, { body: written.body, hash: "", origin: file.repoPath }, written, deleting).find(
    ({ document }) => stringAt(document.value, "$patch") === "delete",
  );
  if (!patch || objects.some(({ kind, name }) => kind === written.kind && name.includes(written.name)))
    return undefined;
  const origin = originInPatch(patch, manifest, ["$patch"]);
  const span = origin && spanOfOrigin(origin);
  return span && !newLines(base.files.get(span.file.repoPath ?? ""), span.file).includes(span.line) ? span : undefined;
}

export function editsToDeletedObjects(change: Change, isUnknown: (path: string) => boolean): InCluster[] {
  const { base, head, changedPaths } = change;
  const edited = head.entries(changedPaths).filter(([path]) => isYamlPath(path) && base.isFile(path));
  const readers = edited.length > 0 ? readersOf(change) : [];
  return edited.flatMap(([path, file]) => {
    const owners = readers.filter(({ paths }) => paths.includes(path));
    const mayDelete = ({ owner: { inputs } }: Reader): boolean =>
      inputs?.files.get(path) === "resource" && patchesOf(inputs).some(({ text }) => text.includes("$patch"));
    const old = base.files.get(path);
    if (!old || owners.length === 0 || !owners.every(mayDelete) || isBootstrapFile(path)) return [];
    const former = manifestsIn(old).map(({ written }) => written);
    return manifestsIn(file).flatMap((manifest) => {
      const { written, document, prefix } = manifest;
      const before = former.find((each) => describeObject(each) === describeObject(written));
      const [field] = before ? differingPaths(before.body, written.body) : [];
      const deletions = field ? owners.map(({ owner }) => deletionOf(change, owner, manifest)) : [];
      if (!field || deletions.includes(undefined) || isUnknown(path)) return [];
      return owners.flatMap(({ declared }, index): InCluster | [] => {
        const span = deletions[index];
        if (!span) return [];
        return {
          cluster: declared.clusterRoot.name,
          subject: written,
          detail: "deleted",
          message: `the edit to ${describeObject(written)} has no effect: a patch deletes that object`,
          help: "remove the patch to have the object applied",
          locations: [
            { span: spanOfField(file, document.field([...prefix, ...field])), label: "edited" },
            { span, label: "deletes the object" },
          ],
        };
      });
    });
  });
}
