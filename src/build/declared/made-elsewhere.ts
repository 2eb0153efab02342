// Objects that a controller creates, so that Git shows only that they will exist.

import { unique } from "../../lib/collections.js";
import { type FieldPath, type Json, listAt, objectAt, stringAt, valueAt } from "../../lib/json.js";
import type { Facts } from "../../load/cluster-facts/facts.js";
import type { Resource, ResourceId } from "./model.js";
import type { Outline } from "./outline.js";
import type { ResourceIndex } from "./resource-index.js";
import { jsonOf } from "./resource-index.js";

/** An object that a controller creates because of `maker`. */
export interface Product extends ResourceId {
  readonly maker: Resource;
  /** The field of the maker that names it. */
  readonly path: FieldPath;
  /** The keys of a Secret, if the maker shows them all. */
  readonly keys?: readonly string[];
  /** What happens to it without its maker: it is `deleted`, it `expires`, or it `stays` and keeps working. */
  readonly fate: "deleted" | "expires" | "stays";
}

type Made = Pick<Product, "name" | "path" | "keys"> & Partial<Pick<Product, "kind" | "fate">>;

const CNPG = "postgresql.cnpg.io";
const OWN_NAME = ["metadata", "name"];

/** A Secret named by the first of these fields that is set. */
function namedAt({ body }: Resource, paths: readonly FieldPath[], more: Partial<Made> = {}): Made[] {
  const path = paths.find((each) => stringAt(body, ...each));
  return path ? [{ name: stringAt(body, ...path) ?? "", path, ...more }] : [];
}

function suffixed({ name }: Resource, kind: string, ...suffixes: string[]): Made[] {
  return suffixes.map((suffix) => ({ kind, name: name + suffix, path: OWN_NAME }));
}

function keysAt(root: Json | undefined, ...path: FieldPath): string[] {
  return Object.keys(objectAt(root, ...path) ?? {});
}

function externalSecret(maker: Resource): Made[] {
  const spec = objectAt(maker.body, "spec");
  const template = objectAt(spec, "target", "template");
  const isOwner = (stringAt(spec, "target", "creationPolicy") ?? "Owner") === "Owner";
  const templated = keysAt(template, "data");
  const fetched = listAt(spec, "data").flatMap((entry) => stringAt(entry, "secretKey") ?? []);
  const isReplaced = templated.length > 0 && template?.mergePolicy !== "Merge";
  const hasHiddenKeys =
    !isOwner ||
    listAt(template, "templateFrom").length > 0 ||
    (!isReplaced && listAt(spec, "dataFrom").length > 0) ||
    // Some versions render a key as a template too.
    templated.some((key) => key.includes("{{"));
  return namedAt(maker, [["spec", "target", "name"], OWN_NAME], {
    kind: stringAt(spec, "target", "manifest", "kind") ?? "Secret",
    keys: hasHiddenKeys ? undefined : [...templated, ...(isReplaced ? [] : fetched)],
    fate: isOwner ? "deleted" : "stays",
  });
}

function sealedSecret(maker: Resource): Made[] {
  const { body } = maker;
  const isShared = /sealedsecrets\.bitnami\.com\/(patch|skip-set-owner-references)/.test(JSON.stringify(body));
  const keys = [...keysAt(body, "spec", "encryptedData"), ...keysAt(body, "spec", "template", "data")];
  return namedAt(maker, [OWN_NAME], isShared ? { fate: "stays" } : { keys });
}

/** cert-manager issues the certificates of an Ingress or Gateway that names an issuer. */
function issuedFor({ body }: Resource, paths: readonly FieldPath[]): Made[] {
  const isIssued = keysAt(body, "metadata", "annotations").some((key) => /cert-manager\.io\/|tls-acme/.test(key));
  return isIssued ? paths.map((path) => ({ name: stringAt(body, ...path) ?? "", path, fate: "expires" })) : [];
}

function eachIn({ body }: Resource, list: FieldPath, ...rest: FieldPath): FieldPath[] {
  return listAt(body, ...list).map((_, index) => [...list, index, ...rest]);
}

/** By `group/Kind`. A product is a Secret that is deleted with its maker, unless it says otherwise. */
const MAKERS: Readonly<Record<string, (maker: Resource) => Made[]>> = {
  "external-secrets.io/ExternalSecret": externalSecret,
  "bitnami.com/SealedSecret": sealedSecret,
  "cert-manager.io/Certificate": (maker) => namedAt(maker, [["spec", "secretName"]], { fate: "expires" }),
  "networking.k8s.io/Ingress": (maker) => issuedFor(maker, eachIn(maker, ["spec", "tls"], "secretName")),
  "gateway.networking.k8s.io/Gateway": (maker) =>
    issuedFor(maker, eachIn(maker, ["spec", "listeners"], "tls", "certificateRefs", 0, "name")),
  "onepassword.com/OnePasswordItem": (maker) => namedAt(maker, [OWN_NAME]),
  ...Object.fromEntries(
    ["Static", "Dynamic", "PKI"].map((type) => [
      `secrets.hashicorp.com/Vault${type}Secret`,
      (maker: Resource) =>
        namedAt(maker, [["spec", "destination", "name"]], {
          fate: valueAt(maker.body, "spec", "destination", "create") === true ? "deleted" : "stays",
        }),
    ]),
  ),
  "secrets-store.csi.x-k8s.io/SecretProviderClass": (maker) =>
    eachIn(maker, ["spec", "secretObjects"], "secretName").flatMap((path) => namedAt(maker, [path])),
  "isindir.github.com/SopsSecret": (maker) =>
    eachIn(maker, ["spec", "secretTemplates"], "name").flatMap((path) => namedAt(maker, [path])),
  [`${CNPG}/Cluster`]: (maker) => [
    ...suffixed(maker, "Secret", "-app", "-superuser", "-ca", "-server", "-replication"),
    ...suffixed(maker, "Service", "-rw", "-ro", "-r"),
  ],
  "flagger.app/Canary": (maker) =>
    namedAt(
      maker,
      [
        ["spec", "service", "name"],
        ["spec", "targetRef", "name"],
      ],
      { kind: "Service" },
    ),
};

