import { type Check, each, inside, oneOf, type Rules, required } from "./checks.js";
import { pathSegment, subdomain } from "./formats.js";

const rbacGroup = oneOf("rbac.authorization.k8s.io");

const resourcesOrUrls: Check = (rule) => {
  for (const name of ["apiGroups", "resources"])
    if (rule.at("nonResourceURLs").isSet) rule.at(name).forbid("together with nonResourceURLs");
    else rule.at(name).require("in a rule for resources");
  if (rule.at("nonResourceURLs").isSet) rule.at("resourceNames").forbid("together with nonResourceURLs");
};

const subjectFitsKind: Check = (subject) => {
  if (subject.at("kind").text !== "ServiceAccount") return rbacGroup(subject.at("apiGroup"));
  subject.at("apiGroup").forbid("for a ServiceAccount");
  subdomain(subject.at("name"));
};

const accountHasNamespace: Check = (subject) => {
  if (subject.at("kind").text === "ServiceAccount") subject.at("namespace").require("in a ClusterRoleBinding");
};

export const RBAC_RULES: Rules = {
  PolicyRule: { verbs: required, self: resourcesOrUrls },
  Role: { rules: each(inside("nonResourceURLs", (urls) => urls.forbid("outside a ClusterRole"))) },
  AggregationRule: { clusterRoleSelectors: required },
  RoleRef: { apiGroup: rbacGroup, kind: required, name: [required, pathSegment] },
  Subject: { kind: [required, oneOf("ServiceAccount User Group")], name: required, self: subjectFitsKind },
  RoleBinding: { roleRef: [required, inside("kind", oneOf("Role ClusterRole"))] },
  ClusterRoleBinding: {
    roleRef: [required, inside("kind", oneOf("ClusterRole"))],
    subjects: each(accountHasNamespace),
  },
};
