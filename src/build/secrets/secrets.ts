import { isHelmRelease, isSecret, type KubeObject, toKubeObject } from "../../flux/kube-object.js";
import { remember } from "../../lib/collections.js";
import { documentsOf, textOf } from "../../lib/files/span.js";
import { type FieldPath, formatPath, isObject, type JsonObject, leavesOf, valueAt } from "../../lib/json.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import { plainEntriesOf } from "../declared/config-data.js";
import { type Declared, isBuilt, type Owner, type Resource } from "../declared/model.js";
import type { Release } from "../helm/release.js";
import type { Render } from "../helm/rendering/render.js";
import type { RenderedResource } from "../helm/rendering/rendered.js";
import type { Workspace } from "../workspace.js";
import { AppliedSecrets } from "./applied.js";
import { SecretFiles } from "./files.js";
import { ownDefaults, ownValues, valuesInSecrets } from "./into-chart-secrets.js";
import { secretPathsInManifest } from "./manifests.js";
import { lineRanges, linesOfField, type SecretPath } from "./paths.js";
import { derivedInError, derivedInRender, valuesFromSecrets } from "./renders.js";
import { HIDDEN, isDistinctive, isNamedLikeSecret, replaceRanges, SENSITIVE_KEY, SecretTexts } from "./texts.js";

/** Says which paths of an object or of a release's values hold a Secret's value, or derive from one. */
export class Secrets {
  private readonly texts = new SecretTexts();
  readonly files = new SecretFiles(this.texts);
  private readonly clusters = new Map<Declared, AppliedSecrets>();
  /** Paths that only something other than the object shows to be secret: a render, or a ResourceSet's templates. */
  private readonly marked = new Map<KubeObject, SecretPath[]>();
  private readonly values = new Map<Render, readonly FieldPath[]>();
  private readonly rendered = new Set<Resource>();

  /** Learns all that it needs first, since any cluster or render may reveal a secret that another one repeats. */
  static async of(
    workspace: Workspace,
    clusters: readonly Declared[],
    renders: readonly (Render | undefined)[],
  ): Promise<Secrets> {
    const secrets = new Secrets();
    const distinct = [...new Set(renders)].filter((render) => render !== undefined);
    for (const declared of clusters) secrets.addCluster(declared);
    const traced = distinct.map((render) => secrets.addNames(render));
    // What a successful render shows to be free of secrets also holds for the release's failed renders.
    for (const hasFailed of [false, true]) {
      const group = traced.filter(({ render }) => hasFailed === !render.objects);
      await Promise.all(group.map(({ render, fromSecrets }) => secrets.addRender(workspace, render, fromSecrets)));
    }
    return secrets;
  }

  pathsOfApplied(object: Resource, declared: Declared): SecretPath[] {
    // Without a render, only its key tells that a value may be on its way into a Secret.
    const values = isHelmRelease(object) && !this.rendered.has(object) ? valueAt(object.body, "spec", "values") : null;
    const guessed = [...leavesOf(values ?? null, ["spec", "values"])].flatMap(([path, value]) =>
      isNamedLikeSecret(path) && typeof value !== "boolean" ? { path } : [],
    );
    return [...this.pathsOf(object), ...this.appliedIn(declared).derivedPaths(object), ...guessed];
  }

  pathsOfRendered(object: RenderedResource): SecretPath[] {
    return this.pathsOf(object);
  }

  pathsOfValues(render: Render): readonly FieldPath[] {
    return this.values.get(render) ?? [];
  }

  /** For text that has no fields to mark, such as a message that quotes a tool. */
  hide(text: string): string {
    return replaceRanges(text, this.texts.rangesIn(text), () => HIDDEN);
  }

  private pathsOf(object: KubeObject): SecretPath[] {
    const copies = [...leavesOf(object.body)].flatMap(([path, value]): SecretPath[] => {
      const isPlain = typeof value === "object" || /^(apiVersion|kind)$/.test(path.join());
      const ranges = isPlain ? [] : this.texts.rangesIn(String(value));
      return ranges.length > 0 ? [{ path, ranges }] : [];
    });
    return [...secretPathsInManifest(object.body), ...(this.marked.get(object) ?? []), ...copies];
  }

  private mark(object: KubeObject, paths: readonly SecretPath[]): void {
    this.marked.set(object, [...(this.marked.get(object) ?? []), ...paths]);
  }

  private appliedIn(declared: Declared): AppliedSecrets {
    return remember(this.clusters, declared, () => new AppliedSecrets(declared, this.texts));
  }

  private addCluster(declared: Declared): void {
    const { clusterRoot, index, owners, revision } = declared;
    this.files.trees.add(revision.tree);
    for (const name of [clusterRoot.name, ...index.all.flatMap((object) => [object.name, object.namespace ?? ""])])
      this.texts.addName(name);
    for (const owner of owners.values()) this.addInputFiles(owner);
    for (const secret of index.all.filter(isSecret)) {
      this.addSecret(secret);
      // A password that is substituted into a longer text of a Secret is secret by itself too.
      for (const { name } of secret.uses.filter((use) => SENSITIVE_KEY.test(use.name)))
        this.texts.add(owners.get(secret.ownerId)?.variables?.values.get(name)?.text ?? "");
    }
    for (const set of index.ofKind("ResourceSet")) {
      for (const { holder, path } of this.appliedIn(declared).secretInputs(set)) {
        this.mark(holder, [{ path }]);
        this.texts.add(String(valueAt(holder.body, ...path)));
      }
    }
  }

