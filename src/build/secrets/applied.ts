// Follows secrets through postBuild variables and ResourceSet inputs, by building an object again without them.

import { type KubeObject, toKubeObject, withCommonMetadata } from "../../flux/kube-object.js";
import { expandResourceSet } from "../../flux/resourceset/expand.js";
import { groupBy, remember } from "../../lib/collections.js";
import { isObject, type JsonObject, leavesOf, objectAt, sameJson, valueAt } from "../../lib/json.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import type { FieldRef } from "../declared/locations.js";
import { type Declared, isFromChart, type Resource } from "../declared/model.js";
import { substituteText } from "../declared/post-build.js";
import { secretPathsInManifest } from "./manifests.js";
import { replaceAt } from "./other-values.js";
import { covers, differences, type SecretPath } from "./paths.js";
import type { SecretTexts } from "./texts.js";

/** Finds the fields of one cluster's objects whose values come from a Secret. */
export class AppliedSecrets {
  private readonly declared: Declared;
  private readonly texts: SecretTexts;
  /** The secret paths of an object that a chart renders, which only rendering the chart again can show. */
  private readonly pathsFromChart: (object: Resource) => SecretPath[];
  private readonly bodies = new Map<Resource, JsonObject>();
  private readonly inputs = new Map<Resource, FieldRef[]>();
  private readonly expansions = new Map<Resource, KubeObject[] | undefined>();

  constructor(declared: Declared, texts: SecretTexts, pathsFromChart: (object: Resource) => SecretPath[]) {
    this.declared = declared;
    this.texts = texts;
    this.pathsFromChart = pathsFromChart;
  }

  derivedPaths(object: Resource): SecretPath[] {
    if (isFromChart(object)) return this.pathsFromChart(object);
    const paths = differences(object.body, this.withoutSecrets(object));
    return paths.filter(({ path }) => !/^(kind|apiVersion)$/.test(path.join()));
  }

  /** The inputs of a ResourceSet, and of its providers, that its templates write into a Secret. */
  secretInputs(set: Resource): FieldRef[] {
    return remember(this.inputs, set, () => {
      if (secretPathsInManifest(set.body).length === 0) return [];
      const all = [set, ...this.providersOf(set)].flatMap((object) => {
        const root = ["spec", object === set ? "inputs" : "defaultValues"];
        return [...leavesOf(valueAt(object.body, ...root) ?? null, root)].flatMap(([path, value]) =>
          typeof value === "object" || typeof value === "boolean" || this.texts.isInName(String(value))
            ? []
            : { object, path },
        );
      });
      const dataWith = (inputs: readonly FieldRef[]): JsonObject[] | undefined => {
        const objects = this.expand(set, inputs, ({ body }) => body);
        // A Secret may also be among the values of a HelmRelease that the set makes.
        return objects?.map(({ body }) => ({
          data: secretPathsInManifest(body).map(({ path }) => valueAt(body, ...path) ?? null),
        }));
      };
      const original = dataWith([]);
      const byKey = groupBy(all, ({ path }) => path.filter((step) => typeof step === "string").join("."));
      return [...byKey.values()].filter((inputs) => !original || !sameJson(original, dataWith(inputs))).flat();
    });
  }

  private providersOf(set: Resource): Resource[] {
    if (!valueAt(set.body, "spec", "inputsFrom")) return [];
    return this.declared.index.ofKind("ResourceSetInputProvider").filter((each) => each.namespace === set.namespace);
  }

  private expand(
    set: Resource,
    replaced: readonly FieldRef[],
    bodyOf: (object: Resource) => JsonObject,
  ): KubeObject[] | undefined {
    const altered = (object: Resource): KubeObject => {
      const paths = replaced.flatMap((input) => (input.object === object ? [input.path] : []));
      return { ...object, body: replaceAt(bodyOf(object), paths) };
    };
    const expansion = expandResourceSet(altered(set), this.providersOf(set).map(altered));
    return expansion.status === "expanded" ? expansion.objects.map(({ body }) => toKubeObject(body)) : undefined;
  }

  /** The object as it would be built with other secrets. Empty if that fails, so that all of it differs. */
  private withoutSecrets(object: Resource): JsonObject {
    return remember(this.bodies, object, () => {
      // A Kustomization may apply the very ConfigMap that holds its variables.
      this.bodies.set(object, object.body);
      const { provenance } = object;
      if ("release" in provenance) {
        const paths = this.pathsFromChart(object).map(({ path }) => path);
        return paths.length > 0 ? replaceAt(object.body, paths) : object.body;
      }
      return "built" in provenance
        ? this.substitutedAgain(object, provenance.built.text ?? "")
        : this.expandedAgain(object, provenance.template);
    });
  }

  private substitutedAgain(object: Resource, text: string): JsonObject {
    const { variables, spec } = this.declared.owners.get(object.ownerId) ?? {};
    if (!variables || object.substitutionError) return object.body;
    const secret = object.uses.flatMap(({ name }) => {
      const variable = variables.values.get(name);
      if (variable?.text === undefined || !variable.setBy) return [];
      const isFromSecret = variable.isSecret || covers(this.derivedPaths(variable.setBy), variable.path);
      return isFromSecret ? [[name, { ...variable, text: undefined }] as const] : [];
    });
    if (secret.length === 0) return object.body;
    const values = new Map([...variables.values, ...secret]);
    const body = readableDocuments(substituteText(text, { ...variables, values }).text, "go")[0]?.value;
    return isObject(body) ? withCommonMetadata(body, objectAt(spec, "commonMetadata")) : {};
  }

  private expandedAgain(object: Resource, set: Resource): JsonObject {
    const inputs = this.secretInputs(set);
    const isPlain = [set, ...this.providersOf(set)].every((each) => this.withoutSecrets(each) === each.body);
    if (isPlain && inputs.length === 0) return object.body;
    const others = remember(this.expansions, set, () => this.expand(set, inputs, (each) => this.withoutSecrets(each)));
    const position = this.declared.owners.get(object.ownerId)?.objects.findIndex(({ key }) => key === object.key);
    return others?.[position ?? -1]?.body ?? {};
  }
}
