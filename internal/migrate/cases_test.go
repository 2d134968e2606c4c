package migrate_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/quorate-dev/quorate/internal/migrate"
	"github.com/quorate-dev/quorate/internal/pki"
)

// A variation changes a sample. A phrase with ! before it must not be printed.
type variation struct {
	// patch is merged into the source, container into its first container, and beside are more objects.
	patch, container, beside string
	name, version            string
	want                     []string
}

func vary(t *testing.T, file string, variations map[string]variation) {
	t.Helper()
	validator := newValidator(t)
	for name, v := range variations {
		t.Run(name, func(t *testing.T) {
			s := parse(t, v.beside+"\n---\n"+read(t, "testdata/"+file))
			merge(t, s.source(), v.patch)
			visit("", s.source(), nil, func(path string, value any, _ func(any)) {
				if path == "spec.template.spec.containers" {
					merge(t, value.([]any)[0].(object), v.container)
				}
			})
			o := options
			o.Name, o.Version = v.name, v.version
			done, err := s.convert(t, o)
			got := fmt.Sprint("error: ", err)
			if err == nil {
				validator.check(t, done)
				got = printed(t, done)
			}
			for _, phrase := range append(v.want, "!"+password) {
				if text, unwanted := strings.CutPrefix(phrase, "!"); strings.Contains(got, text) == unwanted {
					t.Errorf("want %q in:\n%s", phrase, got)
				}
			}
		})
	}
}

func secret(t *testing.T, name string, data map[string][]byte) string {
	t.Helper()
	text, err := json.Marshal(object{"apiVersion": "v1", "kind": "Secret", "metadata": object{"name": name}, "data": data})
	must(t, err)
	return string(text)
}

func service(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: %s}", name, cmp.Or(spec, "{}"))
}

