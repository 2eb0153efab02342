import type { Declared } from "../../../build/declared/model.js";
import { KUSTOMIZE_API } from "../../../build/discovery/discover.js";
import { isWrittenKustomization, type Written, YamlFiles } from "../../../build/discovery/yaml-files.js";
import { choosesClusters } from "../../../build/fleet.js";
import {
  type FileReference,
  fileReferencesOf,
  KUSTOMIZATION_FILE_NAMES,
  kustomizationFilesIn,
  readKustomizationFile,
} from "../../../build/kustomize/kustomization-file.js";
import { directoriesWith, looksLikeManifest, outermostAround } from "../../../build/kustomize/scan.js";
import type { Workspace } from "../../../build/workspace.js";
import { toKubeObject } from "../../../flux/kube-object.js";
import { groupBy, lazy, remember, unique } from "../../../lib/collections.js";
import { textOf } from "../../../lib/files/span.js";
import { stringAt } from "../../../lib/json.js";
import { baseName, clampPath, isYamlPath, parentOf, resolveInside } from "../../../lib/paths.js";
import { listOf } from "../../../lib/phrases.js";
import { YamlError } from "../../../lib/yaml/text.js";
import type { UnappliedObject } from "../../../report/terminal/inventory/list.js";
import { commentedOutEntry, isForAnotherTool } from "../../../rules/effect/file-not-applied/surroundings.js";
import { type Reader, readerOf } from "../../../rules/shared/files-read.js";
import { lineOf } from "../line-of.js";
import { filesNamedBy, filesOfUnbuilt, inputsOf } from "./files-in-use.js";
import { isObjectForCluster, looksLikePatch } from "./manifests.js";

/** An entry of a kustomization file, whether or not a cluster builds that file. */
interface Listing {
  readonly by: string;
  readonly role: FileReference["role"];
  readonly listed: string;
}

function listingsIn({ tree }: YamlFiles): Map<string, Listing[]> {
  const paths = [...directoriesWith(tree, "", KUSTOMIZATION_FILE_NAMES)].flatMap((each) =>
    kustomizationFilesIn(tree, each),
  );
  const all = tree.entries(paths).flatMap(([by, file]) => {
    const content = readKustomizationFile(file);
    return (content instanceof YamlError ? [] : fileReferencesOf(content)).flatMap(({ role, entry }) => {
      const listed = resolveInside(parentOf(by), entry);
      return listed === undefined ? [] : { by, role, listed };
    });
  });
  return groupBy(all, ({ listed }) => listed);
}

function isKustomizationFile(path: string): boolean {
  return KUSTOMIZATION_FILE_NAMES.some((name) => name === baseName(path));
}

/** The files at the head that none of the clusters reads, and why. */
export class UnreadFiles {
  private readonly workspace: Workspace;
  private readonly hasEveryCluster: boolean;
  private readonly yaml: YamlFiles;
  private readonly readers: readonly Reader[];
  private readonly read = new Set<string>();
  /** Files that an owner which was not built may read. */
  private readonly uncertain = new Set<string>();
  private readonly readDirectories = new Set([""]);
  private readonly comments = new Map<string, string | null>();
  private readonly listings = lazy(() => listingsIn(this.yaml));
  private readonly charts = lazy(() => directoriesWith(this.yaml.tree, "", ["Chart.yaml"]));
  private readonly namedByUnread = lazy(() => this.filesOfUnreadKustomizations());

  constructor(workspace: Workspace, clusters: readonly Declared[]) {
    this.workspace = workspace;
    this.hasEveryCluster = !choosesClusters(workspace);
    this.yaml = new YamlFiles(workspace.revisions.head.tree, (path) => workspace.settings.isExcluded(path));
    this.readers = clusters.flatMap((declared) =>
      [...declared.owners.values()].map((owner) => readerOf(declared, owner)),
    );
    for (const { declared, owner } of this.readers) {
      for (const path of inputsOf(declared, owner).keys()) this.read.add(path);
      for (const path of filesOfUnbuilt(this.yaml, declared, owner)) this.uncertain.add(path);
    }
    // What starts a cluster may be applied by hand.
    for (const { clusterRoot } of clusters) this.read.add(clusterRoot.declaredAt?.file.repoPath ?? "");
    for (const path of [...this.read, ...this.uncertain])
      for (let above = parentOf(path); !this.readDirectories.has(above); above = parentOf(above))
        this.readDirectories.add(above);
  }

  /** The objects in the wanted files that no cluster applies. */
  objects(isWanted: (path: string, text: string) => boolean = () => true): UnappliedObject[] {
    const files = this.yaml.files.filter(([path, file]) => {
      if (this.read.has(path) || this.uncertain.has(path)) return false;
      return isWanted(path, textOf(file)) && looksLikeManifest(textOf(file)) && !this.otherPurposeOf(path);
    });
    const whole = this.yaml.documentsIn(files).filter((each) => isObjectForCluster(each) && !looksLikePatch(each));
    return [...groupBy(whole, ({ path }) => path)].flatMap(([file, documents]) => {
      const reason = this.causeFor(file);
      return documents.map(({ body, spanOf }) => {
        const { kind, namespace, name } = toKubeObject(body);
        return { kind, namespace, name, file, line: spanOf("metadata", "name").line, reason };
      });
    });
  }

