import { isIP } from "node:net";
import type { Field } from "../field.js";
import { between, type Check, textThat } from "./checks.js";

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const NAME_PART = /^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$/;
const ENDS = "with a letter or digit at each end";

export const isDnsLabel = (text: string): boolean => text.length <= 63 && DNS_LABEL.test(text);
export const isSubdomain = (text: string): boolean =>
  text.length <= 253 && text.split(".").every((part) => DNS_LABEL.test(part));
const isLabelValue = (text: string): boolean => text.length <= 63 && NAME_PART.test(text);

export function isQualifiedName(text: string): boolean {
  const [name = "", prefix, extra] = text.split("/").reverse();
  return extra === undefined && (prefix === undefined || isSubdomain(prefix)) && isLabelValue(name);
}

/** Kubernetes still accepts leading zeros in most addresses. */
export const ipVersionOf = (text: string): number => isIP(text.replace(/\b0+(?=\d+(\.|$))/g, ""));

export function isCidr(text: string): boolean {
  const [, address = "", bits] = /^(.*)\/(\d+)$/.exec(text) ?? [];
  const version = ipVersionOf(address);
  return version !== 0 && Number(bits) <= (version === 4 ? 32 : 128);
}

const LABEL_VALUE = `be at most 63 letters, digits, '-', '_' and '.', ${ENDS}`;
const QUALIFIED_NAME = `${LABEL_VALUE}, after an optional DNS name and '/'`;

export const dnsLabel: Check = textThat(isDnsLabel, `be at most 63 lower-case letters, digits and '-', ${ENDS}`);
export const startsWithLetter: Check = textThat((text) => !/^\d/.test(text), "start with a letter");
export const subdomain: Check = textThat(
  isSubdomain,
  `be at most 253 lower-case letters, digits, '-' and '.', ${ENDS} and around each '.'`,
);
export const qualifiedName: Check = textThat(isQualifiedName, QUALIFIED_NAME);
export const labelValue: Check = textThat(isLabelValue, LABEL_VALUE);
export const pathSegment: Check = textThat((text) => !/^\.\.?$|[/%]/.test(text), "not contain '/' or '%'");
export const ipAddress: Check = textThat((text) => ipVersionOf(text) !== 0, "be an IP address");
export const cidr: Check = textThat(isCidr, "be an address range such as 10.0.0.0/8");
export const absolutePath: Check = textThat((text) => text.startsWith("/"), "start with '/'");
export const noParentSteps: Check = textThat((text) => !text.split("/").includes(".."), "not contain '..'");
export const relativePath: Check = textThat(
  (text) => !text.startsWith("/") && !text.split("/").includes(".."),
  "be a relative path without '..'",
);
export const domainPrefixed: Check = textThat((text) => {
  const slash = text.indexOf("/");
  return slash > 0 && isSubdomain(text.slice(0, slash)) && /^[\w/\-.~%!$&'()*+,;=:]+$/.test(text.slice(slash + 1));
}, "be a domain and a path, such as example.com/name");

export const portNumber: Check = between(1, 65535);
export const portName: Check = textThat(
  (text) => text.length <= 15 && DNS_LABEL.test(text) && /[a-z]/.test(text) && !text.includes("--"),
  `be a name of at most 15 lower-case letters, digits and single '-', ${ENDS} and at least one letter`,
);
export const portNumberOrName: readonly Check[] = [portNumber, portName];

export const notNegativeQuantity: Check = (field) => field.must((field.quantity ?? 0) >= 0, "not be negative");
export const positiveQuantity: Check = (field) => field.must((field.quantity ?? 1) > 0, "be greater than zero");

/** The number in a count or a percentage. */
export const amountOf = (field: Field): number => field.number ?? Number.parseInt(field.text, 10);

export const countOrPercent: Check = (field) =>
  field.must(
    !field.isPresent || (field.number ?? -1) >= 0 || /^\d+%$/.test(field.text),
    "be a number that is not negative, without quotes, or a percentage such as 25%",
  );
export const atMost100Percent: Check = textThat((text) => !(Number.parseInt(text, 10) > 100), "be at most 100%");

const isDataKey = (text: string): boolean => text.length <= 253 && /^(?!\.$|\.\.)[\w.-]+$/.test(text);
const DATA_KEY = "be at most 253 letters, digits, '-', '_' and '.'";

export const dataKey: Check = textThat(isDataKey, DATA_KEY);

/** Checks every key of a map. `expectation` continues "it must". */
export function keysThat(holds: (key: string) => boolean, expectation: string): Check {
  return (map) => {
    for (const entry of map.children)
      if (!holds(String(entry.key)))
        entry.refuse(`has an invalid key ${entry.key} in ${map.label}: it must ${expectation}`, "Correct the key.");
  };
}

export const dataKeys: Check = keysThat(isDataKey, DATA_KEY);
export const annotationKeys: Check = keysThat((key) => isQualifiedName(key.toLowerCase()), QUALIFIED_NAME);

export const labels: Check = (map) => {
  for (const entry of map.children) {
    const refuse = (part: string, expectation: string): void =>
      entry.refuse(
        `has a label ${entry.key} in ${map.label} whose ${part} must ${expectation}`,
        `Correct the ${part}.`,
        "invalid-label",
      );
    if (!isQualifiedName(String(entry.key))) refuse("key", QUALIFIED_NAME);
    else entry.check(({ text }) => text === "" || isLabelValue(text) || refuse("value", LABEL_VALUE));
  }
};
