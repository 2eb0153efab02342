// The part of patch-matches-nothing that is about entries of `images`.

import { bodyBeforeSubstitution, type Owner } from "../../../build/declared/model.js";
import { patchesOf } from "../../../build/kustomize/patches.js";
import { originOfImage } from "../../../build/origins/assignments.js";
import {
  containerImagesIn,
  type ImageEntry,
  imageEntriesOf,
  imageName,
  nameAfter,
} from "../../../build/origins/images.js";
import { spanOfOrigin } from "../../../build/origins/locate.js";
import { isHelmRelease } from "../../../flux/kube-object.js";
import { lazy, unique } from "../../../lib/collections.js";
import { documentsOf, textOf } from "../../../lib/files/span.js";
import type { Json } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { isBootstrapFile } from "../../../lib/paths.js";
import { namedSubject, type ProblemDetails } from "../../../plan/problem.js";
import type { Context } from "../../rule.js";

/** kustomize reads a name as a pattern. One that uses that, or holds a variable, is left alone. */
export function isPlainImageName(name: string): boolean {
  return /^[\w./:@-]+$/.test(name);
}

export function imageNamesIn(bodies: readonly Json[]): string[] {
  return unique(bodies.flatMap(containerImagesIn).map(([, image]) => imageName(image)));
}

function imagesOf({ objects }: Owner): string[] {
  return imageNamesIn(objects.map(bodyBeforeSubstitution));
}

/** For an entry whose result is not in the output: whether it may have matched before something else rewrote the image. */
function mayHaveMatched({ inputs, state }: Owner, { name, layer, index }: ImageEntry): boolean {
  // `configurations` and transformers can make kustomize look for images in other fields.
  if (
    !inputs ||
    state !== "built" ||
    inputs.layers.some(({ content }) => content.configurations ?? content.transformers)
  )
    return true;
  const entries = imageEntriesOf(inputs);
  const earlier = entries.slice(
    0,
    entries.findIndex((each) => each.layer === layer && each.index === index),
  );
  const wanted = imageName(name);
  if (
    earlier.some(({ entry }) => nameAfter(entry) === wanted) ||
    patchesOf(inputs).some(({ text }) => text.includes(wanted))
  )
    return true;
  // Flux merges its own entry with that of the top kustomization file, so that one renames nothing first.
  if (earlier.some((each) => each.name === name && each.layer !== layer && !each.layer?.isTop)) return false;
  const manifests = inputs.request.artifact.tree.entries(inputs.layers.flatMap((each) => each.manifests));
  return manifests.some(([path, file]) => {
    if (isBootstrapFile(path) && !/^kind: *Deployment/m.test(textOf(file))) return true;
    return (
      textOf(file).includes(wanted) &&
      imageNamesIn(documentsOf(file, "kustomize").map(({ value }) => value)).includes(wanted)
    );
  });
}

function helpFor(owner: Owner, { name }: ImageEntry): string {
  const entries = owner.inputs ? imageEntriesOf(owner.inputs) : [];
  const renamed = entries.find((each) => each.name === name && imagesOf(owner).includes(nameAfter(each.entry)));
  if (renamed) return `an earlier entry renames the image: use the name ${nameAfter(renamed.entry)}`;
  const meant =
    nearest(name, imagesOf(owner)) ??
    imagesOf(owner).find((each) => each.endsWith(`/${name}`) || name.endsWith(`/${each}`));
  if (meant) return `did you mean ${meant}?`;
  return owner.objects.some(isHelmRelease)
    ? "images changes only containers in manifests; set a chart's image in its values, or under postRenderers"
    : "correct the name, or remove the entry";
}

/** An entry that several builds share only has to match in one of them. */
export function unmatchedImages(owner: Owner, { allDeclared }: Context): ProblemDetails[] {
  const images = lazy(() => imagesOf(owner));
  const lineOf = (each: Owner, image: ImageEntry): string => {
    const origin = originOfImage(image, each.manifest, "name");
    return `${origin?.file.repoPath}:${origin?.field?.key.line}`;
  };
  return (owner.inputs ? imageEntriesOf(owner.inputs) : []).flatMap((image): ProblemDetails | [] => {
    const { name, entry } = image;
    if (!isPlainImageName(name) || images().includes(nameAfter(entry)) || mayHaveMatched(owner, image)) return [];
    const matchesIn = (other: Owner): boolean =>
      (other.inputs ? imageEntriesOf(other.inputs) : []).some(
        (each) =>
          each.name === name &&
          lineOf(other, each) === lineOf(owner, image) &&
          (imagesOf(other).includes(nameAfter(entry)) || mayHaveMatched(other, each)),
      );
    const origin = originOfImage(image, owner.manifest, "name");
    if (!origin || allDeclared.some(({ owners }) => [...owners.values()].some(matchesIn))) return [];
    return {
      subject: namedSubject("", `image ${name}`),
      message: () => `the images entry for ${name} matches no container, and kustomize skips it without an error`,
      help: helpFor(owner, image),
      locations: [{ span: spanOfOrigin(origin), label: "matches nothing" }],
      build: owner.id,
    };
  });
}
