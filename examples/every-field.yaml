# Every field of an EtcdCluster. docs/api.md explains each and gives its default.
apiVersion: quorate.dev/v1alpha1
kind: EtcdCluster
metadata:
  name: every-field
spec:
  version: 3.6.17
  replicas: 5
  image: gcr.io/etcd-development/etcd:v3.6.17
  storage:
    size: 16Gi
    storageClassName: standard   # must be one of `kubectl get storageclass`
  resources:
    requests:
      cpu: 200m
      memory: 512Mi
    limits:
      memory: 2Gi
  podTemplate:
    metadata:
      labels:
        team: storage
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "2381"
    spec:
      tolerations:
        - {key: dedicated, value: storage, effect: NoSchedule}
      containers:
        - name: etcd             # merged into the store's container; other names are sidecars
          env:
            - {name: GOGC, value: "80"}
  service:
    type: ClusterIP
    port: 2379
    labels:
      team: storage
    annotations:
      example.com/owner: storage
  tls:
    client: Mutual               # or ServerOnly, Disabled
    extraNames: [store.example.com, 192.0.2.7]
    certificateLifetime: 720h
    caSecret: company-ca         # signs for the client port; or bring the certificates themselves:
    serverSecret: ""
    clientSecret: ""
    clientCASecret: partner-cas
  networkPolicy:
    enabled: true
    clients:
      - podSelector: {matchLabels: {team: storage}}
    metrics:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
    archiverEgress:
      - to: [{ipBlock: {cidr: 198.51.100.0/24}}]
        ports: [{port: 443}]
  repair:
    replaceAfter: 15m            # or Never
    quorumLoss: Automatic        # or Manual
  rollout:
    mode: Automatic              # or OnRequest
    progressDeadline: 5m
    rehearse: true
  paused: false
  protectSecrets: true
  deletionPolicy: Retain         # or Delete
  backup:
    url: s3://backups/etcd/every-field?region=eu-north-1   # or gs://, azblob://, pvc://
    credentialsSecret: bucket-keys
    serviceAccountName: ""       # for workload identity, in place of the keys
    caSecret: bucket-ca
    encryptionSecret: archive-key
    schedule: "*/30 * * * *"
    flushPeriod: 1s
    flushSize: 16Mi
    compression: Zstd            # or Gzip, None
    retention: {pointInTime: 72h, last: 10, daily: 14, weekly: 8}
    drillSchedule: CRON_TZ=Europe/Oslo 0 4 * * mon-fri   # or "" for none
    scratch:                     # or ephemeral, persistentVolumeClaim
      emptyDir: {sizeLimit: 20Gi}
    resources:
      limits:
        memory: 1Gi
    podTemplate:
      spec:
        nodeSelector: {kubernetes.io/os: linux}
  bootstrap:
    fromBackup:                  # or fromCluster, as in takeover.yaml
      url: gs://backups/etcd/production
      credentialsSecret: production-keys
      serviceAccountName: ""
      caSecret: ""
      encryptionSecret: production-archive-key
      sourceIncarnation: k3x9f2
      time: "2026-12-24T12:00:00Z"   # or revision
  etcd:
    quota: 4Gi
    compaction:
      mode: Revision             # or Periodic with a duration, or Disabled
      retention: 10000
    defragmentation:
      schedule: "0 2 * * sun"    # besides on need
    metrics: Extensive           # or Basic
    rootPasswordSecret: etcd-root
    flags:
      snapshot-count: "5000"
      max-request-bytes: "4194304"
