import { run } from "../host/process.js";
import type { GitInvocation } from "./object-store.js";

/** Fetches objects, and changes no ref. */
export const FETCH_OBJECTS = [
  "fetch",
  "--quiet",
  "--no-tags",
  "--no-write-fetch-head",
  "--no-recurse-submodules",
  "--no-auto-gc",
];

async function linesOf({ cwd, args, env }: GitInvocation, command: string[], ids?: string[]): Promise<string[]> {
  const input = ids?.map((id) => `${id}\n`).join("");
  const { stdout } = await run("git", [...args, ...command], { cwd, env, input });
  return stdout.toString().split("\n").filter(Boolean);
}

/** The remote that a partial clone gets its missing objects from. Undefined for a full clone. */
export async function promisorRemote(git: GitInvocation): Promise<string | undefined> {
  const entries = await linesOf(git, ["config", "--type=bool", "--get-regexp", "^remote\\..*\\.promisor$"]);
  return entries.flatMap((entry) => /^remote\.(.+)\.promisor true$/.exec(entry)?.[1] ?? [])[0];
}

/** Git would start one fetch for each blob that it lacks. If this fetch fails, reading the blob reports why. */
export async function fetchMissingBlobs(git: GitInvocation, remote: string, ids: readonly string[]): Promise<void> {
  const list = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin"];
  const present = new Set(await linesOf(git, list, [...ids]));
  const missing = ids.filter((id) => !present.has(id));
  if (missing.length === 0) return;
  const fetch = ["-c", "fetch.negotiationAlgorithm=noop", ...FETCH_OBJECTS, "--filter=blob:none"];
  await linesOf(git, [...fetch, "--stdin", "--", remote], missing);
}
