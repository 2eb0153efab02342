import type { FieldPath, JsonObject } from "../../../lib/json.js";
import type { Version } from "../../../lib/version.js";
import type { KubeObject } from "../../kube-object.js";

export interface FluxEvidence {
  /** Every built object of the cluster. */
  readonly objects: readonly KubeObject[];
  /** The kinds of the objects that were not built, because they show nothing else about Flux. */
  readonly unbuilt?: readonly Pick<KubeObject, "group" | "kind">[];
  /** The first lines of each applied file that has a `# Flux Version` comment. */
  readonly headers: readonly { readonly file: string; readonly text: string }[];
  /** The remote entries of kustomization files. */
  readonly remoteResources: readonly { readonly file: string; readonly line: number; readonly url: string }[];
  /** The composed values of a HelmRelease. */
  valuesOf(release: KubeObject): JsonObject;
  /** The Chart.yaml of a HelmRelease's chart, if that is kept in Git. */
  localChartOf(release: KubeObject): { readonly name: string; readonly version: string } | undefined;
}

/** The evidence in objects that come with no files or charts. */
export function evidenceOfObjects(objects: readonly KubeObject[]): FluxEvidence {
  return { objects, headers: [], remoteResources: [], valuesOf: () => ({}), localChartOf: () => undefined };
}

export type DetectedAt =
  { readonly object: KubeObject; readonly path: FieldPath } | { readonly file: string; readonly line: number };

export interface Reading {
  readonly version: Version | null;
  /** What had to be assumed to arrive at `version`, as a sentence. */
  readonly assumption?: string | undefined;
}

/** One thing in the repository that installs Flux, or shows that it is installed. */
export interface Installation extends Reading {
  /** Completes "detected from …". */
  readonly detectedFrom: string;
  readonly origin: DetectedAt | undefined;
  /** All the controllers that it installs, or `unseen` if Git does not show which. */
  readonly components?: readonly string[] | "unseen" | undefined;
  /** The arguments that it gives to a controller. */
  argumentsOf?(controller: string): readonly string[];
  /** The label selectors of the main controllers and of each shard, if the installer makes shards. */
  readonly shardSelectors?: readonly string[];
}

export const DEFAULT_COMPONENTS: readonly string[] = [
  "source-controller",
  "kustomize-controller",
  "helm-controller",
  "notification-controller",
];
