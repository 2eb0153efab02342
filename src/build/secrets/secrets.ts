import { isHelmRelease, isSecret, type KubeObject, qualifiedName, toKubeObject } from "../../flux/kube-object.js";
import { remember, unique } from "../../lib/collections.js";
import { documentsOf, textOf } from "../../lib/files/span.js";
import {
  type FieldPath,
  formatPath,
  isObject,
  type JsonObject,
  leavesOf,
  startsWithPath,
  valueAt,
} from "../../lib/json.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import { plainEntriesOf } from "../declared/config-data.js";
import { type Declared, isBuilt, isFromChart, type Owner, type Resource } from "../declared/model.js";
import type { Outline } from "../declared/outline.js";
import type { Variables } from "../declared/variables.js";
import type { Release } from "../helm/release.js";
import { type Render, type RenderRequest, render } from "../helm/rendering/render.js";
import type { Workspace } from "../workspace.js";
import { AppliedSecrets } from "./applied.js";
import { SecretFiles } from "./files.js";
import { ownDefaults, ownValues, valuesInSecrets } from "./into-chart-secrets.js";
import { secretPathsInManifest } from "./manifests.js";
import { lineRanges, linesOfField, type Range, type SecretPath } from "./paths.js";
import { derivedInError, derivedInRender, valuesFromSecrets } from "./renders.js";
import { HIDDEN, isDistinctive, isNamedLikeSecret, replaceRanges, SENSITIVE_KEY, SecretTexts } from "./texts.js";

/** Each render of a chart gives new objects, so those are identified by their content. */
function identify(object: Resource): Resource | string {
  return isFromChart(object) ? `${object.key} ${object.hash}` : object;
}

function isPublishedCrd(object: Resource): boolean {
  const { kind, provenance } = object;
  if (kind !== "CustomResourceDefinition" || !("release" in provenance)) return false;
  return "role" in object && object.role === "crd" && provenance.templateFile?.repoPath === undefined;
}

/** Says which paths of an object or of a release's values hold a Secret's value, or derive from one. */
export class Secrets {
  private readonly texts = new SecretTexts();
  readonly files = new SecretFiles(this.texts);
  private readonly workspace: Workspace;
  private readonly clusters = new Map<Declared, AppliedSecrets>();
  /** Paths that only something other than the object shows to be secret: a render, or a ResourceSet's templates. */
  private readonly marked = new Map<Resource | string, SecretPath[]>();
  private readonly values = new Map<Render, readonly FieldPath[]>();
  private readonly renderedReleases = new Set<Resource | string>();
  private readonly parentRenders = new Set<RenderRequest>();

  private constructor(workspace: Workspace) {
    this.workspace = workspace;
  }

  /** Reads every cluster and render before it answers, since one may reveal a secret that another repeats. */
  static async of(
    workspace: Workspace,
    clusters: readonly Declared[],
    renders: readonly (Render | undefined)[],
  ): Promise<Secrets> {
    const secrets = new Secrets(workspace);
    for (const declared of clusters) secrets.addCluster(declared);
    for (const declared of clusters) await secrets.addParentCharts(declared);
    await secrets.addRenders(unique(renders).filter((each) => each !== undefined));
    return secrets;
  }

  /** The secret paths of an object of that cluster, whether Git declares it or a chart renders it. */
  pathsOf(object: Resource, declared: Declared): SecretPath[] {
    const isUnrendered = isHelmRelease(object) && !this.renderedReleases.has(identify(object));
    // A file in crds/ is no template, so no value reaches it, and it may have tens of thousands of fields.
    if (isPublishedCrd(object)) return [];
    const found = leavesOf(object.body).flatMap(([path, value]): SecretPath[] => {
      // Without a render, only its key suggests that a value may go into a Secret.
      const mayGoIntoSecret = isUnrendered && startsWithPath(path, ["spec", "values"]) && isNamedLikeSecret(path);
      if (mayGoIntoSecret && typeof value !== "boolean") return [{ path }];
      const isPlain = typeof value === "object" || /^(apiVersion|kind)$/.test(path.join());
      const ranges = isPlain ? [] : this.texts.rangesIn(String(value));
      return ranges.length > 0 ? [{ path, ranges }] : [];
    });
    const derived = this.appliedIn(declared).derivedPaths(object);
    return unique([...secretPathsInManifest(object.body), ...this.markedIn(object), ...derived, ...found]);
  }

