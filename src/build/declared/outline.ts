import { withoutHashSuffix } from "../../flux/kube-object.js";
import { SubstitutionError } from "../../flux/substitution/error.js";
import { remember, unique } from "../../lib/collections.js";
import { isObject, type Json, type JsonObject, listAt, mapScalars, stringAt, valueAt } from "../../lib/json.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import { type WrittenObject, type WrittenObjects, writtenObjectsOf } from "../kustomize/written-objects.js";
import type { Owner } from "./model.js";
import { substituteText } from "./post-build.js";

export type OutlinedObject = Omit<WrittenObject, "body">;
type OwnerSettings = Pick<Owner, "spec" | "variables" | "destination">;

/** What kustomize and Flux write into objects themselves. */
const ADDED_WORDS =
  "metadata name namespace labels annotations spec selector matchLabels template replicas data binaryData type Opaque " +
  "immutable config.kubernetes.io/origin path configuredIn configuredBy app.kubernetes.io/managed-by true false null";
const SETTINGS = [
  ...["namespace", "labels", "commonLabels", "commonAnnotations", "generatorOptions"],
  ...["images", "imageTags", "replicas"],
];

/**
 * What an owner may apply, as far as its input files show without a build. Every answer may include too much, and
 * none includes too little.
 */
export class Outline {
  /** An object whose name has a variable is listed with and without its value, as substitution may not happen. */
  readonly objects: readonly OutlinedObject[];
  readonly kinds: readonly string[];
  private readonly written: WrittenObjects;
  private readonly inputs: BuildInputs;
  private readonly owner: OwnerSettings;
  private readonly parts = new Map<string | undefined, Json[]>();
  private readonly texts = new Map<string | undefined, string>();

  private constructor(written: WrittenObjects, inputs: BuildInputs, owner: OwnerSettings) {
    this.written = written;
    this.inputs = inputs;
    this.owner = owner;
    this.kinds = unique(written.objects.map(({ kind }) => kind));
    this.objects = written.objects.flatMap((object) => {
      if (!object.name.includes("$") && !object.namespace?.includes("$")) return object;
      const namespaces = object.namespace === null ? [null] : this.textsFor(object.namespace);
      return this.textsFor(object.name).flatMap((name) =>
        namespaces.map((namespace) => ({ ...object, name, namespace: namespace || null })),
      );
    });
  }

  /** Undefined if the files cannot tell which kinds the owner applies, or exactly which HelmReleases. */
  static of(inputs: BuildInputs, owner: OwnerSettings): Outline | undefined {
    const written = writtenObjectsOf(inputs);
    if (!written) return undefined;
    const releases = written.objects.filter(({ kind }) => kind === "HelmRelease");
    const ids = new Set(releases.map(({ namespace, name }) => `${namespace}/${name}`));
    const mayDeleteRelease = written.patches.some(
      ({ kind = "HelmRelease", body }) => kind === "HelmRelease" && valueAt(body, "$patch") !== undefined,
    );
    const isUnsure =
      written.objects.some(({ group, kind }) => (group + kind).includes("$")) ||
      (releases.length > 0 && (mayDeleteRelease || ids.size < releases.length || [...ids].join().includes("$")));
    return isUnsure ? undefined : new Outline(written, inputs, owner);
  }

  /** The cluster that the objects go to. */
  get target(): string {
    return this.owner.destination;
  }

  /** The namespaces, labels, annotations, images and replicas that are set on all objects, as JSON. */
  get settings(): string {
    const fields = this.inputs.layers.flatMap(({ content }) => SETTINGS.flatMap((field) => content[field] ?? []));
    const generators = this.inputs.layers.flatMap(({ content }) =>
      ["configMapGenerator", "secretGenerator"].flatMap((field) => listAt(content, field)),
    );
    const options = generators.map((each) => [valueAt(each, "options"), valueAt(each, "type")]);
    return JSON.stringify([fields, options, this.owner.spec.commonMetadata]);
  }

  has(kind: string): boolean {
    return this.kinds.includes(kind);
  }

