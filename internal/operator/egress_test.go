package operator

import (
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/quorate-dev/quorate/internal/workload"
)

func TestWhichPoliciesBarTheOldPodsFromTheNew(t *testing.T) {
	const egress = "policyTypes: [Egress], "
	for specs, barred := range map[string]bool{
		"[]":                         false,
		"[{policyTypes: [Ingress]}]": false,
		"[{" + egress + "}]":         true,
		"[{" + egress + "podSelector: {matchLabels: {app: other}}}]":                   false,
		"[{" + egress + "egress: [{}]}]":                                               false,
		"[{" + egress + "}, {" + egress + "egress: [{ports: [{port: peer}]}]}]":        false,
		"[{" + egress + "egress: [{ports: [{port: 53}, {port: 2379}]}]}]":              true,
		"[{" + egress + "egress: [{ports: [{port: 2379, endPort: 2380}]}]}]":           false,
		"[{" + egress + "egress: [{to: [{podSelector: {matchLabels: {app: old}}}]}]}]": true,
		"[{" + egress + "egress: [{to: [{podSelector: {matchLabels: {app: new}}}]}]}]": false,
	} {
		var parsed []networkingv1.NetworkPolicySpec
		if err := yaml.UnmarshalStrict([]byte(specs), &parsed); err != nil {
			t.Fatal(err)
		}
		policies := make([]networkingv1.NetworkPolicy, len(parsed))
		for i, spec := range parsed {
			policies[i].Name, policies[i].Spec = "strict", spec
		}
		if got := egressBarredBy(policies, labels.Set{"app": "old"}, labels.Set{"app": "new"}, workload.Port{Name: "peer", Number: 2380}); (got != "") != barred {
			t.Errorf("%s: got %q, want barred to be %t", specs, got, barred)
		}
	}
}
