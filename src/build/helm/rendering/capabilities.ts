import { isBundledGroup } from "../../../flux/api/cluster-api.js";
import { defaultKubeVersion } from "../../../flux/versions/compatibility.js";
import { remember, unique } from "../../../lib/collections.js";
import { isAtLeast, version } from "../../../lib/version.js";
import type { Declared } from "../../declared/model.js";
import { builtReleasesOf, type Release } from "../release.js";
import type { ApiQuestions } from "./api-questions.js";

/** `helm template` knows the built-in API versions but not their kinds, which charts ask for too. By Kubernetes version. */
const KINDS_SINCE: Readonly<Record<string, readonly string[]>> = {
  "1.16": [
    ...["ConfigMap", "Pod", "Secret", "Service", "ServiceAccount"].map((kind) => `v1/${kind}`),
    ...["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"].map((kind) => `apps/v1/${kind}`),
    ...["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"].map(
      (kind) => `rbac.authorization.k8s.io/v1/${kind}`,
    ),
    ...["Mutating", "Validating"].map((kind) => `admissionregistration.k8s.io/v1/${kind}WebhookConfiguration`),
    "apiextensions.k8s.io/v1/CustomResourceDefinition",
    "apiregistration.k8s.io/v1",
    "apiregistration.k8s.io/v1/APIService",
    "autoscaling/v1/HorizontalPodAutoscaler",
    "batch/v1/Job",
    "networking.k8s.io/v1/NetworkPolicy",
    "scheduling.k8s.io/v1/PriorityClass",
    "storage.k8s.io/v1/StorageClass",
  ],
  "1.19": ["networking.k8s.io/v1/Ingress", "networking.k8s.io/v1/IngressClass", "storage.k8s.io/v1/CSIDriver"],
  "1.21": ["batch/v1/CronJob", "policy/v1/PodDisruptionBudget", "discovery.k8s.io/v1/EndpointSlice"],
  "1.23": ["autoscaling/v2/HorizontalPodAutoscaler"],
  "1.29": ["flowcontrol.apiserver.k8s.io/v1/FlowSchema"],
  "1.30": ["", "Binding"].map((suffix) => `admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy${suffix}`),
};

export interface Capabilities {
  readonly kubeVersion: string;
  readonly apiVersions: readonly string[];
}

const isApiName = (text: string): boolean => /^[\w./-]+$/.test(text);

const known = new WeakMap<Declared, Capabilities>();

/** The Kubernetes version, and the APIs that are known without rendering a chart. */
function declaredCapabilities(declared: Declared): Capabilities {
  return remember(known, declared, () => {
    const kube = declared.kube ?? version(defaultKubeVersion(declared.flux));
    const builtIn = Object.entries(KINDS_SINCE).flatMap(([since, kinds]) => (isAtLeast(kube, since) ? kinds : []));
    const all = unique([...builtIn, ...declared.api.crdApiVersions, ...declared.facts.apiVersions()]);
    const kubeVersion = `v${kube.patch === null ? `${kube.major}.${kube.minor}.0` : kube.text}`;
    return { kubeVersion, apiVersions: all.filter(isApiName) };
  });
}

/** The groups that a chart asks for and that only another chart can bring. */
export function unansweredGroups(declared: Declared, { named }: ApiQuestions): string[] {
  const { apiVersions } = declaredCapabilities(declared);
  const groups = named.filter((api) => !apiVersions.includes(api)).map((api) => api.split("/")[0] ?? "");
  return unique(groups).filter((group) => group.includes(".") && !isBundledGroup(group));
}

/** What templates see as `.Capabilities`. A chart gets only the APIs that it asks for, so others keep its cache key. */
export function capabilitiesOf(
  declared: Declared,
  { named, isOpenEnded }: ApiQuestions,
  fromCharts: readonly string[],
): Capabilities {
  const { kubeVersion, apiVersions } = declaredCapabilities(declared);
  const all = unique([...apiVersions, ...fromCharts.filter(isApiName)]);
  return { kubeVersion, apiVersions: all.filter((api) => isOpenEnded || named.includes(api)).sort() };
}

/** Which parts of `.Capabilities` are facts, and not assumptions. */
export interface KnownCapabilities {
  readonly hasKubeVersion: boolean;
  readonly answers: (questions: ApiQuestions) => boolean;
}

export function knownCapabilities({ declared, object, destination }: Release): KnownCapabilities {
  const { facts, kube } = declared;
  const isSettled = (api: string): boolean => {
    const [group = "", , kind = ""] = api.split("/");
    if (facts.apiVersions().includes(api)) return true;
    return group.includes(".") && !isBundledGroup(group) && facts.crdOf({ group, kind }) === "absent";
  };
  // An operator that the cluster does not have yet may create its CRDs as it starts.
  const isNewRelease = (other: Release): boolean =>
    other.object.key !== object.key && facts.objectOf(other.object) === "absent";
  return {
    hasKubeVersion: kube !== null,
    answers: ({ named, isOpenEnded }) =>
      facts.observed !== undefined &&
      destination === "" &&
      !isOpenEnded &&
      named.every(isSettled) &&
      ![...builtReleasesOf(declared).values()].some(isNewRelease),
  };
}
