// Decides which file, at which revision, the config is read from.
import { existsSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { PrefluxError } from "../../lib/errors.js";
import { diskFile } from "../../lib/git/disk.js";
import { contentOf, OversizedFile, type TreeFile } from "../../lib/git/tree.js";
import type { Revisions } from "../revisions/revisions.js";
import type { CheckOptions } from "./options.js";
import { CONFIG_FILE, type Config, parseConfig } from "./prefluxrc.js";

export interface ConfigSource {
  /** The file's name in messages. */
  readonly name: string;
  /** Its path in the repository. Undefined for a file that is read from disk, which no change can edit. */
  readonly path: string | undefined;
  /** The file that was read, if there is one. */
  readonly file: TreeFile | undefined;
  /** The config that applies. */
  readonly config: Config;
  /** The head's own config. It differs from `config` only under `--config-from base`. */
  readonly atHead: Config;
  /** Under `--fleet`, the fleet's config, which `config` adds to. */
  readonly inherited?: Config;
  readonly notes: readonly string[];
}

export const NO_CONFIG: ConfigSource = {
  name: CONFIG_FILE,
  path: CONFIG_FILE,
  file: undefined,
  config: {},
  atHead: {},
  notes: [],
};

async function configIn(file: TreeFile | undefined, name: string): Promise<Config> {
  if (file?.type === "symlink")
    throw new PrefluxError(`${name} is a symlink, which preflux does not follow`, "Replace it with a real file.");
  try {
    return await parseConfig(file?.type === "file" ? contentOf(file) : undefined, name);
  } catch (error) {
    if (error instanceof OversizedFile) throw new PrefluxError(`${name}: ${error.message}`, "Shorten it.");
    throw error;
  }
}

/** Undefined if the file is invalid. At the base that is no error, since the change may be what repairs it. */
export function configIfValid(file: TreeFile | undefined): Promise<Config | undefined> {
  return configIn(file, CONFIG_FILE).catch((error: unknown) => {
    if (error instanceof PrefluxError) return undefined;
    throw error;
  });
}

/** The path of `absolute` from `root`, or undefined if it lies outside. */
export function pathInside(root: string, absolute: string): string | undefined {
  const path = relative(root, absolute).split(sep).join("/");
  return isAbsolute(path) || path === ".." || path.startsWith("../") ? undefined : path;
}

/** The path in the repository of the file that `--config` names, if the base or the head has it. */
function trackedPath(start: string, given: string, { root, base, head }: Revisions): string | undefined {
  // The path as written comes first, so that a change cannot lead out of the repository by adding a symlink.
  const written = [resolve(realpathSync(start), given), resolve(start, given)];
  const spellings = [...written, ...written.filter(existsSync).map((each) => realpathSync(each))];
  const isTracked = (path: string): boolean =>
    head.tree.files.has(path) ||
    (base !== undefined && (base.tree.files.has(path) || base.tree.linkAt(path)?.[1].id !== linkAtHead(path)));
  const linkAtHead = (path: string): string | undefined => head.tree.linkAt(path)?.[1].id;
  return spellings.flatMap((each) => pathInside(root, each) ?? []).find(isTracked);
}

function missingFile(given: string, where = ""): PrefluxError {
  return new PrefluxError(`--config ${given} is not a file${where}`, "Correct the path, or leave --config out.");
}

async function fromDisk(absolute: string, name: string): Promise<ConfigSource> {
  if (!statSync(absolute, { throwIfNoEntry: false })?.isFile()) throw missingFile(name);
  const file = diskFile(realpathSync(absolute), undefined);
  const config = await configIn(file, name);
  return { name, path: undefined, file, config, atHead: config, notes: [] };
}

async function fromBase(own: ConfigSource, path: string, { base, lacksBase }: Revisions): Promise<ConfigSource> {
  if (!base || lacksBase) {
    throw new PrefluxError(
      "--config-from base needs a base, and none was found",
      "Fetch the branch that the change is merged into and name it in --base, or give --config a file outside the repository.",
    );
  }
  const file = base.tree.files.get(path);
  if (file?.id === own.file?.id) return own;
  const config = await configIfValid(file);
  const used = !file
    ? `The base has no ${path}, so the defaults were used`
    : config
      ? `${path} was read from the base`
      : `${path} is invalid at the base, so the defaults were used`;
  return { ...own, file, config: config ?? {}, notes: [`${used}; this change's version applies after the merge.`] };
}

export async function readConfigSource(options: CheckOptions, revisions: Revisions): Promise<ConfigSource> {
  const { config: given, configFrom = "head", repo = "." } = options;
  if (configFrom !== "base" && configFrom !== "head")
    throw new PrefluxError(`--config-from cannot be "${configFrom}"`, "Give base or head.");
  const path = given === undefined ? CONFIG_FILE : trackedPath(repo, given, revisions);
  if (path === undefined) return fromDisk(resolve(repo, given ?? ""), given ?? "");
  const file = revisions.head.tree.files.get(path);
  const isAtBase = configFrom === "base" && revisions.base?.tree.files.has(path);
  if (given !== undefined && !file && !isAtBase) throw missingFile(given, " at the head");
  // The head's file is validated even if it is not used, or its mistake would be found only after the merge.
  const config = await configIn(file, path);
  const own = { name: path, path, file, config, atHead: config, notes: [] };
  return configFrom === "base" ? fromBase(own, path, revisions) : own;
}
