package migrate_test

import (
	"strings"
	"testing"

	"github.com/quorate-dev/quorate/internal/migrate"
)

func pravegaEnv(variables string) string {
	return "spec: {pod: {resources: null, env: [" + variables + "]}}"
}

func TestNoStepRestartsAPodThatHasNoVolumeUnawares(t *testing.T) {
	const loses = "A restart loses a pod's data"
	vary(t, "bitnami-zookeeper.yaml", map[string]variation{
		"three":        {patch: "spec: {volumeClaimTemplates: null}", want: []string{loses, "refuses to copy", "!moved by copy"}},
		"one":          {patch: "spec: {replicas: 1, volumeClaimTemplates: null}", want: []string{"Do not restart it", "!Give it standaloneEnabled"}},
		"with volumes": {want: []string{"!" + loses, "moved by copy"}},
	})
	vary(t, "bitnami-etcd.yaml", map[string]variation{"etcd": {patch: "spec: {volumeClaimTemplates: null}", want: []string{loses}}})
}

func TestAClaimThatIsNamedIsFollowed(t *testing.T) {
	const named = "spec: {replicas: 1, volumeClaimTemplates: null, template: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: kept}}]}}}"
	kept := func(class string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: kept}, spec: {storageClassName: " + class + ", resources: {requests: {storage: 100Gi}}}}"
	}
	vary(t, "bitnami-zookeeper.yaml", map[string]variation{
		"seen":     {patch: named, beside: kept("fast"), want: []string{`"size":"100Gi","storageClassName":"fast"`, "!have no volumes", "Give it standaloneEnabled"}},
		"not seen": {patch: named, want: []string{"PersistentVolumeClaim kept", "!have no volumes"}},
		"spoilt":   {patch: named, beside: kept("'a b'"), want: []string{"PersistentVolumeClaim kept", `!"storage":`}},
	})
}

func TestWhatTheOperatorWouldRefuseIsAStep(t *testing.T) {
	const probed, off = "livenessProbe: {httpGet: {path: /livez, port: 2379}}", "Take the liveness probe"
	const old = "image: bitnami/etcd:3.4.34, "
	vary(t, "bitnami-etcd.yaml", map[string]variation{
		"a copy under a probe":   {container: "{" + old + probed + "}", want: []string{off}},
		"a probe of the port":    {container: "{" + old + "livenessProbe: {exec: null, httpGet: null, tcpSocket: {port: 2379}}}", want: []string{"!" + off}},
		"no copy":                {container: probed, want: []string{"!" + off, "!publishNotReadyAddresses"}},
		"names only while ready": {container: "{" + old + "readinessProbe: {exec: {command: [check]}}}", want: []string{`gate-etcd-headless --type=merge -p '{"spec":{"publishNotReadyAddresses":true}}'`}},
		"peers known by name":    {container: "args: [--peer-cert-allowed-cn=old]", want: []string{"Take peer-cert-allowed-cn off"}},
	})
	vary(t, "bitnami-zookeeper.yaml", map[string]variation{"two ports for clients": {
		beside: service("queue", "{selector: {app.kubernetes.io/instance: queue}, ports: [{name: tcp-client, port: 2181}, {name: tcp-client-tls, port: 3181}]}"),
		want:   []string{"Move the clients of port tcp-client-tls"},
	}})
	vary(t, "druid.yaml", map[string]variation{"a druid that cannot be suspended": {want: []string{"before v0.23"}}})
}

func TestNoProtectionIsLostInSilence(t *testing.T) {
	vary(t, "bitnami-etcd.yaml", map[string]variation{
		"revoked clients": {container: "args: [--client-crl-file=/v/crl, --client-cert-allowed-hostname=a]", want: []string{"away by client-crl-file", "away by client-cert-allowed-hostname"}},
		"two ports": {
			container: "args: ['--listen-client-urls=http://0.0.0.0:2378,https://0.0.0.0:2379', --client-cert-auth]",
			want:      []string{`"client":"Mutual"`, `!"clientPort"`, "both with TLS and in plain text"},
		},
	})
	vary(t, "pravega.yaml", map[string]variation{
		"clients": {patch: "spec: {config: {additionalConfig: {secureClientPort: '2281'}}}", want: []string{"only the plain port is taken over"}},
		"peers":   {patch: "spec: {config: {additionalConfig: {sslQuorum: 'true'}}}", want: []string{`"peerCASecret"`}},
	})
}

func TestASecretInAValueIsKnownByItsForm(t *testing.T) {
	variations := map[string]variation{
		"in a command": {patch: `spec: {initContainers: [{name: a, image: a, args: ['echo user_admin="hunter2" >/c']}]}`},
	}
	for _, value := range []string{`user_admin="hunter2"`, "a.PlainLoginModule required me hunter2", "--password hunter2", "-v -u admin:hunter2", "<password>hunter2</password>"} {
		variations[value] = variation{patch: "spec: {pod: {annotations: {note: '" + value + "'}, env: [{name: MORE, value: '" + value + "'}]}}"}
	}
	vary(t, "pravega.yaml", variations)
}

