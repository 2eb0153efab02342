import type { Field } from "../field.js";
import {
  atMostOneOf,
  before,
  between,
  type Check,
  each,
  exactlyOneOf,
  forAll,
  inside,
  notEmpty,
  notNegative,
  oneOf,
  onlyWhen,
  positive,
  type Rules,
  required,
  since,
  textThat,
  uniqueIn,
} from "./checks.js";
import {
  dataKey,
  dnsLabel,
  isQualifiedName,
  isSubdomain,
  keysThat,
  notNegativeQuantity,
  portName,
  portNumber,
  portNumberOrName,
  relativePath,
  subdomain,
} from "./formats.js";

export const protocol: Check = oneOf("TCP UDP SCTP");
export const userOrGroupId: Check = between(0, 2 ** 31 - 1);
export const pullPolicy: Check = oneOf("Always IfNotPresent Never");

const variableName = [
  before(
    32,
    textThat((text) => /^[-._a-zA-Z][\w.-]*$/.test(text), "be letters, digits, '_', '-' and '.', with no digit first"),
  ),
  textThat((text) => /^[ -<>-~]+$/.test(text), "be printable ASCII characters other than '='"),
];

/** For the `fieldPath` of the downward API, which can always name one label or annotation. */
export function podField(paths: string): Check {
  const isListed = oneOf(paths);
  return (field) => {
    const [, map, key = ""] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(field.text) ?? [];
    // spec.host is the old name of spec.nodeName.
    if (map) field.must(isQualifiedName(map === "labels" ? key : key.toLowerCase()), "name a valid key");
    else if (field.text !== "spec.host") isListed(field);
  };
}

const resourceList = [
  keysThat(
    (name) => isQualifiedName(name) && /^(cpu|memory|ephemeral-storage|hugepages-.*|.*\/.*)$/.test(name),
    "be cpu, memory, ephemeral-storage, hugepages-SIZE or a name with a domain",
  ),
  each(notNegativeQuantity),
];

const isExtended = (name: string): boolean => name.includes("/") && !name.includes("kubernetes.io/");

/** The API server rounds resources up to thousandths. */
const thousandthsOf = (field: Field): number => Math.ceil(Number(((field.quantity ?? 0) * 1000).toPrecision(14)));

const fitsLimit: Check = (request) => {
  const name = String(request.key);
  const limit = request.parent?.parent?.at("limits", name);
  const mustEqual = isExtended(name) || name.startsWith("hugepages-");
  if (mustEqual) limit?.require(`when ${name} is requested`);
  if (!limit?.isPresent) return;
  const excess = thousandthsOf(request) - thousandthsOf(limit);
  if (mustEqual) request.must(excess === 0, "equal the limit");
  else request.must(excess <= 0, "not be above the limit", "Lower the request, or raise the limit.");
};

const wholeIfExtended: Check = (amount) =>
  amount.must(!isExtended(String(amount.key)) || thousandthsOf(amount) % 1000 === 0, "be a whole number");

/** The struct is also that of a claim before Kubernetes 1.29, so its rules are not found by type. */
const resources = [
  inside("limits", ...resourceList, each(wholeIfExtended)),
  inside("requests", ...resourceList, each(fitsLimit)),
];

const succeedsOnce = inside("successThreshold", (field) => field.must((field.number || 1) === 1, "be 1"));

const bidirectionalNeedsPrivilege: Check = (container) => {
  if (container.at("securityContext", "privileged").flag) return;
  for (const mount of container.at("volumeMounts").children) {
    const propagation = mount.at("mountPropagation");
    propagation.must(propagation.text !== "Bidirectional", "not be Bidirectional unless the container is privileged");
  }
};

const escalationFitsPrivileges: Check = (context) => {
  const escalation = context.at("allowPrivilegeEscalation");
  if (escalation.flag !== false) return;
  const isAdmin = context.at("capabilities", "add").children.some(({ text }) => text === "CAP_SYS_ADMIN");
  escalation.must(!context.at("privileged").flag && !isAdmin, "not be false with privileged or CAP_SYS_ADMIN");
};

