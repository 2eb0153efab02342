import { type FieldPath, type JsonObject, listAt, stringAt, valueAt } from "../../../lib/json.js";

/** A violated CEL rule. `field` is relative to the map that has the rule, and `%` in `message` is that map's path. */
export interface BrokenRule {
  readonly field: FieldPath;
  readonly message: string;
  readonly help: string;
}

/** The map that a CEL rule applies to. `isIn` and `isNotIn` are both false for a value that is unknown. */
export interface CheckedValue {
  readonly self: JsonObject;
  isIn(path: FieldPath, ...values: string[]): boolean;
  isNotIn(path: FieldPath, ...values: string[]): boolean;
  isReadable(text: string): boolean;
}

type Check = (subject: CheckedValue) => BrokenRule | false;

const has = ({ self }: CheckedValue, ...path: FieldPath): boolean => valueAt(self, ...path) !== undefined;
const either = (values: readonly string[]): string => values.join(", ").replace(/, (?!.*, )/, " or ");

/** `field` may be set only while `other` has one of `values`. */
function needs(field: string, other: string, ...values: string[]): Check {
  const message = `sets %.${field}, which needs %.${other} to be ${either(values)}`;
  const broken = { field: [field], message, help: `Set ${other} to ${either(values)}, or remove ${field}.` };
  return (subject) => has(subject, field) && subject.isNotIn(other.split("."), ...values) && broken;
}

/** `field` may not be set while `other` is `value`. */
function refused(field: string, other: string, value: string): Check {
  const message = `sets %.${field}, which is refused while %.${other} is ${value}`;
  const broken = { field: field.split("."), message, help: `Remove ${field}, or change ${other}.` };
  return (subject) => has(subject, ...broken.field) && subject.isIn(other.split("."), value) && broken;
}

function notBoth(first: string, second: string): Check {
  const broken = { field: [second], message: `sets both %.${first} and %.${second}`, help: "Keep one of the two." };
  return (subject) => has(subject, first) && has(subject, second) && broken;
}

function oneAtLeast(first: string, second: string): Check {
  const broken = { field: [], message: `sets neither %.${first} nor %.${second}`, help: "Set one of the two." };
  return (subject) => !has(subject, first) && !has(subject, second) && broken;
}

function missing(field: string, cause: string, value: string): BrokenRule {
  return { field: [cause], message: `lacks %.${field}, which its %.${cause} needs`, help: `Add ${value}.` };
}

function stsProvider(bucket: string, sts: string): Check {
  const message = `has a %.sts.provider that does not go with %.provider ${bucket}`;
  const broken = { field: ["sts", "provider"], message, help: `Set sts.provider to ${sts}.` };
  return (subject) =>
    has(subject, "sts") && subject.isIn(["provider"], bucket) && subject.isNotIn(broken.field, sts) && broken;
}

const NAME = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const DNS_SUBDOMAIN: RegExp = new RegExp(NAME);

function artifactNames({ self, isReadable }: CheckedValue): BrokenRule | false {
  const names = listAt(self, "artifacts").map((artifact) => stringAt(artifact, "name") ?? "");
  const index = names.findIndex((name) => isReadable(name) && !DNS_SUBDOMAIN.test(name));
  if (index < 0 || self.pathPattern) return false;
  return {
    field: ["artifacts", index, "name"],
    message: "has a name in %.artifacts that is not a valid object name",
    help: "Use lower-case letters, digits, inner hyphens and dots, or set pathPattern.",
  };
}

const hasOidcProviders = ({ self }: CheckedValue): boolean =>
  typeof self.oidcProviders === "string" || listAt(self, "oidcProviders").length > 0;
const GIT_HOSTS = ["github", "gitlab", "gitea", "bitbucketserver", "bitbucket", "azuredevops"];

/**
 * Checks for the CEL rules in the CRDs of Flux 2.3 to 2.9 (config/crd of each controller). They are keyed by the rule's
 * text, so each runs exactly where a CRD has that rule.
 */
