import { groupBy, lazy } from "../../../../lib/collections.js";
import type { KubeObject } from "../../../kube-object.js";
import { type Field, UNKNOWN } from "../field.js";
import { ADMISSION_RULES } from "./admission.js";
import { AUTOSCALING_RULES } from "./autoscaling.js";
import { type Check, inside, type Rules } from "./checks.js";
import { CONFIGURATION_RULES } from "./configuration.js";
import { CONTAINER_RULES } from "./containers.js";
import { DEVICE_RULES } from "./devices.js";
import { API_SERVICE_RULES, CRD_RULES } from "./extensions.js";
import { objectMetadata, SELECTOR_RULES } from "./metadata.js";
import { NETWORKING_RULES } from "./networking.js";
import { POD_RULES } from "./pods.js";
import { RBAC_RULES } from "./rbac.js";
import { POD_SCHEDULING_RULES, PRIORITY_CLASS_RULES, RUNTIME_CLASS_RULES } from "./scheduling.js";
import { ENDPOINT_SLICE_RULES, SERVICE_RULES } from "./services.js";
import { STORAGE_RULES, VOLUME_RULES } from "./volumes.js";
import { APPS_RULES, BATCH_RULES, POLICY_RULES } from "./workloads.js";

/** The API server's own validation, by Go package. Alpha and beta versions are checked against their schema only. */
const RULES_BY_PACKAGE: Readonly<Record<string, readonly Rules[]>> = {
  "meta.v1": [SELECTOR_RULES],
  "core.v1": [POD_RULES, CONTAINER_RULES, POD_SCHEDULING_RULES, VOLUME_RULES, SERVICE_RULES, CONFIGURATION_RULES],
  "admissionregistration.v1": [ADMISSION_RULES],
  "apiextensions.v1": [CRD_RULES],
  "apiregistration.v1": [API_SERVICE_RULES],
  "apps.v1": [APPS_RULES],
  "autoscaling.v1": [AUTOSCALING_RULES],
  "autoscaling.v2": [AUTOSCALING_RULES],
  "batch.v1": [BATCH_RULES],
  "discovery.v1": [ENDPOINT_SLICE_RULES],
  "networking.v1": [NETWORKING_RULES],
  "node.v1": [RUNTIME_CLASS_RULES],
  "policy.v1": [POLICY_RULES],
  "rbac.v1": [RBAC_RULES],
  "resource.v1": [DEVICE_RULES],
  "scheduling.v1": [PRIORITY_CLASS_RULES],
  "storage.v1": [STORAGE_RULES],
};

/** Fields whose content the API server does not validate, and the minor from which it does. */
const VALIDATED_SINCE: Readonly<Record<string, Readonly<Record<string, number>>>> = {
  "apps.v1.StatefulSetSpec": { template: 34, volumeClaimTemplates: 34 },
  "autoscaling.v2.MetricIdentifier": { selector: Infinity },
  "batch.v1.JobSpec": { podFailurePolicy: 26 },
  "core.v1.TopologySpreadConstraint": { labelSelector: 27 },
  // The rules of a CRD descend into its schema themselves.
  "apiextensions.v1.CustomResourceValidation": { openAPIV3Schema: Infinity },
};

const checksByStruct = lazy(() => {
  const entries = Object.entries(RULES_BY_PACKAGE).flatMap(([prefix, tables]) =>
    tables.flatMap(Object.entries<Rules[string]>).flatMap(([struct, fields]) =>
      Object.entries(fields).flatMap(([name, given]) => {
        const checks: Check[] = name === "self" ? [given].flat() : [inside(name, ...[given].flat())];
        return checks.map((check) => ({ struct: `${prefix}.${struct}`, check }));
      }),
    ),
  );
  return groupBy(entries, ({ struct }) => struct);
});

function visit(field: Field): void {
  if (field.content === UNKNOWN || typeof field.content !== "object") return;
  const struct = field.struct ?? "";
  for (const { check } of checksByStruct().get(struct) ?? []) field.check(check);
  for (const child of field.children) if (field.minor >= (VALIDATED_SINCE[struct]?.[child.key] ?? 0)) visit(child);
}

/** Records the rules that a decoded object breaks. */
export function checkRules(root: Field, object: KubeObject): void {
  root.check(inside("metadata", ...objectMetadata(object)));
  visit(root);
}