  private addSecret(secret: KubeObject): void {
    for (const { key, text } of plainEntriesOf(secret)) if (key !== "$patch") this.texts.addEntry(text);
    for (const { path } of secretPathsInManifest(secret.body))
      if (path[0] !== "sops") this.texts.add(String(valueAt(secret.body, ...path)));
  }

  /** The files of an owner that was not built still show its Secrets. */
  private addInputFiles(owner: Owner): void {
    const { inputs } = owner;
    const hasGenerator = inputs?.layers.some(({ content }) => content.secretGenerator);
    if (!inputs || (isBuilt(owner) && !hasGenerator)) return;
    for (const [path, file] of inputs.request.artifact.tree.entries(inputs.files.keys())) {
      if (hasGenerator && inputs.files.get(path) === "data") this.files.whole.add(file.repoPath ?? "");
      if (isBuilt(owner) || !textOf(file).includes("Secret")) continue;
      const objects = documentsOf(file, "go").flatMap(({ value }) => (isObject(value) ? toKubeObject(value) : []));
      for (const secret of objects.filter(isSecret)) this.addSecret(secret);
    }
  }

  private addNames(render: Render): { render: Render; fromSecrets: FieldPath[] } {
    const { request, objects = [] } = render;
    const fromSecrets = valuesFromSecrets(request, this.appliedIn(request.release.declared));
    const secret = fromSecrets.map((path) => String(valueAt(request.values, ...path))).filter(isDistinctive);
    for (const { name } of objects) if (!secret.some((text) => name.includes(text))) this.texts.addName(name);
    return { render, fromSecrets };
  }

  private async addRender(workspace: Workspace, render: Render, fromSecrets: readonly FieldPath[]): Promise<void> {
    const { release, chart } = render.request;
    const { known, withheld: inDoubt } = await valuesInSecrets(workspace, render, fromSecrets, this.texts);
    const withheld = render.objects ? inDoubt : this.notClearedElsewhere(release, inDoubt);
    const values = known.length > 0 ? ownValues(render.request) : render.request.values;
    const own = ownDefaults(chart);
    this.values.set(render, [...fromSecrets, ...known, ...withheld]);
    this.markValues(release, [...known, ...withheld]);
    this.addValues([...own, ...release.values().composed.layers, values], known, () => true);
    this.addValues([ownValues(render.request)], render.objects ? withheld : [], isDistinctive);
    this.addValues([values], fromSecrets, (text) => !render.objects || isDistinctive(text));
    this.files.addRender(render, [...known, ...withheld]);
    if (!render.objects) {
      for (const word of await derivedInError(workspace, render, values, [...fromSecrets, ...known]))
        this.texts.add(word);
      return;
    }
    this.rendered.add(release.object);
    const derived = await derivedInRender(workspace, render, values, { fromSecrets, intoSecrets: known });
    for (const [object, paths] of derived) this.mark(object, paths);
    // All else in a published chart's Secret is public, or made of the values above.
    if (own.length === 0) return;
    for (const { text } of render.objects.filter(isSecret).flatMap(plainEntriesOf)) this.texts.add(text);
  }

  private notClearedElsewhere({ object }: Release, paths: readonly FieldPath[]): FieldPath[] {
    const others = [...this.values]
      .filter(([{ objects, request }]) => objects && request.release.object.key === object.key)
      .map(([{ request }, secret]) => ({
        values: ownValues(request),
        secret: new Set(secret.map(formatPath)),
      }));
    // An empty value may be the reason why a Secret was not rendered.
    return paths.filter(
      (path) => !others.some(({ values, secret }) => !secret.has(formatPath(path)) && valueAt(values, ...path)),
    );
  }

  private addValues(
    layers: readonly JsonObject[],
    paths: readonly FieldPath[],
    isWanted: (text: string) => boolean,
  ): void {
    for (const value of paths.flatMap((path) => layers.map((layer) => valueAt(layer, ...path))))
      if ((typeof value === "string" || typeof value === "number") && isWanted(String(value)))
        this.texts.add(String(value));
  }

  /** Marks where the HelmRelease and its valuesFrom objects set these values, also if another layer overrides them. */
  private markValues({ object, values }: Release, paths: readonly FieldPath[]): void {
    const { layers, composed } = values();
    this.mark(
      object,
      paths.map((path) => ({ path: ["spec", "values", ...path] })),
    );
    for (const [index, { object: holder, data, targetPath }] of layers.entries()) {
      const set = paths.filter((path) => valueAt(composed.layers[index], ...path) !== undefined);
      if (!holder || !data?.text || set.length === 0) continue;
      const [document] = targetPath ? [] : readableDocuments(data.text, "go");
      const lines = document && new Set(set.flatMap((path) => linesOfField(document, path)));
      const ranges = lineRanges(data.text, (line, number) =>
        !lines || lines.has(number + 1) ? line.search(/\S|$/) : undefined,
      );
      this.mark(holder, [{ path: data.path, ranges }]);
    }
  }
}
