# What a chart in Bitnami's manner renders.
apiVersion: v1
kind: Secret
metadata: {name: gate-etcd}
stringData: {etcd-root-password: hunter2}
---
apiVersion: v1
kind: Service
metadata: {name: gate-etcd-headless}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: etcd, app.kubernetes.io/instance: gate}
  ports: [{name: client, port: 2379}, {name: peer, port: 2380}]
---
apiVersion: v1
kind: Service
metadata: {name: gate-etcd}
spec:
  selector: {app.kubernetes.io/name: etcd, app.kubernetes.io/instance: gate}
  ports: [{name: client, port: 2379, targetPort: client}, {name: peer, port: 2380, targetPort: peer}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gate-etcd}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/instance: gate}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gate-etcd
  labels: {helm.sh/chart: etcd-10.2.0}
spec:
  replicas: 3
  serviceName: gate-etcd-headless
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Retain}
  selector:
    matchLabels: {app.kubernetes.io/name: etcd, app.kubernetes.io/instance: gate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: etcd, app.kubernetes.io/instance: gate, helm.sh/chart: etcd-10.2.0, team: edge}
      annotations: {checksum/token-secret: 5f2a, prometheus.io/port: "2379"}
    spec:
      serviceAccountName: gate-etcd
      securityContext: {fsGroup: 1001}
      affinity:
        nodeAffinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 1
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: etcd, app.kubernetes.io/instance: gate}
      containers:
        - name: etcd
          image: docker.io/bitnami/etcd:3.5.21-debian-12-r5
          env:
            - {name: BITNAMI_DEBUG, value: "false"}
            - {name: MY_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: ETCD_ON_K8S, value: "yes"}
            - {name: ETCD_NAME, value: $(MY_POD_NAME)}
            - {name: ETCD_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: gate-etcd, key: etcd-root-password}}}
            - {name: ETCD_AUTH_TOKEN, value: simple}
            - {name: ETCD_LISTEN_CLIENT_URLS, value: "http://0.0.0.0:2379"}
            - {name: ETCD_INITIAL_ADVERTISE_PEER_URLS, value: "http://$(MY_POD_NAME).gate-etcd-headless:2380"}
            - {name: ETCD_AUTO_COMPACTION_RETENTION, value: "2"}
            - {name: ETCD_QUOTA_BACKEND_BYTES, value: "4294967296"}
            - {name: ETCD_HEARTBEAT_INTERVAL, value: "250"}
            - {name: GOMAXPROCS, value: "2"}
          envFrom:
          ports: [{name: client, containerPort: 2379}, {name: peer, containerPort: 2380}]
          lifecycle:
            preStop:
              exec:
                command: [/scripts/leave.sh]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          volumeMounts:
            - {name: data, mountPath: /bitnami/etcd}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 12Gi}
