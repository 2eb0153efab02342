import { type Cluster, isBuilt } from "../../cluster/model.js";
import { groupBy, unique } from "../../core/collections.js";
import { describeObject, splitApiVersion } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import type { Sighting } from "../../findings/merge.js";
import { hasRemovedFields } from "../../versions/serving/removed-fields.js";
import { compareApiVersions } from "../../versions/tables/lifecycle.js";
import { isAtLeast } from "../../versions/version.js";
import { type Attempt, CannotFix, isRefusal, type Outcome, orRefusal, type Refusal } from "../attempt.js";
import { fieldEdits, versionEdits } from "./edits.js";
import { type Group, groupsOf } from "./groups.js";
import { fieldNotes, versionNotes } from "./notes.js";
import { newestServed, serves } from "./target.js";
import { type Link, manifestInTree, Usage, type Written } from "./usage.js";

function isPinned(cluster: Cluster | undefined, applierId: string): boolean {
  return cluster?.appliers.get(applierId)?.source?.relation === "pinned";
}

function manifestBehind({ repair, cluster }: Sighting, { head, plans }: Outcome): Written {
  const object = repair?.kind === "migrate-api" ? repair.object : undefined;
  if (object && isPinned(plans.find(({ name }) => name === cluster)?.head, object.applierId))
    throw new CannotFix("it is read from another ref of this repository; fix it there, or move the source on");
  const written = object && manifestInTree(object, head);
  if (!written) throw new CannotFix("it is generated, or comes from outside this repository");
  if (written.object.apiVersion !== object.apiVersion)
    throw new CannotFix("its apiVersion is set by a patch, a template or a variable; change it there");
  return written;
}

/** `clusters` are all that the repository has, whichever the findings are from. */
export function planMigrations(
  sightings: readonly Sighting[],
  outcome: Outcome,
  clusters: readonly Cluster[],
): (Attempt | Refusal)[] {
  const found = sightings.map((sighting) =>
    orRefusal([sighting], () => ({ sighting, written: manifestBehind(sighting, outcome) })),
  );
  const located = found.flatMap((each) => (isRefusal(each) ? [] : [each]));
  const byManifest = groupBy(located, ({ written }) => written.id);
  const sightingsOf = ({ id }: Written): Sighting[] => byManifest.get(id)?.map(({ sighting }) => sighting) ?? [];
  const usage = new Usage(clusters, outcome.head);
  const groups = groupsOf(
    located.map(({ written }) => written),
    usage,
  );
  return [
    ...found.filter(isRefusal),
    ...groups.flatMap((group) => new GroupPlanner(group, usage, sightingsOf, outcome).plan()),
  ];
}

/** The first Flux whose fields are in the tables. */
const OLDEST_SCHEMAS = "0.41";

/** An older version may lack fields that the object sets, which only its schema can show. */
function requireSchemas(clusters: readonly Cluster[]): void {
  const blind = clusters.find(({ flux }) => flux && !isAtLeast(flux, OLDEST_SCHEMAS));
  if (blind)
    throw new CannotFix(
      `the fields that Flux ${blind.flux?.text} takes are not known, so an older version cannot be checked`,
    );
}

/** A field that the storage version lacks is dropped from an old API version, and refused in a new one. */
const isLostField = ({ rule }: Sighting): boolean => rule === "field-dropped" || rule === "schema-invalid";

class GroupPlanner {
  private readonly group: Group;
  private readonly usage: Usage;
  private readonly sightingsOf: (manifest: Written) => Sighting[];
  private readonly outcome: Outcome;

  constructor(group: Group, usage: Usage, sightingsOf: (manifest: Written) => Sighting[], outcome: Outcome) {
    this.group = group;
    this.usage = usage;
    this.sightingsOf = sightingsOf;
    this.outcome = outcome;
  }

  /** Lost fields are rewritten even if the version has to stay. */
  plan(): (Attempt | Refusal)[] {
    const all = this.group.manifests.flatMap(this.sightingsOf);
    const [lost, outdated] = [all.filter(isLostField), all.filter((each) => !isLostField(each))];
    const move = outdated.length > 0 ? [orRefusal(outdated, () => this.move(all))] : [];
    const isCovered = lost.length === 0 || move.some((each) => !isRefusal(each));
    return isCovered ? move : [...move, orRefusal(lost, () => this.rewriteOnly(lost))];
  }

  private rewriteOnly(sightings: readonly Sighting[]): Attempt {
    this.requireBuilds();
    const edits = fieldEdits(this.group);
    if (edits.length === 0) throw new CannotFix("the field is not written in a form that can be rewritten");
    const summary = `rewrite the removed fields of ${this.subjects()}`;
    return { summary, sightings, edits, notes: () => fieldNotes(this.group.instances) };
  }

