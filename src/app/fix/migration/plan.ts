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
  const groups = groupsOf(
    located.map(({ written }) => written),
    usage,
  );
  return [
    ...found.filter(isRefusal),
    ...groups.flatMap((group) => new GroupPlanner(group, usage, problemsOf, review).plan()),
  ];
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

class GroupPlanner {
  private readonly group: MigrationGroup;
  private readonly usage: UsageIndex;
  private readonly problemsOf: (manifest: TreeManifest) => Problem[];
  private readonly review: Review;

  constructor(
    group: MigrationGroup,
    usage: UsageIndex,
    problemsOf: (manifest: TreeManifest) => Problem[],
    review: Review,
  ) {
    this.group = group;
    this.usage = usage;
    this.problemsOf = problemsOf;
    this.review = review;
  }

  /** Removed fields are rewritten even if the API version cannot change. */
  plan(): (Attempt | Refusal)[] {
    const all = this.group.manifests.flatMap(this.problemsOf);
    const [lost, outdated] = [all.filter(isRemovedField), all.filter((each) => !isRemovedField(each))];
    const move = outdated.length > 0 ? [orRefusal(outdated, () => this.move(all))] : [];
    const isCovered = lost.length === 0 || move.some((each) => !isRefusal(each));
    return isCovered ? move : [...move, orRefusal(lost, () => this.rewriteOnly(lost))];
  }

  private rewriteOnly(problems: readonly Problem[]): Attempt {
    this.requireBuilds();
    const edits = fieldEdits(this.group);
    if (edits.length === 0) throw new CannotFix("the field is not written in a form that can be rewritten");
    const summary = `rewrite the removed fields of ${this.subjects()}`;
    return { summary, problems, edits, notes: () => fieldNotes(this.group.instances) };
  }

  private move(problems: readonly Problem[]): Attempt {
    const { group } = this;
    this.requireAllWanted();
    this.requireBuilds();
    const version = this.version();
    const rewrites =
      problems.some(isRemovedField) || group.manifests.some(({ object }) => hasRemovedFields(object.kind, version));
    const optional = group.optional.filter(({ file }) => !this.review.workspace.settings.isExcluded(file));
    const unchanged = optional.filter((link) => !this.isServedToReaders(link, version));
    const updated = [...group.required, ...optional.filter((link) => !unchanged.includes(link))];
    const apiVersions = unique(group.manifests.map(({ object }) => `${object.group}/${version}`));
    const unserved = new Set(
      problems.flatMap(({ rule, subject }) => (rule === "api-not-served" ? describeObject(subject) : [])),
    );
    const left = unique(unchanged.filter(({ mention }) => mention.type === "reference").map(({ file }) => file));
    return {
      summary: `move ${this.subjects()} to ${listOf(apiVersions)}`,
      problems,
      edits: [...versionEdits(group, updated, version), ...(rewrites ? fieldEdits(group) : [])],
      mayChange: (object, [key]) => key === "apiVersion" && group.instances.some((each) => each.object === object),
      notes: () => [
        ...(rewrites ? fieldNotes(this.group.instances) : []),
        ...left.map(
          (file) => `the reference in ${file} is unchanged, because a cluster that reads it may not serve ${version}`,
        ),
        ...versionNotes(group.instances, version, this.review),
      ],
      // `check` reports nothing else about an object whose API is not served, so its other problems show only now.
      // Also, the newest version that all clusters serve may itself be deprecated in one of them.
      isOldProblem: ({ rule, subject }) =>
        unserved.has(describeObject(subject)) ||
        (rule === "api-deprecated" &&
          problems.some((each) => describeObject(each.subject) === describeObject(subject))),
    };
  }

  private subjects(): string {
    return listOf(unique(this.group.instances.map(({ object }) => describeObject(object))));
  }

  private get files(): string[] {
    return unique([...this.group.manifests, ...this.group.required].map(({ file }) => file));
  }

  private requireAllWanted(): void {
    const { manifests, required } = this.group;
    const shared = listOf(unique(required.map(({ file }) => file)));
    const partner = manifests.find((each) => this.problemsOf(each).every(isRemovedField));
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

  private requireBuilds(): void {
    const hasSelector = (file: string): boolean =>
      this.group.required.some((link) => link.file === file && link.mention.type === "selector");
    const unproven = this.files
      .flatMap((file) => this.usage.readersOf(file))
      .find(({ file, owner }) => !isBuilt(owner) || (owner.state === "partial" && hasSelector(file)));
    if (!unproven) return;
    const { owner, declared, file } = unproven;
    throw new CannotFix(
      `${describeObject(owner)} in ${declared.clusterRoot.name} reads ${file} and cannot be built completely, so the result cannot be checked`,
    );
  }

  private version(): string {
    const { manifests, instances } = this.group;
    const readers = this.files.flatMap((file) => this.usage.readersOf(file));
    const clusters = unique([...instances, ...readers].map(({ declared }) => declared));
    const versions = manifests.map((manifest) => {
      const version = newestServed(manifest.object, clusters, instances);
      const isStepBack = compareApiVersions(version, splitApiVersion(manifest.object.apiVersion).version) < 0;
      if (isStepBack && !this.problemsOf(manifest).some(({ rule }) => rule === "api-not-served"))
        throw new CannotFix(`another cluster that uses it serves nothing newer than ${version}`);
      if (isStepBack) requireSchemas(clusters);
      return version;
    });
    const [version = "", other] = unique(versions);
    if (other) throw new CannotFix(`one patch targets kinds that would move to ${version} and to ${other}; split it`);
    return version;
  }

  private isServedToReaders({ file, instances }: ResolvedMention, version: string): boolean {
    const own = instances.filter((instance) => this.group.instances.includes(instance));
    const isAllOwnKind = instances.every(({ object }) => own.some((each) => each.object.kind === object.kind));
    return (
      isAllOwnKind &&
      this.usage.readersOf(file).every(({ declared }) => own.every(({ object }) => serves(declared, object, version)))
    );
  }
}
