# Every field of a ZooKeeperCluster. docs/api.md explains each and gives its default.
apiVersion: quorate.dev/v1alpha1
kind: ZooKeeperCluster
metadata:
  name: zk-every-field
spec:
  version: 3.9.3
  replicas: 5
  image: docker.io/library/zookeeper:3.9.3
  storage:
    size: 16Gi
    storageClassName: standard   # must be one of `kubectl get storageclass`
  resources:
    requests:
      cpu: 200m
      memory: 1Gi
    limits:
      memory: 2Gi                # gives a heap of 1536Mi
  podTemplate:
    metadata:
      labels:
        team: storage
    spec:
      tolerations:
        - {key: dedicated, value: storage, effect: NoSchedule}
      containers:
        - name: zookeeper        # merged into the store's container; other names are sidecars
          env:
            - {name: TZ, value: UTC}
  service:
    type: ClusterIP
    port: 2181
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
    url: s3://backups/zookeeper/every-field?region=eu-north-1   # or gs://, azblob://, pvc://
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
      url: gs://backups/zookeeper/production
      credentialsSecret: production-keys
      serviceAccountName: ""
      caSecret: ""
      encryptionSecret: production-archive-key
      sourceIncarnation: k3x9f2
      revision: 0x100000005      # a zxid; or time
  zookeeper:
    config:                      # values are strings, so numbers need quotes
      autopurge.snapRetainCount: "5"
      maxSessionTimeout: "60000"
      jute.maxbuffer: "4194304"
      4lw.commands.whitelist: conf,stat   # besides mntr, ruok and srvr
    jvmOptions:                  # one argument each
      - -XX:+UseG1GC
      - -XX:MaxGCPauseMillis=50
