import { type Declared, isBuilt } from "../../../build/declared/model.js";
import { hasRemovedFields } from "../../../flux/api/serving/removed-fields.js";
import { describeObject, splitApiVersion } from "../../../flux/kube-object.js";
import { compareApiVersions } from "../../../flux/tables/lifecycle.js";
import { groupBy, unique } from "../../../lib/collections.js";
import { listOf } from "../../../lib/phrases.js";
import { isAtLeast } from "../../../lib/version.js";
import type { Problem } from "../../../plan/problem.js";
import type { Review } from "../../../rules/rule.js";
import { type Attempt, CannotFix, isRefusal, orRefusal, type Refusal } from "../attempt.js";
import { fieldEdits, versionEdits } from "./edits.js";
import { groupsOf, type MigrationGroup } from "./groups.js";
import { fieldNotes, versionNotes } from "./notes.js";
import { newestServed, serves } from "./target.js";
import { manifestInTree, type ResolvedMention, type TreeManifest, UsageIndex } from "./usage.js";

interface PlannedGroup extends MigrationGroup {
  readonly usage: UsageIndex;
  readonly review: Review;
  readonly problemsOf: (manifest: TreeManifest) => Problem[];
}

function isPinned(declared: Declared | undefined, ownerId: string): boolean {
  return declared?.owners.get(ownerId)?.source?.relation === "pinned";
}

function manifestToMigrate({ repair, cluster }: Problem, { head, plans }: Review): TreeManifest {
  const object = repair?.kind === "migrate-api" ? repair.object : undefined;
  if (object && isPinned(plans.find(({ name }) => name === cluster)?.head, object.ownerId))
    throw new CannotFix(
      "the object is read from another ref of this repository; fix it on that ref, or update the source",
    );
  const written = object && manifestInTree(object, head);
  if (!written) throw new CannotFix("the object is generated, or comes from outside this repository");
  if (written.object.apiVersion !== object.apiVersion)
    throw new CannotFix("its apiVersion is set by a patch, a template or a variable; change it there");
  return written;
}

/** `clusters` must be all clusters of the repository, because any of them may read a file that is edited. */
export function planMigrations(
  problems: readonly Problem[],
  review: Review,
  clusters: readonly Declared[],
): (Attempt | Refusal)[] {
  const found = problems.map((problem) =>
    orRefusal([problem], () => ({ problem, written: manifestToMigrate(problem, review) })),
  );
  const located = found.flatMap((each) => (isRefusal(each) ? [] : [each]));
  const byManifest = groupBy(located, ({ written }) => written.id);
  const problemsOf = ({ id }: TreeManifest): Problem[] => byManifest.get(id)?.map(({ problem }) => problem) ?? [];
  const usage = new UsageIndex(clusters, review.head);
  const manifests = located.map(({ written }) => written);
  const planned = groupsOf(manifests, usage).flatMap((group) => planGroup({ ...group, usage, review, problemsOf }));
  return [...found.filter(isRefusal), ...planned];
}

/** The oldest Flux version whose schemas are bundled. */
const OLDEST_SCHEMAS = "0.41";

/** An older version may lack fields that the object sets, which only its schema can show. */
function requireSchemas(clusters: readonly Declared[]): void {
  const tooOld = clusters.find(({ flux }) => flux && !isAtLeast(flux, OLDEST_SCHEMAS));
  if (tooOld)
    throw new CannotFix(
      `preflux has no schemas for Flux ${tooOld.flux?.text}, so it cannot check an older API version`,
    );
}

/** A field that the storage version lacks is dropped from an old API version, and rejected in a new one. */
const isRemovedField = ({ rule }: Problem): boolean => rule === "field-dropped" || rule === "schema-invalid";

/** Removed fields are rewritten even if the API version cannot change. */
function planGroup(group: PlannedGroup): (Attempt | Refusal)[] {
  const all = group.manifests.flatMap(group.problemsOf);
  const [lost, outdated] = [all.filter(isRemovedField), all.filter((each) => !isRemovedField(each))];
  const moved = outdated.length > 0 ? [orRefusal(outdated, () => move(group, all))] : [];
  const isCovered = lost.length === 0 || moved.some((each) => !isRefusal(each));
  return isCovered ? moved : [...moved, orRefusal(lost, () => rewriteOnly(group, lost))];
}

function rewriteOnly(group: PlannedGroup, problems: readonly Problem[]): Attempt {
  requireBuilds(group);
  const edits = fieldEdits(group);
  if (edits.length === 0) throw new CannotFix("the field is not written in a form that can be rewritten");
  const summary = `rewrite the removed fields of ${subjectsOf(group)}`;
  return { summary, problems, edits, notes: () => fieldNotes(group.instances) };
}

