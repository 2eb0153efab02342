import { remember } from "../../lib/collections.js";
import { hashOf } from "../../lib/hash.js";
import type { Host } from "../../lib/host/host.js";
import type {
  Fetched,
  FetchedArtifact,
  FetchedChart,
  FetchedCommit,
  FetchedResource,
  GitRequest,
  OciRequest,
  RemoteChartRequest,
} from "./requests.js";
import type { Session } from "./session.js";

export type * from "./requests.js";

/** Everything that Flux would fetch from elsewhere, for one run. No method throws; each loads its code on demand. */
export class Remote {
  private readonly host: Host;
  private readonly answers = new Map<string, Promise<Fetched<unknown>>>();
  private session: Promise<Session> | undefined;

  constructor(host: Host) {
    this.host = host;
  }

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
