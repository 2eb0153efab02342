import { expect } from "vitest";
import { bootstrap, configMap, kustomization, object, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

export const PROTECTED = { annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } };

export const namespace = (name, metadata?) => object("v1", "Namespace", name, { metadata });

export function claim(id, metadata?, spec = {}) {
  const defaults = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "5Gi" } } };
  return object("v1", "PersistentVolumeClaim", id, { metadata, spec: { ...defaults, ...spec } });
}

/** A Kustomization of the directory of its own name, applied by the root. `rest` goes into its spec. */
export function unit(name, objects, spec = {}) {
  return {
    [`clusters/production/${name}.yaml`]: yaml(kustomization(name, `./${name}`, spec)),
    [`${name}/objects.yaml`]: yaml(configMap(`default/${name}-anchor`, {}), ...objects),
  };
}

/** The report on writing `change` over a bootstrapped cluster that has `files`. */
export function review(files, change, { flux = "2.6.4", ...options } = {}) {
  return createRepository({ ...bootstrap("production", flux), ...files })
    .write(change)
    .check(options);
}

/** `["warning data-loss"]`: every finding, so that a stray one fails the test. */
export const rulesOf = (report) => report.findings.map(({ severity, rule }) => `${severity} ${rule}`);

/** The same without notices. */
export const alarmsOf = (report) => rulesOf(report).filter((each) => !each.startsWith("notice"));

/** Asserts that each pattern matches an error or warning, as `severity rule: message`, and that there is no other. */
export function expectAlarms({ findings }, ...patterns) {
  const found = findings.flatMap(({ severity, rule, message }) =>
    severity === "notice" ? [] : `${severity} ${rule}: ${message}`,
  );
  expect(
    patterns.filter((pattern) => !found.some((each) => pattern.test(each))),
    found.join("\n"),
  ).toEqual([]);
  expect(found.filter((each) => !patterns.some((pattern) => pattern.test(each)))).toEqual([]);
}
