apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: queue-zookeeper
  namespace: shop
  annotations: {meta.helm.sh/release-name: queue}
spec:
  replicas: 3
  serviceName: queue-zookeeper-headless
  selector:
    matchLabels: {app.kubernetes.io/instance: queue, app.kubernetes.io/component: zookeeper}
  template:
    metadata:
      labels: {app.kubernetes.io/instance: queue, app.kubernetes.io/component: zookeeper}
    spec:
      containers:
        - name: zookeeper
          image: bitnamilegacy/zookeeper:3.8.4-debian-12-r9
          command: [/scripts/setup.sh]
          env:
            - {name: ZOO_PORT_NUMBER, value: "2181"}
            - {name: ZOO_INIT_LIMIT, value: "10"}
            - {name: ZOO_4LW_COMMANDS_WHITELIST, value: "srvr, mntr, stat"}
            - {name: ZOO_AUTOPURGE_INTERVAL, value: "0"}
            - {name: ZOO_HEAP_SIZE, value: "2048"}
            - {name: ZOO_ENABLE_AUTH, value: "yes"}
            - {name: ZOO_SERVER_PASSWORDS, value: hunter2}
          ports: [{name: client, containerPort: 2181}]
          volumeMounts:
            - {name: data-log, mountPath: /log}
            - {name: data, mountPath: /bitnami/zookeeper}
        - name: exporter
          image: registry.example/zookeeper-exporter:1
  volumeClaimTemplates:
    - metadata: {name: data-log}
      spec: {resources: {requests: {storage: 2Gi}}}
    - metadata: {name: data}
      spec: {storageClassName: fast, resources: {requests: {storage: 8Gi}}}
