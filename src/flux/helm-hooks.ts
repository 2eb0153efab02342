import { stringAt } from "../lib/json.js";
import type { KubeObject } from "./kube-object.js";

export type HelmRun = "install" | "upgrade" | "uninstall";

const EVENTS: Readonly<Record<HelmRun, RegExp>> = {
  // Tests are rendered only for a release that runs them.
  install: /^((pre|post)-install|test(-success)?)$/,
  upgrade: /^((pre|post)-upgrade|test(-success)?)$/,
  uninstall: /^(pre|post)-delete$/,
};

/** `pre-install`, `pre-upgrade`: the events at which Helm applies a hook. */
export function hookEventsOf({ body }: KubeObject): string[] {
  const events = stringAt(body, "metadata", "annotations", "helm.sh/hook")?.split(",") ?? [];
  return events.map((event) => event.trim().toLowerCase());
}

export function isHookOf(run: HelmRun, object: KubeObject): boolean {
  return hookEventsOf(object).some((event) => EVENTS[run].test(event));
}
