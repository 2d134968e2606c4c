# A ZooKeeper as another tool would run it: one StatefulSet, with its peers behind a headless Service.
apiVersion: v1
kind: Service
metadata: {name: {{.Name}}-peer}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {old: {{.Name}}}
  ports: [{name: tcp-client, port: 2181}, {name: tcp-quorum, port: 2888}, {name: tcp-election, port: 3888}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{.Service}}
  labels: {app.kubernetes.io/managed-by: another}
spec:
  selector: {old: {{.Name}}}
  ports: [{name: tcp-client, port: 2181}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{.Name}}}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {old: {{.Name}}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{.Name}}}
spec:
  replicas: {{.Size}}
  serviceName: {{.Name}}-peer
  podManagementPolicy: {{if .Ordered}}OrderedReady{{else}}Parallel{{end}}
  selector: {matchLabels: {old: {{.Name}}}}
  template:
    metadata: {labels: {old: {{.Name}}}}
    spec:
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: zookeeper
          image: {{.Image}}
          command:
            - bash
            - -ec
            - |
              id=$((${HOSTNAME##*-} + 1))
              if [ ! -f /data/zoo.cfg ]; then
                echo $id >/data/myid
                printf '%s\n' dataDir=/data admin.enableServer=false standaloneEnabled=false electionPortBindRetry=0 \
                  tickTime=2000 initLimit=10 syncLimit=2 fastleader.maxNotificationInterval=1000 4lw.commands.whitelist=srvr,mntr >/data/zoo.cfg
                {{- if .Hook}}
                echo skipACL=yes >>/data/zoo.cfg
                {{- end}}
                {{- if .TLS}}
                cat /tls/tls.key /tls/tls.crt >/data/keys.pem
                printf '%s\n' secureClientPort=2181 serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory sslQuorum=true \
                  ssl.{,quorum.}{keyStore.location=/data/keys.pem,trustStore.location=/tls/ca.crt,{key,trust}Store.type=PEM,hostnameVerification=false} >>/data/zoo.cfg
                {{- end}}
                {{- if .Static}}
                printf '%s\n' clientPort=2181 {{range $i, $host := .Hosts}}server.$(({{$i}} + 1))={{$host}}:2888:3888 {{end}}|
                  sed "s/^server.$id=[^:]*/server.$id=0.0.0.0/" >>/data/zoo.cfg
                {{- else}}
                printf '%s\n' reconfigEnabled=true quorumListenOnAllIPs=true \
                  {{range $i, $host := .Hosts}}"server.$(({{$i}} + 1))={{$host}}:2888:3888:participant{{if not $.TLS}};2181{{end}}" {{end}}>>/data/zoo.cfg
                {{- end}}
              fi
              # A first leader whose own name did not resolve at its start votes for another, and no latecomer follows it.
              until (: >/dev/udp/$HOSTNAME.{{.Domain}}/2888) 2>/dev/null; do sleep 0.2; done
              exec java -Xms32m -Xmx1g {{.Java}} -Dsun.net.inetaddr.negative.ttl=0 -Dsun.net.inetaddr.ttl=2 -cp 'lib/*:conf' org.apache.zookeeper.server.quorum.QuorumPeerMain /data/zoo.cfg
          ports: [{name: client, containerPort: 2181}, {name: quorum, containerPort: 2888}, {name: leader-election, containerPort: 3888}]
          readinessProbe: {tcpSocket: {port: 2181}, periodSeconds: 1}
          {{- if .Hook}}
          lifecycle:
            preStop:
              exec:
                command: [bash, -c, "java {{.Java}} -cp 'lib/*:conf' org.apache.zookeeper.ZooKeeperMain -server 127.0.0.1 reconfig -remove $(cat /data/myid)"]
          {{- end}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: data, mountPath: /data}, {name: tls, mountPath: /tls}]
      volumes:
        - {name: tls, secret: {secretName: old-server, optional: true}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}
