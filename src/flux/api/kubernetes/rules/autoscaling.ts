import {
  atLeastOneOf,
  atMostOneOf,
  between,
  type Check,
  inside,
  oneOf,
  onlyWhen,
  positive,
  type Rules,
  required,
  since,
} from "./checks.js";
import { dnsLabel, pathSegment, positiveQuantity } from "./formats.js";

const SOURCES = {
  Resource: "resource",
  ContainerResource: "containerResource",
  Pods: "pods",
  Object: "object",
  External: "external",
};

const maxNotBelowMin: Check = (spec) => {
  const most = spec.at("maxReplicas");
  most.must((most.number ?? Infinity) >= (spec.at("minReplicas").number ?? 1), "not be below minReplicas");
};

/** Only a ReplicationController can be scaled in the core group. */
const targetHasGroup: Check = (target) => {
  const apiVersion = target.at("apiVersion");
  if (target.at("kind").text !== "ReplicationController")
    apiVersion.must(/^[^/]+\/[^/]*$/.test(apiVersion.text), "have a group, as apps/v1 does");
};

const resourceTarget = [
  required,
  atLeastOneOf("averageUtilization averageValue"),
  atMostOneOf("averageUtilization averageValue"),
];

/** For autoscaling/v1 and v2 alike. A minReplicas of 0 depends on a feature gate, so it passes. */
export const AUTOSCALING_RULES: Rules = {
  HorizontalPodAutoscaler: { spec: required },
  HorizontalPodAutoscalerSpec: {
    scaleTargetRef: [required, since(34, targetHasGroup)],
    minReplicas: between(0),
    maxReplicas: [required, positive],
    targetCPUUtilizationPercentage: positive,
    self: maxNotBelowMin,
  },
  CrossVersionObjectReference: { kind: [required, pathSegment], name: [required, pathSegment] },
  MetricSpec: {
    type: [required, oneOf(Object.keys(SOURCES).join(" "))],
    self: Object.entries(SOURCES).map(([type, name]) => onlyWhen("type", type, name)),
  },
  ResourceMetricSource: { name: required, target: resourceTarget },
  ContainerResourceMetricSource: { name: required, container: [required, dnsLabel], target: resourceTarget },
  PodsMetricSource: { metric: required, target: inside("averageValue", required) },
  ObjectMetricSource: { describedObject: required, metric: required, target: atLeastOneOf("value averageValue") },
  ExternalMetricSource: {
    metric: required,
    target: [atLeastOneOf("value averageValue"), atMostOneOf("value averageValue")],
  },
  MetricIdentifier: { name: [required, pathSegment] },
  MetricTarget: {
    type: [required, oneOf("Utilization Value AverageValue")],
    value: positiveQuantity,
    averageValue: positiveQuantity,
    averageUtilization: positive,
  },
  HPAScalingRules: { stabilizationWindowSeconds: between(0, 3600), selectPolicy: oneOf("Max Min Disabled") },
  HPAScalingPolicy: {
    type: [required, oneOf("Pods Percent")],
    value: [required, positive],
    periodSeconds: [required, between(1, 1800)],
  },
};
