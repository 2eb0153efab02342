// Terraform and bootstrap scripts create what Flux needs before it can apply anything.

import { textOf } from "../../../lib/files/span.js";
import type { Tree } from "../../../lib/git/tree.js";

const SCRIPT = /\.(tf|tofu|sh|bash|just)$|(^|\/)(Makefile|\.?[jJ]ustfile)$|[tT]askfile[^/]*\.ya?ml$/;

/** Whether the text has the name of an object, and not only as part of a longer one. */
export function hasName(text: string, name: string): boolean {
  return text.includes(name) && text.split(/[^\w.-]+|\.ya?ml\b/).includes(name);
}

/** Whether a script or a Terraform file of the repository names the object, and so may create it. */
export function isNamedByScript(tree: Tree, name: string): boolean {
  return [...tree.files].some(([path, file]) => SCRIPT.test(path) && hasName(textOf(file), name));
}
