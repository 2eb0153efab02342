import { nameLocation } from "../../build/declared/locations.js";
import { objectKey } from "../../build/declared/resource-index.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { append } from "../examples/edits.js";
import { configMap, ROOT_SETTINGS } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { failure } from "./not-running/explain.js";

export default defineRule({
  id: "not-running",
  category: "Will not take effect",
  severity: "warning",
  summary: "The cluster shows that a Kustomization, release or source is failing or behind",
  why: "Flux keeps what it last applied running, so nothing looks wrong while merged changes pile up behind the failure.",
  firesWhen:
    "With `--context` and `--all`: Flux reports an object as not ready. A notice when a change passes through it, since the change may be the fix. `preflux audit` makes a failure an error, and also reports what is behind.",
  safeWay: "Remove the cause, and run the `flux reconcile` command that the finding gives.",
  examples: {
    invalid: {
      inCluster: "Kustomization apps is failing",
      at: "clusters/production/apps.yaml:3",
      names: "flux-system/apps",
    },
    valid: {
      when: "when a change does not pass through it",
      instead: [append(ROOT_SETTINGS, ...configMap("name: settings, namespace: flux-system", "mode: fast"))],
    },
  },
  plan({ head, objects, releases }, { everything }) {
    const { live } = head.facts;
    if (!live) return [];
    const touched = new Set([
      ...[...objects.changes.values()].flatMap(({ before, after }) => (after ?? before)?.ownerId ?? []),
      ...releases.map(({ object }) => object.key),
    ]);
    return [...live.statuses.values()].flatMap((status): ProblemDetails | [] => {
      const key = objectKey({ ...status, target: "" });
      // `suspended` and `release-stalled` report those.
      if (!status.failure || status.isSuspended || status.stalled || !(everything || touched.has(key))) return [];
      const object = head.index.get(key);
      const explanation = object && failure(head, object, status);
      if (!explanation) return [];
      const { message, help, notes } = explanation;
      const severity = everything ? "warning" : "notice";
      return { severity, subject: object, message, help, notes, locations: [nameLocation(object, "not ready")] };
    });
  },
});
