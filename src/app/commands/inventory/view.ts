import { type Declared, isFromChart, type Owner, type Resource } from "../../../build/declared/model.js";
import type { RenderedRelease } from "../../../build/helm/rendered-release.js";
import { spanOf } from "../../../build/origins/locate.js";
import { Secrets } from "../../../build/secrets/secrets.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject, toKubeObject } from "../../../flux/kube-object.js";
import { remember, uniqueBy } from "../../../lib/collections.js";
import type { FieldPath, JsonObject } from "../../../lib/json.js";
import { type Unknown, unknown } from "../../../lib/unknown.js";
import { withHidden } from "../../../report/findings/hide.js";
import type { Skipped } from "../../../report/report.js";
import type { ObjectName } from "../../../report/terminal/inventory/list.js";
import { lineOf } from "../line-of.js";

const BUILD_FAILS = unknown("build-failed", "it does not build; `preflux build` says why");
const RENDER_FAILS = unknown("build-failed", "its chart does not render; `preflux build --charts` says why");

export function locationOf(object: Resource | undefined, path: FieldPath = ["metadata", "name"]): string | null {
  return object ? lineOf(spanOf({ object, path, label: "" })) : null;
}

/** One cluster as a command may show it, with the values of Secrets hidden. */
export class ClusterView {
  readonly declared: Declared;
  readonly name: string;
  readonly secrets: Secrets;
  /** The releases that were rendered, or that preflux tried to render. */
  readonly charts: readonly RenderedRelease[];
  private readonly bodies = new Map<Resource, JsonObject>();

  constructor(declared: Declared, secrets: Secrets, charts: readonly RenderedRelease[]) {
    this.declared = declared;
    this.name = declared.clusterRoot.name;
    this.secrets = secrets;
    this.charts = charts.filter(({ release }) => release.declared === declared);
  }

  /** What the cluster declares, and what those of its charts that were rendered give. */
  get objects(): Resource[] {
    const rendered = this.charts.flatMap(({ render }) => render?.objects ?? []);
    return uniqueBy([...this.declared.index.all, ...rendered], ({ key }) => key);
  }

  bodyOf(object: Resource): JsonObject {
    return remember(this.bodies, object, () => withHidden(object.body, this.secrets.pathsOf(object, this.declared)));
  }

  /** A variable or a chart can put a secret into a name. */
  nameOf(object: Resource): ObjectName {
    const mayHoldSecret = isFromChart(object) || object.secretVariables.length > 0;
    const shown = mayHoldSecret ? toKubeObject(this.bodyOf(object)) : object;
    return { kind: object.kind, namespace: shown.namespace ?? object.namespace, name: shown.name };
  }

  nameOfOwner({ manifest, kind, namespace, name }: Owner): ObjectName {
    return manifest ? this.nameOf(manifest) : { kind, namespace, name };
  }

  /** The Kustomization or ResourceSet that applies an object, or the HelmRelease whose chart renders it. */
  appliedBy({ provenance, ownerId }: Resource): string | null {
    if ("release" in provenance) return describeObject(this.nameOf(provenance.release));
    const owner = this.declared.owners.get(ownerId);
    return owner ? describeObject(this.nameOfOwner(owner)) : null;
  }

  skip(subject: ObjectName, { code, reason }: Unknown): Skipped {
    return { cluster: this.name, subject: describeObject(subject), code, reason: this.secrets.hide(reason) };
  }

  /**
   * The owners and charts whose objects are unknown. With `values`, also the variables and values that are unknown in
   * those that were built.
   */
  notRead({ values = false } = {}): Skipped[] {
    const ofOwners = [...this.declared.owners.values()].flatMap((owner) => {
      const reasons = owner.state === "failed" ? [BUILD_FAILS] : owner.state !== "built" || values ? owner.skips : [];
      return reasons.map((reason) => this.skip(this.nameOfOwner(owner), reason));
    });
    const ofCharts = this.charts.flatMap(({ release, render, fails, skips }) => {
      const causes = render?.objects ? [] : fails ? [RENDER_FAILS] : skips.slice(0, 1);
      const reasons = [...causes, ...(values ? release.values().unknowns : [])];
      return reasons.map((reason) => this.skip(this.nameOf(release.object), reason));
    });
    return [...ofOwners, ...ofCharts];
  }
}

/** `charts` must hold every release whose objects or values will be shown. */
export async function viewsOf(
  workspace: Workspace,
  clusters: readonly Declared[],
  charts: readonly RenderedRelease[] = [],
): Promise<ClusterView[]> {
  const secrets = await Secrets.of(
    workspace,
    clusters,
    charts.map(({ render }) => render),
  );
  return clusters.map((declared) => new ClusterView(declared, secrets, charts));
}
