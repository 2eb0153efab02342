apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: { pod-security.kubernetes.io/warn: baseline }
  annotations: { example.com/owner: Shop team }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: { app.kubernetes.io/name: web }
spec:
  replicas: 2
  minReadySeconds: 10
  revisionHistoryLimit: 3
  progressDeadlineSeconds: 60
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 } }
  selector:
    matchLabels: { app: web }
    matchExpressions: [{ key: tier, operator: In, values: [front, back] }]
  template:
    metadata:
      labels: { app: web, tier: front }
      annotations: { prometheus.io/scrape: "true" }
    spec:
      serviceAccountName: web
      priorityClassName: high
      imagePullSecrets: [{ name: registry }]
      securityContext:
        runAsNonRoot: true
        fsGroup: 2000
        fsGroupChangePolicy: OnRootMismatch
        supplementalGroups: [44]
        seccompProfile: { type: RuntimeDefault }
        sysctls: [{ name: net.ipv4.ip_unprivileged_port_start, value: "80" }]
      initContainers:
        - { name: migrate, image: "example.com/web:1.2.3", command: [migrate], args: [--wait] }
      containers:
        - name: web
          image: example.com/web:1.2.3
          imagePullPolicy: IfNotPresent
          ports:
            - { name: http, containerPort: 8080, protocol: TCP }
            - { name: quic, containerPort: 8080, protocol: UDP }
          env:
            - { name: PORT, value: "8080" }
            - { name: POD, valueFrom: { fieldRef: { apiVersion: v1, fieldPath: metadata.name } } }
            - { name: TIER, valueFrom: { fieldRef: { fieldPath: "metadata.labels['tier']" } } }
            - { name: CPUS, valueFrom: { resourceFieldRef: { resource: limits.cpu, divisor: "1" } } }
            - { name: TOKEN, valueFrom: { secretKeyRef: { name: web, key: token, optional: true } } }
          envFrom: [{ prefix: WEB_, configMapRef: { name: web } }, { secretRef: { name: web } }]
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { cpu: 1, memory: 1Gi, example.com/gpu: 1 }
          readinessProbe:
            httpGet: { path: /ready, port: http, scheme: HTTP, httpHeaders: [{ name: X-Probe, value: ready }] }
            periodSeconds: 5
          livenessProbe: { tcpSocket: { port: 8080 }, successThreshold: 1, failureThreshold: 3 }
          startupProbe: { grpc: { port: 9090 } }
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } }
          securityContext: { allowPrivilegeEscalation: false, runAsUser: 1000, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: settings, mountPath: /etc/web/web.ini, subPath: web.ini, readOnly: true }
            - { name: cache, mountPath: /cache }
      volumes:
        - { name: settings, configMap: { name: web, defaultMode: 420, items: [{ key: web.ini, path: web.ini }] } }
        - { name: cache, emptyDir: { medium: Memory, sizeLimit: 64Mi } }
        - { name: uploads, persistentVolumeClaim: { claimName: uploads } }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: agent }
spec:
  updateStrategy: { type: RollingUpdate, rollingUpdate: { maxUnavailable: 10% } }
  selector: { matchLabels: { app: agent } }
  template:
    metadata: { labels: { app: agent } }
    spec:
      hostNetwork: true
      dnsPolicy: None
      dnsConfig: { nameservers: [10.0.0.10], searches: [example.com], options: [{ name: ndots, value: "2" }] }
      hostAliases: [{ ip: 192.0.2.1, hostnames: [db.example.com] }]
      nodeSelector: { kubernetes.io/os: linux }
      tolerations:
        - { operator: Exists, effect: NoSchedule }
        - { key: dedicated, operator: Equal, value: edge, effect: NoExecute, tolerationSeconds: 30 }
      containers:
        - name: agent
          image: agent
          terminationMessagePolicy: FallbackToLogsOnError
          ports: [{ containerPort: 9100, hostPort: 9100 }]
          securityContext: { privileged: true }
          volumeMounts: [{ name: root, mountPath: /host, mountPropagation: Bidirectional }]
      volumes:
        - { name: root, hostPath: { path: /, type: Directory } }
        - { name: tls, secret: { secretName: agent } }
        - { name: vault, csi: { driver: secrets.example.com, readOnly: true } }
        - name: identity
          projected:
            sources:
              - serviceAccountToken: { path: token, expirationSeconds: 3600 }
              - configMap: { name: ca, items: [{ key: ca.crt, path: ca.crt }] }
              - downwardAPI: { items: [{ path: labels, fieldRef: { fieldPath: metadata.labels } }] }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db }
