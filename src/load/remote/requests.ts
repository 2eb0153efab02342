import type { Tree } from "../../lib/git/tree.js";

export type Fetched<Value> =
  | { status: "ok"; value: Value }
  /** The repository answered and does not have it: Flux will fail. */
  | { status: "missing"; reason: string; help?: string }
  /** Offline and not cached, a time-out, credentials, a limit: never a pass or a failure. */
  | { status: "unreachable"; code: "offline" | "unreachable"; reason: string };

export interface RemoteChartRequest {
  /** A HelmRepository's URL: `http(s)://` or `oci://`. */
  url: string;
  name: string;
  /** Exact, or a range. */
  version: string;
  insecure?: boolean;
}

export interface FetchedChart {
  version: string;
  /** Rooted at Chart.yaml. */
  files: Tree;
  archiveBytes: number;
  /** Zero for a registry, which has no index. */
  indexBytes: number;
}

export interface OciRef {
  digest?: string;
  semver?: string;
  semverFilter?: string;
  tag?: string;
}

export interface OciRequest {
  url: string;
  ref: OciRef;
  /** Of the layer to take, instead of the first. */
  mediaType?: string;
  /** Whether this Flux can read `_` in a tag as `+` when it matches `ref.semver`. */
  readsBuildMetadata?: boolean;
  insecure?: boolean;
}

export interface FetchedArtifact {
  /** Of the manifest. */
  digest: string;
  /** As the registry spells it, with `_` for `+`. Undefined for a digest pin. */
  tag: string | undefined;
  /** The layer, unpacked as it is. */
  files: Tree;
}

export interface GitRef {
  commit?: string;
  name?: string;
  tag?: string;
  semver?: string;
  branch?: string;
}

export interface GitRequest {
  url: string;
  ref: GitRef;
}

export interface FetchedCommit {
  commit: string;
  /** Symlinks and submodules are listed with their types. */
  files: Tree;
}

export interface FetchedResource {
  files: Tree;
  /** The file or directory in `files` that the entry names. */
  path: string;
}