func TestJavaStartsWithTheOptions(t *testing.T) {
	vary(t, "pravega.yaml", map[string]variation{
		"a heap":            {patch: pravegaEnv("{name: JVMFLAGS, value: -Xms4g}, {name: ZK_SERVER_HEAP, value: '4096'}"), want: []string{`"jvmOptions":["-Xmx4096m","-Xms4g"]`}},
		"a first size only": {patch: pravegaEnv("{name: JVMFLAGS, value: -Xms4g -XX:MaxRAMPercentage=50}"), want: []string{`!"jvmOptions"`}},
		"two words":         {patch: pravegaEnv("{name: JVMFLAGS, value: --add-opens java.base/java.lang=ALL-UNNAMED -ea}"), want: []string{`["--add-opens=java.base/java.lang=ALL-UNNAMED","-ea"]`}},
		"half of two":       {patch: pravegaEnv("{name: JVMFLAGS, value: --add-opens $OPENS --password hunter2}"), want: []string{`!"jvmOptions"`}},
	})
	vary(t, "bitnami-zookeeper.yaml", map[string]variation{"a heap that follows the limit": {
		container: "{resources: {limits: {memory: 5Gi}}, env: [{name: ZOO_HEAP_SIZE, value: '4096'}, {name: JVMFLAGS, value: -Xms4g}]}",
		want:      []string{`!"jvmOptions"`},
	}})
}

func TestDruidsBucketIsAsItsSecretSays(t *testing.T) {
	const usual = "spec: {backup: {store: {endpointOverride: null}}}"
	bucket := func(keys ...string) string {
		data := map[string][]byte{}
		for _, key := range keys {
			data[key] = []byte("true")
		}
		return secret(t, "orders-bucket", data)
	}
	vary(t, "druid.yaml", map[string]variation{
		"a server of one's own": {
			patch: usual, beside: bucket("accessKeyID", "secretAccessKey", "s3ForcePathStyle", "trustedCaCert", "sseCustomerKey", "insecureSkipVerify"),
			want: []string{"orders?use_path_style=true", `"caSecret":"orders-imported-bucket-ca"`, "spec.backup.encryptionSecret", "always checks"},
		},
		"the usual": {patch: usual, beside: bucket("accessKeyID", "secretAccessKey"), want: []string{"!use_path_style", `!"caSecret"`, "!encryptionSecret", "!orders-bucket was not seen"}},
		"a role":    {beside: bucket("roleARN"), want: []string{`!"credentialsSecret"`, "lacks the key accessKeyID", "workload identity"}},
		"not seen":  {want: []string{"orders-bucket was not seen"}},
	})
}

func TestATermIsRetargetedOnlyWhereItMeantTheOldPods(t *testing.T) {
	term := func(fields string) string {
		return "spec: {pod: {topologySpreadConstraints: null, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, " + fields + "}]}}}}"
	}
	const old = "labelSelector: {matchLabels: {app: search}}"
	vary(t, "pravega.yaml", map[string]variation{
		"another namespace": {patch: term(old + ", namespaces: [kafka]"), want: []string{`{"matchLabels":{"app":"search"}}`}},
		"its own":           {patch: term(old + ", namespaces: [shop]"), want: []string{`"quorate.dev/cluster":"search"`, "labelSelector: it selected the old pods"}},
		"others too": {
			patch: term("labelSelector: {matchExpressions: [{key: app, operator: In, values: [search, kafka]}]}"),
			want:  []string{"labelSelector also selected other pods"},
		},
	})
}

func TestAnyOtherProgramIsAScript(t *testing.T) {
	const script = "A script starts the store"
	vary(t, "bitnami-etcd.yaml", map[string]variation{
		"another": {container: "command: [/scripts/run]", want: []string{script}},
		"etcd":    {container: "command: [/usr/bin/etcd]", want: []string{"!" + script}},
	})
	vary(t, "bitnami-zookeeper.yaml", map[string]variation{"ZooKeeper": {container: "{image: 'zookeeper:3.9.2', command: [/scripts/run]}", want: []string{script}}})
}

func TestDruidsCountOfSnapshotsIsWrittenOut(t *testing.T) {
	vary(t, "druid.yaml", map[string]variation{"unsaid": {patch: "spec: {etcd: {snapshotCount: null}}", want: []string{`"snapshot-count":"10000"`}}})
}

func TestANamespaceChoosesAmongAFilesClusters(t *testing.T) {
	here := read(t, "testdata/bitnami-zookeeper.yaml")
	there := strings.Replace(here, "namespace: shop", "namespace: staging", 1)
	imports, others, err := migrate.FromFile(strings.NewReader(there+"---\n"+here), nil, options)
	must(t, err)
	const passedOver = "statefulset.apps/queue-zookeeper in namespace staging"
	if len(imports) != 1 || imports[0].Manifest.GetNamespace() != "shop" || strings.Join(others, ",") != passedOver {
		t.Errorf("got %d imports beside %q, want the one in shop beside %q", len(imports), others, passedOver)
	}
	if _, _, err := migrate.FromFile(strings.NewReader(there), nil, options); err == nil || !strings.Contains(err.Error(), passedOver) {
		t.Errorf("a file of another namespace gave %v", err)
	}
}
