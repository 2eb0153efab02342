import { isFluxKustomization, isHelmRelease } from "../../flux/kube-object.js";
import { controllerOf } from "../../flux/tables/lifecycle.js";
import { objectAt, stringAt } from "../../lib/json.js";
import { type Declared, isUnknownText, type Resource, type ResourceId } from "./model.js";

export const DEFAULT_ACCOUNT = "--default-service-account";

/** The ServiceAccount that Flux impersonates for a Kustomization or HelmRelease. */
export interface Account extends ResourceId {
  /** The Kustomization or HelmRelease. */
  readonly user: Resource;
  /** It names none, so the controller's flag decides. */
  readonly isDefault: boolean;
}

/** Undefined if Flux uses its own rights or a kubeconfig's, and if the account is not known. */
export function accountOf({ install, owners }: Declared, user: Resource | undefined): Account | undefined {
  if (!user || !(isFluxKustomization(user) || isHelmRelease(user)) || user.namespace === null) return undefined;
  if (objectAt(user.body, "spec", "kubeConfig") || owners.get(user.ownerId)?.isUnseen) return undefined;
  const { target, namespace } = user;
  const own = stringAt(user.body, "spec", "serviceAccountName");
  // The flags of another cluster's controllers are not known.
  const controller = target === "" && controllerOf(user.group, user.kind);
  const name = own || (controller && install.flagValue(controller, DEFAULT_ACCOUNT));
  if (!name || isUnknownText(user, namespace + name) || name.includes("${")) return undefined;
  return { target, kind: "ServiceAccount", namespace, name, user, isDefault: !own };
}
