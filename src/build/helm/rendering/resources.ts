import { toKubeObject } from "../../../flux/kube-object.js";
import { remember } from "../../../lib/collections.js";
import { sha256 } from "../../../lib/hash.js";
import { type JsonObject, stringAt, valueAt } from "../../../lib/json.js";
import { NO_SUBSTITUTION } from "../../declared/post-build.js";
import { objectKey } from "../../declared/resource-index.js";
import { versionLocation } from "../locations.js";
import type { Render, RenderRequest } from "./render.js";
import { templateFile } from "./render-error.js";
import type { RenderedDocument, RenderedResource } from "./rendered.js";

/** Kinds that are usually cluster-scoped. Used when the CRD is unknown. */
const LIKELY_CLUSTER_SCOPED = /^Cluster[A-Z]|Class$/;

/** The renders of a release share most bodies, and a CRD's may be a megabyte. */
const hashes = new WeakMap<JsonObject, string>();

/** What a chart renders, as resources that the HelmRelease owns. */
export function toResources(request: RenderRequest, documents: readonly RenderedDocument[]): RenderedResource[] {
  const { release, chart } = request;
  const { declared, object: manifest, identity, destination: target } = release;
  const holders = [manifest, ...release.values().layers.flatMap(({ object }) => object ?? [])];
  const unknowns = Object.fromEntries(holders.flatMap((holder) => Object.entries(holder.unknowns)));
  const selectedAt = versionLocation(release, "");
  return documents.map((document) => {
    const object = toKubeObject(document.body);
    const { group, kind, name } = object;
    const scope = declared.api.scopeOf(group, kind);
    const isClusterScoped = scope ? scope === "cluster" : object.namespace === null && LIKELY_CLUSTER_SCOPED.test(kind);
    // Helm puts an object with no namespace into the release's.
    const namespace = isClusterScoped ? null : (object.namespace ?? identity.namespace);
    return {
      ...document,
      ...object,
      ...NO_SUBSTITUTION,
      namespace,
      target,
      key: objectKey({ target, kind, namespace, name }, group),
      hash: remember(hashes, document.body, () => sha256(JSON.stringify(document.body))),
      ownerId: manifest.key,
      provenance: { release: manifest, request, templateFile: templateFile(chart, document.template), selectedAt },
      isEncrypted: false,
      unknowns,
    };
  });
}

/** What a chart renders, without the tests that Flux will not run. */
export function appliedObjects({ request: { release }, objects = [] }: Render): RenderedResource[] {
  const runsTests = valueAt(release.spec, "test", "enable") === true;
  const isTest = ({ body }: RenderedResource): boolean =>
    /^test(-success)?$/.test(stringAt(body, "metadata", "annotations", "helm.sh/hook") ?? "");
  return objects.filter((object) => runsTests || !isTest(object));
}
