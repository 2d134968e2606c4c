# A StatefulSet of someone's own, which starts etcd from a script.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: {name: locks-client, namespace: shop}
    spec:
      type: NodePort
      selector: {run: locks}
      ports: [{port: 443, targetPort: 4001}]
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: locks
      namespace: shop
      ownerReferences:
        - {apiVersion: example.com/v1, kind: LockService, name: locks, uid: "1", controller: true}
    spec:
      replicas: 3
      serviceName: locks
      selector:
        matchLabels: {run: locks}
      template:
        metadata:
          labels: {run: locks}
        spec:
          containers:
            - name: main
              image: registry.k8s.io/etcd:3.6.4-0
              env:
                - {name: CERTS, value: /etc/certs}
                - {name: ETCDCTL_USER, value: "root:hunter2"}
              command:
                - sh
                - -c
                - |
                  exec etcd --name "${HOSTNAME}" \
                    --listen-client-urls http://127.0.0.1:2379,https://0.0.0.0:4001 \
                    --listen-peer-urls https://0.0.0.0:2380 --peer-auto-tls \
                    --cert-file $CERTS/server.pem --key-file $CERTS/server-key.pem \
                    --trusted-ca-file=$CERTS/ca.pem \
                    --max-request-bytes=4194304 --snapshot-count=$COUNT
              volumeMounts:
                - {name: certs, mountPath: /etc/certs}
          volumes:
            - {name: certs, secret: {secretName: locks-certs}}
