# Today's shape, as kubectl get -o yaml prints it.
apiVersion: druid.gardener.cloud/v1alpha1
kind: Etcd
metadata:
  name: orders
  namespace: shop
  uid: 7d1c2f0e-0000-4000-8000-000000000001
  resourceVersion: "4711"
  generation: 4
  creationTimestamp: 2025-03-01T09:00:00Z
  finalizers: [druid.gardener.cloud/etcd-druid]
  annotations:
    argocd.argoproj.io/tracking-id: shop:druid.gardener.cloud/Etcd:shop/orders
  managedFields:
    - {manager: kubectl, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:spec": {".": {}, "f:replicas": {}}}}
spec:
  replicas: 3
  selector:
    matchLabels: {tier: orders-db}
  labels:
    tier: orders-db
    team: checkout
  annotations:
    example.com/owner: Åse
  priorityClassName: databases
  storageClass: fast
  storageCapacity: 25Gi
  volumeClaimTemplate: orders-disk
  schedulingConstraints:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: {tier: orders-db}
  sharedConfig:
    autoCompactionMode: revision
    autoCompactionRetention: "5000"
  etcd:
    image: registry.example/etcd-wrapper:v0.6.2
    quota: 6Gi
    metrics: extensive
    snapshotCount: 20000
    defragmentationSchedule: "15  3 * * *"
    clientPort: 2479
    serverPort: 2480
    authSecretRef: {name: unused}
    resources:
      requests: {cpu: 500m, memory: 1Gi}
    clientService:
      labels: {exposed: inside}
      annotations: {service.kubernetes.io/topology-mode: Auto}
      trafficDistribution: PreferClose
    clientUrlTls:
      tlsCASecretRef: {name: orders-trust, dataKey: bundle.crt}
      serverTLSSecretRef: {name: orders-server, namespace: shop}
      clientTLSSecretRef: {name: orders-user}
    peerUrlTls:
      tlsCASecretRef: {name: orders-peer-authority}
      serverTLSSecretRef: {name: orders-peers}
  backup:
    port: 8080
    fullSnapshotSchedule: 0 2 * * 1
    deltaSnapshotPeriod: 1m30s
    deltaSnapshotMemoryLimit: 2Gi
    deltaSnapshotRetentionPeriod: 48h
    garbageCollectionPolicy: LimitBased
    garbageCollectionPeriod: 12h
    maxBackupsLimitBasedGC: 30
    compression: {enabled: true, policy: zlib}
    leaderElection: {reelectionPeriod: 5s}
    store:
      provider: aws
      container: shop-backups
      prefix: etcd/orders
      endpointOverride: https://s3.example:9000
      secretRef: {name: orders-bucket}
status:
  ready: true
  members:
    - {name: orders-0, role: Leader, status: Ready}
