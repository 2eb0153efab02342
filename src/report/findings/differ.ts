import { isKeptByHelm } from "../../build/declared/markers.js";
import type { Declared, Resource } from "../../build/declared/model.js";
import type { Render } from "../../build/helm/rendering/render.js";
import { type RenderedResource, renderedKey } from "../../build/helm/rendering/rendered.js";
import { secretPathsInManifest } from "../../build/secrets/manifests.js";
import type { Secrets } from "../../build/secrets/secrets.js";
import { hookEventsOf } from "../../flux/helm-hooks.js";
import { describeObject } from "../../flux/kube-object.js";
import { remember, uniqueBy } from "../../lib/collections.js";
import { isObject, type Json, type JsonObject, stringAt } from "../../lib/json.js";
import { exactBody } from "../../lib/yaml/big-integers.js";
import type { ObjectChange } from "../../plan/objects/changes.js";
import { runsHook } from "../../plan/releases/applied-part.js";
import { allPairs, type Comparison, changedPairs, type ObjectPair } from "../../plan/releases/comparison.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import type { ImageChange, ObjectResult, ObjectSummary, RenderedChange, ValueChange } from "../report.js";
import { restartsPods, summaryOfBodies } from "../summaries/objects.js";
import { valueChanges } from "../summaries/values.js";
import { withEmbeddedData } from "./embedded.js";
import { hideAlike, withoutTokens, withTokens, withTokensAt } from "./hide.js";
import { unifiedDiff } from "./object-diff.js";

interface RenderDiff {
  readonly text: string | null;
  readonly images: ImageChange[];
  readonly objects: RenderedChange[];
}

type Identity = Pick<ObjectSummary, "kind" | "namespace" | "name">;

/** Whether an object that a chart no longer lists is deleted, and whether a hook runs. */
function changeOf({ before, after }: ObjectPair, { run, ...renders }: Comparison): RenderedChange["change"] {
  const release = (renders.after ?? renders.before)?.request.release;
  if (before?.role === "resource" && after?.role !== "resource" && run)
    return isKeptByHelm(before, run) ? "orphan" : "delete";
  const hook = run === "uninstall" ? before : after;
  if (run && release && (after ?? before)?.role === "hook")
    return hook && runsHook(release, run, hook) ? "run" : "none";
  return before && after ? "update" : after ? "create" : "delete";
}

/** Makes the diffs and summaries of one report, and hides the paths that `secrets` marks. */
export class Differ {
  private readonly secrets: Secrets;
  private readonly bodies = new Map<Resource, JsonObject>();
  private readonly diffs = new Map<Comparison, RenderDiff>();

  constructor(secrets: Secrets) {
    this.secrets = secrets;
  }

  ofRenders(comparison: Comparison | undefined): RenderDiff {
    if (!comparison) return { text: null, images: [], objects: [] };
    return remember(this.diffs, comparison, () => {
      const bodyOf = (object: RenderedResource, { request }: Render): JsonObject =>
        this.masked(object, request.release.declared);
      const pairs = allPairs(comparison);
      const restarting = new Set(
        pairs.flatMap(({ before, after }) =>
          after?.role === "resource" && restartsPods(before, after) ? renderedKey(after) : [],
        ),
      );
      const describe = (pair: ObjectPair, object: RenderedResource, body: JsonObject): RenderedChange => ({
        kind: object.kind,
        // A chart may name an object after a secret.
        namespace: object.namespace && withoutTokens(stringAt(body, "metadata", "namespace") || object.namespace),
        name: withoutTokens(stringAt(body, "metadata", "name") ?? object.name),
        change: changeOf(pair, comparison),
        images: [],
        ...(object.role === "hook" && { hook: hookEventsOf({ ...object, body }).map(withoutTokens) }),
        ...(restarting.has(renderedKey(object)) && { restarts: true }),
      });

      const changed = changedPairs(comparison, bodyOf).flatMap((pair) => {
        const object = pair.after ?? pair.before;
        if (!object) return [];
        const described = describe(pair, object, object.body);
        // What turns into a hook leaves the release, and comes back only if that hook runs.
        const isGone = described.change === "delete" && !comparison.includes?.(undefined, pair.after);
        const { diff, ...summary } = this.ofBodies(described, pair.before?.body, isGone ? undefined : pair.after?.body);
        return { key: renderedKey(object), diff, summary: { ...described, ...summary } };
      });
      const inDiff = new Set(changed.map(({ key }) => key));
      const others = pairs.flatMap((pair) => {
        const [object, render] = pair.after ? [pair.after, comparison.after] : [pair.before, comparison.before];
        if (!object || !render || !comparison.run || inDiff.has(renderedKey(object))) return [];
        const change = changeOf(pair, comparison);
        const isNews =
          restarting.has(renderedKey(object)) ||
          change === "orphan" ||
          change === "run" ||
          (change === "none" &&
            pair.after &&
            changedPairs({ ...comparison, includes: (_, now) => now === object }).length > 0);
        return isNews ? describe(pair, object, bodyOf(object, render)) : [];
      });
      const objects = [...changed.map(({ summary }) => summary), ...others];
      const images = uniqueBy(
        objects.flatMap((each) => each.images),
        (image) => JSON.stringify(image),
      );
      return { text: changed.map(({ diff }) => diff).join("") || null, images, objects };
    });
  }