export const MAKER_KINDS: readonly string[] = Object.keys(MAKERS);

/** What the controller of a known kind creates for this object, in its namespace. */
export function productsOf(maker: Resource): Product[] {
  const { target, namespace, group, kind } = maker;
  const made = MAKERS[`${group}/${kind}`]?.(maker) ?? [];
  return made.map((each) => ({ target, namespace, kind: "Secret", fate: "deleted", maker, ...each }));
}

export function productFor(objects: readonly Resource[], ref: ResourceId): Product | undefined {
  const isIt = ({ target, kind, namespace, name }: Product): boolean =>
    name === ref.name && kind === ref.kind && target === ref.target && (namespace ?? ref.namespace) === ref.namespace;
  return objects.flatMap(productsOf).find(isIt);
}

/** Where other kinds that produce a Secret or ConfigMap usually give its name. */
const PRODUCT_NAME_FIELDS: readonly string[][] = [
  ["target", "name"],
  ["secretName"],
  ["destination", "name"],
  ["externalSecretName"],
  ["externalSecretSpec", "target", "name"],
  ["writeConnectionSecretToRef", "name"],
  ["writeOutputsToSecret", "name"],
  ["managedSecret", "name"],
  ["managedSecretReference", "secretName"],
  ["output", "secret", "name"],
];

/** Whether `object` looks as if it makes a controller generate the target, or copy it into its namespace. */
function mayCreate({ kind, group, namespace, name, body }: Resource, ref: ResourceId): boolean {
  if (group === "kyverno.io")
    return listAt(body, "spec", "rules").some((rule) => stringAt(rule, "generate", "name") === ref.name);
  const annotations = keysAt(body, "metadata", "annotations");
  const isCopied = (key: string): boolean => /reflect|replicat|kubed|sync|propagate/.test(key) && !/^argocd/.test(key);
  if (name === ref.name && annotations.some(isCopied)) return true;
  if (ref.kind !== "Secret" && ref.kind !== "ConfigMap") return false;
  // The annotations may be meant for the Secret that the object makes.
  const templates = [valueAt(body, "spec", "secretTemplate"), valueAt(body, "spec", "target", "template", "metadata")];
  const passedOn = [...templates, valueAt(body, "spec", "template", "metadata")].flatMap((each) =>
    keysAt(each, "annotations"),
  );
  const isNamed = PRODUCT_NAME_FIELDS.some((path) => stringAt(body, "spec", ...path) === ref.name);
  const isNamesake = name === ref.name && group !== "" && /Secret|OnePassword|^Bundle$|^ObjectBucketClaim$/.test(kind);
  if (passedOn.some(isCopied)) return isNamed || isNamesake;
  if (`${group}/${kind}` in MAKERS) return false;
  // kustomize gives a namespace to a cluster-scoped kind that it does not know.
  const isInReach = namespace === null || namespace === ref.namespace || /^Cluster|^Bundle$/.test(kind);
  return isInReach && (isNamed || isNamesake);
}

/** Where the kinds in `MAKERS` and Kyverno name what they make, beside `PRODUCT_NAME_FIELDS`. */
const LISTED_NAME_FIELDS = [
  ["tls", "secretName"],
  ["listeners", "tls", "certificateRefs", "name"],
  ["secretObjects", "secretName"],
  ["secretTemplates", "name"],
  ["service", "name"],
  ["targetRef", "name"],
  ["rules", "generate", "name"],
];

/** Whether a deferred owner may apply the maker of something whose name passes the test. */
export function mayMake(outline: Outline, test: (name: string) => boolean): boolean {
  if (outline.objects.some(({ name, group }) => test(name) || group === CNPG)) return true;
  const kinds = unique(
    outline.objects.flatMap(({ kind, group }) => (group === "" || group.endsWith(".toolkit.fluxcd.io") ? [] : kind)),
  );
  return kinds.some((kind) =>
    [...PRODUCT_NAME_FIELDS, ...LISTED_NAME_FIELDS].some((path) => outline.stringsAt(kind, "spec", ...path).some(test)),
  );
}

/** The objects that may make the target. CloudNativePG names what it makes after its own object, with a suffix. */
export function possibleMakers(index: ResourceIndex, ref: ResourceId): Resource[] {
  const built = index.builtWhere((outline) => mayMake(outline, (name) => name === ref.name));
  return built.filter((object) => object.group === CNPG || jsonOf(object).includes(ref.name));
}

export function isMadeByAnyOf(objects: readonly Resource[], ref: ResourceId): boolean {
  return productFor(objects, ref) !== undefined || objects.some((object) => mayCreate(object, ref));
}

/** Something in Git or in the config says that the object exists without a manifest. */
export function isMadeElsewhere(index: ResourceIndex, ref: ResourceId, facts: Facts): boolean {
  return facts.isExternal(ref) || isMadeByAnyOf(possibleMakers(index, ref), ref);
}
