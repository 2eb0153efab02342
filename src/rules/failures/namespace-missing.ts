import { type ProblemLocation, specLocation } from "../../build/declared/locations.js";
import { isLeftAlone } from "../../build/declared/markers.js";
import { bodyBeforeSubstitution, hasOwnObjects, type Resource } from "../../build/declared/model.js";
import { describeObject } from "../../flux/kube-object.js";
import { isNamespacedCustomKind } from "../../flux/tables/namespaced-custom-kinds.js";
import { stringAt } from "../../lib/json.js";
import { rejected } from "../../plan/problem.js";
import { append } from "../examples/edits.js";
import { APPS, CLAIM, configMap } from "../examples/repository.js";
import { defineRule } from "../rule.js";

function namespaceLocation(object: Resource): ProblemLocation {
  const field = stringAt(bodyBeforeSubstitution(object), "metadata", "namespace") ? "namespace" : "name";
  return { object, path: ["metadata", field], label: "no namespace" };
}

export default defineRule({
  id: "namespace-missing",
  category: "Will fail",
  severity: "error",
  summary: "A namespaced object is applied without a namespace",
  why: "Flux has no default namespace. The build passes, and the apply fails with `namespace not specified`.",
  firesWhen:
    "A Kustomization applies an object of a kind known to be namespaced, without one. Those are the kinds of Kubernetes and Flux, of a CRD in Git, and of widely used operators such as cert-manager.",
  safeWay: "Set `metadata.namespace`, `namespace` in the kustomization file, or `targetNamespace`.",
  headline: "Will fail",
  examples: {
    invalid: {
      change: [append(APPS, ...configMap("name: settings", "mode: fast"))],
      at: "clusters/production/apps.yaml:12",
      names: "ConfigMap settings",
    },
    valid: {
      when: "where the kustomization file supplies it",
      instead: [append(CLAIM, ...configMap("name: settings", "mode: fast"))],
    },
  },
  owner(owner, { declared: { api } }) {
    const isNamespaced = ({ group, kind }: Resource): boolean => {
      const scope = api.scopeOf(group, kind);
      return scope ? scope === "namespaced" : isNamespacedCustomKind(group, kind);
    };
    const lacksNamespace = (object: Resource): boolean =>
      object.namespace === null && !isLeftAlone(object) && isNamespaced(object);
    const objects = owner.isUnseen || !hasOwnObjects(owner) ? [] : owner.objects.filter(lacksNamespace);
    // When many lack one, the namespace was meant to be set for all of them at once.
    const isShared = objects.length > 1;
    return objects.map((object) => ({
      ...rejected(object),
      cause: isShared ? owner.id : undefined,
      message: `${describeObject(object)} has no namespace, and Flux has no default, so ${describeObject(owner)} fails`,
      help: "set metadata.namespace, or targetNamespace on the Kustomization",
      notes: [`Flux will log: ${object.kind}/${object.name} namespace not specified`],
      locations: [
        namespaceLocation(object),
        ...(isShared ? specLocation(owner, ["path"], "sets no targetNamespace") : []),
      ],
    }));
  },
});
