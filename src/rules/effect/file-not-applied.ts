import { Survey } from "../../cluster/discovery/survey.js";
import { type Applier, isBuilt } from "../../cluster/model.js";
import { unique } from "../../core/collections.js";
import { stringAt } from "../../core/json.js";
import { baseName, clampPath, isWithin, isYamlPath, parentOf, relativePath } from "../../core/paths.js";
import type { Tree, TreeFile } from "../../git/tree.js";
import { KUSTOMIZATION_FILE_NAMES } from "../../kustomize/kustomization-file.js";
import { directoriesWith, outermostAround } from "../../kustomize/scan.js";
import type { Site } from "../../plan/observation.js";
import { documentsOf, placeInFile, placeOfField, startOf } from "../../sources/place.js";
import type { YamlDocument } from "../../yaml/document.js";
import type { Change, ChangeCheck, Seen } from "../rule.js";

/** An applier, with the directories of the repository in which it reads manifests. */
interface Reader {
  readonly cluster: string;
  readonly applier: Applier;
  readonly paths: readonly string[];
  readonly directories: ReadonlySet<string>;
}

function readersOf({ plans }: Change): Reader[] {
  return plans.flatMap(({ name, head }) =>
    [...head.appliers.values()].map((applier) => {
      const { files = new Map<string, string>(), request } = applier.inputs ?? {};
      const read = [...files].flatMap(([path, role]) => {
        const repoPath = request?.artifact.tree.files.get(path)?.repoPath;
        return repoPath === undefined ? [] : [{ repoPath, role }];
      });
      const directories = new Set(
        read.flatMap(({ repoPath, role }) =>
          role === "resource" || role === "kustomization" ? [parentOf(repoPath)] : [],
        ),
      );
      return { cluster: name, applier, paths: read.map(({ repoPath }) => repoPath), directories };
    }),
  );
}

function firstObjectIn(file: TreeFile): YamlDocument | undefined {
  return documentsOf(file, "kustomize").find(({ value }) => {
    const apiVersion = stringAt(value, "apiVersion") ?? "";
    const isLocalConfig = stringAt(value, "metadata", "annotations", "config.kubernetes.io/local-config") === "true";
    return (
      apiVersion !== "" &&
      !apiVersion.startsWith("kustomize.config.") &&
      stringAt(value, "kind") &&
      stringAt(value, "metadata", "name") &&
      !isLocalConfig
    );
  });
}

/** Whether the file lies beside what a reader applies, or under its path. */
function isInReach({ applier, directories }: Reader, path: string): boolean {
  const directory = applier.inputs?.directory ?? "";
  const isPlain = applier.source?.relation === "delivers" && applier.source.ref.kind !== "ExternalArtifact";
  return !applier.isUnseen || directories.size === 0 || applier.inputs?.layers.at(-1)?.file !== undefined
    ? directories.has(parentOf(path)) || (isPlain && directory !== "" && isWithin(path, directory))
    : false;
}

function whyUnread({ applier }: Reader, path: string, file: TreeFile): { why: string; help: string; sites: Site[] } {
  const { inputs } = applier;
  if (file.type === "symlink")
    return {
      why: "it is a symlink, which Flux leaves out of its artifact",
      help: "replace the link with a copy, or list the real file in a kustomization",
      sites: [],
    };
  const artifact = inputs?.request.artifact;
  if (artifact?.checkout.isFile(path) && !artifact.has(path)) {
    const { cause, help = "", place } = artifact.explainAbsence(path);
    return { why: `it ${cause}`, help, sites: place ? [{ place, label: "leaves it out" }] : [] };
  }
  const around = inputs?.layers.filter(
    (layer) => layer.file?.repoPath !== undefined && isWithin(path, parentOf(layer.file.repoPath)),
  );
  const lister = around?.sort((a, b) => b.directory.length - a.directory.length)[0]?.file;
  if (!lister)
    return {
      why: "Flux's scan takes only names that end in .yaml or .yml",
      help: "rename it, or list it in a kustomization file",
      sites: [],
    };
  const help = `add ${relativePath(parentOf(lister.repoPath ?? ""), path)} to resources in ${lister.repoPath}`;
  return {
    why: "no kustomization file lists it",
    help,
    sites: [{ place: placeInFile(lister, ["resources"], "key"), label: "not listed here" }],
  };
}

/** With only some clusters checked, a file that any kustomization lists may be read by one of the others. */
function listedAnywhere(head: Tree): Set<string> {
  const survey = new Survey(head, () => false);
  return new Set(
    [...directoriesWith(head, "", KUSTOMIZATION_FILE_NAMES)].flatMap((directory) => [...survey.closureOf(directory)]),
  );
}

export const fileNotApplied: ChangeCheck = (change) => {
  const { head, changedPaths, workspace } = change;
  const candidates = head
    .entries(changedPaths)
    .filter(
      ([path, file]) => /\.(ya?ml|json)$/i.test(path) || (file.type === "symlink" && !baseName(path).includes(".")),
    );
  const readers = candidates.length > 0 ? readersOf(change) : [];
  const read = new Set(readers.flatMap(({ paths }) => paths));
  const unread = candidates.filter(([path]) => !read.has(path));
  // Whatever a build that did not run would have brought may read the file.
  const isBlind = readers.some(
    ({ applier }) => !isBuilt(applier) && (applier.kind === "ResourceSet" || applier.source?.relation === "delivers"),
  );
  if (unread.length === 0 || isBlind) return [];
  const pinned = readers.flatMap(({ applier }) =>
    applier.source?.relation === "pinned" ? clampPath(stringAt(applier.spec, "path") ?? "") || [] : [],
  );
  const charts = directoriesWith(head, "", ["Chart.yaml"]);
  const isPartial = Boolean(workspace.options.clusters?.length || workspace.options.paths?.length);
  const listed = isPartial ? listedAnywhere(head) : new Set<string>();
  const readDirectories = unique([...read].map(parentOf));
  return unread.flatMap(([path, file]): Seen[] => {
    if (
      listed.has(path) ||
      outermostAround(path, charts) !== undefined ||
      pinned.some((directory) => isWithin(path, directory))
    )
      return [];
    const document = firstObjectIn(file);
    if (!document && (file.type !== "symlink" || !(isYamlPath(path) || !baseName(path).includes(".")))) return [];
    let unreadRoot = path;
    while (
      parentOf(unreadRoot) !== "" &&
      !readDirectories.some((directory) => isWithin(directory, parentOf(unreadRoot)))
    )
      unreadRoot = parentOf(unreadRoot);
    const near = readers.filter((reader) => isInReach(reader, path));
    const nearest = near.find(({ directories }) => directories.has(parentOf(path))) ?? near.at(-1);
    if (!nearest) return [];
    const { why, help, sites } = whyUnread(nearest, path, file);
    const isDirectory = unreadRoot !== path && sites.length > 0 && why.includes("lists");
    const place = document ? placeOfField(file, document.field(["kind"])) : startOf(file);
    return near.map(({ cluster }) => ({
      cluster,
      rule: "file-not-applied",
      subject: `File ${path}`,
      cause: unreadRoot,
      message: () =>
        isDirectory
          ? `no cluster applies ${unreadRoot}/: no kustomization file leads to it`
          : `no cluster applies ${path}: ${why}`,
      help: isDirectory ? `list its Kustomization or its directory under resources, or exclude it in .prefluxrc` : help,
      sites: [{ place, label: "never applied" }, ...sites],
    }));
  });
};