  pathsOfValues(render: Render): readonly FieldPath[] {
    return this.values.get(render) ?? [];
  }

  /** Hides secrets in plain text, such as a message that quotes a tool. */
  hide(text: string): string {
    return replaceRanges(text, this.texts.rangesIn(text), () => HIDDEN);
  }

  /** Where a text holds a known secret. */
  rangesIn(text: string): Range[] {
    return this.texts.rangesIn(text);
  }

  private markedIn(object: Resource): SecretPath[] {
    return this.marked.get(identify(object)) ?? [];
  }

  private mark(object: Resource, paths: readonly SecretPath[]): void {
    this.marked.set(identify(object), [...this.markedIn(object), ...paths]);
  }

  private appliedIn(declared: Declared): AppliedSecrets {
    const markedIn = this.markedIn.bind(this);
    return remember(this.clusters, declared, () => new AppliedSecrets(declared, this.texts, markedIn));
  }

  private addCluster(declared: Declared): void {
    const { clusterRoot, index, owners, revision } = declared;
    this.files.trees.add(revision.tree);
    // A chart may name an object after a secret, so `addRenders` decides which of those names are public.
    const names = index.built.flatMap((object) => (isFromChart(object) ? [] : qualifiedName(object)));
    for (const name of [clusterRoot.name, ...names]) this.texts.addName(name);
    for (const owner of owners.values()) {
      this.addInputFiles(owner);
      if (owner.deferred) this.addOutline(owner.deferred.outline, owner.variables);
    }
    for (const secret of index.built.filter(isSecret)) {
      this.addSecret(secret);
      // A password that is substituted into a longer text of a Secret is secret by itself too.
      for (const { name } of secret.uses.filter((use) => SENSITIVE_KEY.test(use.name)))
        this.texts.add(owners.get(secret.ownerId)?.variables?.values.get(name)?.text ?? "");
    }
    for (const set of index.ofKind("ResourceSet")) {
      for (const { object, path } of this.appliedIn(declared).secretInputs(set)) {
        this.mark(object, [{ path }]);
        this.texts.add(String(valueAt(object.body, ...path)));
      }
    }
  }

  private addSecret(secret: KubeObject): void {
    for (const { key, text } of plainEntriesOf(secret)) if (key !== "$patch") this.texts.addEntry(text);
    for (const { path } of secretPathsInManifest(secret.body))
      if (path[0] !== "sops") this.texts.add(String(valueAt(secret.body, ...path)));
  }

