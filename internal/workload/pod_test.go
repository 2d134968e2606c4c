package workload_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
	"github.com/quorate-dev/quorate/internal/workload"
)

// agentConfig returns the agent's configuration as the kubelet gets it and as the agent reads it.
func agentConfig(t *testing.T, p corev1.PodTemplateSpec) (raw string, config member.Config) {
	t.Helper()
	for _, v := range p.Spec.Containers[0].Env {
		if v.Name == member.ConfigEnv {
			raw = v.Value
		}
	}
	if err := json.Unmarshal([]byte(raw), &config); err != nil {
		t.Fatalf("%s = %q: %v", member.ConfigEnv, raw, err)
	}
	return raw, config
}

func TestAgentLearnsWhereItSits(t *testing.T) {
	_, got := agentConfig(t, pod(t, builder(t, `{version: v3.5.36, tls: {client: ServerOnly}}`)))
	got.Settings = nil
	want := member.Config{
		Protocol: member.Protocol, Cluster: "shop/main", Incarnation: "k3x9f2", Seat: "main-1", Host: "main-1.shop.svc",
		Store: "etcd", Version: "3.5.36", ClientTLS: member.ServerOnly,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("configuration (-want +got):\n%s", diff)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	plain := pod(t, builder(t, `{}`)).Spec.Containers[0]
	for _, text := range []string{
		"$(ETCDCTL_KEY)", "$$", `\$(HOME)`, "`id`; echo $HOME | cat", `","store":"other`, "a\n--force-new-cluster", `\u0024`, "\u2028 ü",
	} {
		b := builder(t, `{}`)
		b.Cluster.(*v1alpha1.EtcdCluster).Spec.Etcd.Flags = map[string]v1alpha1.FlagValue{"cors": v1alpha1.FlagValue(text)}
		p := pod(t, b)

		raw, config := agentConfig(t, p)
		if strings.ContainsAny(raw, "$\n") {
			t.Errorf("%q: the variable holds a line break, or a $ for the kubelet to expand: %s", text, raw)
		}
		var got settings.Settings
		if err := json.Unmarshal(config.Settings, &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(map[string]string{"cors": text}, got.Flags); diff != "" {
			t.Errorf("flags (-want +got):\n%s", diff)
		}
		if store := p.Spec.Containers[0]; !slices.Equal(store.Command, plain.Command) || len(store.Args) > 0 {
			t.Errorf("%q reached the command line: %q %q", text, store.Command, store.Args)
		}
	}
}

func TestOpenShiftAssignsUserAndGroups(t *testing.T) {
	b := builder(t, `{}`)
	want := pod(t, b)
	s := want.Spec.SecurityContext
	if s.RunAsUser == nil || s.RunAsGroup == nil || s.FSGroup == nil || *s.RunAsUser == 0 {
		t.Fatalf("off OpenShift the security context is %+v, want a user that is not root, a group and an fsGroup", s)
	}
	s.RunAsUser, s.RunAsGroup, s.FSGroup = nil, nil, nil

	b.Platform.OpenShift = true
	if diff := cmp.Diff(want, pod(t, b)); diff != "" {
		t.Errorf("pod on OpenShift (-want +got):\n%s", diff)
	}
}

func TestPodHasNoTokenAndNoHardSpreadingRule(t *testing.T) {
	p := pod(t, builder(t, `{}`)).Spec
	if p.AutomountServiceAccountToken == nil || *p.AutomountServiceAccountToken {
		t.Error("the pod gets a service account token")
	}
	if hard := p.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution; len(hard) > 0 {
		t.Errorf("required anti-affinity = %v, want none", hard)
	}
	got := map[string]corev1.UnsatisfiableConstraintAction{}
	for _, c := range p.TopologySpreadConstraints {
		got[c.TopologyKey] = c.WhenUnsatisfiable
	}
	want := map[string]corev1.UnsatisfiableConstraintAction{
		corev1.LabelHostname: corev1.ScheduleAnyway, corev1.LabelTopologyZone: corev1.ScheduleAnyway,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("spread (-want +got):\n%s", diff)
	}
}

func TestDefaultRequestsFillOnlyTheGaps(t *testing.T) {
	for given, wanted := range map[string]string{
		`{}`:                              `{requests: {cpu: 50m, memory: 128Mi}}`,
		`{requests: {cpu: 2}}`:            `{requests: {cpu: 2, memory: 128Mi}}`,
		`{limits: {memory: 64Mi}}`:        `{requests: {cpu: 50m}, limits: {memory: 64Mi}}`,
		`{limits: {cpu: 1, memory: 1Gi}}`: `{limits: {cpu: 1, memory: 1Gi}}`,
	} {
		var want corev1.ResourceRequirements
		if err := yaml.UnmarshalStrict([]byte(wanted), &want); err != nil {
			t.Fatal(err)
		}
		p := pod(t, builder(t, "resources: "+given)).Spec
		for _, c := range slices.Concat(p.InitContainers, p.Containers) {
			if diff := cmp.Diff(want, c.Resources); diff != "" {
				t.Errorf("%s: container %s (-want +got):\n%s", given, c.Name, diff)
			}
		}
	}
}

func TestImage(t *testing.T) {
	from := func(repository string) map[string]string { return map[string]string{"etcd": repository} }
	for _, tc := range []struct {
		spec     string
		platform workload.Platform
		want     string
	}{
		{`{}`, workload.Platform{}, "gcr.io/etcd-development/etcd:v3.6.17"},
		{`version: v3.5.36`, workload.Platform{Repositories: from("own.example/etcd")}, "own.example/etcd:v3.5.36"},
		{`{}`, workload.Platform{ImageRegistry: "mirror.example:5000/team/"}, "mirror.example:5000/team/etcd-development/etcd:v3.6.17"},
		{`{}`, workload.Platform{ImageRegistry: "mirror.example", Repositories: from("coreos/etcd")}, "mirror.example/coreos/etcd:v3.6.17"},
		{`{}`, workload.Platform{ImageRegistry: "mirror.example", Repositories: from("localhost/etcd")}, "mirror.example/etcd:v3.6.17"},
		{`image: "own.example/etcd:x"`, workload.Platform{ImageRegistry: "mirror.example", Repositories: from("a/b")}, "own.example/etcd:x"},
	} {
		b := builder(t, tc.spec)
		b.Platform = tc.platform
		if got := pod(t, b).Spec.Containers[0].Image; got != tc.want {
			t.Errorf("%s on %+v: image = %s, want %s", tc.spec, tc.platform, got, tc.want)
		}
	}
}
