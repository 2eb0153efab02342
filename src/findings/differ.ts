import type { Workspace } from "../cluster/workspace.js";
import { lazy } from "../core/collections.js";
import { stringAt } from "../core/json.js";
import { describeObject } from "../core/kube-object.js";
import type { ImageChange } from "../core/report.js";
import type { Render } from "../helm/rendering/render.js";
import type { RenderedObject } from "../helm/rendering/rendered.js";
import type { ObjectChange } from "../plan/objects/changes.js";
import { type Comparison, changedPairs } from "../plan/releases/comparison.js";
import { type BodyPair, imageChanges, unifiedDiff } from "./object-diff.js";
import { maskAlike, maskApplied, maskRender } from "./secrets/masking.js";
import { HIDDEN, Secrets, TOKEN } from "./secrets/secrets.js";

export interface Diff {
  readonly text: string | null;
  readonly images: ImageChange[];
}

/** A chart may name an object after a secret. */
function titleAsMasked(object: RenderedObject | undefined): string {
  if (!object) return "";
  const name = stringAt(object.body, "metadata", "name") ?? object.name;
  return describeObject({ ...object, name }).replace(TOKEN, HIDDEN);
}

/** Makes the diffs of one report. It has to learn of every render first, since any of them may reveal a secret. */
export class Differ {
  readonly secrets = new Secrets();
  private readonly views = new Map<Render, () => RenderedObject[]>();

  async learn(workspace: Workspace, renders: Iterable<Render | undefined>): Promise<void> {
    const fresh = [...new Set(renders)].flatMap((render) => (render && !this.views.has(render) ? [render] : []));
    await Promise.all(
      fresh.map(async (render) => {
        this.secrets.addRender(render);
        this.views.set(render, lazy(await maskRender(workspace, render, this.secrets)));
      }),
    );
  }

  ofRenders(comparison: Comparison | undefined): Diff {
    const pairs = comparison ? changedPairs(comparison, (render) => (render && this.views.get(render)?.()) ?? []) : [];
    return this.ofPairs(
      pairs.map(({ before, after }) => ({
        title: titleAsMasked(after ?? before),
        before: before?.body,
        after: after?.body,
      })),
    );
  }

  /** `wasRendered` says that the secrets among a release's inline values are known. */
  ofObject({ before, after }: ObjectChange, wasRendered: boolean): Diff {
    const [old, now] = [before, after].map((object) => object && maskApplied(object, this.secrets, !wasRendered));
    const object = after ?? before;
    return this.ofPairs([{ title: object ? describeObject(object) : "", before: old, after: now }]);
  }

  private ofPairs(pairs: readonly BodyPair[]): Diff {
    const masked = pairs.map(({ title, before, after }) => ({
      title,
      before: maskAlike(before, after),
      after: maskAlike(after, before),
    }));
    return { text: masked.map(unifiedDiff).join("") || null, images: imageChanges(masked) };
  }
}
