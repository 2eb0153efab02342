// Works out the forge from the remote `origin`, for the commands that run outside a CI job.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "../../lib/git/repository.js";
import { HttpClient } from "../../lib/host/http.js";
import type { Forge, ForgeName } from "./forge.js";
import { forgejo } from "./forgejo.js";
import { github } from "./github.js";
import { gitlab } from "./gitlab.js";

/** The web address of a repository, without credentials. */
export interface Origin {
  /** `https://git.example.com` */
  readonly server: string;
  /** `team/fleet` */
  readonly path: string;
}

const BY_HOST: readonly [RegExp, ForgeName][] = [
  [/\bgithub\b|\.ghe\.com$/, "github"],
  [/\bgitlab\b/, "gitlab"],
  [/\bforgejo\b|\/\/codeberg\.org$/, "forgejo"],
  [/\bgitea\b/, "gitea"],
];
const BY_FILE: readonly [string, ForgeName][] = [
  [".forgejo", "forgejo"],
  [".gitea", "gitea"],
  [".gitlab-ci.yml", "gitlab"],
];

/** For an ssh URL, the web server is assumed to be on the same host, with HTTPS. Undefined for a local path. */
export function parseOrigin(remote: string): Origin | undefined {
  const written = remote.includes("://") ? remote : remote.replace(/^([^/:]{2,}):\/?/, "ssh://$1/");
  if (!URL.canParse(written)) return undefined;
  const { protocol, host, hostname, pathname } = new URL(written);
  const path = pathname.replace(/^\/+|(\.git)?\/*$/g, "");
  if (!hostname || !path.includes("/")) return undefined;
  const isWeb = /^https?:$/.test(protocol);
  return { server: isWeb ? `${protocol}//${host}` : `https://${hostname.replace(/^(ssh|altssh)\./, "")}`, path };
}

export async function originOf(repository: Repository): Promise<Origin | undefined> {
  const [url = ""] = await repository.ask(["config", "remote.origin.url"]);
  return parseOrigin(url);
}

/** Forgejo and Gitea have no subgroups, so whatever precedes `owner/name` is the path that they are served under. */
function splitAtOwner({ server, path }: Origin): { server: string; repository: string } {
  const segments = path.split("/");
  return { server: [server, ...segments.slice(0, -2)].join("/"), repository: segments.slice(-2).join("/") };
}

/** Asks the server for its version, with no token. Forgejo also answers at Gitea's address, so it is asked first. */
async function askServer(origin: Origin, http: HttpClient): Promise<ForgeName | undefined> {
  const hasVersion = async (path: string): Promise<boolean> =>
    /^\s*\{\s*"version"/.test((await http.request(new URL(splitAtOwner(origin).server + path))).body.toString());
  const hasHeader = async (path: string, name: string): Promise<boolean> =>
    (await http.request(new URL(origin.server + path))).header(name) !== undefined;
  if (await hasVersion("/api/forgejo/v1/version")) return "forgejo";
  if (await hasVersion("/api/v1/version")) return "gitea";
  if (await hasHeader("/api/v4/version", "x-gitlab-meta")) return "gitlab";
  return (await hasHeader("/api/v3/meta", "x-github-request-id")) ? "github" : undefined;
}

/** By the name of the host, else by what the server says, else by the CI files in the repository. */
export async function identifyForge(origin: Origin, root: string, offline: boolean): Promise<ForgeName | undefined> {
  return (
    BY_HOST.find(([host]) => host.test(origin.server))?.[1] ??
    (await askServer(origin, new HttpClient(offline)).catch(() => undefined)) ??
    BY_FILE.find(([file]) => existsSync(join(root, file)))?.[1]
  );
}

export function forgeAt(origin: Origin, name: ForgeName): Forge {
  const { server, path } = origin;
  if (name === "gitlab")
    return gitlab({ apiUrl: `${server}/api/v4`, project: path, repositoryUrl: `${server}/${path}` });
  return name === "github" ? github({ server, repository: path }) : forgejo({ ...splitAtOwner(origin), name });
}
