import { remember } from "../../lib/collections.js";
import type { Tree } from "../../lib/git/tree.js";
import { hashOf } from "../../lib/hash.js";
import type { Host } from "../../lib/host/host.js";
import type { Session } from "./session.js";

export type Fetched<Value> =
  | { status: "ok"; value: Value }
  /** The repository answered and does not have it: Flux will fail. */
  | { status: "missing"; reason: string; help?: string }
  /** Offline and not cached, a time-out, missing credentials or a limit. It is reported as not checked. */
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

export interface ImageRequest {
  registry: string;
  repository: string;
  /** A tag or a digest. */
  reference: string;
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

/** Everything that Flux would fetch from elsewhere, for one run. No method throws; each loads its code on demand. */
export class Remote {
  private readonly answers = new Map<string, Promise<Fetched<unknown>>>();
  private session: Promise<Session> | undefined;

  constructor(private readonly host: Host) {}

  chart(request: RemoteChartRequest): Promise<Fetched<FetchedChart>> {
    return this.answer("chart", request, async (session) =>
      request.url.startsWith("oci://")
        ? (await import("./oci.js")).fetchOciChart(session, request)
        : (await import("./chart-repository.js")).fetchIndexedChart(session, request),
    );
  }

  ociArtifact(request: OciRequest): Promise<Fetched<FetchedArtifact>> {
    return this.answer("oci", request, async (session) => (await import("./oci.js")).fetchArtifact(session, request));
  }

  image(request: ImageRequest): Promise<Fetched<true>> {
    return this.answer("image", request, async (session) => (await import("./image.js")).findImage(session, request));
  }

  git(request: GitRequest): Promise<Fetched<FetchedCommit>> {
    return this.answer("git", request, async (session) => (await import("./git.js")).fetchGitSource(session, request));
  }

  /** `entry` is one for which `isRemoteResource` holds. */
  kustomizeResource(entry: string): Promise<Fetched<FetchedResource>> {
    return this.answer("kustomize", entry, async (session) =>
      (await import("./kustomize-resource.js")).fetchResource(session, entry),
    );
  }

  private answer<Value>(
    kind: string,
    request: unknown,
    fetch: (session: Session) => Promise<Value>,
  ): Promise<Fetched<Value>> {
    return remember(this.answers, hashOf([kind, request]), async () => {
      this.session ??= import("./session.js").then(({ Session }) => new Session(this.host));
      const session = await this.session;
      return session.settle(() => fetch(session));
    }) as Promise<Fetched<Value>>;
  }
}