spec:
  serviceName: db
  podManagementPolicy: Parallel
  updateStrategy: { type: RollingUpdate, rollingUpdate: { partition: 1 } }
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{ matchExpressions: [{ key: disk, operator: In, values: [ssd] }] }]
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm: { topologyKey: kubernetes.io/hostname, labelSelector: { matchLabels: { app: db } } }
      topologySpreadConstraints:
        - {
            maxSkew: 1,
            topologyKey: zone,
            whenUnsatisfiable: DoNotSchedule,
            labelSelector: { matchLabels: { app: db } },
          }
      containers: [{ name: db, image: db, volumeMounts: [{ name: data, mountPath: /data }] }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
apiVersion: v1
kind: Pod
metadata: { name: probe }
spec: { restartPolicy: Never, hostname: probe, activeDeadlineSeconds: 60, containers: [{ name: probe, image: probe }] }
---
apiVersion: batch/v1
kind: Job
metadata: { name: migrate }
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 2
  backoffLimit: 1
  ttlSecondsAfterFinished: 60
  template: { spec: { restartPolicy: Never, containers: [{ name: migrate, image: migrate }] } }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: backup }
spec:
  schedule: "*/15 1-5 * jan,JUL MON"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    metadata: { labels: { app: backup } }
    spec: { template: { spec: { restartPolicy: OnFailure, containers: [{ name: backup, image: backup }] } } }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  loadBalancerSourceRanges: [192.0.2.0/24]
  sessionAffinity: ClientIP
  sessionAffinityConfig: { clientIP: { timeoutSeconds: 600 } }
  selector: { app: web }
  ports:
    - { name: http, port: 80, targetPort: http, appProtocol: http }
    - { name: quic, port: 443, targetPort: 8080, protocol: UDP, nodePort: 30443 }
---
apiVersion: v1
kind: Service
metadata: { name: db }
spec: { clusterIP: None, ipFamilyPolicy: SingleStack, ipFamilies: [IPv4], ports: [{ port: 5432 }] }
---
apiVersion: v1
kind: Service
metadata: { name: mail }
spec: { type: ExternalName, externalName: mail.example.com }
---
apiVersion: v1
kind: Endpoints
metadata: { name: legacy }
subsets: [{ addresses: [{ ip: 192.0.2.7 }], ports: [{ name: http, port: 80 }] }]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: { name: legacy }
addressType: IPv4
endpoints: [{ addresses: [192.0.2.7] }]
ports: [{ name: http, port: 80, protocol: TCP }]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web }
spec:
  ingressClassName: nginx
  defaultBackend: { service: { name: web, port: { number: 80 } } }
  tls: [{ hosts: ["*.example.com"], secretName: web-tls }]
  rules:
    - host: shop.example.com
      http: { paths: [{ path: /cart, pathType: Prefix, backend: { service: { name: web, port: { name: http } } } }] }
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: { name: nginx }
spec: { controller: example.com/ingress, parameters: { apiGroup: example.com, kind: Settings, name: edge } }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: web }
spec:
  podSelector: { matchLabels: { app: web } }
  policyTypes: [Ingress, Egress]
  ingress: [{ from: [{ namespaceSelector: {}, podSelector: { matchLabels: { app: edge } } }], ports: [{ port: http }] }]
  egress:
    - to: [{ ipBlock: { cidr: 10.0.0.0/8, except: [10.1.0.0/16] } }]
      ports: [{ protocol: UDP, port: 5000, endPort: 5010 }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: web, finalizers: [example.com/keep] }
