// The objects that a name stands for, and the Kustomization or release that each comes from.

import type { Declared, Resource } from "../../../build/declared/model.js";
import { releasesOf } from "../../../build/helm/release.js";
import { withoutHashSuffix } from "../../../flux/kube-object.js";
import type { ObjectName } from "../../../report/terminal/inventory/list.js";
import type { Found } from "./path-uses.js";

/** What kubectl also takes for the kinds that people ask about most. */
const SHORT_NAMES = new Map(
  Object.entries({
    cm: "configmap",
    crd: "customresourcedefinition",
    deploy: "deployment",
    ds: "daemonset",
    hr: "helmrelease",
    ks: "kustomization",
    ns: "namespace",
    pvc: "persistentvolumeclaim",
    sa: "serviceaccount",
    sts: "statefulset",
    svc: "service",
  }),
);

/** Takes `Kind/namespace/name`, `Kind/name`, `namespace/name` and `name`, with the kind in any case or short. */
export function matcherFor(subject: string): (object: ObjectName) => boolean {
  const parts = subject.split("/").filter(Boolean);
  const [first = "", second] = parts;
  return ({ kind, namespace, name }) => {
    if (name !== parts.at(-1) || parts.length > 3) return false;
    const isKind = [first.toLowerCase(), SHORT_NAMES.get(first)].includes(kind.toLowerCase());
    return parts.length === 1 || (parts.length === 2 ? isKind || namespace === first : isKind && namespace === second);
  };
}

/** A generated ConfigMap or Secret is also known by the name that its generator gives. */
export function usesOfObjects(
  declared: Declared,
  among: readonly Resource[],
  matches: (object: ObjectName) => boolean,
): Found[] {
  return among
    .filter((object) => matches(object) || matches({ ...object, name: withoutHashSuffix(object.name) }))
    .flatMap((object): Found[] => {
      const { provenance } = object;
      const reader =
        "release" in provenance
          ? releasesOf(declared).get(provenance.release.key)
          : declared.owners.get(object.ownerId);
      const file = "built" in provenance ? provenance.built.origin : undefined;
      return reader ? [{ declared, reader, roles: [], file, objects: [object], notes: [] }] : [];
    });
}
