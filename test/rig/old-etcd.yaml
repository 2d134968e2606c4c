# An etcd as another tool would run it: one StatefulSet, with its peers behind a headless Service.
{{- $scheme := "http"}}{{if .TLS}}{{$scheme = "https"}}{{end}}
apiVersion: v1
kind: Service
metadata: {name: {{.Name}}-peer}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {old: {{.Name}}}
  ports: [{name: client, port: 2379}, {name: peer, port: 2380}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{.Service}}
  labels: {app.kubernetes.io/managed-by: another}
spec:
  selector: {old: {{.Name}}}
  ports: [{name: client, port: 2379, targetPort: client}, {name: peer, port: 2380}]
---
{{- with .Password}}
apiVersion: v1
kind: Secret
metadata: {name: old-etcd}
stringData: {etcd-root-password: {{.}}}
---
{{- end}}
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
  podManagementPolicy: Parallel
  selector: {matchLabels: {old: {{.Name}}}}
  template:
    metadata: {labels: {old: {{.Name}}}}
    spec:
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 1001, fsGroup: 1001, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - name: tools
          image: {{.Busybox}}
          command: [cp, /bin/busybox, /tools/]
          securityContext: &restricted {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tools, mountPath: /tools}]
      containers:
        - name: etcd
          image: {{.Image}}
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            {{- if .Password}}
            - {name: ETCD_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: old-etcd, key: etcd-root-password}}}
            - {name: ETCDCTL_USER, value: "root:$(ETCD_ROOT_PASSWORD)"}
            {{- end}}
          command:
            - etcd
            - --name=$(POD)
            - --data-dir=/data/etcd
            - --initial-cluster={{range $i, $host := .Hosts}}{{if $i}},{{end}}{{$.Name}}-{{$i}}={{$scheme}}://{{$host}}:2380{{end}}
            - --initial-advertise-peer-urls={{$scheme}}://$(POD).{{.Domain}}:2380
            - --advertise-client-urls={{$scheme}}://$(POD).{{.Domain}}:2379
            - --listen-peer-urls={{$scheme}}://0.0.0.0:2380
            - --listen-client-urls={{$scheme}}://0.0.0.0:2379
            - --listen-metrics-urls=http://0.0.0.0:2381
            {{- if .TLS}}{{range $side := .Sides}}
            - --{{$side}}client-cert-auth
            - --{{$side}}trusted-ca-file=/tls/ca.crt
            - --{{$side}}cert-file=/tls/tls.crt
            - --{{$side}}key-file=/tls/tls.key
            {{- end}}{{end}}
          ports: [{name: client, containerPort: 2379}, {name: peer, containerPort: 2380}]
          readinessProbe: {httpGet: {path: /health, port: 2381}, periodSeconds: 1}
          {{- if .Hook}}
          lifecycle:
            preStop:
              exec:
                command: [/tools/busybox, sh, -c, 'etcdctl member remove $(etcdctl member list | grep ", $POD," | cut -d, -f1)']
          {{- end}}
          securityContext: *restricted
          volumeMounts: [{name: data, mountPath: /data}, {name: tools, mountPath: /tools}, {name: tls, mountPath: /tls}]
      volumes:
        - {name: tools, emptyDir: {}}
        - {name: tls, secret: {secretName: old-server, optional: true}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}
