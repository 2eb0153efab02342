import { productsOf } from "../../../build/declared/made-elsewhere.js";
import { type Declared, isFromChart, type Resource } from "../../../build/declared/model.js";
import { choosesClusters } from "../../../build/fleet.js";
import type { Release } from "../../../build/helm/release.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject, qualifiedName } from "../../../flux/kube-object.js";
import { unique } from "../../../lib/collections.js";
import { PrefluxError } from "../../../lib/errors.js";
import { nearest } from "../../../lib/nearest.js";
import { baseName, childPath, isWithin, parentOf } from "../../../lib/paths.js";
import { listOf } from "../../../lib/phrases.js";
import type { CheckOptions } from "../../../load/config/options.js";
import type { ObjectName } from "../../../report/terminal/inventory/list.js";
import type { WhyReport } from "../../../report/terminal/inventory/why.js";
import { findFile } from "../check/only-files.js";
import { withHeadClusters } from "../head-clusters.js";
import { releasesIn, renderAll } from "../inventory/charts.js";
import { UnreadFiles } from "../inventory/unapplied.js";
import { type ClusterView, locationOf, viewsOf } from "../inventory/view.js";
import { Dependents } from "./dependents.js";
import { describeLink, describeUse } from "./describe.js";
import { matcherFor, usesOfObjects } from "./object-uses.js";
import { type Found, usesOfPath } from "./path-uses.js";

export interface WhyOptions extends CheckOptions {
  /** A file, a directory or an object. */
  subject: string;
}

/** The releases whose charts render one of the objects, or may refer to one: those in its namespace or that name it. */
function releasesAround({ declared, reader, objects }: Found): Release[] {
  const named = objects.filter(
    ({ group, kind }) => !group.includes("fluxcd.") && !/^(Namespace|CustomResourceDefinition)$/.test(kind),
  );
  const mayRefer = ({ identity, values }: Release, { namespace, name }: Resource): boolean =>
    identity.namespace === namespace || JSON.stringify(values().composed.values).includes(JSON.stringify(name));
  const others = releasesIn([declared]).filter((release) => named.some((object) => mayRefer(release, object)));
  return "object" in reader && objects.some(isFromChart) ? [reader, ...others] : others;
}

function reportOn(
  views: readonly ClusterView[],
  found: readonly Found[],
  subject: string,
  type: WhyReport["type"],
): WhyReport {
  const uses = views.flatMap((view) => {
    const own = found.filter(({ declared }) => declared === view.declared);
    const dependents = own.length > 0 && type !== "directory" ? new Dependents(view) : undefined;
    return own.map((each) => describeUse(view, each, dependents));
  });
  const appliedBy = unique(uses.map(({ cluster }) => cluster));
  const notAppliedBy = views.map(({ name }) => name).filter((name) => !appliedBy.includes(name));
  const skipped = views.flatMap((view) => view.notRead());
  return {
    schemaVersion: 1,
    subject,
    type,
    appliedBy,
    notAppliedBy,
    uses,
    reason: null,
    unapplied: [],
    dependents: [],
    skipped,
  };
}

async function whyPath(workspace: Workspace, clusters: readonly Declared[], path: string): Promise<WhyReport> {
  const { tree } = workspace.revisions.head;
  const type = tree.isDirectory(path) ? "directory" : "file";
  const found = (await Promise.all(clusters.map((declared) => usesOfPath(workspace, declared, path)))).flat();
  const releases = found.filter(({ objects }) => type === "file" || objects.some(isFromChart)).flatMap(releasesAround);
  const views = await viewsOf(workspace, clusters, await renderAll(workspace, unique(releases)));
  const report = reportOn(views, found, path || ".", type);
  if (type === "file" && found.length > 0) return report;
  const unread = new UnreadFiles(workspace, clusters);
  const unapplied = type === "directory" ? unread.objects((each) => isWithin(each, path)) : [];
  if (found.length > 0 || unapplied.length > 0) return { ...report, unapplied };
  if (type === "directory") return { ...report, reason: "no Kustomization or HelmRelease reads a file in it" };
  return { ...report, reason: tree.files.has(path) ? unread.reasonFor(path) : "Git does not have it at this revision" };
}

