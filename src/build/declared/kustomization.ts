import { describeObject } from "../../flux/kube-object.js";
import { type JsonObject, stringAt, stringsAt } from "../../lib/json.js";
import { listOf } from "../../lib/phrases.js";
import { because, type Unknown, unknown } from "../../lib/unknown.js";
import type { Artifact } from "../../load/sources/artifact.js";
import { collectInputs } from "../kustomize/collect-inputs.js";
import type { BuildInputs, BuildRequest } from "../kustomize/inputs.js";
import type { MergeBehaviours } from "../kustomize/merge-spec.js";
import { withoutPlaceholders } from "../kustomize/placeholders.js";
import type { BuildProblem } from "../kustomize/problem.js";
import { buildRemainder } from "../kustomize/remainder.js";
import {
  fetchRemoteBases,
  unfetchedEntries,
  withStandInFiles,
  withTolerantPatches,
} from "../kustomize/remote-bases.js";
import { collectOrReuseInputs } from "../kustomize/reuse-inputs.js";
import type { Workspace } from "../workspace.js";
import { isUnknownText, NOT_TOUCHED, type Owner, originFileOf } from "./model.js";
import { postBuild } from "./post-build.js";

/** An owner before it has been built. */
export type PendingOwner = Omit<Owner, "inputs" | "state" | "objects" | "problems" | "skips" | "wantsFetch">;

interface KustomizationOptions {
  readonly behaviours: MergeBehaviours;
  readonly scan: BuildRequest["scan"];
  readonly fetch: boolean;
  /** The inputs of the same Kustomization at the base. */
  readonly earlier?: BuildInputs;
  /** If the build fails, whether to build it again without the broken files. */
  readonly buildsRemainder?: (inputs: BuildInputs) => boolean;
  /** Whether the Kustomization builds at the base, from `earlier`. */
  readonly builtBefore?: () => boolean;
  /** Returns the owner without a build, if the build can wait. */
  readonly defer?: (inputs: BuildInputs, wantsFetch: boolean) => Owner | undefined;
}

export const NOTHING_BUILT = { inputs: undefined, objects: [], problems: [], skips: [], wantsFetch: false } as const;

/** The cluster that a spec's `kubeConfig` leads to, named by the object that holds it. */
export function destinationOf(holder: { target: string; namespace: string | null }, spec: JsonObject): string {
  const name =
    stringAt(spec, "kubeConfig", "secretRef", "name") ?? stringAt(spec, "kubeConfig", "configMapRef", "name");
  return name === undefined ? holder.target : `${holder.target}>${holder.namespace}/${name}`;
}

export function failedOwner(pending: PendingOwner, cause: string, help: string, field: string): Owner {
  const problem: BuildProblem = { rule: "build-failed", cause, help, spans: [], specPath: [field] };
  return { ...pending, ...NOTHING_BUILT, state: "failed", problems: [problem] };
}

export function skippedOwner(owner: Omit<Owner, "state">, why: Unknown): Owner {
  return { ...owner, state: "skipped", skips: [...owner.skips, why] };
}

