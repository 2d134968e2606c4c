package workload_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quorate-dev/quorate/internal/workload"
)

func revision(t *testing.T, spec string) string {
	t.Helper()
	b := builder(t, spec)
	return pod(t, b).Annotations[workload.RevisionAnnotation]
}

// If this fails, upgrading the operator would restart every member everywhere.
func TestRevisionIsTheSameInEveryRelease(t *testing.T) {
	for spec, want := range map[string]string{
		`{}`: "1ac524f4d3",
		`{resources: {limits: {memory: 1Gi}}, etcd: {flags: {log-level: warn}}, podTemplate: {spec: {priorityClassName: high}}}`: "fbda7316d4",
	} {
		if got := revision(t, spec); got != want {
			t.Errorf("revision of %s = %s, want %s", spec, got, want)
		}
	}
}

func TestRevisionIgnoresWhatNoPodSees(t *testing.T) {
	want := revision(t, `{}`)
	for _, spec := range []string{
		`replicas: 5`,
		`storage: {size: 1Ti, storageClassName: fast}`,
		`service: {type: NodePort, port: 443, labels: {a: b}, annotations: {c: d}}`,
		`repair: {replaceAfter: Never}`,
		`paused: true`,
		`protectSecrets: false`,
		`deletionPolicy: Delete`,
	} {
		if got := revision(t, spec); got != want {
			t.Errorf("%s changes the revision", spec)
		}
	}
}

func TestRevisionIgnoresSpelling(t *testing.T) {
	for _, same := range [][2]string{
		{`{}`, `version: v3.6.17`},
		{`{}`, `tls: {client: Mutual}`},
		{`{}`, `resources: {requests: {}, limits: {}, claims: []}`},
		{`{}`, `etcd: {quota: 2Gi, metrics: Basic, flags: {}, compaction: {mode: Periodic, retention: 30m}}`},
		{`{}`, `podTemplate: {}`},
		{`{}`, `podTemplate: {metadata: {creationTimestamp: null, labels: {}}, spec: {containers: null}}`},
		{`etcd: {quota: 1Gi}`, `etcd: {quota: 1073741824}`},
		{`etcd: {compaction: {retention: 1h}}`, `etcd: {compaction: {retention: 60m}}`},
		{`etcd: {compaction: {mode: Revision, retention: 10}}`, `etcd: {compaction: {mode: Revision, retention: "10"}}`},
		{`etcd: {compaction: {mode: Disabled}}`, `etcd: {compaction: {mode: Disabled, retention: 30m}}`},
		{`resources: {limits: {cpu: 1, memory: 1Gi}}`, `resources: {limits: {cpu: 1000m, memory: "1073741824"}}`},
		{`resources: {requests: {cpu: 0.5}}`, `resources: {requests: {cpu: 500m}}`},
		{
			`podTemplate: {spec: {containers: [{name: log, image: "log:1", resources: {limits: {memory: 1024Mi}}}]}}`,
			`podTemplate: {spec: {containers: [{resources: {limits: {memory: 1Gi}}, image: "log:1", name: log, env: []}]}}`,
		},
	} {
		if revision(t, same[0]) != revision(t, same[1]) {
			t.Errorf("%s and %s have different revisions", same[0], same[1])
		}
	}
}

func TestRevisionFollowsEachPodInput(t *testing.T) {
	seen := map[string]string{}
	for _, spec := range []string{
		`{}`,
		`version: 3.6.16`,
		`image: "registry.example/etcd:1"`,
		`tls: {client: ServerOnly}`,
		`tls: {client: Disabled}`,
		`resources: {requests: {cpu: 1}}`,
		`resources: {limits: {cpu: 1}}`,
		`resources: {limits: {memory: 1Gi}}`,
		`resources: {limits: {memory: 1G}}`,
		`resources: {claims: [{name: disk}]}`,
		`podTemplate: {metadata: {labels: {a: b}}}`,
		`podTemplate: {metadata: {annotations: {a: b}}}`,
		`podTemplate: {spec: {affinity: null}}`,
		`etcd: {quota: 3Gi}`,
		`etcd: {compaction: {retention: 1h}}`,
		`etcd: {compaction: {mode: Revision, retention: 1}}`,
		`etcd: {compaction: {mode: Disabled}}`,
		`etcd: {metrics: Extensive}`,
		`etcd: {flags: {log-level: warn}}`,
		`etcd: {flags: {log-level: info}}`,
	} {
		got := revision(t, spec)
		if other, ok := seen[got]; ok {
			t.Errorf("%s and %s have the same revision", spec, other)
		}
		seen[got] = spec
	}
}

func TestRevisionFollowsTheIncarnationButNotThePlatform(t *testing.T) {
	b := builder(t, `{}`)
	first := pod(t, b).Annotations[workload.RevisionAnnotation]

	b.Platform = workload.Platform{AgentImage: "quorate:2", ImageRegistry: "mirror.example", PullSecrets: []string{"pull"}, OpenShift: true}
	if got := pod(t, b).Annotations[workload.RevisionAnnotation]; got != first {
		t.Errorf("on another platform the revision is %s, want %s", got, first)
	}
	b.Incarnation = "later"
	if got := pod(t, b).Annotations[workload.RevisionAnnotation]; got == first {
		t.Errorf("in another incarnation the revision is still %s", got)
	}
}

func TestTemplateSurvivesTheRecord(t *testing.T) {
	b := builder(t, `
resources: {limits: {memory: 1073741824, cpu: 1.5}}
etcd: {flags: {cors: "<a>&$(B)"}}
podTemplate: {metadata: {annotations: {note: "<&>"}}, spec: {affinity: null}}`)
	before := template(t, b)
	stored, err := json.Marshal(before)
	if err != nil {
		t.Fatal(err)
	}
	var after workload.Template
	if err := json.Unmarshal(stored, &after); err != nil {
		t.Fatal(err)
	}
	got, err := b.StatefulSet(1, after, 1)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(pod(t, b), got.Spec.Template); diff != "" {
		t.Errorf("pod from the stored template (-want +got):\n%s", diff)
	}
}

func TestTemplateNamesTheSecretsThatAPodNeeds(t *testing.T) {
	got := template(t, builder(t, `
podTemplate:
  spec:
    imagePullSecrets: [{name: pull}]
    volumes:
      - {name: a, secret: {secretName: volume}}
      - {name: b, secret: {secretName: optional, optional: true}}
      - {name: c, projected: {sources: [{secret: {name: projected}}, {configMap: {name: other}}]}}
      - {name: d, csi: {driver: example.com, nodePublishSecretRef: {name: csi}}}
    initContainers:
      - {name: first, image: "first:1", envFrom: [{secretRef: {name: all}}, {secretRef: {name: volume}}]}
    containers:
      - name: etcd
        env:
          - {name: A, valueFrom: {secretKeyRef: {name: key, key: k}}}
          - {name: B, valueFrom: {secretKeyRef: {name: optional, key: k, optional: true}}}`)).Secrets()
	want := []string{"all", "csi", "key", "projected", "pull", "volume"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Secrets (-want +got):\n%s", diff)
	}
	if got := template(t, builder(t, `{}`)).Secrets(); len(got) != 0 {
		t.Errorf("Secrets without a podTemplate = %v, want none", got)
	}
}
