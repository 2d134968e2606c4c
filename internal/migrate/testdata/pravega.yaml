apiVersion: zookeeper.pravega.io/v1beta1
kind: ZookeeperCluster
metadata:
  name: search
  namespace: shop
spec:
  replicas: 5
  image: {repository: pravega/zookeeper, tag: 0.2.15}
  labels: {app: search, team: find}
  ports:
    - {name: client, containerPort: 12181}
    - {name: quorum, containerPort: 2888}
  clientService:
    annotations: {example.com/audience: solr}
  adminServerService: {external: false}
  storageType: persistence
  persistence:
    reclaimPolicy: Delete
    spec:
      storageClassName: fast
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
  config:
    tickTime: 3000
    maxClientCnxns: 200
    maxCnxns: 0
    autoPurgeSnapRetainCount: 5
    additionalConfig:
      jute.maxbuffer: "4194304"
      snapCount: "5"
      forceSync: "no"
      ssl.keyStore.password: hunter2
      vault.token: hunter2
  probes:
    readinessProbe: {periodSeconds: 5}
  pod:
    serviceAccountName: search
    nodeSelector: {pool: stateful}
    tolerations:
      - {key: stateful, operator: Exists}
    topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchExpressions:
            - {key: app, operator: In, values: [search]}
    resources:
      limits: {memory: 2Gi}
    securityContext: {runAsUser: 1000, fsGroup: 1000}
    env:
      - {name: TZ, value: Europe/Oslo}
      - {name: ZOO_LOG4J_PROP, value: WARN}
      - {name: SERVER_JVMFLAGS, value: "-XX:+UseG1GC -Dmail.password=hunter2 -javaagent:/opt/agent.jar=hunter2"}
  volumes:
    - {name: shipper, configMap: {name: shipper}}
  containers:
    - name: shipper
      image: registry.example/shipper:1.4
      env:
        - {name: SINK_TOKEN, value: hunter2}
      volumeMounts:
        - {name: shipper, mountPath: /etc/shipper}
    - name: reporter
      image: registry.example/reporter:2
      args: [--password, hunter2]
  initContainers:
    - name: tidy
      image: registry.example/busybox:1
      volumeMounts:
        - {name: data, mountPath: /data}