  ofObject(
    { before, after }: ObjectChange,
    object: Identity,
    base: Declared | undefined,
    head: Declared,
  ): Pick<ObjectResult, "diff" | "images" | "restarts" | "rights" | "crd"> {
    const hidden = (each: Resource | undefined, declared: Declared): JsonObject | undefined =>
      each && exactBody(each, this.masked(each, declared));
    return {
      ...this.ofBodies(object, hidden(before, base ?? head), hidden(after, head)),
      ...(restartsPods(before, after) && { restarts: true }),
    };
  }

  /** The values that change, and the images that those name. */
  ofValues({ base, head, resumedFrom, deploys, verdict, blockedBy }: ReleasePlan): {
    values: ValueChange[];
    images: ImageChange[];
  } {
    const [before = resumedFrom ?? base, after = head] = [deploys?.before, deploys?.after].map(
      (render) => render?.request.release,
    );
    // Without renders it is not known which of the edits get past a suspension.
    const isPartlyHeld = blockedBy && !deploys && verdict === "upgrade";
    if (!after || isPartlyHeld) return { values: [], images: [] };
    const { values, images } = valueChanges(before, after, (object, declared) => this.masked(object, declared));
    return { values: values.map((each) => ({ ...each, key: each.key && this.secrets.hide(each.key) })), images };
  }

  private masked(object: Resource, declared: Declared): JsonObject {
    return remember(this.bodies, object, () => withTokens(object.body, this.secrets.pathsOf(object, declared)));
  }

  private withKnownSecretsHidden(value: Json): Json {
    const hide = (text: string): string => withTokensAt(text, this.secrets.rangesIn(text));
    if (typeof value === "string") return hide(value);
    if (Array.isArray(value)) return value.map((item) => this.withKnownSecretsHidden(item));
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [hide(key), this.withKnownSecretsHidden(item)]),
    );
  }

  private ofBodies(
    object: Identity,
    old: JsonObject | undefined,
    now: JsonObject | undefined,
  ): Pick<ObjectResult, "diff" | "images" | "rights" | "crd"> {
    const alike = ([a, b]: (JsonObject | undefined)[]): (JsonObject | undefined)[] => [
      hideAlike(a, b),
      hideAlike(b, a),
    ];
    const hideData = (data: Json): Json =>
      this.withKnownSecretsHidden(withTokens({ data }, secretPathsInManifest({ data })).data ?? null);
    const [hiddenOld, hiddenNow] = alike([old, now]);
    const [before, after] =
      object.kind === "CustomResourceDefinition"
        ? [hiddenOld, hiddenNow]
        : alike(withEmbeddedData(hiddenOld, hiddenNow, hideData));
    return {
      diff: unifiedDiff({ title: describeObject(object), before, after }),
      ...summaryOfBodies(hiddenOld, hiddenNow),
    };
  }
}
