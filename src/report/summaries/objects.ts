import { imageEdits } from "../../flux/images.js";
import type { KubeObject } from "../../flux/kube-object.js";
import { type JsonObject, sameJson, stringAt, valueAt } from "../../lib/json.js";
import { withoutTokens } from "../findings/hide.js";
import type { ImageChange, ObjectSummary } from "../report.js";
import { crdChange } from "./crds.js";
import { newRights } from "./rights.js";

const ROLLED_OUT = ["Deployment", "StatefulSet", "DaemonSet"];

/** Takes the objects as they are applied, since a label that a diff leaves out restarts pods too. */
export function restartsPods(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  if (!before || after?.group !== "apps" || !ROLLED_OUT.includes(after.kind)) return false;
  const { spec } = after.body;
  const isStopped = [before.body.spec, spec].some((each) => valueAt(each, "replicas") === 0);
  const waits = valueAt(spec, "paused") === true || stringAt(spec, "updateStrategy", "type") === "OnDelete";
  return !isStopped && !waits && !sameJson(valueAt(before.body, "spec", "template"), valueAt(spec, "template"));
}

export function shownImage({ before, after }: ImageChange): ImageChange {
  return { before: before && withoutTokens(before), after: after && withoutTokens(after) };
}

/** `before` and `after` have tokens in place of secrets. */
export function summaryOfBodies(
  before: JsonObject | undefined,
  after: JsonObject | undefined,
): Pick<ObjectSummary, "images" | "rights" | "crd"> {
  const rights = newRights(before, after).map(withoutTokens);
  const isCrd = stringAt(after ?? before, "kind") === "CustomResourceDefinition";
  return {
    images: imageEdits(before, after).map(shownImage),
    ...(rights.length > 0 && { rights }),
    ...(isCrd && { crd: crdChange(before, after) }),
  };
}
