import { realpathSync } from "node:fs";
import { dirname, resolve, sep } from "node:path";

/**
 * In a `container:` job the workspace belongs to the runner's user, so Git refuses it ("dubious ownership").
 * actions/checkout trusts it only for its own step. This does the same for the Git commands of this process.
 */
export function trustWorkspace(directory: string, env: NodeJS.ProcessEnv = process.env): void {
  const workspace = realpathSync(resolve(env.GITHUB_WORKSPACE ?? ""));
  // The second entry covers submodules, from Git 2.46.
  const trusted = [workspace, `${workspace}/*`];
  for (let each = realpathSync(directory); each.startsWith(workspace + sep); each = dirname(each)) trusted.push(each);
  for (const path of trusted) {
    const index = Number(env.GIT_CONFIG_COUNT ?? 0);
    env[`GIT_CONFIG_KEY_${index}`] = "safe.directory";
    env[`GIT_CONFIG_VALUE_${index}`] = path.replaceAll(sep, "/");
    env.GIT_CONFIG_COUNT = String(index + 1);
  }
}
