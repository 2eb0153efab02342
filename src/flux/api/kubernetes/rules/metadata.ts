import type { KubeObject } from "../../../kube-object.js";
import { builtInKinds } from "../../../tables/built-in-kinds.js";
import type { Field } from "../field.js";
import { before, type Check, each, forAll, inside, oneOf, type Rules, required, since, textThat } from "./checks.js";
import {
  annotationKeys,
  dnsLabel,
  labels,
  labelValue,
  pathSegment,
  qualifiedName,
  startsWithLetter,
  subdomain,
} from "./formats.js";

const MOST_ANNOTATION_BYTES = 256 * 1024;

/** The name of a kind that is not listed only has to fit in a URL. */
const NAMES: Readonly<Record<string, Check | readonly Check[]>> = {
  ...forAll(
    `ConfigMap DaemonSet Deployment Endpoints EndpointSlice FlowSchema HorizontalPodAutoscaler Ingress IngressClass Job
    Lease LimitRange MutatingWebhookConfiguration NetworkPolicy PersistentVolume PersistentVolumeClaim Pod PodTemplate
    PriorityClass PriorityLevelConfiguration ReplicaSet ReplicationController ResourceClaim ResourceClaimTemplate
    ResourceQuota RuntimeClass Secret
    ServiceAccount StorageClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
    ValidatingWebhookConfiguration VolumeAttributesClass`,
    subdomain,
  ),
  CronJob: [subdomain, textThat((name) => name.length <= 52, "be at most 52 characters")],
  Namespace: dnsLabel,
  Service: [dnsLabel, before(36, startsWithLetter)],
  StatefulSet: [before(27, subdomain), since(27, dnsLabel)],
};

const annotationSize: Check = (annotations) => {
  const bytes = annotations.children.reduce((sum, { key, text }) => sum + Buffer.byteLength(`${key}${text}`), 0);
  annotations.must(bytes <= MOST_ANNOTATION_BYTES, "hold at most 256 KiB", "Move the data to a ConfigMap.");
};

/** What is checked in the metadata of both objects and pod templates. */
export const labelsAndAnnotations: readonly Check[] = [
  inside("labels", labels),
  inside("annotations", annotationKeys, annotationSize),
];

const ownerReference = ["apiVersion", "kind", "name", "uid"].map((name) => inside(name, required));

export function objectMetadata({ group, kind }: KubeObject): Check[] {
  const isNamespaced = builtInKinds().get(`${group}/${kind}`)?.scope === "namespaced";
  return [
    (metadata) => metadata.at("generateName").isSet || metadata.at("name").require(),
    inside("name", ...[NAMES[kind] ?? pathSegment].flat()),
    ...(isNamespaced ? [inside("namespace", dnsLabel)] : []),
    ...labelsAndAnnotations,
    inside("finalizers", each(qualifiedName)),
    inside("ownerReferences", each(...ownerReference)),
  ];
}

/** For a requirement of a label or node selector. */
export const valuesFitOperator: Check = (requirement) => {
  const operator = requirement.at("operator").text;
  const values = requirement.at("values");
  if (["In", "NotIn"].includes(operator)) values.require(`when operator is ${operator}`);
  if (["Exists", "DoesNotExist"].includes(operator)) values.forbid(`when operator is ${operator}`);
  if (["Gt", "Lt"].includes(operator)) values.must(values.children.length === 1, "have exactly one item");
};

/** Whether a label selector selects a map of labels. */
export function selects(selector: Field, labelMap: Field): boolean {
  const has = (key: string, values: readonly Field[]): boolean =>
    labelMap.at(key).isPresent && values.some(({ text }) => text === labelMap.at(key).text);
  const meets = (requirement: Field): boolean => {
    const key = requirement.at("key").text;
    const operator = requirement.at("operator").text;
    if (operator === "In" || operator === "NotIn")
      return has(key, requirement.at("values").children) === (operator === "In");
    return labelMap.at(key).isPresent === (operator === "Exists");
  };
  return (
    selector.at("matchLabels").children.every((label) => has(String(label.key), [label])) &&
    selector.at("matchExpressions").children.every(meets)
  );
}

export const SELECTOR_RULES: Rules = {
  LabelSelector: { matchLabels: labels },
  LabelSelectorRequirement: {
    key: [required, qualifiedName],
    operator: [required, oneOf("In NotIn Exists DoesNotExist")],
    values: since(27, each(labelValue)),
    self: valuesFitOperator,
  },
};
