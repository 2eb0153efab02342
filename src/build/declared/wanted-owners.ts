import { isFluxKustomization } from "../../flux/kube-object.js";
import { type JsonObject, objectAt, stringAt } from "../../lib/json.js";
import { clampPath, relativePath } from "../../lib/paths.js";
import { repositoryIdentity } from "../../load/sources/git-url.js";
import type { BuildRequest } from "../kustomize/inputs.js";
import { builtObjectsOf } from "./deferral.js";
import { destinationOf } from "./kustomization.js";
import { type ClusterRoot, isBuilt, isUnknownText, type Owner, type Resource, type ResourceId } from "./model.js";
import { objectKey, ResourceIndex, refFrom } from "./resource-index.js";

/** An owner that the builds so far define. */
export interface Wanted extends ResourceId {
  readonly id: string;
  readonly manifest: Resource | undefined;
  readonly spec: JsonObject;
  readonly parentId: string | undefined;
  readonly depth: number;
  readonly scan?: BuildRequest["scan"];
}

/** The root has the same id at the base and the head, whatever its name and whether or not it is in Git. */
const ROOT_ID = "root";
const ROOT = { id: ROOT_ID, kind: "Kustomization", target: "", manifest: undefined, parentId: undefined, depth: 0 };

export function isOwnerManifest(object: Resource): boolean {
  return isFluxKustomization(object) || (object.kind === "ResourceSet" && object.group === "fluxcd.controlplane.io");
}

function inferredName(directory: string): string {
  return `(inferred for ${directory || "the root"})`;
}

/** Lists a cluster's owners, given the builds so far. */
export class WantedOwners {
  private readonly clusterRoot: ClusterRoot;
  private readonly remoteUrls: readonly string[];
  /** The keys of the HelmReleases whose charts render Flux objects. */
  private readonly followedReleases: ReadonlySet<string>;
  /** The root keeps the spec that it last applied to itself, even if that spec breaks its build. */
  private rootManifest: Resource | undefined;

  constructor(clusterRoot: ClusterRoot, remoteUrls: readonly string[], followedReleases: ReadonlySet<string>) {
    this.followedReleases = followedReleases;
    this.clusterRoot = clusterRoot;
    this.remoteUrls = remoteUrls;
  }

  /** The roots, and then the owners that each latest build defines, breadth first. */
  given(built: ReadonlyMap<string, Owner>, only: ReadonlySet<string> | undefined): Wanted[] {
    const wanted = this.roots();
    const seen = new Set<string>();
    let hasRoot = false;
    for (const parent of wanted) {
      const owner = built.get(parent.id);
      for (const manifest of builtObjectsOf(owner)) {
        if (!(isOwnerManifest(manifest) || this.followedReleases.has(manifest.key)) || seen.has(manifest.key)) continue;
        seen.add(manifest.key);
        if (!hasRoot && this.isRoot(manifest, built)) {
          hasRoot = true;
          // The objects of a failed build are the base's, so they do not give this revision's spec.
          if (owner && isBuilt(owner)) this.rootManifest = manifest;
        } else if (only?.has(manifest.key) ?? true) wanted.push(wantedFor(manifest, parent));
      }
    }
    return hasRoot ? [...this.roots(), ...wanted.slice(1)] : wanted;
  }

  private roots(): Wanted[] {
    const { parts, root, path, declaredAt } = this.clusterRoot;
    if (parts) {
      return parts.map(({ directory, files }) => {
        const sharesDirectory = parts.some((other) => other.directory === directory && other.files !== files);
        const id = `${ROOT_ID}:${sharesDirectory ? files : directory}`;
        return { ...ROOT, id, namespace: null, name: inferredName(directory), spec: { path: directory }, scan: files };
      });
    }
    if (this.rootManifest) return [{ ...wantedFor(this.rootManifest, undefined), id: ROOT_ID }];
    const name = root.name ?? inferredName(path);
    return [{ ...ROOT, namespace: root.namespace, name, spec: root.spec, scan: declaredAt ? undefined : "lenient" }];
  }

  private isRoot(manifest: Resource, built: ReadonlyMap<string, Owner>): boolean {
    const { parts, root, path, sourceRoot } = this.clusterRoot;
    const spec = objectAt(manifest.body, "spec") ?? {};
    if (parts || !isFluxKustomization(manifest) || destinationOf(manifest, spec) !== "") return false;
    if (root.name !== undefined) {
      return manifest.name === root.name && (root.namespace ?? manifest.namespace) === manifest.namespace;
    }
    if (clampPath(stringAt(spec, "path") ?? "") !== clampPath(relativePath(sourceRoot, path))) return false;
    // Another repository may have a directory of the same name.
    const sourceKey = objectKey(refFrom(manifest, spec.sourceRef));
    const source = ResourceIndex.of(built.values()).get(sourceKey);
    const url = stringAt(source?.body, "spec", "url");
    if (!source || !url || isUnknownText(source, url) || manifest.name === "flux-system") return true;
    return this.remoteUrls.map(repositoryIdentity).includes(repositoryIdentity(url));
  }
}

function wantedFor(manifest: Resource, parent: Wanted | undefined): Wanted {
  const { key: id, kind, namespace, name, target, body } = manifest;
  const spec = objectAt(body, "spec") ?? {};
  return { id, kind, namespace, name, target, manifest, spec, parentId: parent?.id, depth: (parent?.depth ?? -1) + 1 };
}
