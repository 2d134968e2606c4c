package workload

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
)

type (
	peer    = networkingv1.NetworkPolicyPeer
	ingress = networkingv1.NetworkPolicyIngressRule
	egress  = networkingv1.NetworkPolicyEgressRule
)

// Policies are those that the spec asks for. A rehearsal needs none, since it speaks only to itself.
func (b Builder) Policies(a Archives) []*networkingv1.NetworkPolicy {
	wishes := b.Cluster.ClusterSpec().NetworkPolicy.DeepCopy()
	if !wishes.Enabled || b.Takeover.Old != nil || b.Takeover.AcceptPlain { // they would shut out the old members, and plain text
		return nil
	}
	members, archiver := pods(b.MemberSelector()), pods(b.ArchiverSelector())
	ports := b.Kind.Ports()
	amongMembers := []int32{member.AgentPort}
	for _, p := range ports.Peer {
		amongMembers = append(amongMembers, p.Number)
	}
	in := []ingress{{From: []peer{members}, Ports: tcp(amongMembers...)}, {From: []peer{b.operatorPods()}, Ports: tcp(member.AgentPort)}}
	out := []egress{b.dns(), {To: []peer{members}, Ports: tcp(amongMembers...)}}
	// A rule with no peer would let everyone in.
	if len(wishes.Clients) > 0 {
		in = append(in, ingress{From: wishes.Clients, Ports: tcp(ports.Client)})
	}
	if len(wishes.Metrics) > 0 {
		in = append(in, ingress{From: wishes.Metrics, Ports: tcp(ports.Metrics)})
	}
	if a == (Archives{}) {
		return []*networkingv1.NetworkPolicy{b.policy(b.meta(b.Cluster.GetName()), members, in, out)}
	}
	in = append(in, ingress{From: []peer{archiver}, Ports: tcp(member.AgentPort)})
	out = append(out, egress{To: []peer{archiver}, Ports: tcp(member.AgentPort)})
	return []*networkingv1.NetworkPolicy{
		b.policy(b.meta(b.Cluster.GetName()), members, in, out),
		b.policy(b.archiverMeta(), archiver,
			[]ingress{{From: []peer{members, b.operatorPods()}, Ports: tcp(member.AgentPort)}},
			append([]egress{b.dns(), {To: []peer{members}, Ports: tcp(member.AgentPort)}}, a.egress(wishes)...)),
	}
}

func (b Builder) policy(meta metav1.ObjectMeta, of peer, in []ingress, out []egress) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{ObjectMeta: b.owned(meta), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: *of.PodSelector,
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		Ingress:     in,
		Egress:      out,
	}}
}

func pods(labels map[string]string) peer {
	return peer{PodSelector: &metav1.LabelSelector{MatchLabels: labels}}
}

func (b Builder) operatorPods() peer {
	operator := pods(map[string]string{nameLabel: ManagedBy, componentLabel: "operator"})
	operator.NamespaceSelector = &metav1.LabelSelector{}
	if namespace := b.Platform.OperatorNamespace; namespace != "" {
		operator.NamespaceSelector.MatchLabels = map[string]string{corev1.LabelMetadataName: namespace}
	}
	return operator
}

func port(protocol corev1.Protocol, number int32) networkingv1.NetworkPolicyPort {
	return networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(number))}
}

func tcp(numbers ...int32) (ports []networkingv1.NetworkPolicyPort) {
	for _, number := range numbers {
		ports = append(ports, port(corev1.ProtocolTCP, number))
	}
	return ports
}

// dns names no peer, because a resolver may be a pod or the node. OpenShift's pods answer on a port of their own.
func (b Builder) dns() (rule egress) {
	numbers := []int32{53}
	if b.Platform.OpenShift {
		numbers = append(numbers, 5353)
	}
	for _, number := range numbers {
		rule.Ports = append(rule.Ports, port(corev1.ProtocolUDP, number), port(corev1.ProtocolTCP, number))
	}
	return rule
}

// egress is the user's, or else the buckets' ports.
func (a Archives) egress(wishes *v1alpha1.NetworkPolicy) []egress {
	if rules := wishes.ArchiverEgress; len(rules) > 0 {
		for _, rule := range rules {
			for i, p := range rule.Ports {
				if p.Protocol == nil { // as Kubernetes would
					rule.Ports[i].Protocol = new(corev1.ProtocolTCP)
				}
			}
		}
		return rules
	}
	var numbers []int32
	if a.Origin != nil {
		numbers = bucketPorts(a.Origin.URL)
	}
	if a.Backup != nil {
		numbers = append(numbers, bucketPorts(a.Backup.URL)...)
	}
	if slices.Sort(numbers); len(numbers) == 0 {
		return nil
	}
	return []egress{{Ports: tcp(slices.Compact(numbers)...)}}
}

// bucketPorts has none for a volume.
func bucketPorts(location string) []int32 {
	const http, https = 80, 443
	u, err := url.Parse(location)
	if err != nil || u.Scheme == "pvc" {
		return nil
	}
	options := u.Query()
	server := options.Get("endpoint") + options.Get("domain")
	scheme, host, found := strings.Cut(server, "://")
	if !found {
		scheme, host = options.Get("protocol"), server
	}
	host, _, _ = strings.Cut(host, "/")
	if number, err := strconv.ParseUint((&url.URL{Host: host}).Port(), 10, 16); err == nil && number > 0 {
		return []int32{int32(number)}
	}
	if scheme == "http" || options.Get("disable_https") == "true" {
		return []int32{http}
	}
	return []int32{https}
}
