import type { FieldPath, JsonObject } from "../../../lib/json.js";
import { formatPath, isObject, listAt, stringAt, valueAt } from "../../../lib/json.js";
import type { KubeObject } from "../../kube-object.js";
import type { IsUnknown } from "../api-problem.js";
import type { ApplyMethod } from "./apply-method.js";
import type { FieldError } from "./field-error.js";

interface Update {
  readonly before: JsonObject;
  readonly after: JsonObject;
  readonly method: ApplyMethod;
  readonly isUnknown: IsUnknown;
}

type UpdateRule = (update: Update) => FieldError[];

function refusal(path: FieldPath, message: string, help: string): FieldError[] {
  return [{ code: "broken-rule", path, message, help }];
}

const isAbsent = (body: JsonObject, ...path: FieldPath): boolean => (valueAt(body, ...path) ?? null) === null;

/** An apply removes only what an earlier apply set, so a rollingUpdate that the API server filled in stays. */
function leavesRollingUpdate(field: string, type: string, { before, after }: Update, example: string): FieldError[] {
  const path = ["spec", field, "type"];
  const hadDefaults = !Object.keys(valueAt(before, "spec", field, "rollingUpdate") ?? {}).length;
  const wasRolling = (stringAt(before, ...path) || "RollingUpdate") === "RollingUpdate";
  if (stringAt(after, ...path) !== type || !wasRolling || !hadDefaults) return [];
  if (!isAbsent(after, "spec", field, "rollingUpdate")) return [];
  return refusal(
    path,
    `changes ${formatPath(path)} to ${type}, but the cluster keeps the rollingUpdate that it filled in, and refuses the two together`,
    `First merge a change that sets spec.${field}.rollingUpdate (${example}), then one that removes it and sets the type.`,
  );
}

/** Helm's client-side patch replaces a Deployment's strategy whole. */
const switchesToRecreate: UpdateRule = (update) =>
  update.method === "helm-client-side" ? [] : leavesRollingUpdate("strategy", "Recreate", update, "maxSurge: 25%");

/** A StatefulSet gets a default rollingUpdate only if it has no type. */
const switchesToOnDelete: UpdateRule = (update) =>
  stringAt(update.before, "spec", "updateStrategy", "type")
    ? []
    : leavesRollingUpdate("updateStrategy", "OnDelete", update, "partition: 0");

/** A volume with no source becomes an emptyDir, which server-side apply leaves beside a source that is added later. */
function givesVolumeASource(...pod: string[]): UpdateRule {
  return ({ before, after, method }) => {
    if (method === "helm-client-side") return [];
    const sourcesOf = (volume: JsonObject): string[] =>
      Object.keys(volume).filter((key) => key !== "name" && volume[key] !== null);
    const bare = listAt(before, ...pod, "volumes")
      .filter(isObject)
      .filter((volume) => sourcesOf(volume).length === 0);
    return listAt(after, ...pod, "volumes").flatMap((volume, index) => {
      const [source] = isObject(volume) && bare.some(({ name }) => name === volume.name) ? sourcesOf(volume) : [];
      if (!source || source === "emptyDir") return [];
      const path = [...pod, "volumes", index, source];
      const message = `adds ${formatPath(path)} to a volume that had no source, but the cluster keeps the emptyDir that it filled in`;
      return refusal(path, message, "Give the volume a new name.");
    });
  };
}

const exposesHeadlessService: UpdateRule = ({ before, after }) => {
  const type = stringAt(after, "spec", "type") ?? "";
  const keepsNone = stringAt(before, "spec", "clusterIP") === "None" && !stringAt(after, "spec", "clusterIP");
  if (!keepsNone || !["NodePort", "LoadBalancer"].includes(type)) return [];
  const message = `changes a headless Service to type ${type}, but the cluster keeps clusterIP: None`;
  return refusal(["spec", "type"], message, "Give the Service a new name, or delete it first.");
};

const changesHealthCheckPort: UpdateRule = ({ before, after }) => {
  const path = ["spec", "healthCheckNodePort"];
  const [old, now] = [before, after].map((body) => valueAt(body, ...path));
  if (typeof old !== "number" || typeof now !== "number" || !old || !now || old === now) return [];
  return refusal(
    path,
    "changes spec.healthCheckNodePort, which is immutable",
    "Keep the port, or delete the Service first.",
  );
};

const dropsStoredVersion: UpdateRule = ({ before, after, isUnknown }) => {
  const storage = listAt(before, "spec", "versions").find((each) => valueAt(each, "storage") === true);
  const stored = stringAt(storage, "name");
  const names = listAt(after, "spec", "versions").map((each) => stringAt(each, "name") ?? "");
  if (!stored || names.length === 0 || names.includes(stored) || [stored, ...names].some(isUnknown)) return [];
  return refusal(
    ["spec", "versions"],
    `drops ${stored}, the version in which the cluster stores its objects`,
    `Keep ${stored} with storage: false until every object is migrated and status.storedVersions no longer lists it.`,
  );
};

const renamesKind: UpdateRule = ({ before, after, isUnknown }) => {
  const path = ["spec", "names", "kind"];
  const [old, now] = [before, after].map((body) => stringAt(body, ...path));
  if (!old || !now || old === now || isUnknown(old) || isUnknown(now)) return [];
  return refusal(path, "changes spec.names.kind, which is immutable", "Define the new kind in a CRD of its own.");
};

const inTemplate = givesVolumeASource("spec", "template", "spec");

const UPDATE_RULES: Readonly<Record<string, readonly UpdateRule[]>> = {
  "/Service": [exposesHeadlessService, changesHealthCheckPort],
  "apiextensions.k8s.io/CustomResourceDefinition": [dropsStoredVersion, renamesKind],
  "apps/DaemonSet": [inTemplate],
  "apps/Deployment": [switchesToRecreate, inTemplate],
  "apps/StatefulSet": [switchesToOnDelete, inTemplate],
  "batch/CronJob": [givesVolumeASource("spec", "jobTemplate", "spec", "template", "spec")],
};

/** Why the API server refuses `after`, which is valid alone, given what applying `before` left in the cluster. */
export function refusedUpdates(
  before: KubeObject,
  after: KubeObject,
  method: ApplyMethod,
  isUnknown: IsUnknown,
): FieldError[] {
  const update = { before: before.body, after: after.body, method, isUnknown };
  return (UPDATE_RULES[`${after.group}/${after.kind}`] ?? []).flatMap((rule) => rule(update));
}