function move(group: PlannedGroup, problems: readonly Problem[]): Attempt {
  requireAllWanted(group);
  requireBuilds(group);
  const version = versionFor(group);
  const rewrites =
    problems.some(isRemovedField) || group.manifests.some(({ object }) => hasRemovedFields(object.kind, version));
  const optional = group.optional.filter(({ file }) => !group.review.workspace.settings.isExcluded(file));
  const unchanged = optional.filter((resolved) => !isServedToReaders(group, resolved, version));
  const updated = [...group.required, ...optional.filter((resolved) => !unchanged.includes(resolved))];
  const apiVersions = unique(group.manifests.map(({ object }) => `${object.group}/${version}`));
  const unserved = new Set(
    problems.flatMap(({ rule, subject }) => (rule === "api-not-served" ? describeObject(subject) : [])),
  );
  const left = unique(unchanged.filter(({ mention }) => mention.type === "reference").map(({ file }) => file));
  return {
    summary: `move ${subjectsOf(group)} to ${listOf(apiVersions)}`,
    problems,
    edits: [...versionEdits(group, updated, version), ...(rewrites ? fieldEdits(group) : [])],
    mayChange: (object, [key]) => key === "apiVersion" && group.instances.some((each) => each.object === object),
    notes: () => [
      ...(rewrites ? fieldNotes(group.instances) : []),
      ...left.map(
        (file) => `the reference in ${file} is unchanged, because a cluster that reads it may not serve ${version}`,
      ),
      ...versionNotes(group.instances, version, group.review),
    ],
    // `check` reports nothing else about an object whose API is not served, so its other problems show only now.
    // Also, the newest version that all clusters serve may itself be deprecated in one of them.
    isOldProblem: ({ rule, subject }) =>
      unserved.has(describeObject(subject)) ||
      (rule === "api-deprecated" && problems.some((each) => describeObject(each.subject) === describeObject(subject))),
  };
}

function subjectsOf(group: PlannedGroup): string {
  return listOf(unique(group.instances.map(({ object }) => describeObject(object))));
}

function filesOf(group: PlannedGroup): string[] {
  return unique([...group.manifests, ...group.required].map(({ file }) => file));
}

function requireAllWanted(group: PlannedGroup): void {
  const { manifests, required } = group;
  const shared = listOf(unique(required.map(({ file }) => file)));
  const partner = manifests.find((each) => group.problemsOf(each).every(isRemovedField));
  if (partner) {
    throw new CannotFix(
      `${describeObject(partner.object)} in ${partner.file} shares a patch with it (${shared}) and would have to move too, but is not among the findings to fix`,
    );
  }
  for (const { file, mention, instances } of required) {
    const foreign = instances.find(
      ({ declared, object, written }) => !written && (mention.isInFluxSpec || !isPinned(declared, object.ownerId)),
    );
    if (foreign) {
      throw new CannotFix(
        `a patch in ${file} also targets ${describeObject(foreign.object)}, which is not written in the working tree`,
      );
    }
  }
}

function requireBuilds(group: PlannedGroup): void {
  const hasSelector = (file: string): boolean =>
    group.required.some((resolved) => resolved.file === file && resolved.mention.type === "selector");
  const unproven = filesOf(group)
    .flatMap((file) => group.usage.readersOf(file))
    .find(({ file, owner }) => !isBuilt(owner) || (owner.state === "partial" && hasSelector(file)));
  if (!unproven) return;
  const { owner, declared, file } = unproven;
  throw new CannotFix(
    `${describeObject(owner)} in ${declared.clusterRoot.name} reads ${file} and cannot be built completely, so the result cannot be checked`,
  );
}

function versionFor(group: PlannedGroup): string {
  const { manifests, instances } = group;
  const readers = filesOf(group).flatMap((file) => group.usage.readersOf(file));
  const clusters = unique([...instances, ...readers].map(({ declared }) => declared));
  const versions = manifests.map((manifest) => {
    const version = newestServed(manifest.object, clusters, instances);
    const isStepBack = compareApiVersions(version, splitApiVersion(manifest.object.apiVersion).version) < 0;
    if (isStepBack && !group.problemsOf(manifest).some(({ rule }) => rule === "api-not-served"))
      throw new CannotFix(`another cluster that uses it serves nothing newer than ${version}`);
    if (isStepBack) requireSchemas(clusters);
    return version;
  });
  const [version = "", other] = unique(versions);
  if (other) throw new CannotFix(`one patch targets kinds that would move to ${version} and to ${other}; split it`);
  return version;
}

function isServedToReaders(group: PlannedGroup, { file, instances }: ResolvedMention, version: string): boolean {
  const own = instances.filter((instance) => group.instances.includes(instance));
  const isAllOwnKind = instances.every(({ object }) => own.some((each) => each.object.kind === object.kind));
  return (
    isAllOwnKind &&
    group.usage.readersOf(file).every(({ declared }) => own.every(({ object }) => serves(declared, object, version)))
  );
}