func TestDruid(t *testing.T) {
	authority, err := pki.NewCA("old", time.Now())
	must(t, err)
	leaf, err := authority.Issue(pki.Leaf{Server: true}, time.Now(), time.Hour)
	must(t, err)
	ca := authority.Pair()
	peers := func(data map[string][]byte) string { return secret(t, "orders-peer-authority", data) }
	store := func(fields string) string { return "spec: {backup: {store: {" + fields + "}}}" }
	vary(t, "druid.yaml", map[string]variation{
		"3.5":               {version: "v3.5.27", want: []string{`"version":"3.5.27"`, "!3.4"}},
		"3.4":               {version: "3.4.34", want: []string{`"version":"3.5.36"`, "It runs etcd 3.4.34, so it cannot be joined", `!"peerCASecret"`}},
		"3.3":               {version: "3.3.9", want: []string{"Upgrade it to 3.4"}},
		"a CA with its key": {beside: peers(map[string][]byte{"ca.crt": ca.Cert, "ca.key": ca.Key}), want: []string{`"tls.key":"{{index .data "ca.key"}}"`, "!orders-peer-authority was not seen", "!PRIVATE"}},
		"a CA as it is":     {beside: peers(map[string][]byte{"tls.crt": ca.Cert, "tls.key": ca.Key}), want: []string{`"peerCASecret":"orders-peer-authority"`}},
		"a leaf's key":      {beside: peers(map[string][]byte{"ca.crt": ca.Cert, "tls.crt": leaf.Cert, "tls.key": leaf.Key}), want: []string{`!"peerCASecret"`, "the key of their CA was not found, so it cannot be joined"}},
		"plain text":        {patch: "spec: {etcd: {clientUrlTls: null, peerUrlTls: null}}", want: []string{`"tls":{"client":"Disabled"}`, "!rootPasswordSecret"}},
		"hibernated":        {patch: "spec: {replicas: 0}", want: []string{`!"replicas"`, "Scale it up"}},
		"the default class": {patch: `spec: {storageClass: ""}`, want: []string{"!storageClassName"}},
		"a wrong type":      {patch: "spec: {replicas: many}", want: []string{"error: etcd.druid.gardener.cloud/orders: spec.replicas must be a whole number"}},
		"an endless size":   {patch: `spec: {storageCapacity: "1e-999999999"}`, want: []string{"spec.storageCapacity must be free of quantities that are out of range"}},
		"another version":   {patch: "apiVersion: druid.gardener.cloud/v2", want: []string{"only the apiVersion druid.gardener.cloud/v1alpha1"}},
		"a seventh weekday": {patch: `spec: {backup: {fullSnapshotSchedule: "0 2 * * 7"}}`, want: []string{"write spec.backup.schedule by hand"}},
		"few backups":       {patch: "spec: {backup: {maxBackupsLimitBasedGC: 2}}", want: []string{`"last":7`}},
		"old deltas":        {patch: "spec: {backup: {deltaSnapshotRetentionPeriod: 720h0m0s}}", want: []string{`"pointInTime":"720h"`}},
		"no store":          {patch: "spec: {backup: {store: null}}", want: []string{`!"backup":`, "has no backups"}},
		"azure":             {patch: store("provider: azure, endpointOverride: null"), want: []string{`"azblob://shop-backups/quorate/etcd/orders"`, "AZURE_STORAGE_KEY"}},
		"swift":             {patch: store("provider: openstack"), want: []string{"EC2 credentials", "Create Secret orders-imported-bucket"}},
		"a folder":          {patch: store("provider: Local"), want: []string{`"pvc://orders-archive/quorate/etcd/orders"`, `!"credentialsSecret"`}},
		"an odd prefix":     {patch: store(`prefix: "a b/%"`), want: []string{"s3://shop-backups/quorate/shop/orders?"}},
		"a login in a URL":  {patch: store("endpointOverride: 'https://me:hunter2@s3.example'"), want: []string{"!endpoint="}},
		"secret annotations": {
			patch: `spec: {annotations: {example.com/api-token: hunter2, example.com/check: '[{"password": "hunter2"}]', example.com/note: "one\nkind: Pod"}}`,
			want:  []string{`"example.com/note":"one\nkind: Pod"`, "spec.annotations[example.com/check]: it may hold a secret"},
		},
		"Gardener's labels": {patch: "spec: {labels: {networking.gardener.cloud/to-token-service: allowed}}", want: []string{`to-token-service":"allowed"`}},
		"another name":      {name: "fresh", want: []string{`"name":"fresh"`, `"statefulSet":"orders"`, `!"service":`, "the old Service keeps them"}},
		"a live Service": {
			beside: service("orders-client", "{type: LoadBalancer, selector: {any: thing}, ports: [{port: 443, targetPort: 2479}]}"),
			want:   []string{`"port":443,"type":"LoadBalancer"`},
		},
		"its StatefulSet too": {
			beside: `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: orders, annotations: {gardener.cloud/owned-by: shop/orders, gardener.cloud/owner-type: etcd}},
			  spec: {template: {spec: {containers: [{name: etcd}]}}}}`,
			name: "only-one", want: []string{`"backup":`},
		},
	})
}

// The operator refuses a StatefulSet with this annotation, which stands for an owner that cannot be suspended.
func TestDruidOf2021IsToldToLetGo(t *testing.T) {
	const free = "annotate statefulset events gardener.cloud/owned-by-"
	const owned = "annotations: {gardener.cloud/owned-by: shop/events, gardener.cloud/owner-type: etcd}"
	set := func(metadata string) string {
		return "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: events, " + metadata + "}}"
	}
	vary(t, "druid-2021.yaml", map[string]variation{
		"by its shape":       {want: []string{free}},
		"in plain text":      {patch: "spec: {etcd: {tls: null}}", want: []string{free}},
		"by its StatefulSet": {beside: set(owned), want: []string{free}},
		"with an owner": {
			beside: set("ownerReferences: [{apiVersion: druid.gardener.cloud/v1alpha1, kind: Etcd, name: events, controller: true}]"),
			want:   []string{"!" + free},
		},
	})
	vary(t, "druid.yaml", map[string]variation{"today's": {want: []string{"!owned-by"}}})
	vary(t, "bitnami-etcd.yaml", map[string]variation{"alone": {patch: "metadata: {name: events, " + owned + "}", want: []string{free}}})
}

