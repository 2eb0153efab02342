import type { Field } from "../field.js";
import { reviewVersions, WEBHOOK_CLIENT_RULES } from "./admission.js";
import {
  between,
  type Check,
  each,
  forAll,
  ifSet,
  inside,
  oneOf,
  onlyWhen,
  type Rules,
  required,
  textThat,
  uniqueIn,
} from "./checks.js";
import { dnsLabel, isDnsLabel, isSubdomain, portNumber, startsWithLetter } from "./formats.js";

const resourceName = [dnsLabel, startsWithLetter];
const kindName = textThat(
  (kind) => isDnsLabel(kind.toLowerCase()) && !/^\d/.test(kind),
  "be letters, digits and '-', starting with a letter",
);
const jsonPath = textThat((path) => path.startsWith("."), "start with '.'");

/** For an object whose name must be two fields of its spec, joined by a dot. */
function namedAfter(first: readonly string[], second: string): Check {
  return (object) => {
    const [name, head, tail] = [object.at("metadata", "name"), object.at("spec", ...first), object.at("spec", second)];
    name.must(name.text === `${head.text}.${tail.text}`, `be ${head.label}, a dot and ${tail.label}`);
  };
}

const oneStorageVersion: Check = (versions) =>
  versions.must(
    versions.children.filter((version) => version.at("storage").flag).length === 1,
    "have exactly one version with storage: true",
  );

const protectedGroupIsApproved: Check = (crd) => {
  if (/(^|\.)(k8s|kubernetes)\.io$/.test(crd.at("spec", "group").text))
    crd.at("metadata", "annotations", "api-approved.kubernetes.io").require("in Kubernetes' own groups");
};

const isFreeForm = (schema: Field): boolean =>
  Boolean(schema.at("x-kubernetes-preserve-unknown-fields").flag || schema.at("x-kubernetes-int-or-string").flag);

const schemaType = oneOf("array boolean integer number object string");

const listKeysAreFields: Check = (schema) => {
  const keys = schema.at("x-kubernetes-list-map-keys");
  const items = schema.at("items");
  for (const key of keys.children) {
    const field = items.at("properties", key.text);
    const isAlwaysSet =
      field.at("default").isPresent || items.at("required").children.some(({ text }) => text === key.text);
    key.must(field.isPresent && isAlwaysSet, "name a property of the items that is required or has a default");
  }
};

const OWN_KEYWORDS: readonly Check[] = [
  (schema) => isFreeForm(schema) || schema.at("type").require("in a structural schema"),
  inside("type", schemaType),
  (schema) => schema.at("type").text === "array" && schema.at("items").require("when type is array"),
  inside("$ref", (field) => field.forbid("in a CRD")),
  inside("uniqueItems", (field) => field.must(!field.flag, "not be true")),
  inside("x-kubernetes-map-type", oneOf("atomic granular")),
  inside("x-kubernetes-list-type", oneOf("atomic set map")),
  onlyWhen("x-kubernetes-list-type", "map", "x-kubernetes-list-map-keys"),
  listKeysAreFields,
  inside("x-kubernetes-validations", each(inside("rule", required))),
];

/** The branches of allOf, anyOf, oneOf and not follow other rules, and are not checked. */
const structural: Check = (schema) => {
  if (!schema.struct) return;
  for (const check of OWN_KEYWORDS) schema.check(check);
  schema.at("properties").check(each(structural));
  for (const name of ["items", "additionalProperties"]) schema.at(name).check(structural);
};

export const CRD_RULES: Rules = {
  ...WEBHOOK_CLIENT_RULES,
  CustomResourceDefinition: {
    spec: required,
    self: [namedAfter(["names", "plural"], "group"), protectedGroupIsApproved],
  },
  CustomResourceDefinitionSpec: {
    group: [required, textThat((group) => isSubdomain(group) && group.includes("."), "be a DNS name with a dot")],
    names: required,
    scope: [required, oneOf("Namespaced Cluster")],
    versions: [oneStorageVersion, uniqueIn("name")],
    preserveUnknownFields: (field) => field.must(!field.flag, "be false"),
  },
  CustomResourceDefinitionNames: {
    plural: [required, ...resourceName],
    singular: resourceName,
    kind: [required, kindName],
    listKind: kindName,
    ...forAll("shortNames categories", each(required, ...resourceName)),
  },
  CustomResourceDefinitionVersion: {
    name: [required, ...resourceName],
    schema: inside("openAPIV3Schema", required, structural, inside("type", oneOf("object"))),
    self: (version) =>
      version.at("deprecated").flag || version.at("deprecationWarning").forbid("unless deprecated is true"),
  },
  CustomResourceColumnDefinition: {
    name: required,
    type: [required, oneOf("integer number string boolean date")],
    format: oneOf("int32 int64 float double byte date date-time password"),
    jsonPath: [required, jsonPath],
  },
  CustomResourceSubresourceScale: forAll("specReplicasPath statusReplicasPath", required, jsonPath),
  CustomResourceConversion: {
    strategy: [required, oneOf("None Webhook")],
    self: (conversion) =>
      conversion.at("strategy").text === "Webhook" && conversion.at("webhook").require("when strategy is Webhook"),
  },
  WebhookConversion: {
    self: (webhook) => {
      if (webhook.parent?.at("strategy").text !== "Webhook") return;
      webhook.at("clientConfig").require();
      inside("conversionReviewVersions", ...reviewVersions)(webhook);
    },
  },
};

export const API_SERVICE_RULES: Rules = {
  APIService: { spec: required, self: namedAfter(["version"], "group") },
  APIServiceSpec: {
    version: [required, ...resourceName],
    groupPriorityMinimum: [required, between(1, 20000)],
    versionPriority: [required, between(1, 1000)],
    service: ifSet(inside("name", required), inside("namespace", required), inside("port", portNumber)),
    self: (spec) => {
      const skipsVerification = spec.at("insecureSkipTLSVerify");
      const isPointless = !spec.at("service").isSet || spec.at("caBundle").isSet;
      skipsVerification.must(
        !(skipsVerification.flag && isPointless),
        "not be true with a caBundle, or without a service",
      );
    },
  },
};
