import { isInCheckout } from "../../build/declared/editable.js";
import type { Declared, Owner } from "../../build/declared/model.js";
import type { BuildInputs } from "../../build/kustomize/inputs.js";
import { describeTarget, namesOneObject, targetSelects, withProbe } from "../../build/kustomize/patch-target.js";
import { manifestsInReach, type Patch, patchesOf } from "../../build/kustomize/patches.js";
import { originOfEntry } from "../../build/origins/assignments.js";
import { spanOfOrigin } from "../../build/origins/locate.js";
import type { Workspace } from "../../build/workspace.js";
import { isHelmRelease, type KubeObject, splitApiVersion, toKubeObject } from "../../flux/kube-object.js";
import { groupBy, remember, unique } from "../../lib/collections.js";
import { type Span, textOf } from "../../lib/files/span.js";
import { type JsonObject, listAt, sameJson, stringAt } from "../../lib/json.js";
import { nearest } from "../../lib/nearest.js";
import { isBootstrapFile } from "../../lib/paths.js";
import { namedSubject, type ProblemDetails } from "../../plan/problem.js";
import type { Repair } from "../../plan/repair.js";
import { append } from "../examples/edits.js";
import { LIST } from "../examples/repository.js";
import { type Context, defineRule } from "../rule.js";
import { misnamedContainers } from "./patch-matches-nothing/containers.js";
import { unmatchedInstancePatches } from "./patch-matches-nothing/flux-instance.js";
import { unmatchedImages } from "./patch-matches-nothing/images.js";
import { missInChild, nearMiss } from "./patch-matches-nothing/near-misses.js";
import { unmatchedPostRendererPatches } from "./patch-matches-nothing/post-renderers.js";

/** One build's use of a patch that has a target. */
interface Use {
  readonly declared: Declared;
  readonly owner: Owner;
  readonly inputs: BuildInputs;
  readonly patch: Patch;
  readonly target: JsonObject;
}

function usesIn(declared: Declared, owner: Owner): Use[] {
  const { inputs } = owner;
  if (!inputs) return [];
  return patchesOf(inputs).flatMap((patch) => {
    const { target } = patch;
    return target ? [{ declared, owner, inputs, patch, target }] : [];
  });
}

function spanOfTarget({ patch, owner }: Use, field: string): Span | undefined {
  const origin = originOfEntry(patch, owner.manifest, "target", field);
  return origin && spanOfOrigin(origin);
}

function spanOfPatch(use: Use): Span | undefined {
  const fields = ["name", "version", "labelSelector", "annotationSelector"];
  return spanOfTarget(use, fields.find((field) => use.target[field]) ?? "kind");
}

/** The same for all the uses of a patch that is written once. */
function keyOfPatch(use: Use): string {
  const { layer, path, text } = use.patch;
  const isInLayer = Number(path[1]) < listAt(layer.written, path[0] ?? "").length;
  const file = isInLayer ? layer.file : spanOfPatch(use)?.file;
  return JSON.stringify([file?.repoPath, use.target, text]);
}

/** The objects that the patch can reach, as they come out of the build. */
function objectsInReach({ owner, inputs, patch }: Use): KubeObject[] {
  const reach = manifestsInReach(inputs, patch.layer);
  return owner.objects.flatMap(({ provenance }) =>
    "built" in provenance && reach.has(provenance.built.origin ?? "") ? [toKubeObject(provenance.built.body)] : [],
  );
}

/** Patches to Flux itself are written before `flux bootstrap` fills in the files that they are for. */
function awaitsBootstrap({ inputs, patch }: Use): boolean {
  const { files } = inputs.request.artifact.tree;
  return [...manifestsInReach(inputs, patch.layer)].some(
    (path) => isBootstrapFile(path) && !/^kind:/m.test(textOf(files.get(path))),
  );
}

/** A match in the build's output is proof, unless a prefix, suffix or namespace was applied after the patch. */
function matchesOutput(use: Use): boolean {
  const { inputs, target } = use;
  const renamers = ["namePrefix", "nameSuffix", ...(target.namespace ? ["namespace"] : [])];
  const isRenamed = inputs.layers.some(({ content }) => renamers.some((field) => content[field]));
  return !isRenamed && objectsInReach(use).some((object) => targetSelects(target, object));
}

async function mayMatch({ builder }: Workspace, use: Use): Promise<boolean> {
  const { owner, inputs, patch } = use;
  if (owner.state !== "built" || matchesOutput(use) || awaitsBootstrap(use)) return true;
  const [plain, probed] = await Promise.all([builder.build(inputs), builder.build(withProbe(inputs, patch))]);
  if (plain.status !== "built" || probed.status !== "built") return true;
  return plain.objects.map(({ hash }) => hash).join() !== probed.objects.map(({ hash }) => hash).join();
}

/** The API version of the objects that the target would select if it did not name another version. */
function versionMeant(use: Use): string | undefined {
  const { version: written, ...rest } = use.target;
  const selected = written ? objectsInReach(use).filter((object) => targetSelects(rest, object)) : [];
  const [version, ...others] = unique(selected.map(({ apiVersion }) => splitApiVersion(apiVersion).version));
  return others.length === 0 && version !== written ? version : undefined;
}

/** If the same target also exists for the objects' version, the old patch is kept on purpose. */
function isLeftOnOldVersion(use: Use): boolean {
  const version = versionMeant(use);
  const isCopyForNewVersion = ({ target }: Patch): boolean =>
    sameJson(target, { ...use.target, version: version ?? null });
  return version !== undefined && !patchesOf(use.inputs).some(isCopyForNewVersion);
}

