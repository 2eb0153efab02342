import type { Applier } from "../../cluster/model.js";
import type { Workspace } from "../../cluster/workspace.js";
import { groupBy } from "../../core/collections.js";
import { type JsonObject, stringAt } from "../../core/json.js";
import { describeObject, splitApiVersion, toKubeObject } from "../../core/kube-object.js";
import { nearest } from "../../core/nearest.js";
import { placeOfOrigin } from "../../findings/locate.js";
import { originOfPatchEntry } from "../../findings/origin.js";
import { targetSelects, withProbe } from "../../kustomize/patch-target.js";
import { manifestsInReach, type Patch, patchesOf } from "../../kustomize/patches.js";
import type { Seen, StateCheck } from "../rule.js";

interface Use {
  readonly cluster: string;
  readonly applier: Applier;
  readonly patch: Patch;
  readonly target: JsonObject;
}

function usesIn(cluster: string, applier: Applier): Use[] {
  if (!applier.inputs) return [];
  return patchesOf(applier.inputs).flatMap((patch) => {
    const { target } = patch;
    return target && /^[\w.:-]+$/.test(stringAt(target, "name") ?? "") ? [{ cluster, applier, patch, target }] : [];
  });
}

function identityOf({ patch, target }: Use): string {
  return JSON.stringify([target, patch.text]);
}

async function mayMatch({ builder }: Workspace, { applier, patch, target }: Use): Promise<boolean> {
  const { inputs, state, objects } = applier;
  if (!inputs || state !== "built") return true;
  // The output settles it, unless names or namespaces were still different when the patch ran.
  const moved = ["namePrefix", "nameSuffix", ...(target.namespace ? ["namespace"] : [])];
  const reach = manifestsInReach(inputs, patch.layer);
  const isSelected = objects.some(
    ({ provenance }) =>
      "built" in provenance &&
      reach.has(provenance.built.origin ?? "") &&
      targetSelects(target, toKubeObject(provenance.built.body)),
  );
  if (isSelected && !inputs.layers.some(({ content }) => moved.some((field) => content[field]))) return true;
  const [plain, probed] = await Promise.all([builder.build(inputs), builder.build(withProbe(inputs, patch))]);
  return (
    plain.status !== "built" ||
    probed.status !== "built" ||
    plain.objects.map(({ digest }) => digest).join() !== probed.objects.map(({ digest }) => digest).join()
  );
}

function helpFor({ applier, target }: Use): string {
  const ofKind = applier.objects.filter(({ kind }) => kind === (target.kind ?? kind));
  const named = ofKind.find(({ name }) => name === target.name);
  const version = named && splitApiVersion(named.apiVersion).version;
  if (named && target.version && target.version !== version)
    return `the object is ${named.apiVersion}: set version: ${version} in the target, or leave the version out`;
  if (named && target.namespace)
    return "a target sees the namespace in the manifest, not one that is set later: leave the namespace out";
  if (named)
    return "a patch reaches only what its own kustomization lists, under the name from before any prefix or suffix";
  const meant = nearest(
    String(target.name),
    ofKind.map(({ name }) => name),
  );
  return meant ? `did you mean ${meant}?` : "correct the target, or remove the patch";
}

/** A patch that several builds share, as in a component, has only to match in one of them. */
export const patchMatchesNothing: StateCheck = async (views, workspace) => {
  const usesOf = (all: boolean): Use[] =>
    views.flatMap(({ cluster, examined }) =>
      [...cluster.appliers.values()]
        .filter(({ id }) => all || examined.has(id))
        .flatMap((applier) => usesIn(cluster.entry.name, applier)),
    );
  const examined = groupBy(usesOf(false), identityOf);
  const everywhere = examined.size > 0 ? groupBy(usesOf(true), identityOf) : examined;
  const found = await Promise.all(
    [...examined].map(async ([identity, uses]): Promise<Seen[]> => {
      for (const use of new Set([...uses, ...(everywhere.get(identity) ?? [])]))
        if (await mayMatch(workspace, use)) return [];
      return uses.map((use) => {
        const { cluster, applier, patch, target } = use;
        const origin = originOfPatchEntry(patch, applier.manifest, "target", "name");
        const wanted = describeObject({
          kind: stringAt(target, "kind") ?? "object",
          namespace: stringAt(target, "namespace") ?? null,
          name: String(target.name),
        });
        const message = (): string =>
          `the patch for ${wanted} matches nothing, and kustomize passes over it without a word`;
        const sites = origin ? [{ place: placeOfOrigin(origin), label: "matches nothing" }] : [];
        return {
          cluster,
          rule: "patch-matches-nothing",
          subject: wanted,
          detail: stringAt(target, "version"),
          message,
          help: helpFor(use),
          sites,
        };
      });
    }),
  );
  return found.flat();
};
