import type { Observation } from "../../plan/observation.js";
import { inEachPlan } from "../rule.js";
import { fluxVersionSites } from "./cluster-versions.js";

export const fluxUpgrade = inEachPlan(({ base, head, name }): Observation[] => {
  const [from, to] = [base?.flux, head.flux];
  if (!from || !to || from.text === to.text) return [];
  const message = (): string => `this change moves Flux from ${from.text} to ${to.text}`;
  const help = `run preflux upgrade --to ${to.text} on the base for the order of steps`;
  return [
    {
      rule: "flux-upgrade",
      subject: `Cluster ${name}`,
      cause: message(),
      message,
      help,
      sites: fluxVersionSites(head, ""),
    },
  ];
});
