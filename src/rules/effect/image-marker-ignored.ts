import type { Declared, Resource } from "../../build/declared/model.js";
import { commitTemplateFault } from "../../flux/commit-template.js";
import { describeObject } from "../../flux/kube-object.js";
import { lazy } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import { sameJson, stringAt } from "../../lib/json.js";
import { baseName, isYamlPath, parentOf } from "../../lib/paths.js";
import { namedSubject, type ProblemDetails } from "../../plan/problem.js";
import { setTag } from "../examples/repository.js";
import { type Change, defineRule, type InCluster } from "../rule.js";
import { readersOf } from "../shared/files-read.js";
import {
  IMAGE_GROUP,
  type ImageAutomation,
  imageAutomationOf,
  pathExists,
  referenceTo,
  wiringFlaw,
} from "./image-marker-ignored/automations.js";
import { markersIn, mayHaveMarkers } from "./image-marker-ignored/markers.js";

const UPDATE_PATH = ["spec", "update", "path"];

function missingPaths({ automations }: ImageAutomation): InCluster[] {
  return automations.flatMap(({ declared, object, path }): InCluster | [] => {
    if (path === undefined || pathExists(declared, path)) return [];
    return {
      cluster: declared.clusterRoot.name,
      subject: object,
      detail: "path",
      message: `${describeObject(object)} updates nothing: its path ./${path} does not exist`,
      help: "set spec.update.path to the directory that has the markers",
      locations: [{ object, path: UPDATE_PATH, label: "does not exist" }],
    };
  });
}

/** Whether something that preflux has not read may create policies: a Kustomization that is not built, or a chart. */
function mayHaveOtherPolicies(clusters: readonly Declared[], tree: Tree): boolean {
  const isTemplateOfOne = (path: string): boolean =>
    path.includes("templates/") && /^kind: *ImagePolicy/m.test(textOf(tree.files.get(path)));
  return (
    clusters.some(({ owners }) => [...owners.values()].some(({ state }) => state !== "built")) ||
    tree.paths.some(isTemplateOfOne)
  );
}

interface Scan {
  readonly tree: Tree;
  readonly clusters: readonly Declared[];
  readonly automation: ImageAutomation;
  /** The policies that the base has. */
  readonly former: ReadonlySet<string>;
  /** The clusters that read a file. */
  readonly readBy: (path: string) => readonly string[];
}

function ignoredMarkers(paths: readonly string[], { tree, clusters, automation, former, readBy }: Scan): InCluster[] {
  const hasOthers = lazy(() => automation.policies.length === 0 || mayHaveOtherPolicies(clusters, tree));
  return tree.entries(paths).flatMap(([path, file]) =>
    markersIn(file).flatMap(({ span, policy, flaw: own }) => {
      const wiring = own ? undefined : wiringFlaw(automation, policy, path, () => !former.has(policy) && hasOthers());
      const flaw = own ?? wiring;
      if (!flaw) return [];
      return readBy(path).map((cluster) => ({
        cluster,
        subject: namedSubject("File", path),
        detail: `${flaw.code} ${policy}`,
        cause: wiring && `${flaw.why} ${wiring.by ? "" : policy}`,
        message: () =>
          `the image policy marker ${flaw.code === "syntax" ? `in ${path}` : `for ${policy}`} does not work: ${flaw.why}`,
        help: flaw.help,
        locations: [
          { span, label: "ignored" },
          ...(wiring?.by ? [{ object: wiring.by, path: UPDATE_PATH, label: "updates only this path" }] : []),
        ],
      }));
    }),
  );
}

function markerKeysIn(tree: Tree, path: string): string[] {
  const file = tree.files.get(path);
  return file ? markersIn(file).map(({ policy, flaw }) => `${policy} ${flaw?.code}`) : [];
}

const NONE: ImageAutomation = { automations: [], policies: [] };