/** The API server takes an empty path for a seccomp profile. */
const localhostProfile: Check = (profile) => {
  const path = profile.at("localhostProfile");
  if (path.isSet || !path.isPresent) onlyWhen("type", "Localhost", "localhostProfile")(profile);
};

const profileType = [required, oneOf("Localhost RuntimeDefault Unconfined")];
const keyReference = { name: [required, subdomain], key: [required, dataKey] };
// The API server checks these names as it does prefixes, which may end in '-'.
const sourceName = [required, textThat((name) => isSubdomain(name.replace(/.-$/, "a")), "be a valid object name")];

export const CONTAINER_RULES: Rules = {
  Container: {
    name: [required, dnsLabel],
    image: required,
    imagePullPolicy: pullPolicy,
    terminationMessagePolicy: oneOf("File FallbackToLogsOnError"),
    ports: uniqueIn("name"),
    volumeMounts: uniqueIn("mountPath"),
    volumeDevices: [uniqueIn("name"), uniqueIn("devicePath")],
    resources,
    livenessProbe: succeedsOnce,
    startupProbe: succeedsOnce,
    readinessProbe: inside("terminationGracePeriodSeconds", (field) => field.forbid("in a readiness probe")),
    self: bidirectionalNeedsPrivilege,
  },
  ContainerPort: { name: portName, containerPort: [required, portNumber], hostPort: between(0, 65535), protocol },
  ContainerResizePolicy: {
    resourceName: since(33, oneOf("cpu memory")),
    restartPolicy: since(33, oneOf("NotRequired RestartContainer")),
  },
  EnvVar: { name: [required, ...variableName], self: atMostOneOf("value valueFrom") },
  EnvVarSource: {
    fieldRef: inside(
      "fieldPath",
      podField(`metadata.name metadata.namespace metadata.uid spec.nodeName spec.serviceAccountName
        status.hostIP status.hostIPs status.podIP status.podIPs`),
    ),
    self: exactlyOneOf("fieldRef resourceFieldRef configMapKeyRef secretKeyRef fileKeyRef"),
  },
  ObjectFieldSelector: { apiVersion: oneOf("v1"), fieldPath: required },
  ResourceFieldSelector: {
    resource: [
      required,
      textThat(
        (text) => /^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.*)$/.test(text),
        "name a limit or request, such as limits.cpu",
      ),
    ],
  },
  ConfigMapKeySelector: keyReference,
  SecretKeySelector: keyReference,
  EnvFromSource: { prefix: variableName, self: exactlyOneOf("configMapRef secretRef") },
  ConfigMapEnvSource: { name: sourceName },
  SecretEnvSource: { name: sourceName },
  VolumeMount: {
    ...forAll("name mountPath", required),
    ...forAll("subPath subPathExpr", relativePath),
    mountPropagation: [notEmpty, oneOf("None HostToContainer Bidirectional")],
    recursiveReadOnly: since(31, oneOf("Disabled IfPossible Enabled")),
    self: atMostOneOf("subPath subPathExpr"),
  },
  VolumeDevice: forAll("name devicePath", required),
  Probe: {
    ...forAll("initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold", notNegative),
    terminationGracePeriodSeconds: since(25, positive),
    self: exactlyOneOf("exec httpGet tcpSocket grpc"),
  },
  LifecycleHandler: { self: exactlyOneOf("exec httpGet tcpSocket sleep") },
  SleepAction: { seconds: since(30, notNegative) },
  ExecAction: { command: required },
  HTTPGetAction: { port: [required, ...portNumberOrName], scheme: oneOf("HTTP HTTPS") },
  HTTPHeader: { name: [required, textThat((text) => /^[-A-Za-z0-9]+$/.test(text), "be letters, digits and '-'")] },
  TCPSocketAction: { port: [required, ...portNumberOrName] },
  GRPCAction: { port: [required, portNumber] },
  SecurityContext: {
    ...forAll("runAsUser runAsGroup", userOrGroupId),
    procMount: since(33, oneOf("Default Unmasked")),
    self: escalationFitsPrivileges,
  },
  SeccompProfile: {
    type: profileType,
    localhostProfile: relativePath,
    self: localhostProfile,
  },
  AppArmorProfile: { type: profileType, self: onlyWhen("type", "Localhost", "localhostProfile") },
};
