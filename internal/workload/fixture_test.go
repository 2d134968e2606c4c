package workload_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/store/etcd/etcdkind"
	"github.com/quorate-dev/quorate/internal/workload"
)

// builder is for the cluster shop/main, with spec given as YAML over version 3.6.17.
func builder(t *testing.T, spec string) workload.Builder {
	t.Helper()
	c := &v1alpha1.EtcdCluster{}
	c.Namespace, c.Name, c.UID = "shop", "main", "uid-1"
	c.Spec.Version = "3.6.17"
	if err := yaml.UnmarshalStrict([]byte(spec), &c.Spec); err != nil {
		t.Fatalf("spec %s: %v", spec, err)
	}
	return workload.Builder{
		Kind:        etcdkind.Kind{},
		Platform:    workload.Platform{AgentImage: "registry.example/quorate:1"},
		Cluster:     c,
		Incarnation: "k3x9f2",
	}
}

func template(t *testing.T, b workload.Builder) workload.Template {
	t.Helper()
	tmpl, err := workload.TemplateOf(b.Kind, b.Cluster)
	if err != nil {
		t.Fatal(err)
	}
	return tmpl
}

// pod is the pod of seat 1.
func pod(t *testing.T, b workload.Builder) corev1.PodTemplateSpec {
	t.Helper()
	set, err := b.StatefulSet(1, template(t, b), 1)
	if err != nil {
		t.Fatal(err)
	}
	return set.Spec.Template
}
