import {
  before,
  between,
  type Check,
  each,
  forAll,
  inside,
  notEmpty,
  oneOf,
  positive,
  type Rules,
  refuseRepeats,
  required,
  since,
} from "./checks.js";
import { dnsLabel, labels, labelValue, qualifiedName } from "./formats.js";
import { valuesFitOperator } from "./metadata.js";

const HIGHEST_USER_PRIORITY = 1_000_000_000;

const weight = [required, between(1, 100)];

const tolerationIsConsistent: Check = (toleration) => {
  const operator = toleration.at("operator");
  const effect = toleration.at("effect");
  if (!toleration.at("key").isSet) operator.must(operator.text === "Exists", "be Exists when key is empty");
  if (operator.text === "Exists") toleration.at("value").forbid("when operator is Exists");
  else if (["", "Equal"].includes(operator.text)) labelValue(toleration.at("value"));
  if (effect.text !== "NoExecute") toleration.at("tolerationSeconds").forbid("unless effect is NoExecute");
};

const priorityIsForUsers: Check = (priorityClass) => {
  const name = priorityClass.at("metadata", "name");
  if (/^system-(cluster|node)-critical$/.test(name.text)) return;
  name.must(!name.text.startsWith("system-"), "not start with system-");
  between(-(2 ** 31), HIGHEST_USER_PRIORITY)(priorityClass.at("value"));
};

export const POD_SCHEDULING_RULES: Rules = {
  Toleration: {
    key: qualifiedName,
    operator: [before(35, oneOf("Equal Exists")), since(35, oneOf("Equal Exists Lt Gt"))],
    effect: oneOf("NoSchedule PreferNoSchedule NoExecute"),
    self: tolerationIsConsistent,
  },
  NodeSelector: {
    nodeSelectorTerms: [
      required,
      since(33, each(inside("matchExpressions", each(inside("values", each(labelValue)))))),
    ],
  },
  NodeSelectorTerm: {
    matchExpressions: each(inside("key", qualifiedName)),
    matchFields: each(inside("key", oneOf("metadata.name")), inside("operator", oneOf("In NotIn"))),
  },
  NodeSelectorRequirement: {
    key: required,
    operator: [required, oneOf("In NotIn Exists DoesNotExist Gt Lt")],
    self: valuesFitOperator,
  },
  PreferredSchedulingTerm: { weight },
  WeightedPodAffinityTerm: { weight, podAffinityTerm: required },
  PodAffinityTerm: { topologyKey: [required, qualifiedName], namespaces: each(required, dnsLabel) },
  TopologySpreadConstraint: {
    maxSkew: [required, positive],
    topologyKey: required,
    whenUnsatisfiable: [required, oneOf("DoNotSchedule ScheduleAnyway")],
    minDomains: since(27, positive),
    ...forAll("nodeAffinityPolicy nodeTaintsPolicy", since(26, oneOf("Honor Ignore"))),
    matchLabelKeys: since(27, each(qualifiedName)),
    self: [
      since(27, (constraint) => {
        if (constraint.at("whenUnsatisfiable").text === "ScheduleAnyway")
          constraint.at("minDomains").forbid("when whenUnsatisfiable is ScheduleAnyway");
      }),
      since(27, (constraint) => {
        if (constraint.at("matchLabelKeys").isSet) constraint.at("labelSelector").require("with matchLabelKeys");
      }),
    ],
  },
  PodSpec: {
    topologySpreadConstraints: (list) =>
      refuseRepeats(
        list.children,
        "topologyKey and whenUnsatisfiable",
        (each) => `${each.at("topologyKey").text} ${each.at("whenUnsatisfiable").text}`,
      ),
  },
};

export const PRIORITY_CLASS_RULES: Rules = {
  PriorityClass: { preemptionPolicy: [notEmpty, oneOf("PreemptLowerPriority Never")], self: priorityIsForUsers },
};

export const RUNTIME_CLASS_RULES: Rules = {
  RuntimeClass: { handler: [required, dnsLabel] },
  Scheduling: { nodeSelector: labels },
};
