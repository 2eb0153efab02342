// The part of patch-matches-nothing that is about a patch which misnames a container, and so adds a second one.

import type { Resource } from "../../../build/declared/model.js";
import { assignments } from "../../../build/origins/assignments.js";
import { imageName } from "../../../build/origins/images.js";
import { describeObject } from "../../../flux/kube-object.js";
import { type Json, objectAt, stringAt } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import { containersOf } from "../../shared/containers.js";

/** A real second container of the same image needs its own command, or at least its own settings and a distinct name. */
function wasMeantFor(added: Json, existing: Json, isOnlyOther: boolean): boolean {
  const [name = "", other = ""] = [added, existing].map((each) => stringAt(each, "name"));
  const [image, otherImage] = [added, existing].map((each) => imageName(stringAt(each, "image") ?? ""));
  const fields = Object.keys(objectAt(added) ?? {});
  const isSlip = nearest(name, [other]) !== undefined && name.replace(/\d/g, "") !== other.replace(/\d/g, "");
  if (!image) return isSlip || isOnlyOther;
  if (fields.includes("command") || fields.includes("args")) return false;
  return (
    (image === otherImage && isSlip) ||
    ((image === otherImage || isSlip) && fields.every((field) => /^(name|image\w*|resources)$/.test(field)))
  );
}

export function misnamedContainers(object: Resource): ProblemDetails[] {
  const containers = containersOf(object);
  return containers.flatMap(([path, container]) => {
    const name = stringAt(container, "name");
    const beside = containers.filter(([at, other]) => other !== container && at.at(-2) === path.at(-2));
    const [meantAt, meant] = beside.find(([, other]) => wasMeantFor(container, other, beside.length === 1)) ?? [];
    if (!meantAt) return [];
    const namers = (at: typeof path): string[] =>
      assignments({ object, path: [...at, "name"] }).flatMap(({ by, value }) =>
        value === stringAt(object.body, ...at, "name") ? by : [],
      );
    const [own, others] = [namers(path), namers(meantAt)];
    if (own.length === 0 || own.includes("manifest") || !others.includes("manifest")) return [];
    return {
      subject: object,
      object,
      detail: `container ${name}`,
      message: `the patch names a container ${name} that ${describeObject(object)} does not have, so kustomize adds it as a second one`,
      help: `did you mean ${stringAt(meant, "name")}?`,
      locations: [{ object, path: [...path, "name"], label: "matches no container" }],
    };
  });
}
