import { destinationOf } from "../../../build/declared/kustomization.js";
import { nameLocation } from "../../../build/declared/locations.js";
import { type Declared, isUnknownText, type Resource } from "../../../build/declared/model.js";
import { type Reference, targetOf } from "../../../build/references/references.js";
import { describeObject, isFluxKustomization, isHelmRelease } from "../../../flux/kube-object.js";
import { groupBy, unique } from "../../../lib/collections.js";
import { type FieldPath, objectAt, stringAt, valueAt } from "../../../lib/json.js";
import { failsRelease, type ProblemDetails, rejected } from "../../../plan/problem.js";
import type { ResourceChange } from "../../../plan/resource-changes.js";
import type { ClusterContext } from "../../rule.js";
import { hasUnseenOwner, lacksValues, unreadOwner } from "../../shared/checked-resources.js";
import { isTypoOf } from "../../shared/typos.js";
import type { Targets } from "./presence.js";
import { externalNote, ifSnapshotIsStale, whyAbsent } from "./problems.js";

type Use = Pick<Reference, "object" | "path" | "ref">;

const BUILT_IN = /^(default|kube-(system|public|node-lease)|openshift(-.*)?)$/;

/** Fewer Namespaces than this in Git are no evidence that the repository declares all of them. */
const CONVENTION = 3;

/** Flux's own namespace exists before anything in Git is applied, even if Git has no bootstrap to name it. */
function fluxNamespaceOf({ clusterRoot }: Declared): string {
  return clusterRoot.root.namespace ?? "flux-system";
}

function createdByHelm({ body, namespace }: Resource): string | undefined {
  const creates = valueAt(body, "spec", "install", "createNamespace") === true;
  return creates ? (stringAt(body, "spec", "targetNamespace") ?? namespace ?? undefined) : undefined;
}

/** The namespaces that must exist for an object to be applied, and for a HelmRelease to be installed. */
function usesIn(declared: Declared, object: Resource | undefined): Use[] {
  if (!object || hasUnseenOwner(declared, object) || lacksValues(object)) return [];
  const use = (name: string | null | undefined, path: FieldPath, target = object.target): Use[] =>
    name && !BUILT_IN.test(name) && !isUnknownText(object, name)
      ? [{ object, path, ref: targetOf({ target, kind: "Namespace", namespace: null, name }) }]
      : [];
  const { provenance } = object;
  const isInRelease = "release" in provenance && provenance.request.release.identity.namespace === object.namespace;
  // kustomize gives a namespace to a cluster-scoped kind that it does not know.
  const isNamespaced = declared.api.scopeOf(object.group, object.kind) === "namespaced";
  const destination = destinationOf(object, objectAt(object.body, "spec") ?? {});
  return [
    ...(isNamespaced && !isInRelease ? use(object.namespace, ["metadata", "namespace"]) : []),
    ...(isHelmRelease(object) ? ["targetNamespace", "storageNamespace"] : []).flatMap((field) =>
      use(stringAt(object.body, "spec", field), ["spec", field], destination),
    ),
  ];
}

/** Whether something runs in the namespace already, or a release or an operator creates it. */
async function exists({ declared, before, cluster, changes }: ClusterContext, { ref }: Use): Promise<boolean> {
  const { name, key } = ref;
  if (changes.some(({ after }) => after.key === key) || cluster.applied.get(key) || declared.index.get(key))
    return true;
  if (typeof cluster.known(ref) === "object" || name === fluxNamespaceOf(declared)) return true;
  const creates = (object: Resource): boolean =>
    isHelmRelease(object)
      ? createdByHelm(object) === name
      : object.name === name && /Namespace|Project|Tenant|Profile/.test(object.kind);
  const old = before?.declared;
  const wasInUse = old?.index.someMentioning(name, (each) => usesIn(old, each).some((use) => use.ref.key === key));
  return wasInUse || declared.index.someMentioning(name, creates);
}