export const CROSS_FIELD_RULES: ReadonlyMap<string, Check> = new Map(
  Object.entries<Check>({
    "(has(self.chart) && !has(self.chartRef)) || (!has(self.chart) && has(self.chartRef))": (subject) =>
      notBoth("chart", "chartRef")(subject) || oneAtLeast("chart", "chartRef")(subject),
    "has(self.configMapRef) || has(self.secretRef)": oneAtLeast("secretRef", "configMapRef"),
    "!has(self.configMapRef) || !has(self.secretRef)": notBoth("secretRef", "configMapRef"),
    "!has(self.retryInterval) || self.name != 'RemediateOnFailure'": refused(
      "retryInterval",
      "name",
      "RemediateOnFailure",
    ),
    "!has(self.retryInterval) || self.name == 'RetryOnFailure'": needs("retryInterval", "name", "RetryOnFailure"),

    "self.provider == 'aws' || self.provider == 'generic' || !has(self.sts)": needs(
      "sts",
      "provider",
      "aws",
      "generic",
    ),
    "self.provider != 'aws' || !has(self.sts) || self.sts.provider == 'aws'": stsProvider("aws", "aws"),
    "self.provider != 'generic' || !has(self.sts) || self.sts.provider == 'ldap'": stsProvider("generic", "ldap"),
    "!has(self.sts) || self.sts.provider != 'aws' || !has(self.sts.secretRef)": refused(
      "sts.secretRef",
      "sts.provider",
      "aws",
    ),
    "!has(self.sts) || self.sts.provider != 'aws' || !has(self.sts.certSecretRef)": refused(
      "sts.certSecretRef",
      "sts.provider",
      "aws",
    ),
    "self.provider != 'generic' || !has(self.serviceAccountName)": refused("serviceAccountName", "provider", "generic"),
    "!has(self.secretRef) || !has(self.serviceAccountName)": notBoth("secretRef", "serviceAccountName"),

    "!has(self.serviceAccountName) || (has(self.provider) && self.provider == 'azure')": needs(
      "serviceAccountName",
      "provider",
      "azure",
    ),
    "!has(self.serviceAccountName) || (has(self.provider) && (self.provider == 'azure' || self.provider == 'aws'))":
      needs("serviceAccountName", "provider", "azure", "aws"),
    "!has(self.verify) || self.sourceRef.kind == 'HelmRepository'": needs("verify", "sourceRef.kind", "HelmRepository"),
    [`has(self.pathPattern) && size(self.pathPattern) > 0 || self.artifacts.all(a, a.name.matches('${NAME.replace("\\", "\\\\")}'))`]:
      artifactNames,

    "!has(self.interval) || (has(self.digestReflectionPolicy) && self.digestReflectionPolicy == 'Always')": needs(
      "interval",
      "digestReflectionPolicy",
      "Always",
    ),
    "has(self.interval) || !has(self.digestReflectionPolicy) || self.digestReflectionPolicy != 'Always'": (subject) =>
      !has(subject, "interval") &&
      subject.isIn(["digestReflectionPolicy"], "Always") &&
      missing("interval", "digestReflectionPolicy", "an interval"),

    [`${GIT_HOSTS.map((type) => `self.type == '${type}'`).join(" || ")} || !has(self.commitStatusExpr)`]: needs(
      "commitStatusExpr",
      "type",
      ...GIT_HOSTS,
    ),
    "self.type != 'generic-oidc' || !has(self.secretRef)": refused("secretRef", "type", "generic-oidc"),
    "self.type == 'generic-oidc' || has(self.secretRef)": (subject) =>
      !has(subject, "secretRef") &&
      subject.isNotIn(["type"], "generic-oidc") &&
      missing("secretRef", "type", "a secretRef"),
    "self.type != 'generic-oidc' || (has(self.oidcProviders) && size(self.oidcProviders) > 0)": (subject) =>
      !hasOidcProviders(subject) &&
      subject.isIn(["type"], "generic-oidc") &&
      missing("oidcProviders", "type", "an entry to oidcProviders"),
    "self.type == 'generic-oidc' || !has(self.oidcProviders) || size(self.oidcProviders) == 0": (subject) =>
      hasOidcProviders(subject) && needs("oidcProviders", "type", "generic-oidc")(subject),
  }),
);
