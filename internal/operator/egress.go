package operator

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/quorate-dev/quorate/internal/workload"
)

// egressBarredBy names a policy that keeps some pods from dialling a port of others in their namespace, or returns "".
// An agent cannot try that direction. Blocks of addresses and selectors of namespaces get the benefit of the doubt.
func egressBarredBy(policies []networkingv1.NetworkPolicy, from, to labels.Set, port workload.Port) (name string) {
	reaches := func(peer networkingv1.NetworkPolicyPeer) bool {
		return peer.PodSelector == nil || selects(peer.PodSelector, to)
	}
	covers := func(p networkingv1.NetworkPolicyPort) bool {
		switch {
		case p.Port == nil:
			return true
		case p.Port.Type == intstr.String:
			return p.Port.StrVal == port.Name
		}
		return p.Port.IntVal == port.Number || p.EndPort != nil && p.Port.IntVal < port.Number && port.Number <= *p.EndPort
	}
	allows := func(rule networkingv1.NetworkPolicyEgressRule) bool {
		return (len(rule.To) == 0 || slices.ContainsFunc(rule.To, reaches)) && (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, covers))
	}
	for _, policy := range policies {
		switch {
		case !slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) || !selects(&policy.Spec.PodSelector, from):
		case slices.ContainsFunc(policy.Spec.Egress, allows):
			return ""
		case name == "":
			name = policy.Name
		}
	}
	return name
}

func selects(selector *metav1.LabelSelector, pod labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(pod)
}
