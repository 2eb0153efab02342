import { remember, uniqueBy } from "../../../lib/collections.js";
import { type FieldPath, formatPath, isObject, listAt, objectAt, stringAt, valueAt } from "../../../lib/json.js";
import type { KubeObject } from "../../kube-object.js";
import { splitApiVersion } from "../../kube-object.js";
import { isFluxGroup } from "../../tables/lifecycle.js";
import { type ApiProblem, type IsUnknown, invalid } from "../api-problem.js";
import { fieldsOf, type Schema, withDefaults } from "../schema.js";
import type { KindDefinition } from "../serving/definition.js";
import { type CheckedValue, CROSS_FIELD_RULES } from "./cross-field.js";
import { metadataProblems } from "./metadata.js";
import { checkSchema, type SchemaPosition, type Violation } from "./violations.js";

const METADATA_FIELDS =
  `annotations creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers generateName
  generation labels managedFields name namespace ownerReferences resourceVersion selfLink uid`.split(/\s+/);

const wholeSchemas = new WeakMap<Schema, Schema>();

/** A CRD's schema with the fields that every object has. Flux strips `sops`, and the server ignores `status`. */
function wholeObjectSchema(schema: Schema): Schema {
  return remember(wholeSchemas, schema, () => {
    const name = objectAt(schema, "properties", "metadata", "properties", "name") ?? {};
    const stringMap = { type: "object", nullable: true };
    const anything = Object.fromEntries(METADATA_FIELDS.map((field) => [field, {}]));
    const metadata = { properties: { ...anything, name, labels: stringMap, annotations: stringMap } };
    return {
      ...schema,
      ...(Object.keys(fieldsOf(schema)).length === 0 && { "x-kubernetes-preserve-unknown-fields": true }),
      properties: { ...fieldsOf(schema), apiVersion: {}, kind: {}, metadata, status: {} },
      required: listAt(schema, "required").filter((field) => field !== "status"),
    };
  });
}

function crossFieldProblems({ path, value, schema }: SchemaPosition, isUnknown: IsUnknown): ApiProblem[] {
  if (!isObject(value)) return [];
  const isReadable = (text: string): boolean => !isUnknown(text);
  const read = (field: FieldPath): string | undefined => {
    const steps = field.map((_, index) => valueAt(value, ...field.slice(0, index + 1)));
    return steps.some((step) => typeof step === "string" && isUnknown(step))
      ? undefined
      : (stringAt(value, ...field) ?? "");
  };
  const subject: CheckedValue = {
    self: value,
    isReadable,
    isIn: (field, ...values) => values.some((each) => each === read(field)),
    isNotIn: (field, ...values) => read(field) !== undefined && values.every((each) => each !== read(field)),
  };
  return listAt(schema, "x-kubernetes-validations").flatMap((rule) => {
    const broken = CROSS_FIELD_RULES.get(stringAt(rule, "rule") ?? "")?.(subject);
    if (!broken) return [];
    const message = broken.message.replaceAll("%", formatPath(path));
    const fluxSays = stringAt(rule, "message");
    return invalid([...path, ...broken.field], "rule", { message, help: broken.help, fluxSays });
  });
}

/** Flux's known CEL rules have purpose-written checks, which name the field and the fix. Any other rule is evaluated. */
async function ruleProblems(
  object: KubeObject,
  withCelRules: readonly SchemaPosition[],
  isUnknown: IsUnknown,
): Promise<ApiProblem[]> {
  const isFlux = isFluxGroup(object.group);
  const checked = isFlux ? withCelRules.flatMap((position) => crossFieldProblems(position, isUnknown)) : [];
  const others = withCelRules.flatMap((position) => {
    const rules = listAt(position.schema, "x-kubernetes-validations").filter(
      (rule) => !(isFlux && CROSS_FIELD_RULES.has(stringAt(rule, "rule") ?? "")),
    );
    return rules.length > 0 ? { ...position, schema: { ...position.schema, "x-kubernetes-validations": rules } } : [];
  });
  return others.length > 0 ? [...checked, ...(await import("./cel.js")).celProblems(others, isUnknown)] : checked;
}

/** The violations that still hold on a Flux newer than the bundled data, which may have new fields and enum values. */
function certainViolations(violations: readonly Violation[]): Violation[] {
  const hasUnknown = violations.some(({ keyword }) => keyword === "unknown");
  const uncertain = hasUnknown ? ["unknown", "enum", "required"] : ["unknown", "enum"];
  return violations.filter(({ keyword }) => !uncertain.includes(keyword));
}

/** Why the API server would reject an object of a version that it serves. */
export async function schemaProblems(
  object: KubeObject,
  definition: KindDefinition,
  isUnknown: IsUnknown,
): Promise<ApiProblem[]> {
  const declared = definition.schemaOf(splitApiVersion(object.apiVersion).version);
  if (!declared) return metadataProblems(object, isUnknown);
  const schema = wholeObjectSchema(declared);
  const { sops: _, ...body } = object.body;
  const { violations, withCelRules } = await checkSchema(
    { path: [], value: withDefaults(body, schema), schema },
    isUnknown,
  );
  const certain = (definition.mayBeOutdated ? certainViolations(violations) : violations).filter(
    ({ keyword, path, value }) => !(keyword === "enum" && definition.mayBeExtendedWith(path, value)),
  );
  const problems = metadataProblems(object, isUnknown);
  // Explaining needs the history of every schema, which a clean run should not have to load.
  if (certain.length > 0)
    problems.push(...(await import("./explain.js")).explainViolations(object, definition.definedBy, schema, certain));
  // A misspelt or mistyped field would also break the CEL rules that mention it, so those are then skipped.
  else if (!violations.some(({ keyword }) => keyword === "unknown"))
    problems.push(...(await ruleProblems(object, withCelRules, isUnknown)));
  return uniqueBy(problems, ({ path }) => JSON.stringify(path));
}
