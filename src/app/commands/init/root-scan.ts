// A Kustomization of the repository's root, with no kustomization file there, applies every YAML file that it finds.
// One that holds no Kubernetes object, such as a CI job, fails its build.
import { discoverRoots } from "../../../build/discovery/discover.js";
import { isWrittenKustomization, YamlFiles } from "../../../build/discovery/yaml-files.js";
import { kustomizationFilesIn } from "../../../build/kustomize/kustomization-file.js";
import type { Workspace } from "../../../build/workspace.js";
import { type JsonObject, objectAt, stringAt } from "../../../lib/json.js";
import { clampPath } from "../../../lib/paths.js";
import { repositoryIdentity } from "../../../load/sources/git-url.js";
import { exclusionsOf } from "../../../load/sources/ignore-rules.js";

/** Whether such a scan may read a YAML file at this path. */
export type IsScanned = (path: string) => boolean;

/** It is judged from the files as they are written, with no build. If they do not settle it, the answer is yes. */
export async function rootScanOf(workspace: Workspace): Promise<IsScanned> {
  const { head, remotes } = workspace.revisions;
  const { tree } = head;
  if (kustomizationFilesIn(tree, "").length > 0) return () => false;
  const roots = await discoverRoots(workspace, tree, workspace.options.paths);
  const yaml = new YamlFiles(tree, () => false);
  const written = yaml.documentsIn(yaml.filesMatching(/(kustomize|source)\.toolkit\.fluxcd\.io\/v/));
  const ownUrls = [
    ...remotes.map(({ url }) => url),
    ...roots.map(({ rootSource }) => stringAt(rootSource?.spec, "url")),
  ];
  const own = new Set(ownUrls.flatMap((url) => (url ? repositoryIdentity(url) : [])));
  const mayBeOwn = (spec: JsonObject): boolean => {
    const url = stringAt(spec, "url") ?? "";
    return url === "" || url.includes("${") || own.has(repositoryIdentity(url));
  };
  /** The specs of the sources that a Kustomization may read this repository through. */
  const sourcesOf = (kustomization: JsonObject): JsonObject[] => {
    const [kind, name] = ["kind", "name"].map((field) => stringAt(kustomization, "spec", "sourceRef", field));
    const named = written.filter(({ body }) => body.kind === kind && stringAt(body, "metadata", "name") === name);
    if (named.length === 0) return kind === "GitRepository" ? [{}] : [];
    return named.map(({ body }) => objectAt(body, "spec") ?? {}).filter(mayBeOwn);
  };
  const ofRoot = written.filter(
    (each) => isWrittenKustomization(each) && clampPath(stringAt(each.body, "spec", "path") ?? "") === "",
  );
  const sources = [
    ...roots.filter(({ path }) => path === "").map(({ rootSource }) => rootSource?.spec ?? {}),
    ...ofRoot.flatMap(({ body }) => sourcesOf(body)),
  ];
  const exclusions = [...new Set(sources.map((spec) => stringAt(spec, "ignore") ?? ""))].map((ignore) =>
    exclusionsOf(tree, ignore),
  );
  return (path) => exclusions.some((excludes) => !excludes(path));
}
