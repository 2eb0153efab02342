// Which policies each ImageUpdateAutomation sees, and which files it updates.

import { type Declared, isUnknownText, type Resource } from "../../../build/declared/model.js";
import { refFrom } from "../../../build/declared/resource-index.js";
import { describeObject } from "../../../flux/kube-object.js";
import { objectAt, stringAt, valueAt } from "../../../lib/json.js";
import { editDistance, nearest } from "../../../lib/nearest.js";
import { clampPath, isWithin } from "../../../lib/paths.js";
import { listOf } from "../../../lib/phrases.js";
import type { Flaw } from "./markers.js";

export const IMAGE_GROUP = "image.toolkit.fluxcd.io";

export interface Automation {
  readonly declared: Declared;
  readonly object: Resource;
  /** The directory that it updates. Undefined if that is in another repository or branch, or is unknown. */
  readonly path: string | undefined;
}

export interface ImageAutomation {
  readonly automations: readonly Automation[];
  readonly policies: readonly { readonly declared: Declared; readonly object: Resource }[];
}

async function automationOf(declared: Declared, object: Resource): Promise<Automation> {
  const written = stringAt(object.body, "spec", "update", "path") ?? "";
  const ref = refFrom(object, valueAt(object.body, "spec", "sourceRef"), "GitRepository");
  const { relation } = await declared.sources.resolve(ref, { path: written, fetch: false });
  const branch = stringAt(object.body, "spec", "git", "checkout", "ref", "branch");
  const isHere = relation === "delivers" && (branch === undefined || branch === declared.sources.rootFollows?.value);
  return { declared, object, path: isHere && !isUnknownText(object, written) ? clampPath(written) : undefined };
}

/** One cluster often updates the files of all, so the clusters are taken together. */
export async function imageAutomationOf(clusters: readonly Declared[], needsPolicies = true): Promise<ImageAutomation> {
  const ofKind = (kind: string): ImageAutomation["policies"] =>
    clusters.flatMap((declared) => declared.index.ofKind(kind, IMAGE_GROUP).map((object) => ({ declared, object })));
  const automations = ofKind("ImageUpdateAutomation").map(({ declared, object }) => automationOf(declared, object));
  return { automations: await Promise.all(automations), policies: needsPolicies ? ofKind("ImagePolicy") : [] };
}

export function referenceTo({ namespace, name }: Resource): string {
  return `${namespace}:${name}`;
}

function sees({ declared, object }: Automation, policy: ImageAutomation["policies"][number]): boolean {
  const wanted = Object.entries(objectAt(object.body, "spec", "policySelector", "matchLabels") ?? {});
  return (
    declared === policy.declared &&
    object.namespace === policy.object.namespace &&
    wanted.every(([key, value]) => valueAt(policy.object.body, "metadata", "labels", key) === value)
  );
}

/** `mayBeElsewhere` says whether a policy that Git lacks may still exist. */
function missingPolicy(
  { policies }: ImageAutomation,
  reference: string,
  mayBeElsewhere: () => boolean,
): Flaw | undefined {
  if (policies.some(({ object }) => isUnknownText(object, referenceTo(object)))) return undefined;
  const name = reference.split(":")[1] ?? "";
  const near = nearest(
    name,
    policies.map(({ object }) => object.name),
  );
  const meant = policies.find(({ object }) => object.name === near)?.object;
  // web-2 is not a typo of web-1.
  const isSlip =
    near !== undefined && editDistance(near, name) <= 2 && near.replace(/\d/g, "") !== name.replace(/\d/g, "");
  if (near !== name && !isSlip && mayBeElsewhere()) return undefined;
  return {
    code: "policy",
    why: "no cluster has that ImagePolicy",
    help: meant ? `did you mean ${referenceTo(meant)}?` : "add the ImagePolicy, or remove the marker",
  };
}

/** Why no automation applies a policy to a file. With no automation in Git, Git does not show how images are updated. */
export function wiringFlaw(
  all: ImageAutomation,
  reference: string,
  file: string,
  mayBeElsewhere: () => boolean,
): (Flaw & { readonly by?: Resource }) | undefined {
  if (all.automations.every(({ path }) => path === undefined)) return undefined;
  const policies = all.policies.filter(({ object }) => referenceTo(object) === reference);
  if (!policies[0]) return missingPolicy(all, reference, mayBeElsewhere);
  const seeing = all.automations.filter((automation) => policies.some((policy) => sees(automation, policy)));
  if (!seeing[0]) {
    const help =
      "an automation sees only the policies in its own namespace and cluster that its policySelector selects";
    return { code: "unseen", why: `no ImageUpdateAutomation sees ${describeObject(policies[0].object)}`, help };
  }
  // A path that does not exist is reported for the automation.
  const mayUpdate = ({ path, declared }: Automation): boolean =>
    path === undefined || isWithin(file, path) || !pathExists(declared, path);
  if (seeing.some(mayUpdate)) return undefined;
  const paths = listOf([...new Set(seeing.map(({ path }) => `./${path}`))]);
  return {
    code: "path",
    why: `the file is outside the update path ${paths}`,
    help: "widen spec.update.path, or move the file",
    by: seeing[0].object,
  };
}

export function pathExists({ revision: { tree } }: Declared, path: string): boolean {
  return path === "" || tree.isDirectory(path) || tree.isFile(path);
}