immutable: true
data: { web.ini: "port = 8080" }
binaryData: { logo.png: aGVsbG8= }
---
apiVersion: v1
kind: Secret
metadata: { name: web-tls }
type: kubernetes.io/tls
data: { tls.crt: aGVsbG8= }
stringData: { tls.key: hello }
---
apiVersion: v1
kind: Secret
metadata: { name: registry }
type: kubernetes.io/dockerconfigjson
stringData: { .dockerconfigjson: '{"auths":{}}' }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: web }
automountServiceAccountToken: false
imagePullSecrets: [{ name: registry }]
secrets: [{ name: web }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: uploads }
spec:
  {
    accessModes: [ReadWriteMany],
    storageClassName: nfs,
    volumeMode: Filesystem,
    resources: { requests: { storage: 5Gi } },
  }
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: uploads }
spec:
  accessModes: [ReadWriteMany]
  capacity: { storage: 5Gi }
  persistentVolumeReclaimPolicy: Retain
  nfs: { server: nas.example.com, path: /uploads }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: nfs }
provisioner: nfs.example.com
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
parameters: { server: nas.example.com }
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: { name: nfs.example.com }
spec: { attachRequired: false, fsGroupPolicy: File, volumeLifecycleModes: [Persistent] }
---
apiVersion: v1
kind: ResourceQuota
metadata: { name: shop }
spec: { hard: { pods: "20", requests.cpu: "4", limits.memory: 8Gi, count/jobs.batch: 5 }, scopes: [NotTerminating] }
---
apiVersion: v1
kind: ResourceQuota
metadata: { name: critical }
spec:
  hard: { pods: "10" }
  scopeSelector: { matchExpressions: [{ scopeName: PriorityClass, operator: In, values: [high] }] }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: restored }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 5Gi } }
  dataSourceRef: { apiGroup: backup.example.com, kind: Restore, name: uploads }
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: { name: gpu }
spec:
  spec: { devices: { requests: [{ name: gpu, exactly: { deviceClassName: gpu.example.com, count: 2 } }] } }
---
apiVersion: v1
kind: LimitRange
metadata: { name: shop }
spec:
  limits:
    [{ type: Container, min: { cpu: 10m }, defaultRequest: { cpu: 50m }, default: { cpu: 200m }, max: { cpu: 1 } }]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: web }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  minReplicas: 2
  maxReplicas: 5
  metrics:
    - { type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 80 } } }
    - { type: Pods, pods: { metric: { name: requests }, target: { type: AverageValue, averageValue: 1k } } }
  behavior:
    scaleDown:
      { stabilizationWindowSeconds: 300, selectPolicy: Min, policies: [{ type: Pods, value: 1, periodSeconds: 60 }] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: web }
spec: { maxUnavailable: 50%, selector: { matchLabels: { app: web } } }
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: { name: high }
value: 1000
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: { name: sandbox }
handler: runsc
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: "shop:reader" }
rules: [{ apiGroups: [""], resources: [configmaps], resourceNames: [web], verbs: [get] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: metrics }
rules: [{ nonResourceURLs: [/metrics], verbs: [get] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: reader }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: "shop:reader" }
subjects: [{ kind: ServiceAccount, name: web }, { apiGroup: rbac.authorization.k8s.io, kind: Group, name: Shop team }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: metrics }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: metrics }
subjects: [{ kind: ServiceAccount, name: web, namespace: shop }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: queues }
webhooks:
  - name: queues.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig: { service: { name: queues, namespace: shop, path: /validate, port: 443 } }
    namespaceSelector: { matchExpressions: [{ key: ignored, operator: DoesNotExist }] }
    rules: [{ apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [queues], scope: "*" }]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: { name: v1beta1.metrics.example.com }
spec:
  group: metrics.example.com
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: { name: metrics, namespace: shop }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: queues.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Queue, plural: queues, singular: queue, shortNames: [qu] }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns: [{ name: Size, type: integer, jsonPath: .spec.size }]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              properties:
                size: { type: integer, minimum: 1 }
                topics: { type: array, x-kubernetes-list-type: set, items: { type: string } }