  namespacesOf(kind: string): (string | null)[] {
    return unique(this.objects.flatMap((object) => (object.kind === kind ? [object.namespace] : [])));
  }

  /** Every value that a field may have in an object of the kind. The path leaves out the indexes of lists. */
  stringsAt(kind: string, ...path: string[]): string[] {
    if (!this.has(kind)) return [];
    const found = new Set<string>();
    const descend = (value: Json | undefined, depth: number): void => {
      if (value === undefined || value === null) return;
      const step = path[depth];
      if (Array.isArray(value)) for (const item of value) descend(item, depth);
      else if (typeof value === "object") descend(step === undefined ? undefined : value[step], depth + 1);
      else {
        if (step === undefined) for (const text of this.textsFor(String(value))) found.add(text);
        // A variable may hold a whole list or map.
        for (const inner of this.valuesFor(String(value))) if (typeof inner === "object") descend(inner, depth);
      }
    };
    descend(this.partsOf(kind), 0);
    return [...found];
  }

  /** Whether an object of the kind may end up without a text in the field. */
  mayLack(kind: string, ...path: string[]): boolean {
    const isPlain = (part: Json): boolean => /^[^$]+$/.test(stringAt(part, ...path) ?? "");
    return !this.partsOf(kind).every(isPlain);
  }

  /** The manifests and patches that objects of the kind are made from, with variables filled in. */
  bodiesOf(kind: string): JsonObject[] {
    const filled = (value: Json): Json => (typeof value === "string" ? this.substituted(value) : value);
    return this.partsOf(kind).flatMap((part) => [mapScalars(part, filled)].filter(isObject));
  }

  /** All that may be written into objects of the kind, or of any kind, as JSON. Variables appear both ways. */
  textOf(kind?: string): string {
    return remember(this.texts, kind, () => {
      if (kind !== undefined && !this.has(kind)) return "";
      const text = JSON.stringify([this.partsOf(kind), this.objects.map(({ name }) => name)]) + this.settings;
      const strings = this.owner.variables ? unique(text.match(/"(?:[^"\\]+|\\.)*"/g) ?? []) : [];
      const filled = strings.flatMap((each) => (each.includes("$") ? this.substituted(JSON.parse(each)) : []));
      return `${text}${JSON.stringify(filled)}`;
    });
  }

  /** Whether the JSON of an object may contain `text`. kustomize joins words, such as an image and its tag. */
  mayMention(text: string, kind?: string): boolean {
    const haystack = this.textOf(kind);
    const words = text.replace(/\\./g, " ").match(/[\w.-]+/g) ?? [];
    const isThere = (word: string): boolean => haystack.includes(withoutHashSuffix(word)) || ADDED_WORDS.includes(word);
    return haystack !== "" && words.every(isThere);
  }

  private partsOf(kind: string | undefined): Json[] {
    return remember(this.parts, kind, () => {
      const { objects, patches } = this.written;
      const own = objects.filter((object) => object.kind === (kind ?? object.kind));
      const applied = patches.filter((patch) => own.length > 0 && (!patch.kind || patch.kind === (kind ?? patch.kind)));
      return [...own.map(({ body }) => body()), ...applied.map(({ body }) => body)];
    });
  }

  private substituted(text: string): string {
    const { variables } = this.owner;
    try {
      return variables && text.includes("$") ? substituteText(text, variables).text : text;
    } catch (error) {
      if (error instanceof SubstitutionError) return text;
      throw error;
    }
  }

  /** Flux substitutes in the YAML text, so a value that was not quoted is parsed again. */
  private valuesFor(text: string): Json[] {
    const filled = this.substituted(text);
    if (filled === text) return [];
    return /^[a-z][\w./-]*$/i.test(filled) ? [filled] : [filled, readableDocuments(filled, "go")[0]?.value ?? ""];
  }

  private textsFor(text: string): string[] {
    if (!text.includes("$")) return [text];
    return unique([text, ...this.valuesFor(text).map((value) => (typeof value === "object" ? "" : String(value)))]);
  }
}
