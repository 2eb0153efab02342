// The namespaced kinds of widely used operators. Their CRDs usually come from a chart, and so are not in Git.

const KINDS: Readonly<Record<string, string>> = {
  "argoproj.io": "Application ApplicationSet AppProject Rollout Workflow WorkflowTemplate CronWorkflow",
  "autoscaling.k8s.io": "VerticalPodAutoscaler",
  "barmancloud.cnpg.io": "ObjectStore",
  "bitnami.com": "SealedSecret",
  "cert-manager.io": "Certificate Issuer",
  "cilium.io": "CiliumNetworkPolicy",
  "external-secrets.io": "ExternalSecret PushSecret SecretStore",
  "flagger.app": "Canary MetricTemplate AlertProvider",
  "gateway.networking.k8s.io": "Gateway HTTPRoute GRPCRoute TCPRoute TLSRoute UDPRoute ReferenceGrant BackendTLSPolicy",
  "grafana.integreatly.org": "Grafana GrafanaDashboard GrafanaDatasource GrafanaFolder",
  "infra.contrib.fluxcd.io": "Terraform",
  "keda.sh": "ScaledObject ScaledJob TriggerAuthentication",
  "metallb.io": "IPAddressPool L2Advertisement BGPAdvertisement BGPPeer",
  "monitoring.coreos.com":
    "Alertmanager AlertmanagerConfig PodMonitor Probe Prometheus PrometheusRule ScrapeConfig ServiceMonitor",
  "networking.istio.io": "DestinationRule EnvoyFilter Gateway ServiceEntry Sidecar VirtualService",
  "postgresql.cnpg.io": "Backup Cluster Database Pooler ScheduledBackup",
  "secrets-store.csi.x-k8s.io": "SecretProviderClass",
  "security.istio.io": "AuthorizationPolicy PeerAuthentication RequestAuthentication",
  "snapshot.storage.k8s.io": "VolumeSnapshot",
  "tekton.dev": "Pipeline PipelineRun Task TaskRun",
  "traefik.containo.us": "IngressRoute IngressRouteTCP IngressRouteUDP Middleware",
  "traefik.io": "IngressRoute IngressRouteTCP IngressRouteUDP Middleware ServersTransport TLSOption TLSStore",
  "velero.io": "Backup BackupStorageLocation Schedule",
  "volsync.backube": "ReplicationDestination ReplicationSource",
};

const GROUPS = new Map(Object.entries(KINDS));

export function isNamespacedCustomKind(group: string, kind: string): boolean {
  return GROUPS.get(group)?.split(" ").includes(kind) ?? false;
}