  private move(sightings: readonly Sighting[]): Attempt {
    const { group } = this;
    this.requireAllWanted();
    this.requireBuilds();
    const version = this.version();
    const rewrites =
      sightings.some(isLostField) || group.manifests.some(({ object }) => hasRemovedFields(object.kind, version));
    const loose = group.loose.filter(({ file }) => !this.outcome.workspace.settings.isExcluded(file));
    const staying = loose.filter((link) => !this.isServedToReaders(link, version));
    const followers = [...group.bound, ...loose.filter((link) => !staying.includes(link))];
    const apiVersions = unique(group.manifests.map(({ object }) => `${object.group}/${version}`));
    const unserved = new Set(sightings.flatMap(({ rule, subject }) => (rule === "api-not-served" ? [subject] : [])));
    const left = unique(staying.filter(({ mention }) => mention.type === "reference").map(({ file }) => file));
    return {
      summary: `move ${this.subjects()} to ${listOf(apiVersions)}`,
      sightings,
      edits: [...versionEdits(group, followers, version), ...(rewrites ? fieldEdits(group) : [])],
      mayChange: (object, [key]) => key === "apiVersion" && group.instances.some((each) => each.object === object),
      notes: () => [
        ...(rewrites ? fieldNotes(this.group.instances) : []),
        ...left.map((file) => `the reference in ${file} stays, since a cluster that reads it may not serve ${version}`),
        ...versionNotes(group.instances, version, this.outcome),
      ],
      // `check` reports nothing else about an object whose API is not served, so its other problems show only now.
      // Also, the newest version that all clusters serve may itself be deprecated in one of them.
      isOldProblem: ({ rule, subject }) =>
        unserved.has(subject) || (rule === "api-deprecated" && sightings.some((each) => each.subject === subject)),
    };
  }

  private subjects(): string {
    return listOf(unique(this.group.instances.map(({ object }) => describeObject(object))));
  }

  private get files(): string[] {
    return unique([...this.group.manifests, ...this.group.bound].map(({ file }) => file));
  }

  private requireAllWanted(): void {
    const { manifests, bound } = this.group;
    const shared = listOf(unique(bound.map(({ file }) => file)));
    const partner = manifests.find((each) => this.sightingsOf(each).every(isLostField));
    if (partner) {
      throw new CannotFix(
        `${describeObject(partner.object)} in ${partner.file} shares a patch with it (${shared}) and would have to move too, but is not among the findings to fix`,
      );
    }
    for (const { file, mention, instances } of bound) {
      const foreign = instances.find(
        ({ cluster, object, written }) => !written && (mention.isHandedDown || !isPinned(cluster, object.applierId)),
      );
      if (foreign) {
        throw new CannotFix(
          `a patch in ${file} also aims at ${describeObject(foreign.object)}, which is not written in the working tree`,
        );
      }
    }
  }

  private requireBuilds(): void {
    const hasSelector = (file: string): boolean =>
      this.group.bound.some((link) => link.file === file && link.mention.type === "selector");
    const unproven = this.files
      .flatMap((file) => this.usage.readersOf(file))
      .find(({ file, applier }) => !isBuilt(applier) || (applier.state === "partial" && hasSelector(file)));
    if (!unproven) return;
    const { applier, cluster, file } = unproven;
    throw new CannotFix(
      `${describeObject(applier)} in ${cluster.entry.name} reads ${file} and cannot be built in full, so the result cannot be checked`,
    );
  }

  private version(): string {
    const { manifests, instances } = this.group;
    const readers = this.files.flatMap((file) => this.usage.readersOf(file));
    const clusters = unique([...instances, ...readers].map(({ cluster }) => cluster));
    const versions = manifests.map((manifest) => {
      const version = newestServed(manifest.object, clusters, instances);
      const isStepBack = compareApiVersions(version, splitApiVersion(manifest.object.apiVersion).version) < 0;
      if (isStepBack && !this.sightingsOf(manifest).some(({ rule }) => rule === "api-not-served"))
        throw new CannotFix(`another cluster that uses it serves nothing newer than ${version}`);
      if (isStepBack) requireSchemas(clusters);
      return version;
    });
    const [version = "", other] = unique(versions);
    if (other) throw new CannotFix(`one patch aims at kinds that would move to ${version} and to ${other}; split it`);
    return version;
  }

  private isServedToReaders({ file, instances }: Link, version: string): boolean {
    const own = instances.filter((instance) => this.group.instances.includes(instance));
    const isAllOwnKind = instances.every(({ object }) => own.some((each) => each.object.kind === object.kind));
    return (
      isAllOwnKind &&
      this.usage.readersOf(file).every(({ cluster }) => own.every(({ object }) => serves(cluster, object, version)))
    );
  }
}
