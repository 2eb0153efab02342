import { YamlFiles } from "../../build/discovery/yaml-files.js";
import type { KustomizeLayer } from "../../build/kustomize/inputs.js";
import { KUSTOMIZATION_FILE_NAMES, kustomizationFilesIn } from "../../build/kustomize/kustomization-file.js";
import { directoriesWith, outermostAround } from "../../build/kustomize/scan.js";
import { lazy } from "../../lib/collections.js";
import { documentsOf, linesOf, type Span, spanInFile, spanOfField, startOf, textOf } from "../../lib/files/span.js";
import type { Tree, TreeFile } from "../../lib/git/tree.js";
import { isObject, type Json, listAt, sameJson, stringAt } from "../../lib/json.js";
import { baseName, clampPath, isWithin, isYamlPath, parentOf, relativePath } from "../../lib/paths.js";
import type { YamlDocument } from "../../lib/yaml/document.js";
import { isSnapshotPath } from "../../load/cluster-facts/snapshot.js";
import { namedSubject, type ProblemDetails } from "../../plan/problem.js";
import type { Repair } from "../../plan/repair.js";
import { append } from "../examples/edits.js";
import { configMap, LIST } from "../examples/repository.js";
import { type Change, defineRule, type InCluster } from "../rule.js";
import { isNearby, mayReadAnyFile, type Reader, readersOf } from "../shared/files-read.js";
import { chartFilesLeftOut } from "./file-not-applied/chart-files.js";
import {
  commentedOutEntry,
  componentAround,
  isForAnotherTool,
  type UnreachedEntry,
  unreachedEntry,
} from "./file-not-applied/surroundings.js";

/** A manifest that no build reads. */
interface Unread {
  readonly path: string;
  readonly file: TreeFile;
  readonly isNew: boolean;
  /** The outermost directory above it in which no file is read, or else the file itself. */
  readonly root: string;
  /** The owners that read files beside it, or whose path contains it. */
  readonly near: readonly Reader[];
  /** The entry for it that is commented out. */
  readonly comment: Span | undefined;
  /** The new entry for it in a kustomization file that no cluster builds. */
  readonly unreached: UnreachedEntry | undefined;
  /** The directory of the unused Component that it is part of. */
  readonly component: string | undefined;
}

type Explanation = Pick<ProblemDetails, "help" | "locations" | "repair" | "severity"> & { readonly message: string };

function isManifest({ value }: YamlDocument): boolean {
  const apiVersion = stringAt(value, "apiVersion");
  const isLocalConfig = stringAt(value, "metadata", "annotations", "config.kubernetes.io/local-config") === "true";
  const isObjectOfCluster = apiVersion && !apiVersion.startsWith("kustomize.config.") && !isLocalConfig;
  return Boolean(isObjectOfCluster && stringAt(value, "kind") && stringAt(value, "metadata", "name"));
}

function mayBeManifest(path: string, file: TreeFile): boolean {
  // A link with no extension may stand for a directory of manifests.
  if (file.type === "symlink") return isYamlPath(path) || !baseName(path).includes(".");
  return /\.(ya?ml|json)$/i.test(path) && !isSnapshotPath(path);
}

/** The nearest kustomization file above a path, among those that the owner builds. */
function nearestKustomization({ owner }: Reader, path: string): KustomizeLayer | undefined {
  const around = owner.inputs?.layers.filter(
    ({ file }) => file?.repoPath !== undefined && isWithin(path, parentOf(file.repoPath)),
  );
  return around?.sort((a, b) => b.directory.length - a.directory.length)[0];
}

/** A new file with only new objects was probably forgotten. A file that names existing objects may be a patch. */
function listInResources({ path, file, isNew, near }: Unread, layer: KustomizeLayer): Repair | undefined {
  const kustomizationFile = layer.file?.repoPath;
  if (!isNew || kustomizationFile === undefined || parentOf(kustomizationFile) !== parentOf(path)) return undefined;
  const isNewObject = (document: YamlDocument): boolean => {
    const [kind, name] = [stringAt(document.value, "kind"), stringAt(document.value, "metadata", "name")];
    const isBuiltAlready = ({ owner }: Reader): boolean =>
      owner.objects.some((object) => object.kind === kind && object.name === name);
    return isManifest(document) && !near.some(isBuiltAlready);
  };
  const documents = documentsOf(file, "kustomize").filter(({ value }) => isObject(value));
  return listAt(layer.written, "resources").length > 0 && documents.every(isNewObject)
    ? { kind: "list-resource", kustomizationFile, entry: baseName(path) }
    : undefined;
}

