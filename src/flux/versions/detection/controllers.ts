import { lazy, unique } from "../../../lib/collections.js";
import { type FieldPath, listAt, stringAt, stringsAt } from "../../../lib/json.js";
import { compareMinors, minorOf, type Version, version } from "../../../lib/version.js";
import type { KubeObject } from "../../kube-object.js";
import { fluxKinds } from "../../tables/lifecycle.js";
import { fluxReleaseOf, fluxReleases, NEWEST_FLUX } from "../../tables/releases.js";
import { DEFAULT_COMPONENTS } from "./evidence.js";
import { exactVersion } from "./ranges.js";

export interface ControllerTag {
  readonly controller: string;
  readonly tag: string;
}

export interface ControllerDeployment extends ControllerTag {
  readonly object: KubeObject;
  readonly imagePath: FieldPath;
  readonly args: readonly string[];
}

export const controllerNames: () => readonly string[] = lazy(() => unique(fluxKinds().map((each) => each.controller)));

/** `source-controller` and `v1.5.0` from `mirror:5000/fluxcd/source-controller:v1.5.0@sha256:…`. */
export function splitImage(image: string): { name: string; tag: string } {
  const [name = "", tag = ""] = (image.split("@")[0]?.split("/").at(-1) ?? "").split(":");
  return { name, tag };
}

/** The Deployments of Flux's controllers, under any registry and name. */
export function controllerDeployments(objects: readonly KubeObject[]): ControllerDeployment[] {
  const containers = ["spec", "template", "spec", "containers"];
  return objects
    .filter(({ kind, group }) => kind === "Deployment" && group === "apps")
    .flatMap((object) =>
      listAt(object.body, ...containers).flatMap((container, index) => {
        const image = stringAt(container, "image") ?? "";
        const { name, tag } = splitImage(image);
        // Other projects have a helm-controller or a notification-controller too.
        const isFlux = /flux/i.test(`${image} ${object.namespace} ${partOf(object)}`);
        const isOwnName = (each: string): boolean =>
          name === each && (isFlux || (object.name === each && isKnownTag(each, tag)));
        const isRenamed = (each: string): boolean =>
          isFlux && (name.endsWith(`-${each}`) || (object.name === each && index === 0));
        const controller = controllerNames().find((each) => isOwnName(each) || isRenamed(each));
        const imagePath = [...containers, index, "image"];
        return controller ? [{ controller, tag, object, imagePath, args: stringsAt(container, "args") }] : [];
      }),
    );
}

export function partOf({ body }: KubeObject): string {
  return stringAt(body, "metadata", "labels", "app.kubernetes.io/part-of") ?? "";
}

function isKnownTag(controller: string, tag: string): boolean {
  return !tag.startsWith("v0.") && fluxReleases().some((release) => release.controllers[controller] === tag);
}

/** The Flux minors that an image can belong to; empty if its tag says nothing. */
function minorsOf({ controller, tag }: ControllerTag): string[] {
  const given = exactVersion(tag);
  const newest = exactVersion(fluxReleaseOf(null).controllers[controller]);
  if (!given || !newest) return [];
  // Each Flux minor has raised each controller's minor by one.
  const ahead = given.major === newest.major ? given.minor - newest.minor : 0;
  if (ahead > 0) return [`${NEWEST_FLUX.major}.${NEWEST_FLUX.minor + ahead}`];
  const tagged = fluxReleases().map((release) => ({ release, own: exactVersion(release.controllers[controller]) }));
  const exact = tagged.filter(({ own }) => own?.text === given.text);
  const found = exact.length > 0 ? exact : tagged.filter(({ own }) => own && compareMinors(own, given) === 0);
  return unique(found.map(({ release }) => minorOf(release.version)));
}

/** Whether an image is known to be from another minor than `flux`. */
export function isFromOtherMinor(image: ControllerTag, flux: Version): boolean {
  const minors = minorsOf(image);
  return minors.length > 0 && !minors.includes(minorOf(flux));
}

/** The Flux minor that the default controllers' image tags belong to, or the exact release if only one matches. */
export function fluxOfImages(images: readonly ControllerTag[]): Version | undefined {
  const telling = images.filter((image) => DEFAULT_COMPONENTS.includes(image.controller) && minorsOf(image).length > 0);
  const [first = [], ...rest] = telling.map(minorsOf);
  const minor = first.findLast((each) => rest.every((minors) => minors.includes(each)));
  if (!minor) return undefined;
  const releases = fluxReleases().filter(
    (release) =>
      minorOf(release.version) === minor &&
      telling.every(({ controller, tag }) => release.controllers[controller] === tag),
  );
  return releases.length === 1 && releases[0] ? releases[0].version : version(minor);
}
