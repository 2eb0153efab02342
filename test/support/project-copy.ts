import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { PROJECT_ROOT, TestRepository } from "./repository.js";

/** Makes `directory` a Git repository of the project's working tree with a fresh bundle, as a release would be. */
export function copyProject(directory: string) {
  const listed = new TestRepository(PROJECT_ROOT).git("ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const name of listed.split("\0")) {
    const file = path.join(PROJECT_ROOT, name);
    if (name && !name.startsWith("dist/") && fs.existsSync(file)) fs.cpSync(file, path.join(directory, name));
  }
  execFileSync(process.execPath, [path.join(PROJECT_ROOT, "scripts/bundle.mjs"), path.join(directory, "dist")]);
  const copy = new TestRepository(directory);
  copy.git("init", "--quiet", "--initial-branch=main");
  copy.commit("Release");
  return copy;
}

/** Unsets what `npm run` exports, which would aim a nested npm at this checkout. */
export const WITHOUT_NPM_RUN = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => /^npm_(package_|lifecycle_|config_(local_|global_)?prefix$)/.test(name))
    .map((name) => [name, undefined]),
);
