import { readFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { orUndefined } from "../../lib/errors.js";
import { basicAuthorization, type HttpRequest } from "../../lib/host/http.js";
import { isLoopback } from "../../lib/host/http-address.js";
import { run } from "../../lib/host/process.js";
import { findOnPath } from "../../lib/host/programs.js";
import { type Json, listAt, objectAt, parseJson, stringAt } from "../../lib/json.js";
import { parseYaml } from "../../lib/yaml/parse.js";

export type RegistryLogin = { readonly authorization: string } | { readonly refreshToken: string };

export const DOCKER_HUB = "registry-1.docker.io";
const DOCKER_HUB_LOGIN = "https://index.docker.io/v1/";
const HELPER_SECONDS = 20;

export function registryHost(name: string): string {
  const host = name.toLowerCase();
  return host === "docker.io" || host === "index.docker.io" ? DOCKER_HUB : host;
}

/** The credentials that `helm repo add` stored for exactly this URL. */
export function chartRepositoryLogin(url: string): Pick<HttpRequest, "authorization" | "tls"> {
  const text = readText(process.env.HELM_REPOSITORY_CONFIG || join(helmConfigHome(), "repositories.yaml"));
  const config = orUndefined(() => parseYaml(text ?? "", "text"));
  const trimmed = (each = ""): string => each.replace(/\/+$/, "");
  const entries = listAt(config, "repositories").filter((entry) => trimmed(stringAt(entry, "url")) === trimmed(url));
  const entry = entries.find((each) => stringAt(each, "password")) ?? entries[0];
  const field = (name: string): string => stringAt(entry, name) ?? "";
  return {
    authorization: field("password") ? basicAuthorization(field("username"), field("password")) : undefined,
    tls: {
      ca: readText(field("caFile")),
      cert: readText(field("certFile")),
      key: readText(field("keyFile")),
      ...(field("insecure_skip_tls_verify") === "true" && { rejectUnauthorized: false }),
    },
  };
}

/** What `helm registry login` stored for a registry, or else `docker login`. */
export async function registryLogin(origin: URL): Promise<RegistryLogin | undefined> {
  const files = [
    process.env.HELM_REGISTRY_CONFIG || join(helmConfigHome(), "registry", "config.json"),
    join(process.env.DOCKER_CONFIG || join(homedir(), ".docker"), "config.json"),
  ];
  for (const file of files) {
    const login = await loginIn(parseJson(orUndefined(() => readFileSync(file))), origin);
    if (login) return login;
  }
  return undefined;
}

async function loginIn(config: Json, origin: URL): Promise<RegistryLogin | undefined> {
  const keyIn = (section: string): string | undefined =>
    Object.keys(objectAt(config, section) ?? {}).find((key) => keyCovers(key, origin));
  // Helm writes no `auths` entry for a login that it saved in the `credsStore`.
  const key = keyIn("credHelpers") ?? keyIn("auths") ?? origin.host;
  if (!keyCovers(key, origin)) return undefined;
  const helper = stringAt(config, "credHelpers", key) || stringAt(config, "credsStore");
  const helped = helper && (await askHelper(helper, origin.host === DOCKER_HUB ? DOCKER_HUB_LOGIN : key));
  if (helped) return helped;
  const field = (name: string): string => stringAt(config, "auths", keyIn("auths") ?? key, name) ?? "";
  if (field("identitytoken")) return { refreshToken: field("identitytoken") };
  if (field("auth")) return { authorization: `Basic ${Buffer.from(field("auth"), "base64").toString("base64")}` };
  return field("password") ? { authorization: basicAuthorization(field("username"), field("password")) } : undefined;
}

/** Whether a saved login applies to `origin`. Over plain HTTP it must be for loopback, or saved as `http://HOST`. */
export function keyCovers(key: string, origin: URL): boolean {
  const [, scheme, host = ""] = /^(https?:\/\/)?([^/]*)/.exec(key) ?? [];
  const isSafe = origin.protocol === "https:" || isLoopback(origin.hostname) || scheme === "http://";
  return isSafe && registryHost(host) === origin.host;
}

async function askHelper(name: string, server: string): Promise<RegistryLogin | undefined> {
  const [program] = findOnPath(`docker-credential-${name}`);
  if (!program) return undefined;
  const result = await run(program, ["get"], { input: server, cwd: tmpdir(), seconds: HELPER_SECONDS });
  const answer = result.ok ? parseJson(result.stdout) : null;
  const [username = "", secret] = [stringAt(answer, "Username"), stringAt(answer, "Secret")];
  if (!secret) return undefined;
  return username === "<token>" ? { refreshToken: secret } : { authorization: basicAuthorization(username, secret) };
}

function helmConfigHome(): string {
  const { HELM_CONFIG_HOME, XDG_CONFIG_HOME, APPDATA } = process.env;
  if (HELM_CONFIG_HOME) return HELM_CONFIG_HOME;
  if (XDG_CONFIG_HOME) return join(XDG_CONFIG_HOME, "helm");
  if (process.platform === "win32" && APPDATA) return join(APPDATA, "helm");
  return join(homedir(), process.platform === "darwin" ? join("Library", "Preferences") : ".config", "helm");
}

function readText(file: string): string | undefined {
  return orUndefined(() => readFileSync(file, "utf8"));
}