func claim(name, size string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {resources: {requests: {storage: %s}}}}\n---\n", name, size)
}

// A StatefulSet's template cannot be changed, so its claims are grown by hand.
func TestVolumesAreAsTheOldOnesAre(t *testing.T) {
	grown := []string{`"size":"80Gi"`, "has been grown"}
	vary(t, "bitnami-etcd.yaml", map[string]variation{
		"grown":     {beside: claim("data-gate-etcd-0", "40Gi") + claim("data-gate-etcd-1", "80Gi") + claim("data-gate-etcd-2", "12Gi"), want: grown},
		"not grown": {beside: claim("data-gate-etcd-0", "8Gi") + claim("data-gate-etcd-other-0", "80Gi"), want: []string{`"size":"12Gi"`, "!has been grown"}},
		"endless":   {beside: claim("data-gate-etcd-0", `"1e-999999999"`), want: []string{`"size":"12Gi"`}},
		"a class by annotation": {
			patch: "spec: {volumeClaimTemplates: [{metadata: {name: data, annotations: {volume.beta.kubernetes.io/storage-class: ssd}}}]}",
			want:  []string{`"storageClassName":"ssd"`, "storage-class]: spec.storage.storageClassName"},
		},
	})
	vary(t, "druid.yaml", map[string]variation{"druid's": {beside: claim("orders-disk-orders-0", "80Gi"), want: grown}})
	vary(t, "druid-2021.yaml", map[string]variation{"druid's default": {beside: claim("events-events-0", "80Gi"), want: grown}})
	vary(t, "pravega.yaml", map[string]variation{"pravega's": {beside: claim("data-search-4", "80Gi"), want: grown}})
}

func TestWhatFitsOnlyTheOldPodsIsLeftOut(t *testing.T) {
	const armor = "container.apparmor.security.beta.kubernetes.io/"
	spread := func(fields string) string {
		return "spec: {schedulingConstraints: {affinity: null, topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, " + fields + "}]}}"
	}
	vary(t, "druid.yaml", map[string]variation{
		"a revision of one pod": {
			patch: spread("labelSelector: {matchLabels: {tier: orders-db}}, matchLabelKeys: [controller-revision-hash]"),
			want:  []string{`!"matchLabelKeys"`, "matchLabelKeys[0]: each member"},
		},
		"labels that only the pods show": {
			beside: "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: orders}, spec: {template: {metadata: {labels: {added: later}}}}}",
			patch:  spread("labelSelector: {matchLabels: {added: later}}"),
			want:   []string{`"quorate.dev/cluster":"orders"`},
		},
		"a container's profile": {
			patch: "spec: {annotations: {" + armor + "backup-restore: runtime/default, " + armor + "etcd: runtime/default}}",
			want:  []string{`!backup-restore":`, `/etcd":"runtime/default"`},
		},
	})
}