function onlyListedUnreached({ file, span, listed }: UnreachedEntry, head: Tree): Explanation {
  const [own] = head.entries(kustomizationFilesIn(head, listed));
  return {
    message: `no cluster applies ${listed}: it is listed only in ${file}, which no Flux Kustomization builds`,
    help: own
      ? `add a Flux Kustomization with path: ./${listed}, or list it in a kustomization file that is applied`
      : "move it to a directory that is applied, and list it there",
    locations: [
      { span, label: "Flux never reads this file" },
      ...(own ? [{ span: spanInFile(own[1], ["resources"], "key"), label: "never built" }] : []),
    ],
  };
}

function explain(unread: Unread, reader: Reader): Explanation {
  const { path, file, root, comment, unreached, component } = unread;
  const lead = `no cluster applies ${path}`;
  if (file.type === "symlink") {
    const help = "replace the link with a copy, or list the real file in a kustomization";
    return { message: `${lead}: it is a symlink, which Flux leaves out of its artifact`, help, locations: [] };
  }
  const artifact = reader.owner.inputs?.request.artifact;
  if (artifact?.checkout.isFile(path) && !artifact.has(path)) {
    const { cause, help = "", span } = artifact.explainAbsence(path);
    return { message: `${lead}: it ${cause}`, help, locations: span ? [{ span, label: "excludes it" }] : [] };
  }
  if (unreached) return onlyListedUnreached(unreached, reader.declared.revision.tree);
  const commented = comment ? [{ span: comment, label: "commented out" }] : [];
  if (component !== undefined) {
    const message = `no cluster uses the Component ${component} at present, so the edit deploys nowhere`;
    return { severity: "notice", message, help: "list it under components where it is wanted", locations: commented };
  }
  if (comment) {
    const message = `no cluster applies ${root === path ? path : `${root}/`}: its entry in ${comment.file.repoPath} is commented out`;
    return {
      message,
      help: "restore the entry, or exclude the path in .prefluxrc while it is switched off",
      locations: commented,
    };
  }
  const layer = nearestKustomization(reader, path);
  const isScanned = reader.owner.inputs?.layers.at(-1)?.file === undefined;
  if (!layer && (!isScanned || isYamlPath(path))) {
    const help = "list it, as a resource or a patch, in a kustomization file, or delete it";
    return { message: `${lead}: no kustomization file lists it`, help, locations: [] };
  }
  if (layer?.file?.repoPath === undefined) {
    const help = "rename it, or list it in a kustomization file";
    return {
      message: `${lead}: without a kustomization file, Flux reads only .yaml and .yml files`,
      help,
      locations: [],
    };
  }
  const locations = [{ span: spanInFile(layer.file, ["resources"], "key"), label: "not listed here" }];
  if (root !== path) {
    const help = "list its Kustomization or its directory under resources, or exclude it in .prefluxrc";
    return { message: `no cluster applies ${root}/: no kustomization file includes that directory`, help, locations };
  }
  return {
    message: `${lead}: no kustomization file lists it`,
    help: `add ${relativePath(parentOf(layer.file.repoPath), path)} to resources in ${layer.file.repoPath}`,
    locations,
    repair: listInResources(unread, layer),
  };
}

function notApplied(unread: Unread): InCluster[] {
  const { path, file, root, near } = unread;
  const nearest = near.find(({ directories }) => directories.has(parentOf(path))) ?? near.at(-1);
  const document = nearest && documentsOf(file, "kustomize").find(isManifest);
  if (!nearest || (!document && file.type !== "symlink")) return [];
  const { message, help, locations, repair, severity } = explain(unread, nearest);
  const span = document ? spanOfField(file, document.field([]), "key") : startOf(file);
  return near.map(({ declared }) => ({
    cluster: declared.clusterRoot.name,
    subject: namedSubject("File", path),
    cause: root,
    severity,
    message: () => message,
    help,
    locations: [{ span, label: "never applied" }, ...locations],
    repair,
  }));
}

/** With only some clusters checked, a file that any kustomization lists may be read by one of the others. */
function listedAnywhere(head: Tree): Set<string> {
  const yaml = new YamlFiles(head, () => false);
  return new Set(
    [...directoriesWith(head, "", KUSTOMIZATION_FILE_NAMES)].flatMap((directory) => [...yaml.filesReadBy(directory)]),
  );
}