/** Advice, if the target was plainly written for an object that it misses. */
function missOf(use: Use): string | undefined {
  const { declared, owner, patch, target } = use;
  // A component or base is shared, so it may patch kinds that only some of its users have.
  return (
    nearMiss(target, objectsInReach(use)) ?? (patch.layer.isTop ? missInChild(declared, owner, target) : undefined)
  );
}

function helpFor(use: Use): string {
  const { owner, target } = use;
  const version = versionMeant(use);
  if (version) return `the object is at ${version}: set version: ${version} in the target, or leave the version out`;
  const miss = missOf(use);
  if (miss) return miss;
  const names = owner.objects.flatMap(({ kind, name }) => (kind === (target.kind ?? kind) ? [name] : []));
  if (names.includes(String(target.name))) {
    return target.namespace
      ? "leave the namespace out: a target matches the namespace in the manifest, not one that is set later"
      : "a patch applies only to what its own kustomization lists, and matches names from before any prefix or suffix";
  }
  const meant = nearest(String(target.name), names);
  if (meant) return `did you mean ${meant}?`;
  const hasRelease = objectsInReach(use).some(isHelmRelease) && target.kind !== "HelmRelease";
  return `correct the target, or remove the patch${hasRelease ? "; what a chart renders is patched under the HelmRelease's postRenderers" : ""}`;
}

function newVersion(use: Use, everyUse: readonly Use[]): Repair | undefined {
  const [value, ...others] = unique(everyUse.flatMap((each) => versionMeant(each) ?? []));
  const span = value && others.length === 0 ? spanOfTarget(use, "version") : undefined;
  if (!value || !span || !isInCheckout(use.declared, span.file)) return undefined;
  const marked = textOf(span.file)
    .split("\n")
    [span.line - 1]?.slice(span.column - 1, span.column - 1 + span.width);
  return marked?.replace(/["']/g, "") === use.target.version
    ? { kind: "set-patch-version", span, target: use.target, value }
    : undefined;
}

function unmatchedPatch(use: Use, everyUse: readonly Use[]): ProblemDetails {
  const { target } = use;
  const named = describeTarget(target);
  const span = spanOfPatch(use);
  return {
    subject: namedSubject("", named),
    detail: stringAt(target, "version"),
    message: () => `the patch for ${named} matches nothing, and kustomize skips it without an error`,
    help: helpFor(use),
    locations: span ? [{ span, label: "matches nothing" }] : [],
    build: use.owner.id,
    repair: newVersion(use, everyUse),
  };
}

const usesByPatch = new WeakMap<readonly Declared[], Map<string, Use[]>>();

/** A patch that several builds share, as in a component, only has to match in one of them. */
async function unmatched(use: Use, { workspace, allDeclared }: Context): Promise<ProblemDetails[]> {
  if (matchesOutput(use)) return [];
  const isOnlyOldVersion = !namesOneObject(use.target) && isLeftOnOldVersion(use);
  if (!namesOneObject(use.target) && !isOnlyOldVersion && !missOf(use)) return [];
  const usesOf = (declared: Declared): Use[] =>
    [...declared.owners.values()].flatMap((owner) => usesIn(declared, owner));
  const all = remember(usesByPatch, allDeclared, () => groupBy(allDeclared.flatMap(usesOf), keyOfPatch));
  const uses = [
    use,
    ...(all.get(keyOfPatch(use)) ?? []).filter((each) => !isOnlyOldVersion || isLeftOnOldVersion(each)),
  ];
  for (const each of uses) if (await mayMatch(workspace, each)) return [];
  return [unmatchedPatch(use, uses)];
}

const patchFor = (name: string): string[] => [
  "patches:",
  `  - target: { kind: HelmRelease, name: ${name} }`,
  `    patch: '[{ "op": "add", "path": "/spec/timeout", "value": "9m" }]'`,
];

export default defineRule({
  id: "patch-matches-nothing",
  category: "Will not take effect",
  severity: "warning",
  summary: "A patch or an images entry matches nothing",
  why: "A patch whose `target` selects nothing is skipped without an error. A target sees names and namespaces from before any prefix or `targetNamespace`.",
  firesWhen:
    "A patch or an `images` entry matches nothing in any build that uses it, in what a chart passes to its post-renderers, or in what a FluxInstance installs. A target with no name counts only if it narrowly misses an object, or selects what a child Kustomization applies. Also when a patch misnames a container, and so adds one.",
  safeWay: "Correct the target. `preflux fix` updates a `version` that a migration left behind.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      change: [append(LIST, ...patchFor("website"))],
      at: "apps/kustomization.yaml:6",
      names: "HelmRelease website",
    },
    valid: { when: "with the right name", instead: [append(LIST, ...patchFor("web"))] },
  },
  async owner(owner, context) {
    const found = await Promise.all(usesIn(context.declared, owner).map((use) => unmatched(use, context)));
    return [...found.flat(), ...unmatchedImages(owner, context)];
  },
  resource: (resource, { owner }) =>
    owner ? [...misnamedContainers(resource), ...unmatchedInstancePatches(resource)] : [],
  async cluster({ releases, workspace }) {
    return (await Promise.all(releases.map((release) => unmatchedPostRendererPatches(workspace, release)))).flat();
  },
});
