import { exactlyOneOf, notNegative, oneOf, type Rules, required, type StructRules, uniqueIn } from "./checks.js";
import { dnsLabel, subdomain } from "./formats.js";

const REQUEST: StructRules = {
  deviceClassName: [required, subdomain],
  allocationMode: oneOf("ExactCount All"),
  count: notNegative,
};

export const DEVICE_RULES: Rules = {
  DeviceClaim: { requests: uniqueIn("name") },
  DeviceRequest: {
    name: [required, dnsLabel],
    firstAvailable: uniqueIn("name"),
    self: exactlyOneOf("exactly firstAvailable"),
  },
  ExactDeviceRequest: REQUEST,
  DeviceSubRequest: { ...REQUEST, name: [required, dnsLabel] },
};
