package workload_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/workload"
)

func TestPodTemplateChangesOnlyWhatItNames(t *testing.T) {
	b := builder(t, `
podTemplate:
  metadata: {labels: {team: storage}, annotations: {note: hello}}
  spec:
    priorityClassName: high
    hostNetwork: false
    affinity: null
    securityContext: {runAsUser: 1000680000}
    initContainers: [{name: prepare, image: "prepare:1"}]
    containers:
      - {name: log, image: "log:1"}
      - {name: etcd, imagePullPolicy: Always}`)
	got := pod(t, b)

	want := pod(t, builder(t, `{}`))
	want.Labels["team"] = "storage"
	want.Annotations["note"] = "hello"
	want.Annotations[workload.RevisionAnnotation] = template(t, b).Revision(b.Incarnation)
	want.Spec.PriorityClassName = "high"
	want.Spec.Affinity = nil
	want.Spec.SecurityContext.RunAsUser = new(int64(1000680000))
	want.Spec.InitContainers = append(want.Spec.InitContainers, corev1.Container{Name: "prepare", Image: "prepare:1"})
	want.Spec.Containers[0].ImagePullPolicy = corev1.PullAlways
	want.Spec.Containers = append(want.Spec.Containers, corev1.Container{Name: "log", Image: "log:1"})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("pod (-want +got):\n%s", diff)
	}
}

func TestPodTemplateAddsToOurLists(t *testing.T) {
	with := func(spec string) map[string]int {
		b := builder(t, spec)
		b.Platform.PullSecrets = []string{"ours"}
		p := pod(t, b).Spec
		return map[string]int{
			"pull secrets": len(p.ImagePullSecrets), "volumes": len(p.Volumes),
			"env": len(p.Containers[0].Env), "mounts": len(p.Containers[0].VolumeMounts),
		}
	}
	want := with(`{}`)
	for list := range want {
		want[list]++
	}
	got := with(`
podTemplate:
  spec:
    imagePullSecrets: [{name: theirs}]
    volumes: [{name: extra, emptyDir: {}}]
    containers: [{name: etcd, env: [{name: GOGC, value: "80"}], volumeMounts: [{name: extra, mountPath: /tmp2}]}]`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("lengths (-want +got):\n%s", diff)
	}
}

func TestPodTemplateIsRefusedWithTheField(t *testing.T) {
	for _, tc := range []struct{ template, want string }{
		{`{spec: {nodeSelectr: {a: b}}}`, `unknown field "spec.nodeSelectr"`},
		{`{spec: {NodeSelector: {a: b}}}`, `unknown field "spec.NodeSelector"`},
		{`{tolerations: []}`, `unknown field "tolerations"`},
		{`{spec: {tolerations: all}}`, `tolerations`},
		{`{spec: {$patch: replace}}`, `unknown field "spec.$patch"`},
		{`{spec: {containers: [{name: etcd, $patch: delete}]}}`, `unknown field "spec.containers[0].$patch"`},
		{`{metadata: {name: other}}`, `metadata.name: Forbidden`},
		{`{metadata: {labels: {quorate.dev/incarnation: x}}}`, `labels[quorate.dev/incarnation]: Forbidden`},
		{`{metadata: {labels: {quorate.dev/member: null}}}`, `labels[quorate.dev/member]: Forbidden`},
		{`{metadata: {labels: {app.kubernetes.io/component: x}}}`, `labels[app.kubernetes.io/component]: Forbidden`},
		{`{metadata: {labels: {a: "two words"}}}`, `metadata.labels: Invalid value`},
		{`{metadata: {annotations: {quorate.dev/revision: x}}}`, `annotations[quorate.dev/revision]: Forbidden`},
		{`{spec: {hostNetwork: true}}`, `spec.hostNetwork: Forbidden`},
		{`{spec: {enableServiceLinks: null}}`, `spec.enableServiceLinks: Forbidden`},
		{`{spec: {volumes: [{name: data, emptyDir: {}}]}}`, `spec.volumes[0].name: Forbidden`},
		{`{spec: {containers: [{name: etcd, image: "x:1"}]}}`, `containers[0].image: Forbidden: use spec.image`},
		{`{spec: {containers: [{name: etcd, resources: {limits: {cpu: 1}}}]}}`, `use spec.resources`},
		{`{spec: {containers: [{name: etcd, command: [sh]}]}}`, `containers[0].command: Forbidden`},
		{`{spec: {containers: [{name: etcd, readinessProbe: null}]}}`, `containers[0].readinessProbe: Forbidden`},
		{`{spec: {containers: [{name: etcd, env: [{name: QUORATE_CONFIG, value: x}]}]}}`, `Quorate sets QUORATE_CONFIG`},
		{`{spec: {containers: [{name: etcd, env: [{name: ETCD_FORCE_NEW_CLUSTER, value: "true"}]}]}}`, `use spec.etcd`},
		{`{spec: {containers: [{name: etcd, volumeMounts: [{name: x, mountPath: /var/lib/x/../quorate/data}]}]}}`, `Quorate mounts /var/lib/quorate`},
		{`{spec: {containers: [{name: ectd, env: [{name: A}]}]}}`, `containers[0].image: Required value`},
		{`{spec: {containers: [{image: "x:1"}]}}`, `containers[0].name: Required value`},
		{`{spec: {containers: [null]}}`, `containers[0].name: Required value`},
		{`{spec: {containers: [{name: proxy, image: "x:1", ports: [{containerPort: 2379}]}]}}`, `the member's client port`},
		{`{spec: {initContainers: [{name: etcd, image: "x:1"}]}}`, `Quorate has a container named etcd`},
		{`{spec: {initContainers: [{name: install-agent, image: "x:1"}]}}`, `initContainers[0].image: Forbidden`},
	} {
		b := builder(t, "podTemplate: "+tc.template)
		_, err := workload.TemplateOf(b.Kind, b.Cluster)
		if err == nil || !strings.HasPrefix(err.Error(), "spec.podTemplate") || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got error %v, want one about spec.podTemplate with %q", tc.template, err, tc.want)
		}
	}
}

// The text goes into status, which must not change while nothing else does.
func TestRefusalReadsTheSameEachTime(t *testing.T) {
	b := builder(t, `podTemplate: {spec: {hostname: a, subdomain: b, hostNetwork: true, restartPolicy: Never}}`)
	texts := map[string]bool{}
	for range 20 {
		_, err := workload.TemplateOf(b.Kind, b.Cluster)
		if err == nil {
			t.Fatal("the template was accepted")
		}
		texts[err.Error()] = true
	}
	if len(texts) != 1 {
		t.Errorf("got %d different texts, want one: %v", len(texts), texts)
	}
}