  /** Why no cluster reads a file of any kind. */
  reasonFor(path: string): string {
    const { tree } = this.yaml;
    if (this.uncertain.has(path)) return "a Kustomization that was not built may read it";
    if (this.read.has(path)) return "it declares a cluster, and no Kustomization applies it";
    const chart = outermostAround(path, this.charts());
    if (chart !== undefined && (chart !== "" || !this.yaml.files.some(([each]) => each === path)))
      return `no HelmRelease that is applied reads it from the chart ${chart || "at the root"}`;
    if (tree.files.get(path)?.type === "symlink") return "it is a symlink, which Flux leaves out of its artifact";
    if (this.listings().has(path) || isKustomizationFile(path)) return this.causeFor(path);
    const documents = isYamlPath(path) ? this.yaml.documentsIn(tree.entries([path])).filter(isObjectForCluster) : [];
    if (documents.length === 0)
      return "it holds no Kubernetes object in YAML, and no kustomization file or chart uses it";
    if (documents.every(looksLikePatch)) return `it looks like a patch, and ${this.causeFor(path)}`;
    return this.otherPurposeOf(path) ?? this.causeFor(path);
  }

  /** What a file that holds an object is there for, if not to be applied. */
  private otherPurposeOf(path: string): string | undefined {
    const listings = this.listings().get(path) ?? [];
    if (listings.length > 0 && listings.every(({ role }) => role !== "resource")) return "it is an input of kustomize";
    const root = this.unreadRootOf(path);
    const isHidden = root.split("/").some((step) => step.startsWith("."));
    return isHidden || isForAnotherTool(this.yaml.tree, path, root)
      ? "it seems to be there for another tool or for a test"
      : undefined;
  }

  /** The outermost directory above a file in which nothing is read, or else the file itself. */
  private unreadRootOf(path: string): string {
    return this.readDirectories.has(parentOf(path)) ? path : this.unreadRootOf(parentOf(path));
  }

  /** Follows the files that would include this one up to the first that nothing includes, which is the cause. */
  private causeFor(path: string, trail: readonly string[] = []): string {
    const artifacts = this.readers.flatMap(
      ({ owner }) => (owner.source?.relation === "delivers" && owner.source.artifact) || [],
    );
    const holding = artifacts.filter(({ checkout }) => checkout.isFile(path));
    const absence = holding.every((each) => !each.has(path)) ? holding[0]?.explainAbsence(path) : undefined;
    const subject = trail.length > 0 ? path : "the file";
    if (absence) return `${subject} ${absence.cause}`;
    const comment = this.commentFor(path);
    if (comment) return `the entry at ${comment} is commented out`;
    const listing = this.listings().get(isKustomizationFile(path) ? parentOf(path) : path)?.[0];
    const kustomization = this.namedByUnread().get(path);
    const above = listing?.by ?? kustomization?.path;
    if (above !== undefined && above !== path && !trail.includes(above) && !this.read.has(above))
      return this.causeFor(above, [...trail, path]);
    if (this.workspace.settings.isExcluded(path))
      return `${subject} is excluded in .prefluxrc, and nothing that is applied lists it`;
    if (isKustomizationFile(path)) return this.notIncluded(parentOf(path) || "the root");
    const root = this.unreadRootOf(path);
    const [own] = kustomizationFilesIn(this.yaml.tree, parentOf(path));
    if (own) return `${own} does not list ${subject}`;
    if (root !== path) return this.notIncluded(root);
    return this.hasEveryCluster ? `no kustomization file lists ${subject}` : this.notIncluded(subject);
  }

  /** A cluster that was not chosen may well include it. */
  private notIncluded(what: string): string {
    const names = unique(this.readers.map(({ declared }) => declared.clusterRoot.name));
    return this.hasEveryCluster
      ? `no Flux Kustomization or kustomization file includes ${what}`
      : `nothing that ${listOf(names).replace(" and ", " or ")} applies includes ${what}`;
  }

  private commentFor(path: string): string | null {
    const root = this.unreadRootOf(path);
    return remember(this.comments, root === path ? path : parentOf(path), () =>
      lineOf(commentedOutEntry(this.readers, path, root)),
    );
  }

  /** By the files that they would read, the Flux Kustomizations that are not applied themselves. */
  private filesOfUnreadKustomizations(): Map<string, Written> {
    const files = this.yaml.filesMatching(KUSTOMIZE_API).filter(([path]) => !this.read.has(path));
    const written = this.yaml
      .documentsIn(files)
      .filter((each) => isWrittenKustomization(each) && clampPath(stringAt(each.body, "spec", "path") ?? "") !== "");
    return new Map(
      written.flatMap((each) => filesNamedBy(this.yaml, each.body.spec).map((path) => [path, each] as const)),
    );
  }
}

/** The HelmReleases that no cluster applies. */
export function unappliedReleases(workspace: Workspace, clusters: readonly Declared[]): UnappliedObject[] {
  const objects = new UnreadFiles(workspace, clusters).objects((_, text) => text.includes("HelmRelease"));
  return objects.filter(({ kind }) => kind === "HelmRelease");
}
