// Validates custom resources against the CRDs that the cluster has after the merge, wherever those come from.

import { MOST_CHARTS, releasesOfChartsWith } from "../../build/crds/likely-providers.js";
import { isLeftAlone } from "../../build/declared/markers.js";
import { isFromChart, type Owner, type Resource, unknownTestOf } from "../../build/declared/model.js";
import type { Release } from "../../build/helm/release.js";
import { editLocation, fieldLocations } from "../../build/origins/locate.js";
import { type ApiProblem, notServed } from "../../flux/api/api-problem.js";
import type { ClusterApi } from "../../flux/api/cluster-api.js";
import { CrdDefinition } from "../../flux/api/serving/crd-definition.js";
import { describeObject, isCrd, isHelmRelease, listObjects } from "../../flux/kube-object.js";
import { groupBy, remember, unique, uniqueBy } from "../../lib/collections.js";
import { editDistance } from "../../lib/nearest.js";
import { type Unknown, unknown } from "../../lib/unknown.js";
import type { Cluster } from "../../plan/cluster.js";
import { messageOf, namedSubject, type ProblemDetails, type Subject } from "../../plan/problem.js";
import { defines, type GroupKind, type SchemaHints } from "../../plan/schemas.js";
import { isOwnerEdited } from "../../plan/touched.js";
import type { ClusterContext } from "../rule.js";
import { canValidate, describeApiProblem } from "./api-problems.js";
import { problemsInChart } from "./rendered-custom-resources.js";

interface Found extends ProblemDetails {
  readonly rule: ApiProblem["rule"];
}

const kindKey = ({ group, kind }: GroupKind): string => `${group}/${kind}`;

/** Whether the object's kind can only come from a CRD that is not Flux's. */
export function isCustomResource({ declared: { api } }: Pick<Cluster, "declared">, object: Resource): boolean {
  return canValidate(object) && !isLeftAlone(object) && api.needsCrd(object);
}

/** What the API server says about a custom resource, given who sends it. */
export async function problemsWith(api: ClusterApi, object: Resource, context: ClusterContext): Promise<ApiProblem[]> {
  const helm = isFromChart(object) ? await context.cluster.deployed(object.ownerId) : undefined;
  return helm ? problemsInChart(api, object, helm, context) : api.problemsOf(object, unknownTestOf(object));
}

async function renderedBy(cluster: Cluster | undefined, key: string): Promise<Resource[]> {
  const rendered = await cluster?.renderedBy(key);
  return rendered && "found" in rendered ? rendered.found : [];
}

/** The CRDs and custom resources that the touched releases add or edit. */
export async function changedInCharts({ cluster, before, releases }: ClusterContext): Promise<Resource[]> {
  const changed = releases.map(async ({ object: { key } }) => {
    const now = (await renderedBy(cluster, key)).filter((each) => isCrd(each) || isCustomResource(cluster, each));
    const old = new Set((now.length > 0 ? await renderedBy(before, key) : []).map(({ hash }) => hash));
    return now.filter(({ hash }) => !old.has(hash));
  });
  return (await Promise.all(changed)).flat();
}

const releaseKeys = new WeakMap<readonly Release[], string[]>();

export function hintsFor({ releases }: ClusterContext, neededBy: Resource): SchemaHints {
  return { neededBy, rendered: remember(releaseKeys, releases, () => releases.map(({ object }) => object.key)) };
}

/** The objects of these kinds that Kustomizations apply, and that the charts most likely to have any render. */
async function objectsOf({ cluster, declared }: ClusterContext, kinds: readonly GroupKind[]): Promise<Resource[]> {
  const users = unique(kinds.map(({ group }) => `${group}/`)).flatMap((text) =>
    unique([...declared.index.mentioning(text).filter(isHelmRelease), ...releasesOfChartsWith(declared, text)]).slice(
      0,
      MOST_CHARTS,
    ),
  );
  const rendered = await Promise.all(unique(users).map(({ key }) => renderedBy(cluster, key)));
  const wanted = new Set(kinds.map(kindKey));
  return [
    ...kinds.flatMap(({ group, kind }) => declared.index.ofKind(kind, group)),
    ...rendered.flat().filter((object) => wanted.has(kindKey(object))),
  ];
}

class CustomResourceCheck {
  private readonly withoutSchema = new Map<string, { object: Resource; why: Unknown }>();
  private readonly edited = new Set<string>();
  private readonly deletedCrds: readonly Resource[];

  constructor(private readonly context: ClusterContext) {
    this.deletedCrds = [...context.deleted.values()].filter(isCrd);
  }

  async run(): Promise<Found[]> {
    const { context } = this;
    const changed = [...context.resources, ...(await changedInCharts(context))];
    for (const { key } of changed) this.edited.add(key);
    const crds = [...changed.filter(isCrd), ...this.deletedCrds].map((crd) => CrdDefinition.of(crd));
    const affected = crds.length > 0 ? await objectsOf(context, uniqueBy(crds, kindKey)) : [];
    const objects = uniqueBy([...changed, ...affected], ({ key }) => key).filter((object) => this.needsCheck(object));
    const found: Found[] = [];
    // Objects of one kind and owner have the same schema, so it is looked up once for them.
    for (const alike of groupBy(objects, (object) => `${kindKey(object)} ${object.ownerId}`).values())
      found.push(...(await this.check(alike)));
    for (const { object, why } of this.withoutSchema.values()) this.skip(object, why);
    return found;
  }