async function brokenAutomation(change: Change): Promise<InCluster[]> {
  const { plans, base, head, changedPaths, everything, hasEveryCluster } = change;
  const editsObjects = plans.some(({ objects }) =>
    [...objects.changes.values()].some(({ before, after }) => (after ?? before)?.group === IMAGE_GROUP),
  );
  // Most commits to a marked file are the automation's own, and leave the markers as they are.
  const hasNewMarkers = (path: string): boolean => !sameJson(markerKeysIn(base, path), markerKeysIn(head, path));
  const hasMarkers = (path: string): boolean => isYamlPath(path) && mayHaveMarkers(head.files.get(path));
  const marked =
    everything || editsObjects ? head.paths.filter(hasMarkers) : changedPaths.filter(hasMarkers).filter(hasNewMarkers);
  const removesDirectory = changedPaths.some((path) => parentOf(path) !== "" && !head.isDirectory(parentOf(path)));
  if (marked.length === 0 && !everything && !editsObjects && !removesDirectory) return [];
  const [was, is] = [plans.flatMap((plan) => plan.base ?? []), plans.map((plan) => plan.head)];
  const readers = lazy(() => readersOf(change));
  const readBy = (path: string): string[] => {
    const names = readers().flatMap(({ declared, paths }) => (paths.includes(path) ? declared.clusterRoot.name : []));
    // A chart's values file is read by no Kustomization.
    return names.length === 0 && baseName(path).includes("values") ? [""] : [...new Set(names)];
  };
  const problemsAt = async (
    tree: Tree,
    clusters: readonly Declared[],
    former: ReadonlySet<string>,
  ): Promise<InCluster[]> => {
    const automation = await imageAutomationOf(clusters, marked.length > 0);
    const scan = { tree, clusters, automation: hasEveryCluster ? automation : NONE, former, readBy };
    return [...missingPaths(automation), ...ignoredMarkers(marked, scan)];
  };
  const former = new Set(
    editsObjects ? (await imageAutomationOf(was)).policies.map(({ object }) => referenceTo(object)) : [],
  );
  const found = await problemsAt(head, is, former);
  if (everything || found.length === 0) return found;
  const keyOf = ({ subject, detail }: InCluster): string => `${subject.name} ${detail}`;
  const old = new Set((await problemsAt(base, was, new Set())).map(keyOf));
  return found.filter((problem) => !old.has(keyOf(problem)));
}

function brokenTemplate(object: Resource, { behaviours, flux }: Declared): ProblemDetails[] {
  const path = ["spec", "git", "commit", "messageTemplate"];
  const template = object.group === IMAGE_GROUP ? stringAt(object.body, ...path) : undefined;
  // A Flux of unknown version may still have the old fields.
  const fault =
    template && commitTemplateFault(template, flux ? behaviours : { ...behaviours, commitTemplateHasUpdated: true });
  if (!fault) return [];
  return [
    {
      subject: object,
      detail: "messageTemplate",
      message: `${describeObject(object)} cannot commit, because its message template fails: ${fault}`,
      help: "correct the template; {{ range .Changed.Changes }}{{ .OldValue }} -> {{ .NewValue }}{{ end }} lists the updates",
      locations: [{ object, path, label: "cannot run" }],
    },
  ];
}

const marked = (reference: string): string => `two # {"$imagepolicy": "${reference}"}`;

export default defineRule({
  id: "image-marker-ignored",
  category: "Will not take effect",
  severity: "warning",
  summary: "Image automation will not update a marked image",
  why: "An ImageUpdateAutomation skips a marker that it cannot parse, whose policy it does not see, or that is outside its path, and still reports that it is ready.",
  firesWhen:
    "A marker is misspelt, is not on a plain value, or writes the wrong part of the image. With an automation in Git: no automation sees the marker's policy or covers its file, the update path does not exist, or the commit template cannot run.",
  safeWay:
    'End the line of the image in `# {"$imagepolicy": "NAMESPACE:NAME"}`, in a file under `spec.update.path`. For a tag alone, add `:tag`.',
  examples: {
    invalid: { change: [setTag(marked("flux-system:web"))], at: "apps/web.yaml:12", names: "flux-system:web" },
    valid: { when: "with :tag", instead: [setTag(marked("flux-system:web:tag"))] },
  },
  kinds: ["ImageUpdateAutomation"],
  resource: (resource, { declared }) => brokenTemplate(resource, declared),
  change: brokenAutomation,
});