func TestNames(t *testing.T) {
	const selector = "selector: {app.kubernetes.io/instance: gate}"
	renamed := `"name":"gate-etcd-quorate"`
	vary(t, "bitnami-etcd.yaml", map[string]variation{
		"a Service for each pod": {beside: service("gate-etcd-1", ""), want: []string{renamed, "Service gate-etcd-1 has a name"}},
		"a headless namesake":    {beside: service("gate-etcd-client", "{clusterIP: None, "+selector+", ports: [{port: 2379}]}"), want: []string{renamed}},
		"two ports for clients":  {beside: service("gate-etcd-client", "{"+selector+", ports: [{port: 2379}, {port: 80, targetPort: client}]}"), want: []string{renamed}},
		"a stranger's Service":   {beside: service("gate-etcd-client", "{selector: {a: b}, ports: [{port: 2379}]}"), want: []string{renamed}},
		"a claim":                {beside: "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: gate-etcd-0}}", want: []string{renamed}},
		"an old claim":           {beside: "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-gate-etcd-0}}", want: []string{"!" + renamed}},
		"a Secret":               {beside: secret(t, "gate-etcd-client-ca", nil), want: []string{renamed}},
		"a cluster":              {beside: "{apiVersion: quorate.dev/v1alpha1, kind: EtcdCluster, metadata: {name: gate-etcd}}", want: []string{renamed}},
		"an earlier import": {
			beside: "{apiVersion: quorate.dev/v1alpha1, kind: EtcdCluster, metadata: {name: gate-etcd}, spec: {bootstrap: {fromCluster: {statefulSet: gate-etcd}}}}",
			want:   []string{`"name":"gate-etcd"`},
		},
		"the release's name": {patch: "metadata: {name: gate}", want: []string{`"name":"gate-quorate"`, "selector would match"}},
		"a broad selector":   {patch: "spec: {selector: {matchLabels: {app.kubernetes.io/instance: null}}}", want: []string{"under any name"}},
		"a long name":        {patch: "metadata: {name: 1." + strings.Repeat("a", 60) + "}", want: []string{`"name":"` + strings.Repeat("a", 40) + `-quorate"`}},
		"a seat's name":      {patch: "metadata: {name: db-1}", name: "db", want: []string{"error: ", "StatefulSet db-1 has a name"}},
		"a Service's label":  {beside: service("edge", "{selector: {team: edge}, ports: [{port: 2379}]}"), want: []string{`!"team"`, "service edge gate-etcd helm.sh"}},
		"a seat":             {patch: "metadata: {labels: {quorate.dev/cluster: gate}}", want: []string{"error: it has no Etcd"}},
	})
}

