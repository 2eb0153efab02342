import { expect } from "vitest";
import { type FixOptions, fix } from "../../src/app/commands/fix/fix.js";
import type { TestRepository } from "../support/repository.js";

export const HELM = "helm.toolkit.fluxcd.io";

export function fixIn(repository: TestRepository, options: FixOptions = {}) {
  return fix({ repo: repository.root, offline: true, ...options });
}

/** Fixes, and shows that a second run has nothing to do. */
export async function fixOnce(repository: TestRepository, options: FixOptions = {}) {
  const result = await fixIn(repository, options);
  expect((await fixIn(repository, options)).files).toEqual([]);
  return result;
}

export const reasonsOf = ({ notFixed }) => notFixed.map(({ finding, reason }) => `${finding.rule}: ${reason}`);
export const notesOf = ({ fixes }) => fixes.flatMap(({ notes }) => notes).join("\n");

/** A release of charts/web, written by hand. */
export const release = (version: string, name = "web", chartSpec = "") => `# The shop
apiVersion: ${HELM}/${version} # keep
kind: HelmRelease
metadata:
  name: ${name}
  namespace: apps
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/web
${chartSpec}      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
`;