/** Whether Git declares every other namespace that the cluster uses. */
function keepsNamespacesInGit(declared: Declared, { ref }: Use, namespaces: readonly Resource[]): boolean {
  const known = new Set([fluxNamespaceOf(declared), ref.name, ...namespaces.map(({ name }) => name)]);
  const used = declared.index.all.flatMap((object) => usesIn(declared, object));
  return !unreadOwner(declared) && used.every((use) => use.ref.target !== ref.target || known.has(use.ref.name));
}

function blockedBy({ object, path }: Use): Partial<ProblemDetails> {
  return path[0] === "spec" ? failsRelease(object) : rejected(object);
}

function problemOf(use: Use, what: string, help: string, more: Partial<ProblemDetails>): ProblemDetails {
  const { object, path, ref } = use;
  return {
    subject: object,
    object,
    detail: ref.key,
    cause: ref.key,
    message: `${describeObject(ref)}, which ${describeObject(object)} needs, ${what}`,
    help,
    notes: [`Flux will log: namespaces "${ref.name}" not found`, externalNote(use)],
    ...more,
    locations: [{ object, path, label: "not found" }, ...(more.locations ?? [])],
  };
}

async function checkNamespace(
  context: ClusterContext,
  uses: readonly [Use, ...Use[]],
  targets: Targets,
): Promise<ProblemDetails[]> {
  const { declared, cluster, before } = context;
  const [first] = uses;
  const { ref } = first;
  if (await exists(context, first)) return [];
  const namespaces = declared.index.ofKind("Namespace").filter(({ target }) => target === ref.target);
  if (namespaces.some((each) => isUnknownText(each, each.name))) return [];
  const meant = namespaces.find(({ name }) => isTypoOf(ref.name, name));
  const manifest = declared.owners.get(first.object.ownerId)?.manifest;
  const setter =
    manifest && isFluxKustomization(manifest) && stringAt(manifest.body, "spec", "targetNamespace") === ref.name
      ? manifest
      : undefined;
  if (!meant && cluster.known(ref) === "absent" && !(await targets.mayBeReplaced(ref))) {
    if ("found" in (await cluster.get(ref))) return [];
    const [what, help] = [await whyAbsent(declared.facts), `add the Namespace${ifSnapshotIsStale(declared.facts)}`];
    return uses.map((use) => problemOf(use, what, help, blockedBy(use)));
  }
  const own = unique(namespaces.map(({ name }) => name)).filter((name) => name !== fluxNamespaceOf(declared));
  const isUnusual =
    before && own.length >= (setter ? 1 : CONVENTION) && keepsNamespacesInGit(declared, first, namespaces);
  if (!meant && !isUnusual) return [];
  const lookup = await cluster.get(ref);
  if ("found" in lookup) return [];
  if (meant) {
    return uses.map((use) =>
      problemOf(use, `does not exist. Did you mean ${meant.name}?`, `change the namespace to ${meant.name}`, {
        ...blockedBy(use),
        locations: [nameLocation(meant, "closest match")],
      }),
    );
  }
  const help = `add the Namespace${first.path[1] === "targetNamespace" ? ", or set install.createNamespace" : ""}`;
  return [
    problemOf(first, "is not in Git, unlike every other namespace of this cluster", help, {
      severity: "warning",
      locations: setter ? [{ object: setter, path: ["spec", "targetNamespace"], label: "does not create it" }] : [],
    }),
  ];
}

/** Checks the namespaces that objects newly use. `data-loss` reports a Namespace that is deleted while in use. */
export async function missingNamespaces(
  context: ClusterContext,
  changes: readonly ResourceChange[],
  targets: Targets,
): Promise<ProblemDetails[]> {
  const { declared } = context;
  const uses = changes.flatMap(({ before, after }) => {
    const old = usesIn(declared, before);
    return usesIn(declared, after).filter(({ ref }) => !old.some((each) => each.ref.key === ref.key));
  });
  const groups = groupBy(uses, ({ ref }) => ref.key);
  return (await Promise.all([...groups.values()].map((each) => checkNamespace(context, each, targets)))).flat();
}
