# A Java client of the ensemble in zookeeper-minimal.yaml. zkCli.sh stands in for
# your program: ZooKeeper's client library reads the same properties in any JVM,
# and takes the Secret's PEM files as they are.
#
# With `tls.client: ServerOnly`, leave out the two keyStore lines. With
# `Disabled`, only the connect string is needed.
apiVersion: batch/v1
kind: Job
metadata:
  name: zk-java-client
spec:
  template:
    spec:
      restartPolicy: OnFailure
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: client
          image: docker.io/library/zookeeper:3.9.3
          command: [zkCli.sh, -server, $(CONNECT_STRING), ls, /]
          env:
            - name: CONNECT_STRING
              valueFrom:
                secretKeyRef: {name: zk-client, key: endpoints}
            - name: JAVA_TOOL_OPTIONS
              value: >-
                -Dzookeeper.client.secure=true
                -Dzookeeper.clientCnxnSocket=org.apache.zookeeper.ClientCnxnSocketNetty
                -Dzookeeper.ssl.trustStore.location=/etc/zk-client/ca.crt
                -Dzookeeper.ssl.trustStore.type=PEM
                -Dzookeeper.ssl.keyStore.location=/etc/zk-client/keystore.pem
                -Dzookeeper.ssl.keyStore.type=PEM
          volumeMounts:
            # No subPath, or renewed certificates would not reach the pod.
            - {name: zk-client, mountPath: /etc/zk-client, readOnly: true}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: zk-client
          secret: {secretName: zk-client}