/** A test for files that may be read elsewhere: by a chart, a pinned source or a cluster that is not checked. */
function readElsewhere({ head, hasEveryCluster }: Change, readers: readonly Reader[]): (path: string) => boolean {
  const pinnedPaths = readers
    .filter(({ owner }) => owner.source?.relation === "pinned")
    .map(({ owner }) => clampPath(stringAt(owner.spec, "path") ?? ""))
    .filter(Boolean);
  // An entry that names the file in another directory was most likely meant for it.
  const misplaced = readers.flatMap(
    ({ owner }) => owner.inputs?.problems.flatMap(({ absent }) => (absent ? baseName(absent) : [])) ?? [],
  );
  const charts = directoriesWith(head, "", ["Chart.yaml"]);
  const listed = hasEveryCluster ? undefined : listedAnywhere(head);
  return (path) =>
    listed?.has(path) ||
    misplaced.includes(baseName(path)) ||
    outermostAround(path, charts) !== undefined ||
    pinnedPaths.some((directory) => isWithin(path, directory));
}

/** An edit to comments or layout is not expected to deploy. */
function hasSameData(before: TreeFile | undefined, after: TreeFile): boolean {
  const dataOf = (file: TreeFile): Json[] => documentsOf(file, "kustomize").flatMap(({ value }) => value ?? []);
  return before?.type === "file" && after.type === "file" && sameJson(dataOf(before), dataOf(after));
}

/** Image automation updates every marked line under its path, whether or not a cluster reads the file. */
function isAutomatedUpdate(before: TreeFile | undefined, after: TreeFile): boolean {
  const [old, now] = [before ? linesOf(before) : [], linesOf(after)];
  const isMarked = (line = ""): boolean => line.includes('"$imagepolicy"');
  return (
    after.type === "file" &&
    old.length === now.length &&
    now.every((line, index) => line === old[index] || (isMarked(line) && isMarked(old[index])))
  );
}

function unreadRootOf(path: string, read: readonly string[]): string {
  const parent = parentOf(path);
  return parent === "" || read.some((each) => isWithin(each, parent)) ? path : unreadRootOf(parent, read);
}

const SETTINGS = "apps/settings.yaml";

export default defineRule({
  id: "file-not-applied",
  category: "Will not take effect",
  severity: "warning",
  summary: "A manifest is added or edited, and no cluster reads it",
  why: "Flux applies what a kustomization file lists or, without one, the `.yaml` and `.yml` files under the path. It never sees symlinks or ignored files.",
  firesWhen:
    "A manifest is added or edited beside applied ones, or under an applied path, or is newly listed only in a kustomization file that Flux never reaches, and no cluster reads it. A notice for an existing Component that nothing uses; quiet for test fixtures, the files of other tools, and image automation's updates to marked lines. Also when a file that a chart would render or read is missing from Flux's artifact; that is a notice if an ignore pattern excludes it.",
  safeWay:
    "List it under `resources`, which `preflux fix` does for a new file. Put what is not meant for Flux under `exclude` in .prefluxrc.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      change: [append(SETTINGS, ...configMap("name: settings", "mode: fast"))],
      at: "apps/settings.yaml:2",
      names: "apps/settings.yaml",
    },
    valid: { when: "once it is listed", also: [append(LIST, "  - settings.yaml")] },
  },
  plan: chartFilesLeftOut,
  change(change) {
    const { base, head, changedPaths } = change;
    const candidates = head.entries(changedPaths).filter(([path, file]) => mayBeManifest(path, file));
    const readers = candidates.length > 0 ? readersOf(change) : [];
    const read = new Set(readers.flatMap(({ paths }) => paths));
    // Searching first spares parsing large data files.
    const mayHoldObject = (file: TreeFile): boolean => file.type === "symlink" || textOf(file).includes("apiVersion");
    const unread = candidates.filter(([path, file]) => !read.has(path) && mayHoldObject(file));
    if (unread.length === 0 || readers.some(mayReadAnyFile)) return [];
    const isReadElsewhere = readElsewhere(change, readers);
    const readPaths = [...read];
    const [oldFiles, newFiles] = [
      lazy(() => new YamlFiles(base, () => false)),
      lazy(() => new YamlFiles(head, () => false)),
    ];
    return unread
      .filter(([path, file]) => !isReadElsewhere(path) && !isAutomatedUpdate(base.files.get(path), file))
      .flatMap(([path, file]) => {
        const root = unreadRootOf(path, readPaths);
        const unreached = unreachedEntry(oldFiles(), newFiles(), path, read);
        const near = readers.filter(
          (reader) => isNearby(reader, path) || unreached?.applied.some((each) => reader.paths.includes(each)),
        );
        if (
          near.length === 0 ||
          near.some((reader) => isNearby(reader, path) && reader.owner.state === "failed") ||
          isForAnotherTool(head, path, root) ||
          hasSameData(base.files.get(path), file)
        )
          return [];
        const [comment, component] = [commentedOutEntry(readers, path, root), componentAround(base, path, root)];
        return notApplied({ path, file, near, isNew: !base.files.has(path), root, comment, unreached, component });
      });
  },
});
