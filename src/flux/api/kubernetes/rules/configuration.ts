import type { Field } from "../field.js";
import { type Check, each, forAll, oneOf, type Rules, required, textThat, uniqueIn } from "./checks.js";
import { dataKeys, isQualifiedName, keysThat, notNegativeQuantity } from "./formats.js";
import { valuesFitOperator } from "./metadata.js";

const MOST_DATA_BYTES = 1024 * 1024;

/** The keys that each type of Secret needs. Of those in an inner list, one is enough. */
const SECRET_KEYS: ReadonlyMap<string, readonly (readonly string[])[]> = new Map([
  ["kubernetes.io/tls", [["tls.crt"], ["tls.key"]]],
  ["kubernetes.io/dockerconfigjson", [[".dockerconfigjson"]]],
  ["kubernetes.io/dockercfg", [[".dockercfg"]]],
  ["kubernetes.io/basic-auth", [["username", "password"]]],
  ["kubernetes.io/ssh-auth", [["ssh-privatekey"]]],
]);

const COMPUTE_RESOURCE = /^((requests\.|limits\.)?(cpu|memory|ephemeral-storage)|(requests\.)?(storage|hugepages-.*))$/;
const COUNTED_RESOURCES = `configmaps persistentvolumeclaims pods replicationcontrollers resourcequotas secrets services
  services.loadbalancers services.nodeports`.split(/\s+/);

/** `stringData` wins over `data`. */
function entryOf(secret: Field, key: string): Field {
  return secret.at("stringData", key).isPresent ? secret.at("stringData", key) : secret.at("data", key);
}

const hasKeysOfType: Check = (secret) => {
  const type = secret.at("type").text;
  for (const keys of SECRET_KEYS.get(type) ?? [])
    secret.check(() => {
      if (keys.some((key) => entryOf(secret, key).isPresent)) return;
      const message = `lacks the key ${keys.join(" or ")}, which a Secret of type ${type} needs`;
      secret.at("data", keys[0] ?? "").refuse(message, "Add the key, or change the type.");
    });
  if (type === "kubernetes.io/service-account-token")
    secret.at("metadata", "annotations", "kubernetes.io/service-account.name").require(`for the type ${type}`);
};

function isJsonObject(text: string): boolean {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && !Array.isArray(value);
  } catch {
    return false;
  }
}

const dockerConfigIsJson: Check = (secret) => {
  const [, name] = /^kubernetes\.io\/(dockerconfigjson|dockercfg)$/.exec(secret.at("type").text) ?? [];
  const entry = name ? entryOf(secret, `.${name}`) : undefined;
  if (!entry?.isPresent) return;
  const text = entry.parent?.key === "data" ? Buffer.from(entry.text, "base64").toString() : entry.text;
  entry.must(isJsonObject(text), "be a JSON object");
};

const fitsInOneMebibyte: Check = (data) => {
  const sizeOf = ({ text }: Field): number =>
    data.key === "data" && data.parent?.struct === "core.v1.Secret"
      ? Buffer.from(text, "base64").length
      : Buffer.byteLength(text);
  const bytes = data.children.reduce((sum, entry) => sum + sizeOf(entry), 0);
  data.must(bytes <= MOST_DATA_BYTES, "hold at most 1 MiB", "Split the data over several objects.");
};

const keysAreInOneMap: Check = (configMap) => {
  for (const entry of configMap.at("binaryData").children)
    if (configMap.at("data", String(entry.key)).isPresent) entry.forbid("for a key that data has too");
};

/** In a LimitRange, each of these must not be above those after it. */
const LIMIT_ORDER = ["min", "defaultRequest", "default", "max"];

const limitsAreOrdered: Check = (item) => {
  for (const [index, lower] of LIMIT_ORDER.entries())
    for (const amount of item.at(lower).children)
      for (const upper of LIMIT_ORDER.slice(index + 1)) {
        const bound = item.at(upper, String(amount.key)).quantity ?? Infinity;
        amount.must((amount.quantity ?? 0) <= bound, `not be above ${upper}`);
      }
};

const limitsFitType: Check = (item) => {
  const type = item.at("type").text;
  if (type === "Pod") for (const name of ["default", "defaultRequest"]) item.at(name).forbid("when type is Pod");
  if (type === "PersistentVolumeClaim" && !item.at("min", "storage").isSet)
    item.at("max", "storage").require("when min.storage is not set");
};

const resourceNames = keysThat(
  (name) =>
    isQualifiedName(name) && (name.includes("/") || COMPUTE_RESOURCE.test(name) || COUNTED_RESOURCES.includes(name)),
  "be a standard resource, such as requests.cpu, or a name with a '/'",
);

const quotaScope = oneOf(
  "Terminating NotTerminating BestEffort NotBestEffort PriorityClass CrossNamespacePodAffinity VolumeAttributesClass",
);

export const CONFIGURATION_RULES: Rules = {
  ConfigMap: { data: [dataKeys, fitsInOneMebibyte], binaryData: dataKeys, self: keysAreInOneMap },
  Secret: {
    ...forAll("data stringData", dataKeys, fitsInOneMebibyte),
    self: [hasKeysOfType, dockerConfigIsJson],
  },
  ResourceQuotaSpec: { hard: [resourceNames, each(notNegativeQuantity)], scopes: each(required, quotaScope) },
  ScopedResourceSelectorRequirement: {
    scopeName: [required, quotaScope],
    operator: [required, oneOf("In NotIn Exists DoesNotExist")],
    self: valuesFitOperator,
  },
  LimitRangeSpec: { limits: uniqueIn("type") },
  LimitRangeItem: {
    type: [
      required,
      textThat(
        (type) => /^(Pod|Container|PersistentVolumeClaim|.+\/.+)$/.test(type),
        "be Pod, Container or PersistentVolumeClaim",
      ),
    ],
    ...forAll("min max default defaultRequest maxLimitRequestRatio", resourceNames),
    self: [limitsAreOrdered, limitsFitType],
  },
};
