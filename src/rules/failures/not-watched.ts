import { nameLocation, type ProblemLocation } from "../../build/declared/locations.js";
import { type Declared, isUnknownText, type Resource } from "../../build/declared/model.js";
import { matchesSelector } from "../../build/kustomize/patch-target.js";
import { referencesIn } from "../../build/references/references.js";
import { describeObject, isFluxKustomization, listObjects } from "../../flux/kube-object.js";
import { controllerOf, fluxKinds } from "../../flux/tables/lifecycle.js";
import type { Watch } from "../../flux/versions/detection/watches.js";
import { uniqueBy } from "../../lib/collections.js";
import { objectAt, stringAt } from "../../lib/json.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { append, replace } from "../examples/edits.js";
import { COMPONENTS, RELEASE } from "../examples/repository.js";
import { type ClusterContext, defineRule } from "../rule.js";
import { checkedResources, hasUnseenOwner, unreadOwner } from "../shared/checked-resources.js";

interface Reason {
  readonly why: string;
  readonly help: string;
  readonly location: ProblemLocation;
}

function outsideNamespaces(object: Resource, controller: string, watches: readonly Watch[]): Reason {
  const namespace = watches[0]?.namespace;
  return {
    why: `${controller} runs with --watch-all-namespaces=false, and sees only ${namespace}`,
    help: `move it to ${namespace}, and use targetNamespace for what it deploys`,
    location: {
      object,
      path: ["metadata", stringAt(object.body, "metadata", "namespace") ? "namespace" : "name"],
      label: "not watched",
    },
  };
}

function outsideShards(object: Resource, controller: string, watches: readonly Watch[]): Reason {
  const selectors = watches.map(({ selector }) => selector).join("; ");
  const key = Object.keys(objectAt(object.body, "metadata", "labels") ?? {}).find((each) => selectors.includes(each));
  return {
    why: `its labels match the --watch-label-selector of no ${controller} (${selectors})`,
    help: "give it the label of an existing shard, or add the shard",
    location: key
      ? { object, path: ["metadata", "labels", key], label: "no such shard" }
      : nameLocation(object, "in no shard"),
  };
}

function behindGate(declared: Declared, object: Resource, controller: string): Reason | undefined {
  const { install } = declared;
  const source = referencesIn(declared, object).find(
    ({ role, ref }) => role === "input" && ref.kind === "ExternalArtifact",
  );
  if (!source || install.featureGate(controller, "ExternalArtifact") !== false) return undefined;
  return {
    why: `it reads an ExternalArtifact, and ${controller} has the feature gate ExternalArtifact off`,
    help: `run ${controller} with --feature-gates=ExternalArtifact=true`,
    location: { object, path: [...source.path, "kind"], label: "needs the feature gate" },
  };
}

function reasonFor(declared: Declared, object: Resource): Reason | undefined {
  const controller = controllerOf(object.group, object.kind);
  if (!controller || object.target !== "" || object.namespace === null || hasUnseenOwner(declared, object))
    return undefined;
  const labels = objectAt(object.body, "metadata", "labels");
  const watches = declared.install.watchesOf(controller);
  const isUnknown =
    isUnknownText(object, JSON.stringify([object.namespace, labels])) || JSON.stringify(watches).includes("${");
  if (watches.length === 0 || isUnknown) return undefined;
  const inNamespace = watches.filter(({ namespace }) => (namespace ?? object.namespace) === object.namespace);
  if (inNamespace.length === 0) return outsideNamespaces(object, controller, watches);
  // Flux adds labels of its own, and a shard may be installed by something that was not built.
  const mayMatch = ({ selector }: Watch): boolean =>
    selector.includes("toolkit.fluxcd.io/") || matchesSelector(selector, labels);
  if (!inNamespace.some(mayMatch) && !unreadOwner(declared)) return outsideShards(object, controller, inNamespace);
  return behindGate(declared, object, controller);
}

/** The objects of the controllers whose flags the change edits. */
function underEditedControllers({ declared, before }: ClusterContext): Resource[] {
  const flagsOf = ({ install }: Declared, controller: string): string =>
    JSON.stringify([install.watchesOf(controller), install.featureGate(controller, "ExternalArtifact")]);
  return fluxKinds()
    .filter(({ controller }) => before && flagsOf(before.declared, controller) !== flagsOf(declared, controller))
    .flatMap(({ group, kind }) => declared.index.ofKind(kind, group));
}

function notWatched(object: Resource, { why, help, location }: Reason): ProblemDetails {
  return {
    subject: object,
    cause: why,
    message: (subjects) => `Flux will not reconcile ${listObjects(subjects)}: ${why}`,
    help,
    notes: [`the API server accepts ${describeObject(object)}, and it never becomes ready`],
    locations: [location],
    object,
    stops: isFluxKustomization(object) ? object.key : undefined,
    isFatal: true,
  };
}

const shardedController = append(
  COMPONENTS,
  "---",
  "apiVersion: apps/v1",
  "kind: Deployment",
  "metadata: { name: helm-controller, namespace: flux-system }",
  "spec:",
  "  selector: { matchLabels: { app: helm-controller } }",
  "  template:",
  "    metadata: { labels: { app: helm-controller } }",
  "    spec:",
  "      containers:",
  "        - name: manager",
  "          image: ghcr.io/fluxcd/helm-controller:v1.3.0",
  '          args: ["--watch-label-selector=!sharding.fluxcd.io/key"]',
);

export default defineRule({
  id: "not-watched",
  category: "Will fail",
  severity: "error",
  summary: "No controller reconciles a Flux object",
  why: "The API server accepts the object. It then gets no status and no event, so nothing says why it does nothing.",
  firesWhen:
    "The object is outside the namespace of a controller that has `--watch-all-namespaces=false`, its labels match the `--watch-label-selector` of no shard, or it needs a feature gate that is switched off.",
  safeWay: "Move or label the object, or change the controller's flags in an earlier merge.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      merged: [shardedController],
      change: [replace(RELEASE, "metadata:", "metadata:", "  labels: { sharding.fluxcd.io/key: shard1 }")],
      at: "apps/web.yaml:4",
      names: "HelmRelease apps/web",
    },
    valid: {
      when: "with another label",
      instead: [replace(RELEASE, "metadata:", "metadata:", "  labels: { team: shop }")],
    },
  },
  async cluster(context) {
    const changed = [
      ...(await checkedResources(context)).map(({ after }) => after),
      ...context.releases.map(({ object }) => object),
    ];
    return uniqueBy([...changed, ...underEditedControllers(context)], ({ key }) => key).flatMap((object) => {
      const reason = reasonFor(context.declared, object);
      return reason ? notWatched(object, reason) : [];
    });
  },
});
