// Whether Helm sends a release's objects with server-side apply.

import { unknownTestOf } from "../../build/declared/model.js";
import { type Release, releasesOf } from "../../build/helm/release.js";
import { type RenderedRelease, renderAfresh } from "../../build/helm/rendered-release.js";
import { appliedObjects } from "../../build/helm/rendering/resources.js";
import type { ApplyMethod } from "../../flux/api/kubernetes/apply-method.js";
import { candidateMinors } from "../../flux/api/serving/built-in.js";
import { stringAt, valueAt } from "../../lib/json.js";
import type { Context } from "../rule.js";

export interface ChosenMethod {
  readonly method: ApplyMethod;
  /** Set if Git does not show the method: what happens if the other one is used. */
  readonly caveat?: string;
}

const CLIENT_SIDE: ChosenMethod = { method: "helm-client-side" };
const SERVER_SIDE: ChosenMethod = { method: "helm-server-side" };

function installsServerSide({ declared, spec }: Release): boolean {
  const byDefault = !declared.install.featureGate("helm-controller", "UseHelm3Defaults");
  return declared.behaviours.embedsHelm4 && (valueAt(spec, "install", "serverSideApply") ?? byDefault) === true;
}

/** The method that an upgrade is told to use. With `auto`, the default, it keeps the release's last one. */
function forcedMethod({ spec }: Release): ChosenMethod | undefined {
  const setting = stringAt(spec, "upgrade", "serverSideApply");
  return setting === "enabled" ? SERVER_SIDE : setting === "disabled" ? CLIENT_SIDE : undefined;
}

/** A release that runs with objects which server-side apply refuses must have been applied the other way. */
async function needsClientSide(release: Release, { workspace }: Context): Promise<boolean> {
  const { render } = await renderAfresh(workspace, release);
  const { validateBuiltIn } = await import("../../flux/api/kubernetes/validate.js");
  const minors = candidateMinors(release.declared.flux, release.declared.kube);
  return (render ? appliedObjects(render) : []).some(
    (object) =>
      object.role === "resource" &&
      validateBuiltIn(object, minors, unknownTestOf(object)).some(
        ({ code }) => code === "unknown-field" || code === "duplicate-key",
      ),
  );
}

/** A release keeps the method of the Flux that installed it, so without a base the more lenient one is assumed. */
export async function helmApplyMethod({ release }: RenderedRelease, context: Context): Promise<ChosenMethod> {
  if (!release.declared.behaviours.embedsHelm4) return CLIENT_SIDE;
  const old = context.before && releasesOf(context.before.declared).get(release.object.key);
  if (context.before && !old) return installsServerSide(release) ? SERVER_SIDE : CLIENT_SIDE;
  const forced = forcedMethod(release) ?? (old && forcedMethod(old));
  if (forced) return forced;
  if (!installsServerSide(old ?? release)) return CLIENT_SIDE;
  if (!old || (await needsClientSide(old, context)))
    return { ...CLIENT_SIDE, caveat: "if Flux 2.8 or later installed the release, Helm fails on this instead" };
  return {
    ...SERVER_SIDE,
    caveat:
      "only server-side apply refuses this; if a Flux before 2.8 installed the release, say so with upgrade.serverSideApply: disabled",
  };
}
