import type { Declared, Resource } from "../../build/declared/model.js";
import type { Render } from "../../build/helm/rendering/render.js";
import type { RenderedResource } from "../../build/helm/rendering/rendered.js";
import type { Secrets } from "../../build/secrets/secrets.js";
import { HIDDEN } from "../../build/secrets/texts.js";
import { describeObject } from "../../flux/kube-object.js";
import { remember } from "../../lib/collections.js";
import { type JsonObject, stringAt } from "../../lib/json.js";
import { exactBody } from "../../lib/yaml/big-integers.js";
import type { ObjectChange } from "../../plan/objects/changes.js";
import { type Comparison, changedPairs } from "../../plan/releases/comparison.js";
import type { ImageChange } from "../report.js";
import { hideAlike, TOKEN, withTokens } from "./hide.js";
import { type BodyPair, imageChanges, unifiedDiff } from "./object-diff.js";

interface DiffText {
  readonly text: string | null;
  readonly images: ImageChange[];
}

/** A chart may name an object after a secret. */
function titleOf(object: RenderedResource | undefined): string {
  if (!object) return "";
  const name = stringAt(object.body, "metadata", "name") ?? object.name;
  return describeObject({ ...object, name }).replace(TOKEN, HIDDEN);
}

/** Makes the diffs of one report, and hides the paths that `secrets` marks. */
export class Differ {
  private readonly secrets: Secrets;
  private readonly views = new Map<Render | undefined, RenderedResource[]>();

  constructor(secrets: Secrets) {
    this.secrets = secrets;
  }

  ofRenders(comparison: Comparison | undefined): DiffText {
    const view = (render: Render | undefined): RenderedResource[] =>
      remember(this.views, render, () =>
        render?.objects
          ? render.objects.map((object) => ({ ...object, body: this.masked(object, render.request.release.declared) }))
          : [],
      );
    const pairs = comparison ? changedPairs(comparison, view) : [];
    return this.ofPairs(
      pairs.map(({ before, after }) => ({ title: titleOf(after ?? before), before: before?.body, after: after?.body })),
    );
  }

  ofObject({ before, after }: ObjectChange, base: Declared | undefined, head: Declared): DiffText {
    const hidden = (object: Resource | undefined, declared: Declared): JsonObject | undefined =>
      object && exactBody(object, this.masked(object, declared));
    const [old, now] = [hidden(before, base ?? head), hidden(after, head)];
    const object = after ?? before;
    return this.ofPairs([{ title: object ? describeObject(object) : "", before: old, after: now }]);
  }

  private masked(object: Resource, declared: Declared): JsonObject {
    return withTokens(object.body, this.secrets.pathsOf(object, declared));
  }

  private ofPairs(pairs: readonly BodyPair[]): DiffText {
    const masked = pairs.map(({ title, before, after }) => ({
      title,
      before: hideAlike(before, after),
      after: hideAlike(after, before),
    }));
    return { text: masked.map(unifiedDiff).join("") || null, images: imageChanges(masked) };
  }
}
