import {
  between,
  type Check,
  each,
  exactlyOneOf,
  forAll,
  inside,
  notEmpty,
  oneOf,
  type Rules,
  required,
  type StructRules,
  textThat,
  uniqueIn,
  uniqueValues,
} from "./checks.js";
import { dnsLabel, isSubdomain, portNumber, qualifiedName, startsWithLetter, subdomain } from "./formats.js";

const failurePolicy = [notEmpty, oneOf("Ignore Fail")];
const matchPolicy = [notEmpty, oneOf("Exact Equivalent")];

const wildcardStandsAlone: Check = (list) =>
  list.must(
    list.children.length === 1 || list.children.every(({ text }) => text !== "*"),
    "have no other item beside '*'",
  );

// A lone wildcard covers every resource but no subresource. The API server compares it only with the last resource.
const resourcesDoNotOverlap: Check = (list) => {
  const names = list.children.map(({ text }) => text);
  const lastPlain = names.findLast((name) => !name.includes("/"));
  const overlaps = names.includes("*/*") ? names.length > 1 : names.includes("*") && lastPlain !== "*";
  list.must(!overlaps, "not have a resource beside a wildcard that covers it");
};

const RULE: StructRules = {
  operations: [required, wildcardStandsAlone, each(required, oneOf("CREATE UPDATE DELETE CONNECT *"))],
  apiGroups: [required, wildcardStandsAlone],
  apiVersions: [required, wildcardStandsAlone, each(required)],
  resources: [required, resourcesDoNotOverlap, each(required)],
  scope: [notEmpty, oneOf("Cluster Namespaced *")],
};

export const reviewVersions: readonly Check[] = [
  required,
  uniqueValues,
  each(required, dnsLabel, startsWithLetter),
  (list) =>
    list.must(!list.isSet || list.children.some(({ text }) => /^v1(beta1)?$/.test(text)), "include v1 or v1beta1"),
];

const WEBHOOK: StructRules = {
  name: [
    required,
    textThat((name) => isSubdomain(name) && name.split(".").length >= 3, "be a DNS name of at least three parts"),
  ],
  clientConfig: required,
  admissionReviewVersions: reviewVersions,
  sideEffects: [required, oneOf("None NoneOnDryRun")],
  failurePolicy,
  matchPolicy,
  timeoutSeconds: between(1, 30),
};

/** A CRD's conversion webhook is reached in the same way. */
export const WEBHOOK_CLIENT_RULES: Rules = {
  WebhookClientConfig: {
    url: textThat((url) => /^https:\/\/[^/?#@]+(\/[^?#]*)?\??#?$/i.test(url), "be an https URL with no user or query"),
    self: exactlyOneOf("url service"),
  },
  ServiceReference: {
    ...forAll("name namespace", required),
    port: portNumber,
    path: textThat(
      (path) =>
        path === "/" || (path.startsWith("/") && path.slice(1).replace(/\/$/, "").split("/").every(isSubdomain)),
      "start with '/' and have only lower-case letters, digits, '-' and '.' in each segment",
    ),
  },
};

export const ADMISSION_RULES: Rules = {
  ...WEBHOOK_CLIENT_RULES,
  ValidatingWebhookConfiguration: { webhooks: uniqueIn("name") },
  MutatingWebhookConfiguration: { webhooks: uniqueIn("name") },
  ValidatingWebhook: WEBHOOK,
  MutatingWebhook: { ...WEBHOOK, reinvocationPolicy: [notEmpty, oneOf("Never IfNeeded")] },
  RuleWithOperations: RULE,
  NamedRuleWithOperations: RULE,
  MatchCondition: { name: [required, qualifiedName], expression: required },
  MatchResources: { matchPolicy },
  ValidatingAdmissionPolicy: { spec: required },
  ValidatingAdmissionPolicySpec: {
    failurePolicy,
    matchConstraints: inside("resourceRules", required),
    self: (spec) => spec.at("auditAnnotations").isSet || spec.at("validations").require("without auditAnnotations"),
  },
  Validation: { expression: required, reason: oneOf("Unauthorized Forbidden Invalid RequestEntityTooLarge") },
  Variable: forAll("name expression", required),
  ParamKind: forAll("apiVersion kind", required),
  ValidatingAdmissionPolicyBinding: { spec: required },
  ValidatingAdmissionPolicyBindingSpec: {
    policyName: [required, subdomain],
    validationActions: [required, uniqueValues, each(oneOf("Deny Warn Audit"))],
  },
};
