package workload_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/workload"
)

func TestDataHasNoOwnerAndTheRestHas(t *testing.T) {
	b, cas := builder(t, `{}`), authorities(t)
	set, err := b.StatefulSet(1, template(t, b), 1)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]bool{}
	for kind, objects := range map[string][]metav1.Object{
		"StatefulSet": {set},
		"Claim":       {b.Claim(1)},
		"Service":     {b.SeatService(1), b.ClientService(true)},
		"Budget":      {b.Budget(2)},
		"ConfigMap":   {b.Record(nil)},
		"Secret": {
			seatSecret(t, b, cas, nil, noon), clientSecret(t, b, cas, nil, noon),
			b.CASecret(workload.AgentCA, cas.Agent), b.CASecret(workload.PeerCA, cas.Peer), b.CASecret(workload.ClientCA, cas.Client),
		},
	} {
		for _, o := range objects {
			got[kind+" "+o.GetName()] = metav1.IsControlledBy(o, b.Cluster)
			if !selects(b.Selector(), o.GetLabels()) || o.GetLabels()[workload.ManagedByLabel] != workload.ManagedBy || o.GetNamespace() != "shop" {
				t.Errorf("%s %s/%s with labels %v would not be found", kind, o.GetNamespace(), o.GetName(), o.GetLabels())
			}
		}
	}
	want := map[string]bool{
		"StatefulSet main-1": true, "Service main-1": true, "Service main-client": true, "Budget main": true,
		"Secret main-1-k3x9f2": true, "Secret main-client": true,
		"Claim main-1": false, "ConfigMap main-state": false,
		"Secret main-agent-ca": false, "Secret main-peer-ca-k3x9f2": false, "Secret main-client-ca": false,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("owned by the cluster (-want +got):\n%s", diff)
	}
}

func selects(selector, set map[string]string) bool {
	return len(selector) > 0 && labels.SelectorFromSet(selector).Matches(labels.Set(set))
}

func TestServicesFenceAnOlderIncarnation(t *testing.T) {
	older := builder(t, `{}`)
	newer := older
	newer.Incarnation = "later"
	set, err := newer.StatefulSet(1, template(t, newer), 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		name     string
		selector map[string]string
		want     [2]bool // the older pod, the newer pod
	}{
		{"its own Service", newer.SeatService(1).Spec.Selector, [2]bool{false, true}},
		{"another seat's Service", newer.SeatService(2).Spec.Selector, [2]bool{false, false}},
		{"the open client Service", newer.ClientService(true).Spec.Selector, [2]bool{false, true}},
		{"the closed client Service", newer.ClientService(false).Spec.Selector, [2]bool{false, false}},
		{"its StatefulSet", set.Spec.Selector.MatchLabels, [2]bool{true, true}},
		{"the budget", newer.Budget(2).Spec.Selector.MatchLabels, [2]bool{true, true}},
	} {
		got := [2]bool{selects(tc.selector, pod(t, older).Labels), selects(tc.selector, pod(t, newer).Labels)}
		if got != tc.want {
			t.Errorf("%s selects the older and the newer pod: got %v, want %v", tc.name, got, tc.want)
		}
	}
}

func TestClientServiceFollowsTheSpec(t *testing.T) {
	want := builder(t, `{}`).ClientService(true)
	want.Labels["team"] = "storage"
	want.Annotations = map[string]string{"note": "hello"}
	want.Spec.Type = corev1.ServiceTypeNodePort
	want.Spec.Ports = []corev1.ServicePort{{Name: "client", Protocol: "TCP", Port: 443, TargetPort: intstr.FromInt(2379)}}

	got := builder(t, `
service:
  type: NodePort
  port: 443
  labels: {team: storage, quorate.dev/cluster: other, app.kubernetes.io/managed-by: other}
  annotations: {note: hello, quorate.dev/anything: other}`).ClientService(true)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Service (-want +got):\n%s", diff)
	}
}

func TestClaimFollowsTheSpec(t *testing.T) {
	for spec, want := range map[string]struct {
		size  string
		class *string
	}{
		`{}`: {"8Gi", nil},
		`storage: {size: 1Gi, storageClassName: fast}`: {"1Gi", new("fast")},
		`storage: {storageClassName: ""}`:              {"8Gi", new("")},
	} {
		got := builder(t, spec).Claim(0).Spec
		if size := got.Resources.Requests.Storage().String(); size != want.size {
			t.Errorf("%s: size = %s, want %s", spec, size, want.size)
		}
		if diff := cmp.Diff(want.class, got.StorageClassName); diff != "" {
			t.Errorf("%s: class (-want +got):\n%s", spec, diff)
		}
	}
}

func TestOnlyASeatsOwnNameGivesItsNumber(t *testing.T) {
	b := builder(t, `{}`)
	if n, ok := b.SeatNumber(b.SeatName(12)); n != 12 || !ok {
		t.Errorf("SeatNumber(%s) = %d, %t, want 12, true", b.SeatName(12), n, ok)
	}
	for _, name := range []string{"main", "1", "main-", "main-01", "main-+1", "main--1", "main-1-0", "main-client", "other-1"} {
		if n, ok := b.SeatNumber(name); ok {
			t.Errorf("SeatNumber(%s) = %d, want none", name, n)
		}
	}
}

func TestLongestNameLeavesRoomForWhatIsDerived(t *testing.T) {
	b := builder(t, `{}`)
	b.Cluster.SetName(strings.Repeat("a", v1alpha1.MaxNameLength))
	const seat, revisionHash = 99, "-0123456789"
	for _, name := range []string{b.ClientName(), b.PodName(seat), b.SeatName(seat) + revisionHash} {
		if problems := validation.IsDNS1035Label(name); len(problems) > 0 {
			t.Errorf("%s: %v", name, problems)
		}
	}
}
