# One member of etcd as a person would write it with no operator, in the shape
# that Quorate uses: a Service, a claim and a StatefulSet of one, with an init
# container and a readiness probe each second. It speaks plain text. The labels
# are those by which the benchmark finds members' pods.
apiVersion: v1
kind: Service
metadata: {name: {{.Seat}}}
spec:
  selector: {quorate.dev/member: {{.Seat}}}
  publishNotReadyAddresses: true
  ports:
    - {name: client, port: 2379}
    - {name: peer, port: 2380}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{.Seat}}}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 8Gi}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{.Seat}}}
spec:
  serviceName: {{.Seat}}
  selector:
    matchLabels: {quorate.dev/member: {{.Seat}}}
  template:
    metadata:
      labels:
        quorate.dev/cluster: {{.Name}}
        quorate.dev/member: {{.Seat}}
        app.kubernetes.io/component: member
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {quorate.dev/cluster: {{.Name}}}
      initContainers:
        - name: init
          image: {{.Image}}
          command: [etcd, --version]
          resources: &resources
            requests: {cpu: 50m, memory: 128Mi}
          securityContext: &restricted
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      containers:
        - name: etcd
          image: {{.Image}}
          command:
            - etcd
            - --name={{.Seat}}
            - --data-dir=/var/lib/etcd/data
            - --initial-cluster={{range $id, $host := .Hosts}}{{if gt $id 1}},{{end}}{{index $.Seats $id}}=http://{{$host}}:2380{{end}}
            - --initial-advertise-peer-urls=http://{{.Seat}}.{{.Namespace}}.svc:2380
            - --advertise-client-urls=http://{{.Seat}}.{{.Namespace}}.svc:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --listen-client-urls=http://0.0.0.0:2379
            - --listen-metrics-urls=http://0.0.0.0:2381
          readinessProbe:
            httpGet: {path: /readyz, port: 2381}
            periodSeconds: 1
          resources: *resources
          securityContext: *restricted
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: {{.Seat}}}