  /** Reads the names and the Secrets of a deferred owner from its manifests, patches and generators. */
  private addOutline(outline: Outline, variables: Variables | undefined): void {
    for (const object of outline.objects) this.texts.addName(qualifiedName(object));
    for (const body of outline.bodiesOf("Secret"))
      this.addSecret(toKubeObject({ ...body, apiVersion: "v1", kind: "Secret" }));
    for (const [, name = ""] of outline.textOf("Secret").matchAll(/\$\{#?(\w+)/g))
      if (SENSITIVE_KEY.test(name)) this.texts.add(variables?.values.get(name)?.text ?? "");
  }

  /** Reads Secrets from the input files of an owner that was not built, and notes the files of a secretGenerator. */
  private addInputFiles(owner: Owner): void {
    const { inputs } = owner;
    const hasGenerator = inputs?.layers.some(({ content }) => content.secretGenerator);
    const areSecretsKnown = owner.deferred !== undefined || isBuilt(owner);
    if (!inputs || (areSecretsKnown && !hasGenerator)) return;
    for (const [path, file] of inputs.request.artifact.tree.entries(inputs.files.keys())) {
      if (hasGenerator && inputs.files.get(path) === "data") this.files.whole.add(file.repoPath ?? "");
      if (areSecretsKnown || !textOf(file).includes("Secret")) continue;
      const objects = documentsOf(file, "go").flatMap(({ value }) => (isObject(value) ? toKubeObject(value) : []));
      for (const secret of objects.filter(isSecret)) this.addSecret(secret);
    }
  }

  /** A chart can pass a secret on through the Flux objects that it renders, so such charts are read first. */
  private async addParentCharts({ index }: Declared): Promise<void> {
    for (const { provenance } of index.built) {
      if (!("release" in provenance) || this.parentRenders.has(provenance.request)) continue;
      this.parentRenders.add(provenance.request);
      await this.addParentCharts(provenance.request.release.declared);
      await this.addRenders([await render(this.workspace, provenance.request)]);
    }
  }

  private async addRenders(renders: readonly Render[]): Promise<void> {
    const traced = renders.map((render) => {
      const { request, objects = [] } = render;
      const fromSecrets = valuesFromSecrets(request, this.appliedIn(request.release.declared));
      const secret = fromSecrets.map((path) => String(valueAt(request.values, ...path))).filter(isDistinctive);
      for (const { name } of objects) if (!secret.some((text) => name.includes(text))) this.texts.addName(name);
      return { render, fromSecrets };
    });
    // What a successful render shows to be free of secrets also holds for the release's failed renders.
    for (const hasFailed of [false, true]) {
      const group = traced.filter(({ render }) => hasFailed === !render.objects);
      await Promise.all(group.map(({ render, fromSecrets }) => this.addRender(render, fromSecrets)));
    }
  }

  private async addRender(render: Render, fromSecrets: readonly FieldPath[]): Promise<void> {
    const { workspace } = this;
    const { release, chart } = render.request;
    const { known, withheld: suspects } = await valuesInSecrets(workspace, render, fromSecrets, this.texts);
    const withheld = render.objects ? suspects : this.withoutKnownPublic(release, suspects);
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
    this.renderedReleases.add(identify(release.object));
    const derived = await derivedInRender(workspace, render, values, { fromSecrets, intoSecrets: known });
    for (const [object, paths] of derived) this.mark(object, paths);
    // In a published chart's Secret, everything else is public or made from the values above.
    if (own.length === 0) return;
    for (const { text } of render.objects.filter(isSecret).flatMap(plainEntriesOf)) this.texts.add(text);
  }

  /** Leaves out the values that a successful render of the same release shows to reach no Secret. */
  private withoutKnownPublic({ object }: Release, paths: readonly FieldPath[]): FieldPath[] {
    const others = [...this.values]
      .filter(([{ objects, request }]) => objects && request.release.object.key === object.key)
      .map(([{ request }, secret]) => ({ values: ownValues(request), secret: new Set(secret.map(formatPath)) }));
    // An empty value may be the reason why a Secret was not rendered.
    return paths.filter(
      (path) => !others.some(({ values, secret }) => !secret.has(formatPath(path)) && valueAt(values, ...path)),
    );
  }

  private addValues(layers: JsonObject[], paths: readonly FieldPath[], isWanted: (text: string) => boolean): void {
    for (const value of paths.flatMap((path) => layers.map((layer) => valueAt(layer, ...path))))
      if ((typeof value === "string" || typeof value === "number") && isWanted(String(value)))
        this.texts.add(String(value));
  }

  /** Marks where the HelmRelease and its valuesFrom objects set these values, even if another layer overrides them. */
  private markValues({ object, values }: Release, paths: readonly FieldPath[]): void {
    const { layers, composed } = values();
    for (const path of paths) this.mark(object, [{ path: ["spec", "values", ...path] }]);
    for (const [index, { object: source, data, targetPath }] of layers.entries()) {
      const set = paths.filter((path) => valueAt(composed.layers[index], ...path) !== undefined);
      if (!source || !data?.text || set.length === 0) continue;
      const [document] = targetPath ? [] : readableDocuments(data.text, "go");
      const lines = document && new Set(set.flatMap((path) => linesOfField(document, path)));
      const ranges = lineRanges(data.text, (line, number) =>
        !lines || lines.has(number + 1) ? line.search(/\S|$/) : undefined,
      );
      this.mark(source, [{ path: data.path, ranges }]);
    }
  }
}
