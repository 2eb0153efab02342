import type { Field } from "../field.js";
import {
  atLeastOneOf,
  atMostItems,
  between,
  type Check,
  each,
  inside,
  oneOf,
  type Rules,
  refuseRepeats,
  required,
  textThat,
  uniqueIn,
  uniqueValues,
} from "./checks.js";
import { protocol } from "./containers.js";
import {
  dnsLabel,
  ipAddress,
  ipVersionOf,
  isCidr,
  isSubdomain,
  labels,
  portName,
  portNumber,
  qualifiedName,
} from "./formats.js";

const typeOf = (spec: Field): string => spec.at("type").text || "ClusterIP";
const isHeadless = (spec: Field): boolean =>
  (spec.at("clusterIP").text || spec.at("clusterIPs").children[0]?.text) === "None";

const namedIfSeveral: Check = (ports) => {
  if (ports.children.length > 1) each(inside("name", (name) => name.require("when there are several ports")))(ports);
};

function portsDifferIn(name: string): Check {
  return (ports) =>
    refuseRepeats(ports.children, `${name} and protocol`, (port) =>
      port.at(name).number ? `${port.at(name).number} ${port.at("protocol").text || "TCP"}` : "",
    );
}

const portsFitType: Check = (spec) => {
  const type = typeOf(spec);
  if (type !== "ExternalName" && !isHeadless(spec)) spec.at("ports").require("unless the Service is headless");
  if (type !== "ClusterIP") return;
  for (const port of spec.at("ports").children)
    if (port.at("nodePort").number) port.at("nodePort").forbid("when type is ClusterIP");
};

const addressFitsType: Check = (spec) => {
  const type = typeOf(spec);
  if (type === "ExternalName") {
    spec.at("externalName").require("when type is ExternalName");
    const isHost = textThat((name) => isSubdomain(name.replace(/\.$/, "")), "be a host name in lower case");
    isHost(spec.at("externalName"));
    for (const name of ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"])
      spec.at(name).forbid("when type is ExternalName");
  } else if (type !== "ClusterIP") spec.at("clusterIP").must(!isHeadless(spec), `not be None when type is ${type}`);
};

const loadBalancerFields: Check = (spec) => {
  if (typeOf(spec) === "LoadBalancer") return;
  for (const name of ["loadBalancerSourceRanges", "loadBalancerClass", "allocateLoadBalancerNodePorts"])
    spec.at(name).forbid("unless type is LoadBalancer");
};

const trafficPolicyFitsType: Check = (spec) => {
  const type = typeOf(spec);
  const policy = spec.at("externalTrafficPolicy");
  if (type === "ExternalName" || (type === "ClusterIP" && !spec.at("externalIPs").isSet))
    policy.forbid("unless the Service can be reached from outside the cluster");
  if (spec.at("healthCheckNodePort").number && !(type === "LoadBalancer" && policy.text === "Local"))
    spec.at("healthCheckNodePort").forbid("unless type is LoadBalancer and externalTrafficPolicy is Local");
};

/** Defaulting clears the settings unless the affinity is ClientIP. */
const affinityTimeout: Check = (spec) => {
  if (spec.at("sessionAffinity").text === "ClientIP")
    between(1, 86400)(spec.at("sessionAffinityConfig", "clientIP", "timeoutSeconds"));
};

const clusterIp = textThat((text) => text === "None" || ipVersionOf(text) !== 0, "be an IP address or None");

export const SERVICE_RULES: Rules = {
  Service: { spec: required },
  ServiceSpec: {
    type: oneOf("ClusterIP NodePort LoadBalancer ExternalName"),
    ports: [namedIfSeveral, uniqueIn("name"), portsDifferIn("port"), portsDifferIn("nodePort")],
    selector: labels,
    clusterIP: clusterIp,
    clusterIPs: [atMostItems(2), each(clusterIp)],
    externalIPs: each(required, ipAddress),
    ipFamilies: [uniqueValues, each(oneOf("IPv4 IPv6"))],
    ipFamilyPolicy: oneOf("SingleStack PreferDualStack RequireDualStack"),
    sessionAffinity: oneOf("None ClientIP"),
    externalTrafficPolicy: oneOf("Cluster Local"),
    internalTrafficPolicy: oneOf("Cluster Local"),
    loadBalancerClass: qualifiedName,
    loadBalancerSourceRanges: each(textThat((text) => isCidr(text.trim()), "be an address range such as 10.0.0.0/8")),
    self: [portsFitType, addressFitsType, loadBalancerFields, trafficPolicyFitsType, affinityTimeout],
  },
  ServicePort: {
    name: dnsLabel,
    port: [required, portNumber],
    targetPort: [between(0, 65535), portName],
    nodePort: between(0, 65535),
    protocol,
    appProtocol: qualifiedName,
  },
  EndpointSubset: { ports: namedIfSeveral, self: atLeastOneOf("addresses notReadyAddresses") },
  EndpointAddress: { ip: [required, ipAddress], hostname: dnsLabel },
  EndpointPort: { name: dnsLabel, port: [required, portNumber], protocol },
};

const addressesFitType: Check = (slice) => {
  const type = slice.at("addressType").text;
  if (type !== "IPv4" && type !== "IPv6") return;
  const isOfType = textThat((text) => `IPv${ipVersionOf(text)}` === type, `be an ${type} address`);
  each(inside("addresses", each(isOfType)))(slice.at("endpoints"));
};

export const ENDPOINT_SLICE_RULES: Rules = {
  EndpointSlice: { addressType: [required, oneOf("IPv4 IPv6 FQDN")], ports: uniqueIn("name"), self: addressesFitType },
  Endpoint: { addresses: required, hostname: dnsLabel },
  EndpointPort: { name: dnsLabel, protocol },
};