func TestEtcdInAStatefulSet(t *testing.T) {
	const certs = "spec: {template: {spec: {volumes: [{name: v, secret: {secretName: certs}}]}}}"
	const mount = "volumeMounts: [{name: v, mountPath: /v/}]"
	doubling := "{name: V0, value: x}, "
	for i := range 60 {
		doubling += fmt.Sprintf("{name: V%d, value: $(V%d)$(V%[2]d)}, ", i+1, i)
	}
	vary(t, "bitnami-etcd.yaml", map[string]variation{
		"a series":           {container: "image: quay.io/coreos/etcd:v3.6", want: []string{`"version":"3.6.17"`}},
		"a tag and a digest": {container: "image: localhost:5000/etcd:v3.7.1@sha256:00", want: []string{`"version":"3.7.1"`}},
		"latest":             {container: "image: bitnami/etcd:latest", want: []string{`"version":"3.5.36"`, "names the right series"}},
		"another's image":    {container: "image: example/toolbox:3.6.1", want: []string{`"version":"3.5.36"`, "names the right series"}},
		"no logins":          {container: "env: [{name: ALLOW_NONE_AUTHENTICATION, value: 'yes'}]", want: []string{`!"rootPasswordSecret"`, `"mode":"Disabled"`}},
		"a literal password": {
			container: "env: [{name: ETCD_ROOT_PASSWORD, value: hunter2}, {name: ETCD_CORS, value: $(ETCD_ROOT_PASSWORD)}]",
			want:      []string{`"rootPasswordSecret":"gate-etcd-imported-root"`, "Put it in Secret", "--from-file=password=/dev/stdin"},
		},
		"a password as it is": {container: "env: [{name: ETCD_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: mine, key: password}}}]", want: []string{`"rootPasswordSecret":"mine"`}},
		"a password in a file": {
			patch:     "spec: {template: {spec: {volumes: [{name: v, projected: {sources: [{secret: {name: gate-etcd}}]}}]}}}",
			container: "{env: [{name: ETCD_ROOT_PASSWORD_FILE, value: /v/etcd-root-password}], " + mount + "}",
			want:      []string{`get secret gate-etcd`, `"password":"{{index .data "etcd-root-password"}}"`},
		},
		"variables from elsewhere": {
			beside:    "{apiVersion: v1, kind: ConfigMap, metadata: {name: more}, data: {ETCD_MAX_TXN_OPS: '512', ETCD_MAX_WALS: '1'}}\n---\n" + secret(t, "hidden", map[string][]byte{"ETCD_ROOT_PASSWORD": []byte(password)}),
			container: "{envFrom: [{configMapRef: {name: more}}, {secretRef: {name: hidden}}, {configMapRef: {name: gone}}], env: [{name: ETCD_MAX_WALS, value: '9'}]}",
			want:      []string{`"flags":{"max-txn-ops":"512","max-wals":"9"}`, "get secret hidden", "envFrom[2] were not seen", "envFrom[0](ETCD_MAX_WALS): another setting overrides it"},
		},
		"arguments": {
			container: "{command: [etcd], args: [--election-timeout, '2500', --enable-pprof, --auto-compaction-mode=revision, --auto-compaction-retention=99, --novel=hunter2]}",
			want:      []string{`"election-timeout":"2500","enable-pprof":"true"`, `"retention":99`, "args[1]: spec.etcd.flags", "args[5]: it is no flag that is known"},
		},
		"TLS for the server only": {
			patch: certs, container: "{env: [], args: [--cert-file=/v/tls.crt, --key-file=/v/tls.key], " + mount + "}",
			want: []string{`"tls":{"client":"ServerOnly","serverSecret":"certs"}`},
		},
		"a file of settings": {
			beside: `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {etcd.yaml: "{snapshot-count: 7, grpc-keepalive-timeout: 5000, ` +
				`listen-client-urls: 'https://[::]:2379', client-transport-security: {cert-file: /v/tls.crt, key-file: /v/tls.key, trusted-ca-file: /v/ca.crt}}"}}`,
			patch:     "spec: {template: {spec: {volumes: [{name: v, secret: {secretName: certs}}, {name: c, configMap: {name: conf}}]}}}",
			container: "volumeMounts: [{name: v, mountPath: /v}, {name: c, mountPath: /opt/bitnami/etcd/conf/}]",
			want:      []string{`"flags":{"grpc-keepalive-timeout":"5000ns","snapshot-count":"7"}`, `"client":"Mutual","clientCASecret":"certs"`, `!"quota"`},
		},
		"a list in a file": {
			beside:    `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {etcd.yaml: "cipher-suites: [TLS_A, TLS_B]"}}`,
			patch:     "spec: {template: {spec: {volumes: [{name: c, configMap: {name: conf}}]}}}",
			container: "volumeMounts: [{name: c, mountPath: /opt/bitnami/etcd/conf/}]",
			want:      []string{`"cipher-suites":"TLS_A,TLS_B"`},
		},
		"variables that double": {container: "env: [" + doubling + "{name: ETCD_CORS, value: $(V60)}]", want: []string{"cors is known only inside the pod"}},
		"Kubernetes' defaults":  {patch: "spec: {template: {spec: {dnsPolicy: ClusterFirst, schedulerName: mine}}}", want: []string{`"schedulerName":"mine"`, `!"dnsPolicy"`}},
		"a member on loopback":  {container: "args: [--initial-advertise-peer-urls=http://localhost:2380]", want: []string{"no other pod can reach, so it cannot be joined"}},
		"druid's, alone": {
			patch: "metadata: {ownerReferences: [{apiVersion: druid.gardener.cloud/v1alpha1, kind: Etcd, name: gate, controller: true}]}",
			want:  []string{"gate druid.gardener.cloud/suspend-etcd-spec-reconcile=true", "!ownerReferences\":null"},
		},
	})
}

