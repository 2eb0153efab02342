import { BlockList } from "node:net";
import {
  atLeastOneOf,
  atMostItems,
  atMostOneOf,
  before,
  between,
  type Check,
  each,
  exactlyOneOf,
  ifSet,
  inside,
  notEmpty,
  oneOf,
  onlyWhen,
  type Rules,
  required,
  textThat,
} from "./checks.js";
import { protocol } from "./containers.js";
import {
  absolutePath,
  cidr,
  dnsLabel,
  domainPrefixed,
  ipVersionOf,
  isCidr,
  isSubdomain,
  pathSegment,
  portName,
  portNumber,
  portNumberOrName,
  startsWithLetter,
  subdomain,
} from "./formats.js";

const host = textThat(
  (text) => isSubdomain(text.replace(/^\*\./, "")),
  "be a host name in lower case, with no scheme or port, and with '*.' only at its start",
);

const pathFitsType: Check = (entry) => {
  const path = entry.at("path");
  const type = entry.at("pathType").text;
  absolutePath(path);
  if (type !== "Exact" && type !== "Prefix") return;
  path.require(`when pathType is ${type}`);
  path.must(!/\/\/|\/\.\.?(\/|$)|%2[fF]/.test(path.text), "not contain '//', '%2F' or a '.' or '..' segment");
};

const portNameOrNumber: Check = (port) => {
  const count = Number(port.at("name").isSet) + Number(Boolean(port.at("number").number));
  port.must(count === 1, "have either a name or a number");
};

const endPortFitsPort: Check = (entry) => {
  const end = entry.at("endPort");
  if (end.isSet)
    end.must((entry.at("port").number ?? Infinity) <= (end.number ?? 0), "follow a numeric port that is not above it");
};

const exceptionsLieInside: Check = (block) => {
  const outer = block.at("cidr").text;
  // Node does not read addresses with leading zeros.
  const isPlain = (text: string): boolean => isCidr(text) && !/\b0\d/.test(text);
  if (!isPlain(outer)) return;
  const [address = "", bits] = outer.split("/");
  const family = ipVersionOf(address) === 4 ? "ipv4" : "ipv6";
  const range = new BlockList();
  range.addSubnet(address, Number(bits), family);
  for (const exception of block.at("except").children.filter(({ text }) => isPlain(text))) {
    const [inner = "", innerBits] = exception.text.split("/");
    exception.must(range.check(inner, family) && Number(innerBits) > Number(bits), "be a smaller range inside cidr");
  }
};

export const NETWORKING_RULES: Rules = {
  Ingress: { spec: required },
  IngressSpec: { ingressClassName: [notEmpty, subdomain], self: atLeastOneOf("rules defaultBackend") },
  IngressRule: { host: [host, textThat((text) => ipVersionOf(text) === 0, "be a host name, not an IP address")] },
  IngressTLS: { hosts: each(required, host), secretName: subdomain },
  HTTPIngressRuleValue: { paths: required },
  HTTPIngressPath: {
    pathType: [required, oneOf("Exact Prefix ImplementationSpecific")],
    backend: required,
    self: pathFitsType,
  },
  IngressBackend: {
    resource: ifSet(inside("kind", required), inside("name", required)),
    self: exactlyOneOf("service resource"),
  },
  IngressServiceBackend: { name: [required, dnsLabel, before(36, startsWithLetter)], port: portNameOrNumber },
  ServiceBackendPort: { name: portName, number: between(0, 65535) },
  IngressClass: { spec: required },
  IngressClassSpec: { controller: [required, domainPrefixed] },
  IngressClassParametersReference: {
    apiGroup: subdomain,
    kind: [required, pathSegment],
    name: [required, pathSegment],
    scope: oneOf("Cluster Namespace"),
    self: onlyWhen("scope", "Namespace", "namespace"),
  },
  NetworkPolicySpec: { policyTypes: [atMostItems(2), each(required, oneOf("Ingress Egress"))] },
  NetworkPolicyPort: {
    protocol: [notEmpty, protocol],
    port: [notEmpty, ...portNumberOrName],
    endPort: portNumber,
    self: endPortFitsPort,
  },
  NetworkPolicyPeer: {
    self: [
      atLeastOneOf("podSelector namespaceSelector ipBlock"),
      atMostOneOf("ipBlock podSelector"),
      atMostOneOf("ipBlock namespaceSelector"),
    ],
  },
  IPBlock: { cidr: [required, cidr], except: each(required, cidr), self: exceptionsLieInside },
};
