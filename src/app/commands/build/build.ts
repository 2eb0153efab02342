import type { Declared, Owner, Resource } from "../../../build/declared/model.js";
import { releasesOf } from "../../../build/helm/release.js";
import { type RenderedRelease, renderAfresh } from "../../../build/helm/rendered-release.js";
import type { Render } from "../../../build/helm/rendering/render.js";
import { spanOf } from "../../../build/origins/locate.js";
import { Secrets } from "../../../build/secrets/secrets.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject } from "../../../flux/kube-object.js";
import type { JsonObject } from "../../../lib/json.js";
import { type Unknown, unknown } from "../../../lib/unknown.js";
import { exactBody } from "../../../lib/yaml/big-integers.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { messageOf, type Problem, type Subject } from "../../../plan/problem.js";
import { withHidden } from "../../../report/findings/hide.js";
import type { BuildReport, BuiltResult } from "../../../report/terminal/build.js";
import { checkerFor } from "../../../rules/engine/checker.js";
import buildFailed from "../../../rules/failures/build-failed.js";
import variableUndefined from "../../../rules/failures/variable-undefined.js";
import yamlInvalid from "../../../rules/failures/yaml-invalid.js";
import { RULES } from "../../../rules/index.js";
import { withHeadClusters } from "../head-clusters.js";
import { lineOf } from "../line-of.js";
import { renderForMasking } from "../masking.js";
import { isNamed, unknownName } from "../object-names.js";
import { asApplied, asInstalled } from "./labels.js";

export interface BuildOptions extends CheckOptions {
  /** A Kustomization, ResourceSet or HelmRelease: `name`, `namespace/name` or `Kind/namespace/name`. */
  name?: string;
  /** Add what the charts render. */
  charts?: boolean;
  showSecrets?: boolean;
}

/** What to print for one owner. */
interface Part {
  readonly declared: Declared;
  readonly owner: Owner;
  /** The problems that stop it from applying anything, or else those that fail its releases. */
  readonly problems: readonly Problem[];
  readonly objects: readonly Resource[];
  readonly charts: readonly RenderedRelease[];
}

const SPEC_NOT_IN_GIT = unknown(
  "not-in-git",
  "its spec is not in Git, so its owner labels, namespace and variables may be missing",
);

async function partsOf(workspace: Workspace, declared: Declared, { name, charts }: BuildOptions): Promise<Part[]> {
  const releases = releasesOf(declared);
  const ofBuilds = checkerFor(workspace, declared, [yamlInvalid, buildFailed, variableUndefined]);
  const ofCharts = checkerFor(workspace, declared, RULES);
  const parts = [...declared.owners.values()].map(async (owner): Promise<Part[]> => {
    const isWhole = name === undefined || isNamed(owner, name);
    const wanted = owner.objects.filter((object) => isWhole || (releases.has(object.key) && isNamed(object, name)));
    if (!isWhole && wanted.length === 0) return [];
    const unbuilt = (await ofBuilds.owners([owner.id])).filter(({ stops }) => stops !== undefined);
    const objects = unbuilt.length > 0 ? [] : wanted;
    const rendered = (charts ? objects : []).flatMap(({ key }) => releases.get(key) ?? []);
    const inspections = await Promise.all(rendered.map((release) => renderAfresh(workspace, release)));
    const failures = await Promise.all(inspections.map((helm) => ofCharts.release(helm)));
    const problems = [...unbuilt, ...failures.flat().filter(({ isFatal }) => isFatal)];
    return [{ declared, owner, problems, objects, charts: inspections }];
  });
  return (await Promise.all(parts)).flat();
}

/** Only a render shows which values a chart writes into a Secret, so each release whose values are printed gets one. */
async function rendersOfValues(
  workspace: Workspace,
  parts: readonly Part[],
  clusters: readonly Declared[],
): Promise<(Render | undefined)[]> {
  const shown = new Set<Resource | undefined>(parts.flatMap(({ objects }) => objects));
  const releases = clusters
    .flatMap((declared) => [...releasesOf(declared).values()])
    .filter(
      ({ object, spec, values }) =>
        (shown.has(object) && spec.values) || values().layers.some((layer) => shown.has(layer.object)),
    );
  return Promise.all(releases.map((release) => renderForMasking(workspace, release)));
}

function resultsOf({ declared, owner, objects, charts }: Part, secrets: Secrets | undefined): BuiltResult[] {
  const result = ({ kind, namespace, name }: Subject, object: JsonObject): BuiltResult => ({
    cluster: declared.clusterRoot.name,
    owner: { kind, namespace, name },
    object,
  });
  return [
    ...objects.map((object) => {
      const body = secrets ? withHidden(object.body, secrets.pathsOf(object, declared)) : object.body;
      return result(owner, asApplied(exactBody(object, body), owner));
    }),
    ...charts.flatMap(({ release, render }) =>
      (render?.objects ?? []).map((object) => {
        const body = secrets ? withHidden(object.body, secrets.pathsOf(object, declared)) : object.body;
        return result(release.object, asInstalled({ ...object, body: exactBody(object, body) }, release));
      }),
    ),
  ];
}

function omissionsOf(
  { declared: { clusterRoot }, owner, problems, charts }: Part,
  secrets: Secrets,
): Pick<BuildReport, "failures" | "skipped"> {
  const skips = (owner: Subject, reasons: readonly Unknown[]): BuildReport["skipped"] =>
    reasons.map(({ code, reason }) => ({
      cluster: clusterRoot.name,
      subject: describeObject(owner),
      code,
      reason: secrets.hide(reason),
    }));
  return {
    failures: problems.map((problem) => ({
      cluster: clusterRoot.name,
      subject: describeObject(problem.subject),
      message: secrets.hide(messageOf(problem)),
      help: secrets.hide(problem.help),
      location: lineOf(problem.locations.map(spanOf).find(Boolean)),
    })),
    skipped: [
      ...skips(owner, [...(owner.isUnseen ? [SPEC_NOT_IN_GIT] : []), ...owner.skips]),
      ...charts.flatMap((chart) => skips(chart.release.object, chart.skips)),
    ],
  };
}

/** The objects that Flux would apply at the head. Throws `PrefluxError` when it cannot do its job. */
export function build(options: BuildOptions = {}): Promise<BuildReport> {
  return withHeadClusters(options, async (workspace, clusters) => {
    const parts = (await Promise.all(clusters.map((declared) => partsOf(workspace, declared, options)))).flat();
    if (options.name !== undefined && parts.length === 0) {
      const known = clusters.flatMap(({ owners, index }) => [...owners.values(), ...index.ofKind("HelmRelease")]);
      throw unknownName(options.name, "Kustomization or HelmRelease", known, clusters);
    }
    const printed = parts.flatMap(({ charts }) => charts.map(({ render }) => render));
    const renders = options.showSecrets ? [] : [...printed, ...(await rendersOfValues(workspace, parts, clusters))];
    const secrets = await Secrets.of(workspace, clusters, renders);
    const objects = parts.flatMap((part) => resultsOf(part, options.showSecrets ? undefined : secrets));
    const omissions = parts.map((part) => omissionsOf(part, secrets));
    return {
      schemaVersion: 1,
      objects,
      failures: omissions.flatMap(({ failures }) => failures),
      skipped: omissions.flatMap(({ skipped }) => skipped),
    };
  });
}
