import type { Field } from "../field.js";
import {
  atMostOneOf,
  before,
  type Check,
  exactlyOneOf,
  forAll,
  inside,
  notEmpty,
  notNegative,
  oneOf,
  type Rules,
  required,
  since,
  textThat,
} from "./checks.js";
import { isCronSchedule } from "./cron.js";
import { amountOf, atMost100Percent, countOrPercent, dnsLabel } from "./formats.js";
import { labelsAndAnnotations, selects } from "./metadata.js";

const DEFAULT_PROGRESS_DEADLINE = 600;

const selectsTemplate: Check = (spec) => {
  const labels = spec.at("template", "metadata", "labels");
  labels.must(
    selects(spec.at("selector"), labels),
    `match ${spec.at("selector").label}`,
    "Give the pods every label that the selector asks for.",
  );
};

const selectsSomething: Check = (selector) =>
  selector.must(!selector.isSet || selector.children.some((part) => part.isSet), "not be empty", "Add matchLabels.");

const runsForEver = inside(
  "spec",
  inside("restartPolicy", oneOf("Always")),
  inside("activeDeadlineSeconds", (field) => field.forbid("in pods that a controller keeps running")),
);

const controller = {
  selector: [required, selectsSomething],
  template: [required, runsForEver],
  ...forAll("replicas minReadySeconds", notNegative),
};

function rollingUpdateNotWith(type: string): Check {
  return (strategy) => strategy.at("type").text === type && strategy.at("rollingUpdate").forbid(`when type is ${type}`);
}

const deadlineAfterReady: Check = (spec) => {
  const deadline = spec.at("progressDeadlineSeconds");
  const isLater = (deadline.number ?? DEFAULT_PROGRESS_DEADLINE) > (spec.at("minReadySeconds").number ?? 0);
  deadline.must(isLater, "be greater than minReadySeconds");
};

const isZero = (field: Field, whenAbsent: boolean): boolean => (field.isPresent ? amountOf(field) === 0 : whenAbsent);

const daemonSetRollout: Check = (strategy) => {
  if (strategy.at("type").text === "OnDelete") return;
  const [surge, unavailable] = [
    strategy.at("rollingUpdate", "maxSurge"),
    strategy.at("rollingUpdate", "maxUnavailable"),
  ];
  for (const field of [surge, unavailable]) for (const check of [countOrPercent, atMost100Percent]) check(field);
  unavailable.must(
    isZero(surge, true) !== isZero(unavailable, false),
    "be 0 if maxSurge is not, and not be 0 if maxSurge is",
  );
};

export const APPS_RULES: Rules = {
  ...Object.fromEntries(
    ["Deployment", "DaemonSet", "ReplicaSet", "StatefulSet"].map((kind) => [kind, { spec: required }]),
  ),
  DeploymentSpec: { ...controller, revisionHistoryLimit: notNegative, self: [selectsTemplate, deadlineAfterReady] },
  DeploymentStrategy: { type: oneOf("RollingUpdate Recreate"), self: rollingUpdateNotWith("Recreate") },
  RollingUpdateDeployment: {
    maxSurge: countOrPercent,
    maxUnavailable: [countOrPercent, atMost100Percent],
    self: (update) => {
      const unavailable = update.at("maxUnavailable");
      const isStuck = isZero(unavailable, false) && isZero(update.at("maxSurge"), false);
      unavailable.must(!isStuck, "not be 0 when maxSurge is 0");
    },
  },
  ReplicaSetSpec: { ...controller, self: selectsTemplate },
  DaemonSetSpec: { ...controller, revisionHistoryLimit: notNegative, self: selectsTemplate },
  DaemonSetUpdateStrategy: { type: oneOf("RollingUpdate OnDelete"), self: daemonSetRollout },
  StatefulSetSpec: {
    ...controller,
    template: [...controller.template, before(34, inside("metadata", ...labelsAndAnnotations))],
    podManagementPolicy: oneOf("OrderedReady Parallel"),
    serviceName: since(33, dnsLabel),
    self: selectsTemplate,
  },
  StatefulSetUpdateStrategy: { type: oneOf("RollingUpdate OnDelete"), self: rollingUpdateNotWith("OnDelete") },
  RollingUpdateStatefulSetStrategy: { partition: notNegative },
  StatefulSetOrdinals: { start: since(27, notNegative) },
  StatefulSetPersistentVolumeClaimRetentionPolicy: forAll("whenDeleted whenScaled", since(27, oneOf("Retain Delete"))),
};

function isTimeZone(name: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone: name }));
  } catch {
    return false;
  }
}

const nameFitsLabel: Check = (job) => {
  const name = job.at("metadata", "name");
  if (!job.at("spec", "manualSelector").flag)
    name.must(name.text.length <= 63, "be at most 63 characters, because it becomes a label of the pods");
};

const indexedJob: Check = (spec) => {
  if (spec.at("completionMode").text !== "Indexed") {
    if (spec.minor >= 29) spec.at("backoffLimitPerIndex").forbid("unless completionMode is Indexed");
  } else if (spec.at("parallelism").isSet) spec.at("completions").require("when completionMode is Indexed");
};

const failurePolicyNeedsNever: Check = (spec) => {
  const policy = spec.at("template", "spec", "restartPolicy");
  if (spec.at("podFailurePolicy").isSet) policy.must(policy.text === "Never", "be Never with a podFailurePolicy");
};

export const BATCH_RULES: Rules = {
  Job: { spec: [required, selectsTemplate], self: nameFitsLabel },
  JobSpec: {
    ...forAll("parallelism completions activeDeadlineSeconds backoffLimit ttlSecondsAfterFinished", notNegative),
    completionMode: [notEmpty, oneOf("NonIndexed Indexed")],
    podReplacementPolicy: since(29, oneOf("Failed TerminatingOrFailed")),
    template: [required, inside("spec", inside("restartPolicy", required, oneOf("OnFailure Never")))],
    self: [indexedJob, since(26, failurePolicyNeedsNever)],
  },
  PodFailurePolicyRule: {
    action: [required, oneOf("FailJob FailIndex Ignore Count")],
    self: exactlyOneOf("onExitCodes onPodConditions"),
  },
  PodFailurePolicyOnExitCodesRequirement: { operator: [required, oneOf("In NotIn")], values: required },
  CronJob: { spec: required },
  CronJobSpec: {
    schedule: [
      required,
      textThat(isCronSchedule, "be five cron fields, such as 0 3 * * *, or a descriptor such as @daily"),
      since(
        29,
        textThat((text) => !text.includes("TZ"), "not name a time zone, which belongs in timeZone"),
      ),
    ],
    timeZone: [since(25, notEmpty), since(25, textThat(isTimeZone, "be a time zone such as Europe/Paris"))],
    concurrencyPolicy: oneOf("Allow Forbid Replace"),
    ...forAll("startingDeadlineSeconds successfulJobsHistoryLimit failedJobsHistoryLimit", notNegative),
    jobTemplate: inside(
      "spec",
      required,
      inside("selector", (field) => field.forbid("in a CronJob")),
    ),
  },
};

export const POLICY_RULES: Rules = {
  PodDisruptionBudgetSpec: {
    ...forAll("minAvailable maxUnavailable", countOrPercent, atMost100Percent),
    unhealthyPodEvictionPolicy: since(27, oneOf("IfHealthyBudget AlwaysAllow")),
    self: atMostOneOf("minAvailable maxUnavailable"),
  },
};