func TestZooKeeperInAStatefulSet(t *testing.T) {
	const secure = "env: [{name: ZOO_TLS_CLIENT_ENABLE, value: 'true'}, {name: ZOO_TLS_CLIENT_AUTH, value: none}, {name: ZOO_PORT_NUMBER, value: '2181'}]"
	vary(t, "bitnami-zookeeper.yaml", map[string]variation{
		"reconfigurable": {container: "env: [{name: ZOO_RECONFIG_ENABLED, value: 'yes'}]", want: []string{"!moved by copy"}},
		"standalone":     {patch: "spec: {replicas: 1}", want: []string{"runs standalone"}},
		"3.7":            {container: "image: bitnami/zookeeper:3.7.2", want: []string{`"version":"3.9.3"`, "upgraded to 3.9.3"}},
		"3.5":            {container: "image: bitnami/zookeeper:3.5.9", want: []string{"Upgrade it to 3.6"}},
		"Confluent's":    {container: "image: confluentinc/cp-zookeeper:3.9.1", want: []string{`"version":"3.9.3"`, "its variables are not known", "Unless it runs with"}},
		"a memory limit": {container: "resources: {limits: {memory: 1Gi}}", want: []string{"!-Xmx"}},
		"key stores":     {container: secure, want: []string{`"clientPort":3181`, `"caSecret":"queue-zookeeper-imported-ca","client":"ServerOnly"`, "both with TLS and in plain text"}},
		"PEM": {
			beside: secret(t, "pem", map[string][]byte{"tls.crt": {1}, "tls.key": []byte(password)}), container: secure,
			patch: "spec: {template: {spec: {volumes: [{name: client-certificates, secret: {secretName: pem}}]}}}",
			want:  []string{`"tls":{"client":"ServerOnly","serverSecret":"pem"}`},
		},
		"peers on TLS": {container: "env: [{name: ZOO_TLS_QUORUM_ENABLE, value: 'true'}]", want: []string{`"peerCASecret":"queue-zookeeper-imported-peer-ca"`, "refuses the takeover without it"}},
		"the stock image": {
			container: "{image: 'zookeeper:3.9.2', command: null, env: [{name: ZOO_CFG_EXTRA, value: 'reconfigEnabled=true skipACL=yes snapCount=9 DigestAuthenticationProvider.superDigest=super:hunter2'}]}",
			want:      []string{`"config":{"snapCount":"9"}`, `"version":"3.9.2"`, "enforces ACLs", "!moved by copy"},
		},
		"a zoo.cfg": {
			beside:    `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {cfg: "# a=b\r\ntickTime = 900\r\nclientPort=2999\r\nserver.1=a:1:2\r\n"}}`,
			patch:     "spec: {template: {spec: {volumes: [{name: c, configMap: {name: conf}}]}}}",
			container: "volumeMounts: [{name: c, subPath: cfg, mountPath: /opt/bitnami/zookeeper/conf/zoo.cfg}]",
			want:      []string{`"config":{"tickTime":"900"}`, `"clientPort":2999`, "(server.1): Quorate owns it"},
		},
		"a script": {
			container: "{image: 'zookeeper:3.9.2', env: [], command: [sh, -c, 'echo tickTime=700 reconfigEnabled=true >zoo.cfg; run']}",
			want:      []string{`"config":{"tickTime":"700"}`, "A script starts the store", "!moved by copy"},
		},
		"quoted options": {container: `env: [{name: JVMFLAGS, value: "-Dpassword='a -hunter2'"}]`, want: []string{"have quotes"}},
	})
}

