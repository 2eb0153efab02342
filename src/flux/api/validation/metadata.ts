import { type FieldPath, objectAt } from "../../../lib/json.js";
import type { KubeObject } from "../../kube-object.js";
import { type ApiProblem, type IsUnknown, invalid } from "../api-problem.js";
import { isDnsLabel, isQualifiedName, isSubdomain } from "../kubernetes/rules/formats.js";

const LONGEST_NAME = 253;
const LONGEST_LABEL = 63;

/** The names that the API server refuses in any custom object. Labels have a rule of their own. */
export function metadataProblems({ name, namespace, body }: KubeObject, isUnknown: IsUnknown): ApiProblem[] {
  const problems: ApiProblem[] = [];
  const refuse = (path: FieldPath, what: string, text: string, allowed: string): void => {
    if (isUnknown(text)) return;
    const help = `Use at most ${allowed}, with a letter or digit at each end.`;
    const message = `has ${what} that the API server refuses: ${text}`;
    problems.push(invalid(["metadata", ...path], "name", { message, help }));
  };
  if (name && !isSubdomain(name))
    refuse(["name"], "a metadata.name", name, `${LONGEST_NAME} lower-case letters, digits, hyphens and dots`);
  if (namespace && !isDnsLabel(namespace))
    refuse(["namespace"], "a metadata.namespace", namespace, `${LONGEST_LABEL} lower-case letters, digits and hyphens`);
  const keyForm = `one DNS prefix and ${LONGEST_LABEL} letters, digits, '-', '_' and '.'`;
  for (const key of Object.keys(objectAt(body, "metadata", "annotations") ?? {}))
    if (!isQualifiedName(key.toLowerCase())) refuse(["annotations", key], "an annotation key", key, keyForm);
  return problems;
}
