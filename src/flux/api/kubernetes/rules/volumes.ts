import {
  atMostOneBesides,
  atMostOneOf,
  between,
  type Check,
  each,
  exactlyOneOf,
  forAll,
  ifSet,
  inside,
  notEmpty,
  oneOf,
  type Rules,
  required,
  since,
  textThat,
} from "./checks.js";
import { podField } from "./containers.js";
import {
  absolutePath,
  dnsLabel,
  isQualifiedName,
  isSubdomain,
  noParentSteps,
  notNegativeQuantity,
  positiveQuantity,
  relativePath,
  subdomain,
} from "./formats.js";

/** The fields of a PersistentVolume's spec that are not a source. */
const VOLUME_SETTINGS = `accessModes capacity claimRef mountOptions nodeAffinity persistentVolumeReclaimPolicy
  storageClassName volumeAttributesClassName volumeMode`;

const fileMode: Check = (field) =>
  field.must(
    (field.number ?? 0) >= 0 && (field.number ?? 0) <= 0o777,
    "be from 0 to 0777 (511 in decimal)",
    "Write an octal mode with a leading zero, such as 0644.",
  );
const filePath = [required, relativePath, textThat((path) => !path.startsWith(".."), "not start with '..'")];
const volumeMode = [notEmpty, oneOf("Filesystem Block")];
const driverName = [
  required,
  textThat((name) => name.length <= 63 && isSubdomain(name.toLowerCase()), "be a DNS name of at most 63 characters"),
];

const accessModes: readonly Check[] = [
  required,
  each(required, oneOf("ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod")),
  (modes) => {
    const names = new Set(modes.children.map(({ text }) => text));
    modes.must(!names.has("ReadWriteOncePod") || names.size === 1, "not have ReadWriteOncePod beside another mode");
  },
];

const hasSource: Check = (spec) =>
  spec.must(
    spec.children.some(({ key }) => !VOLUME_SETTINGS.split(/\s+/).includes(String(key))),
    "have a volume source, such as csi, nfs or local",
    "Add the source.",
  );

const projectedPathsDiffer: Check = (sources) => {
  const seen = new Set<string>();
  const files = sources.children.flatMap((source) =>
    ["secret", "configMap", "downwardAPI"].flatMap((name) => source.at(name, "items").children),
  );
  for (const path of files.map((file) => file.at("path")))
    path.must(seen.size < seen.add(path.text).size, "differ from the other paths of the volume");
};

const sourceKindHasGroup: Check = (source) => {
  if (!["", "PersistentVolumeClaim"].includes(source.at("kind").text))
    source.at("apiGroup").require("unless kind is PersistentVolumeClaim");
};

export const VOLUME_RULES: Rules = {
  Volume: { name: [required, dnsLabel], self: atMostOneBesides("name") },
  EmptyDirVolumeSource: { sizeLimit: notNegativeQuantity },
  HostPathVolumeSource: {
    path: [required, noParentSteps],
    type: oneOf("DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice"),
  },
  SecretVolumeSource: { secretName: required, defaultMode: fileMode },
  ConfigMapVolumeSource: { name: required, defaultMode: fileMode },
  KeyToPath: { key: required, path: filePath, mode: fileMode },
  PersistentVolumeClaimVolumeSource: { claimName: required },
  NFSVolumeSource: { server: required, path: [required, absolutePath] },
  DownwardAPIVolumeSource: { defaultMode: fileMode },
  DownwardAPIVolumeFile: {
    path: filePath,
    mode: fileMode,
    fieldRef: inside(
      "fieldPath",
      podField("metadata.name metadata.namespace metadata.uid metadata.labels metadata.annotations"),
    ),
    self: exactlyOneOf("fieldRef resourceFieldRef"),
  },
  ProjectedVolumeSource: { defaultMode: fileMode, sources: projectedPathsDiffer },
  VolumeProjection: { self: atMostOneOf("secret configMap downwardAPI serviceAccountToken") },
  SecretProjection: { name: required },
  ConfigMapProjection: { name: required },
  CSIVolumeSource: { driver: driverName, nodePublishSecretRef: ifSet(inside("name", required)) },
  EphemeralVolumeSource: { volumeClaimTemplate: required },
  PersistentVolumeClaimTemplate: { spec: required },
  ISCSIVolumeSource: { ...forAll("targetPortal iqn", required), lun: between(0, 255) },
  ISCSIPersistentVolumeSource: { ...forAll("targetPortal iqn", required), lun: between(0, 255) },
  AzureFileVolumeSource: forAll("secretName shareName", required),
  AzureFilePersistentVolumeSource: forAll("secretName shareName", required),
  AzureDiskVolumeSource: forAll("diskName diskURI", required),
  AWSElasticBlockStoreVolumeSource: { volumeID: required },
  GCEPersistentDiskVolumeSource: { pdName: required },
  LocalVolumeSource: { path: [required, noParentSteps] },
  CSIPersistentVolumeSource: {
    driver: driverName,
    volumeHandle: required,
    ...forAll(
      "controllerPublishSecretRef controllerExpandSecretRef nodePublishSecretRef",
      ifSet(inside("name", required), inside("namespace", required)),
    ),
  },

  PersistentVolumeClaim: { spec: required },
  PersistentVolumeClaimSpec: {
    accessModes,
    resources: inside("requests", inside("storage", required, positiveQuantity)),
    storageClassName: subdomain,
    volumeMode,
  },
  TypedObjectReference: { ...forAll("kind name", required), apiGroup: since(29, subdomain), self: sourceKindHasGroup },
  PersistentVolume: { spec: required },
  PersistentVolumeSpec: {
    accessModes,
    capacity: [
      inside("storage", required, positiveQuantity),
      each((amount) => amount.key === "storage" || amount.forbid("beside storage")),
    ],
    persistentVolumeReclaimPolicy: oneOf("Retain Delete Recycle"),
    storageClassName: subdomain,
    volumeMode,
    self: [
      hasSource,
      atMostOneBesides(VOLUME_SETTINGS),
      (spec) => spec.at("local").isSet && spec.at("nodeAffinity").require("for a local volume"),
    ],
  },
  VolumeNodeAffinity: { required },
};

export const STORAGE_RULES: Rules = {
  StorageClass: {
    provisioner: [
      required,
      textThat((name) => isQualifiedName(name.toLowerCase()), "be a name such as csi.example.com"),
    ],
    reclaimPolicy: oneOf("Delete Retain"),
    volumeBindingMode: [notEmpty, oneOf("Immediate WaitForFirstConsumer")],
    allowedTopologies: each(inside("matchLabelExpressions", each(inside("key", required), inside("values", required)))),
  },
  CSIDriverSpec: {
    fsGroupPolicy: oneOf("ReadWriteOnceWithFSType File None"),
    volumeLifecycleModes: each(oneOf("Persistent Ephemeral")),
  },
  VolumeAttributesClass: forAll("driverName parameters", required),
};
