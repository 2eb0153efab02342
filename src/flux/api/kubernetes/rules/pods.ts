import type { Field } from "../field.js";
import {
  atMostItems,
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
  textThat,
  uniqueIn,
} from "./checks.js";
import { userOrGroupId } from "./containers.js";
import { dnsLabel, ipAddress, labels, qualifiedName, subdomain } from "./formats.js";
import { labelsAndAnnotations } from "./metadata.js";

const SYSCTL = /^[a-z0-9]([-\w]*[a-z0-9])?([./][a-z0-9]([-\w]*[a-z0-9])?)*$/;

const containersOf = (pod: Field): Field[] => [...pod.at("containers").children, ...pod.at("initContainers").children];
const portsOf = (pod: Field): Field[] => pod.at("containers").children.flatMap((each) => each.at("ports").children);

/** A StatefulSet's pods also get a volume for each claim template. */
function volumeNamesOf(pod: Field): string[] {
  const claims = pod.root.at("spec", "volumeClaimTemplates").children.map((claim) => claim.at("metadata"));
  return [...pod.at("volumes").children, ...claims].map((volume) => volume.at("name").text);
}

const mountsNameVolumes: Check = (pod) => {
  const volumes = volumeNamesOf(pod);
  const isVolume: Check = (name) =>
    name.must(
      !name.isSet || volumes.includes(name.text),
      "be the name of one of the pod's volumes",
      "Correct the name, or add the volume.",
    );
  for (const container of containersOf(pod))
    for (const list of ["volumeMounts", "volumeDevices"]) container.check(inside(list, each(inside("name", isVolume))));
};

const hostPortsDiffer: Check = (pod) =>
  refuseRepeats(portsOf(pod), "hostPort", (port) => {
    const number = port.at("hostPort").number || (pod.at("hostNetwork").flag && port.at("containerPort").number);
    return number ? `${port.at("hostIP").text} ${number} ${port.at("protocol").text || "TCP"}` : "";
  });

const hostNetworkPortsMatch: Check = (pod) => {
  if (!pod.at("hostNetwork").flag) return;
  for (const port of portsOf(pod)) {
    const host = port.at("hostPort");
    host.must(!host.number || host.number === port.at("containerPort").number, "equal containerPort with hostNetwork");
  }
};

const dnsConfigFitsPolicy: Check = (pod) => {
  if (pod.at("dnsPolicy").text === "None") pod.at("dnsConfig", "nameservers").require("when dnsPolicy is None");
};

const oneProcessNamespace: Check = (pod) => {
  const shared = pod.at("shareProcessNamespace");
  shared.must(!(shared.flag && pod.at("hostPID").flag), "not be true together with hostPID");
};

const probesOnlyInSidecars: Check = (container) => {
  if (container.at("restartPolicy").isSet) return;
  for (const name of ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"])
    container.at(name).forbid("in an init container without restartPolicy: Always");
};

/** `serviceAccount` is the old name, which counts when the new one is empty. */
const accountName: Check = (pod) =>
  subdomain(pod.at(pod.at("serviceAccountName").isSet ? "serviceAccountName" : "serviceAccount"));

export const POD_RULES: Rules = {
  Pod: { spec: required },
  PodTemplateSpec: {
    metadata: labelsAndAnnotations,
    spec: [required, inside("ephemeralContainers", (field) => field.forbid("in a pod template"))],
  },
  PodSpec: {
    containers: [
      required,
      each(
        inside(
          "restartPolicy",
          since(
            29,
            before(35, (field) => field.forbid("outside init containers")),
          ),
          since(35, oneOf("Always OnFailure Never")),
        ),
      ),
    ],
    initContainers: each(
      probesOnlyInSidecars,
      inside("restartPolicy", since(29, before(35, oneOf("Always"))), since(35, oneOf("Always OnFailure Never"))),
    ),
    volumes: uniqueIn("name"),
    restartPolicy: oneOf("Always OnFailure Never"),
    dnsPolicy: oneOf("ClusterFirst ClusterFirstWithHostNet Default None"),
    preemptionPolicy: [notEmpty, oneOf("PreemptLowerPriority Never")],
    nodeSelector: labels,
    activeDeadlineSeconds: positive,
    ...forAll("nodeName priorityClassName", subdomain),
    runtimeClassName: [notEmpty, subdomain],
    ...forAll("hostname subdomain", dnsLabel),
    self: [
      (pod) => refuseRepeats(containersOf(pod), "name", (container) => container.at("name").text),
      mountsNameVolumes,
      hostPortsDiffer,
      hostNetworkPortsMatch,
      dnsConfigFitsPolicy,
      oneProcessNamespace,
      accountName,
    ],
  },
  PodSecurityContext: {
    ...forAll("runAsUser runAsGroup fsGroup", userOrGroupId),
    supplementalGroups: each(userOrGroupId),
    fsGroupChangePolicy: [notEmpty, oneOf("Always OnRootMismatch")],
    supplementalGroupsPolicy: since(33, oneOf("Merge Strict")),
    seLinuxChangePolicy: since(33, oneOf("Recursive MountOption")),
    sysctls: uniqueIn("name"),
  },
  Sysctl: { name: [required, textThat((name) => SYSCTL.test(name), "be a name such as net.core.somaxconn")] },
  PodDNSConfig: { nameservers: [atMostItems(3), each(required, ipAddress)], searches: atMostItems(32) },
  PodDNSConfigOption: { name: required },
  HostAlias: { ip: [required, ipAddress], hostnames: each(required, subdomain) },
  PodOS: { name: [required, oneOf("linux windows")] },
  PodReadinessGate: { conditionType: [required, qualifiedName] },
  PodSchedulingGate: { name: since(27, qualifiedName) },
  ServiceAccountTokenProjection: { path: required, expirationSeconds: between(600, 2 ** 32) },
};