  /** The `resource` checks have already validated what Git's own CRDs define, except in untouched charts. */
  private needsCheck(object: Resource): boolean {
    const { cluster, declared, releases, deleted } = this.context;
    if (!isCustomResource(cluster, object)) return false;
    if (deleted.has(object.key) && !declared.index.get(object.key)) return false;
    if (!declared.api.servedVersions(object.group, object.kind)) return true;
    return isFromChart(object) && !releases.some((release) => release.object.key === object.ownerId);
  }

  private async check(objects: readonly [Resource, ...Resource[]]): Promise<Found[]> {
    const [first] = objects;
    const schema = await this.context.cluster.schema(first, hintsFor(this.context, first));
    // A snapshot still has a CRD that the change deletes.
    const isDeleted =
      "found" in schema && schema.found.crds.length === 0 && this.deletedCrds.some((crd) => defines(crd, first));
    if ("found" in schema && !isDeleted) {
      const { api, crds } = schema.found;
      const found = objects.map(async (object) =>
        Promise.all(
          (await problemsWith(api, object, this.context)).map((problem) => this.describe(object, problem, crds)),
        ),
      );
      return (await Promise.all(found)).flat();
    }
    const problem = "unknown" in schema ? undefined : await this.whyNotServed(first);
    if (problem) return Promise.all(objects.map((object) => this.describe(object, problem, this.deletedCrds)));
    const object = objects.find(({ key }) => this.edited.has(key));
    const why =
      "unknown" in schema ? schema.unknown : unknown("not-in-git", "its CRD is neither in Git nor in a chart");
    if (object && !this.withoutSchema.has(kindKey(first))) this.withoutSchema.set(kindKey(first), { object, why });
    return [];
  }

  /** Absence from Git proves nothing, so this needs a deleted CRD, a near miss or facts about the cluster. */
  private async whyNotServed(object: Resource): Promise<ApiProblem | undefined> {
    const { cluster, declared } = this.context;
    if (this.deletedCrds.some((crd) => defines(crd, object)))
      return notServed(object, "whose CRD this change deletes", "Keep the CRD, or remove the object too.");
    const { crds } = await cluster.schemas.search(object, hintsFor(this.context, object));
    const meant = [...declared.index.ofKind("CustomResourceDefinition"), ...crds]
      .map((crd) => CrdDefinition.of(crd))
      .find(({ group, kind }) => group === object.group && editDistance(kind, object.kind) === 1);
    if (meant)
      return {
        ...notServed(object, `which has no ${object.kind}`, `Did you mean kind ${meant.kind}?`),
        path: ["kind"],
      };
    const { facts } = declared;
    if (!facts.observed || facts.crdOf(object) !== "absent" || this.mayInstallCrds()) return undefined;
    const why = `but the CRD of ${object.kind} is neither in Git nor in ${await facts.observed.dated()}`;
    return notServed(
      object,
      why,
      `Install the CRD first${facts.live ? "" : ", or run `preflux snapshot` if it is there by now"}.`,
    );
  }

  /** An operator may create its CRDs as it starts, and a source that was not read may hold any. */
  private mayInstallCrds(): boolean {
    const { before, declared, releases } = this.context;
    const isUnread = (owner: Owner): boolean =>
      ["skipped", "partial"].includes(owner.state) && isOwnerEdited(before?.declared.owners.get(owner.id), owner);
    const isNew = ({ object }: Release): boolean => declared.facts.objectOf(object) === "absent";
    return releases.some(isNew) || (before !== undefined && [...declared.owners.values()].some(isUnread));
  }

  private async describe(object: Resource, problem: ApiProblem, crds: readonly Resource[]): Promise<Found> {
    const { declared, before } = this.context;
    const details = { ...describeApiProblem(declared, object, problem), rule: problem.rule };
    const crd = crds.find((each) => defines(each, object));
    const isCrdChanged = crd && before && (this.edited.has(crd.key) || this.deletedCrds.includes(crd));
    if (!crd || !isCrdChanged) return details;
    const label = `this change ${this.deletedCrds.includes(crd) ? "deletes" : "alters"} the CRD`;
    const at = fieldLocations(crd, ["spec", "versions"]).map((location) => ({ ...location, label }));
    const locations = [...details.locations, ...at];
    if (this.edited.has(object.key)) return { ...details, locations };
    // The object is accepted until the new CRD arrives, so it keeps no part of this change from being applied.
    const cause = `${crd.name} ${problem.detail}`;
    const notes = isFromChart(object) ? ["the next upgrade of that release fails"] : details.notes;
    const message = (subjects: readonly Subject[]): string => {
      const others = subjects.filter((each) => describeObject(each) !== describeObject(details.subject));
      return messageOf(details) + (others.length > 0 ? `. The same goes for ${listObjects(others)}` : "");
    };
    return { ...details, cause, message, notes, locations, stops: undefined, isFatal: false };
  }

  private skip(object: Resource, why: Unknown): void {
    const old = this.context.before?.declared.index.get(object.key);
    const edits = isFromChart(object) ? fieldLocations(object, ["kind"]) : [editLocation(old, object, "")];
    const subject = namedSubject("", `the schema of ${object.kind}.${object.group}`);
    this.context.skip({ ...why, subject, edited: this.context.before && edits });
  }
}

const results = new WeakMap<ClusterContext["resources"], Promise<Found[]>>();

/** One rule's problems in the custom resources that the change edits, and in those whose CRD it edits. */
export async function customResourceProblems(
  rule: ApiProblem["rule"],
  context: ClusterContext,
): Promise<ProblemDetails[]> {
  const found = await remember(results, context.resources, () => new CustomResourceCheck(context).run());
  return found.filter((problem) => problem.rule === rule);
}