function unknownSubject({ revisions }: Workspace, subject: string, views: readonly ClusterView[]): PrefluxError {
  const { paths } = revisions.head.tree;
  const objects = views.flatMap((view) => view.objects.map((each) => view.nameOf(each)));
  const written = objects.map((each) => `${each.kind}/${qualifiedName(each)}`);
  const here = childPath(revisions.repository?.prefix.replace(/\/$/, "") ?? "", subject);
  const name = baseName(subject);
  const known = unique([...written, ...paths, ...paths.map(parentOf)]);
  const sameName = known.filter((each) => baseName(each) === name);
  const close = nearest(subject, sameName) ?? nearest(subject, known) ?? nearest(here, paths);
  const likeName = sameName.length > 0 ? name : nearest(name, unique(known.map(baseName)));
  const meant = close ? [close] : known.filter((each) => baseName(each) === likeName);
  const unread = unique(views.flatMap((view) => view.notRead().map(({ subject }) => subject)));
  const advice =
    meant.length > 0
      ? `Did you mean ${listOf(meant).replace(" and ", " or ")}?`
      : "Give a path, KIND/NAMESPACE/NAME, or KIND/NAME.";
  const caveat = unread.length > 0 ? ` An object may also come from ${listOf(unread)}, which could not be read.` : "";
  return new PrefluxError(`"${subject}" is neither a file of this repository nor an object`, advice + caveat);
}

/**
 * Where Git does not declare the object, a chart may render it. A chart seldom writes outside its own namespace, so
 * the others are downloaded only if the object is nowhere else.
 */
async function searchCharts(
  workspace: Workspace,
  clusters: readonly Declared[],
  subject: string,
  inGit: readonly Found[],
  isWritten: boolean,
): Promise<{ searched: Release[]; found: Found[] }> {
  const search = async (searched: Release[]): Promise<{ searched: Release[]; found: Found[] }> => {
    const found = (await renderAll(workspace, searched)).flatMap(({ release, render }) =>
      usesOfObjects(release.declared, render?.objects ?? [], matcherFor(subject)),
    );
    return { searched, found };
  };
  const objects = inGit.flatMap((each) => each.objects);
  // The Flux objects that charts render are among those that a cluster declares.
  if (objects.some(({ group }) => group.includes("fluxcd."))) return search([]);
  const releases = releasesIn(clusters.filter((each) => !inGit.some(({ declared }) => declared === each)));
  const namespaces = [subject.split("/").at(-2), ...objects.map(({ namespace }) => namespace)];
  const near = await search(releases.filter(({ identity }) => namespaces.includes(identity.namespace)));
  return near.found.length + inGit.length > 0 || isWritten ? near : search(releases);
}

/** The objects, such as an ExternalSecret, for which a controller creates the subject. */
function makersIn(view: ClusterView, matches: (object: ObjectName) => boolean): string[] {
  const products = view.objects.flatMap(productsOf).filter(matches);
  return products.map(({ maker, path }) => {
    const location = locationOf(maker, path);
    return describeObject(view.nameOf(maker)) + (location ? ` (${location})` : "");
  });
}

async function whyObject(workspace: Workspace, clusters: readonly Declared[], subject: string): Promise<WhyReport> {
  const matches = matcherFor(subject);
  const inGit = clusters.flatMap((declared) => usesOfObjects(declared, declared.index.all, matches));
  const unapplied = new UnreadFiles(workspace, clusters)
    .objects((_, text) => text.includes(baseName(subject)))
    // A manifest often leaves its namespace to kustomize.
    .filter(
      (each) => matches(each) || matches({ ...each, namespace: each.namespace ?? subject.split("/").at(-2) ?? null }),
    );
  const isMade = clusters.some(({ index }) => index.all.flatMap(productsOf).some(matches));
  const inCharts = await searchCharts(workspace, clusters, subject, inGit, isMade || unapplied.length > 0);
  const around = [...inGit, ...inCharts.found].flatMap(releasesAround);
  const views = await viewsOf(
    workspace,
    clusters,
    await renderAll(workspace, unique([...around, ...inCharts.searched])),
  );
  const report = { ...reportOn(views, [...inGit, ...inCharts.found], subject, "object"), unapplied };
  // Its other manifests are most likely those of the clusters that were left out.
  if (report.uses.length > 0) return choosesClusters(workspace) ? { ...report, unapplied: [] } : report;
  const dependents = views.flatMap((view) =>
    new Dependents(view).naming(matches).map((link) => ({ cluster: view.name, ...describeLink(view, link) })),
  );
  const makers = unique(views.flatMap((view) => makersIn(view, matches)));
  if (makers.length > 0) return { ...report, dependents, reason: `a controller creates it for ${listOf(makers)}` };
  if (unapplied.length + dependents.length === 0) throw unknownSubject(workspace, subject, views);
  return {
    ...report,
    dependents,
    reason: unapplied.length > 0 ? null : "it is not in Git, so something else must create it",
  };
}

/** Which clusters apply a file or an object, and how. Throws `PrefluxError` when it cannot do its job. */
export function why(options: WhyOptions): Promise<WhyReport> {
  return withHeadClusters(options, (workspace, clusters) => {
    const path = findFile(options.subject, workspace.revisions);
    return path === undefined ? whyObject(workspace, clusters, options.subject) : whyPath(workspace, clusters, path);
  });
}