/** Builds one Flux Kustomization as kustomize-controller would, from its source or from `artifact`. */
export async function buildKustomization(
  workspace: Workspace,
  pending: PendingOwner,
  options: KustomizationOptions,
  artifact: Artifact | undefined = pending.source?.artifact,
): Promise<Owner> {
  const { manifest, source, spec } = pending;
  const blank = { ...pending, ...NOTHING_BUILT };
  const unknownPath = [stringAt(spec, "path") ?? "", ...stringsAt(spec, "components")].find(
    (path) => manifest && isUnknownText(manifest, path),
  );
  if (unknownPath)
    return skippedOwner(
      blank,
      unknown("unknown-variable", `its path ${unknownPath} depends on a variable from outside Git`),
    );
  if (!artifact) {
    const { code = "not-in-git", reason = "it has no source", isMissing } = source?.unread ?? {};
    if (isMissing) return failedOwner(pending, reason, "correct the source's URL or ref", "sourceRef");
    return { ...skippedOwner(blank, { code, reason }), wantsFetch: code === "not-fetched" };
  }

  const { behaviours, scan, earlier } = options;
  const local = collectOrReuseInputs({ artifact, spec, behaviours, scan }, earlier);
  const mayFetch = options.fetch && local.remotes.length > 0 && local.problems.length === 0;
  const fetched = mayFetch ? await fetchRemoteBases(local, workspace.remote) : undefined;
  const inputs = fetched?.inputs.problems.length ? fetched.inputs : withStandInFiles(fetched?.inputs ?? local);
  const leftOut = unfetchedEntries(inputs).map((entry) =>
    because(`the remote resource ${entry} was left out`, fetched?.unreachable.get(entry) ?? NOT_TOUCHED),
  );
  const isPartial = leftOut.length > 0;
  const read = { ...blank, inputs, skips: leftOut, wantsFetch: isPartial && !options.fetch };
  const deferred = fetched ? undefined : options.defer?.(inputs, read.wantsFetch);
  if (deferred) return deferred;
  let result = await workspace.builder.build(inputs);
  if (result.status === "failed" && isPartial && !isCertain(inputs, result.problems)) {
    result = await workspace.builder.build(withTolerantPatches(inputs));
  }

  if (result.status === "skipped") return skippedOwner(read, unknown("unsupported", result.reason));
  if (result.status === "built") {
    const objects = postBuild(result.objects, read, workspace.host.cache);
    const skips = [...leftOut, ...unknownVariables(read, objects), ...whollyEncrypted(objects)];
    return { ...read, state: isPartial ? "partial" : "built", objects, skips };
  }
  if (isPartial && !isCertain(inputs, result.problems)) return { ...read, state: "skipped" };
  if (await failsOnVariables(workspace, pending, inputs, result.problems))
    return skippedOwner(read, unknown("unknown-variable", "it does not build without variables from outside Git"));
  const failed = { ...read, state: "failed", problems: result.problems } as const;
  const working = options.builtBefore?.() ? earlier : undefined;
  return options.buildsRemainder?.(inputs) ? withRemainder(workspace, failed, working) : failed;
}

/** A missing file or malformed text fails a build, whatever the remote resources that it lacks would bring. */
function isCertain(inputs: BuildInputs, problems: readonly BuildProblem[]): boolean {
  return inputs.problems.length > 0 || problems.some(({ isMalformed }) => isMalformed);
}

/** Whether kustomize's error is caused by the `${NAME}` placeholders that are left in the spec. */
async function failsOnVariables(
  { builder }: Workspace,
  { manifest, spec }: PendingOwner,
  inputs: BuildInputs,
  problems: readonly BuildProblem[],
): Promise<boolean> {
  const used = JSON.stringify([spec.patches, spec.images, spec.targetNamespace]);
  if (!manifest || !isUnknownText(manifest, used) || inputs.problems.length > 0) return false;
  const result = await builder.build(collectInputs({ ...inputs.request, spec: withoutPlaceholders(spec) }));
  return result.status !== "failed" || result.problems[0]?.cause !== problems[0]?.cause;
}

async function withRemainder(
  { builder, host }: Workspace,
  failed: Owner & { inputs: BuildInputs },
  working: BuildInputs | undefined,
): Promise<Owner> {
  const { problems: further, rest } = await buildRemainder(builder, failed.inputs, failed.problems, working);
  const problems = [...failed.problems, ...further];
  if (!rest) return { ...failed, problems };
  const builtWithout = rest.inputs.request.leftOut ?? [];
  const objects = postBuild(rest.objects, { ...failed, inputs: rest.inputs }, host.cache);
  const skip = unknown("build-failed", `it does not build, so it was checked without ${listOf(builtWithout)}`);
  return { ...failed, problems, builtWithout, objects, skips: [...failed.skips, skip] };
}

function unknownVariables({ variables }: PendingOwner, objects: Owner["objects"]): Unknown[] {
  const names = new Set(
    objects.flatMap(({ unknowns, substitutionError }) => (substitutionError ? [] : Object.keys(unknowns))),
  );
  const unreadable = variables?.unreadable.map(describeObject) ?? [];
  if (names.size === 0 && unreadable.length === 0) return [];
  const which = names.size > 0 ? listOf([...names].sort().map((name) => `\${${name}}`)) : "its variables";
  const cause =
    unreadable.length > 0
      ? `Git does not show what ${listOf(unreadable)} holds`
      : variables?.isUnseen
        ? "its spec is not in Git"
        : "some variables are encrypted or set outside Git";
  return [unknown("unknown-variable", `${cause}: ${which} may be anything`)];
}

function whollyEncrypted(objects: Owner["objects"]): Unknown[] {
  return objects
    .filter((object) => object.isEncrypted && isUnknownText(object, object.kind))
    .map((object) => originFileOf(object)?.repoPath ?? "an object")
    .map((file) => unknown("encrypted", `${file} is encrypted as a whole, kind and name included`));
}