func TestPravega(t *testing.T) {
	sidecar := func(fields string) string { return "spec: {containers: [{name: side, image: side, " + fields + "}]}" }
	vary(t, "pravega.yaml", map[string]variation{
		"no replicas":       {patch: "spec: {replicas: 0}", want: []string{`"replicas":3`}},
		"too many":          {patch: "spec: {replicas: 11}", want: []string{`"replicas":9`, "It has 11 members"}},
		"an early image":    {patch: "spec: {image: {tag: 0.2.7}}", want: []string{"Upgrade it to 3.6"}},
		"ephemeral":         {patch: "spec: {storageType: Ephemeral}", want: []string{`!"storage":`, "have no volumes", `!"Retain"`}},
		"root":              {patch: "spec: {pod: {securityContext: {runAsUser: 0}}}", want: []string{`!"securityContext"`}},
		"a port of ours":    {patch: sidecar("ports: [{containerPort: 2181}]"), want: []string{"The container side is left out: it is the member's client port."}},
		"a login in a URL":  {patch: sidecar("env: [{name: SINK, value: 'https://me:hunter2@sink'}]"), want: []string{`"secretKeyRef"`}},
		"a login in no URL": {patch: sidecar("args: [--source, 'me:hunter2@tcp(db:3306)/x']"), want: []string{"spec.containers[side]: it may hold a secret"}},
		"a terse name":      {patch: sidecar("env: [{name: DB_PW, value: hunter2}]"), want: []string{`"secretKeyRef"`}},
		"a webhook":         {patch: sidecar("env: [{name: CHAT, value: 'https://hooks.example/hunter2'}]"), want: []string{`"secretKeyRef"`}},
		"an image's digest": {patch: sidecar("env: [{name: IMAGE, value: 'side:1@sha256:00ff'}]"), want: []string{`"value":"side:1@sha256:00ff"`}},
		"a login in a probe": {
			patch: sidecar("livenessProbe: {exec: {command: [curl, -u, 'me:hunter2', localhost]}}"),
			want:  []string{"spec.containers[side]: it may hold a secret"},
		},
		"a number in quotes":   {patch: sidecar("ports: [{containerPort: '80'}]"), want: []string{"spec.containers[side] must be what Kubernetes takes, which in ports.containerPort is of the type int32"}},
		"a secret in a volume": {patch: "spec: {volumes: [{name: v, csi: {driver: d, volumeAttributes: {password: hunter2}}}]}", want: []string{"spec.volumes[v]: it may hold a secret"}},
		"a commit's hash":      {patch: sidecar("env: [{name: BUILD, value: '12e45678'}]"), want: []string{`"value":"12e45678"`}},
		"a term about others": {
			patch: "spec: {pod: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: solr}}}]}}}}",
			want:  []string{`{"matchLabels":{"app":"solr"}}`},
		},
	})
}

func TestSeveralSourcesInOneFile(t *testing.T) {
	text := read(t, "testdata/druid.yaml") + "---\n" + strings.ReplaceAll(read(t, "testdata/pravega.yaml"), "search", "orders") +
		"---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: kafka}, spec: {template: {spec: {containers: [{name: kafka}]}}}}"
	imports, others, err := migrate.FromFile(strings.NewReader(text), nil, options)
	must(t, err)
	got := others
	for _, done := range imports {
		got = append(got, done.Report.Cluster)
	}
	if want := "[statefulset.apps/kafka etcdcluster.quorate.dev/orders zookeepercluster.quorate.dev/orders-quorate]"; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}

	named := options
	named.Name = "one"
	if _, _, err := migrate.FromFile(strings.NewReader(text), nil, named); err == nil || !strings.Contains(err.Error(), "several clusters") {
		t.Errorf("one name for two clusters gave %v", err)
	}
	ref, err := migrate.ParseRef("ZookeeperClusters.zookeeper.pravega.io/orders")
	must(t, err)
	if imports, _, err := migrate.FromFile(strings.NewReader(text), &ref, named); err != nil || len(imports) != 1 || imports[0].Manifest.GetKind() != "ZooKeeperCluster" {
		t.Errorf("choosing one gave %+v and %v", imports, err)
	}
}
