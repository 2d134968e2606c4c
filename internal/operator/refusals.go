package operator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/plan"
)

// refusePredecessor says what about the old StatefulSet stands in the way of a takeover, and what to do.
func (p *pass) refusePredecessor() string {
	set := p.old.set
	if set == nil {
		return "there is no StatefulSet of that name in this namespace"
	}
	_, governed := p.old.services[set.Spec.ServiceName]
	switch {
	case set.Labels[v1alpha1.LabelCluster] != "":
		return "it is a seat of Quorate's own"
	case p.old.controller != "":
		return p.old.controller
	case p.old.replicas() == 0:
		return "it has no pods; scale it up"
	case p.old.refuseScaling() != "":
		return p.old.refuseScaling()
	case set.Spec.Ordinals != nil && set.Spec.Ordinals.Start != 0:
		return "its ordinals do not start at 0; restore a backup of it instead"
	case !governed:
		return fmt.Sprintf("its pods have no names; create the headless Service %q that its serviceName refers to", set.Spec.ServiceName)
	case set.Status.ObservedGeneration < set.Generation || set.Status.UpdatedReplicas < set.Status.Replicas && set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType:
		return "it is being rolled out; let that finish"
	case p.selectsOurs(set.Spec.Selector):
		return "its selector would match the new pods too; give this cluster another name, or take those labels out of spec.podTemplate"
	case p.wantedPredecessor().PeerCASecret != "" && p.cas.Peer != nil && !p.cas.Peer.Current.Borrowed:
		return "the CA in spec.bootstrap.fromCluster.peerCASecret is not in use yet"
	case len(p.obstacles) > 0:
		return "the spec cannot be used as it is"
	}
	return cmp.Or(p.refuseEgress(), p.refuseData())
}

func (old predecessor) refuseScaling() string {
	if old.set == nil {
		return "it is gone, but its pods run on; put it back"
	}
	if keeps := old.set.Spec.PersistentVolumeClaimRetentionPolicy; keeps != nil && keeps.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		return "scaling it down would delete its volumes; set its persistentVolumeClaimRetentionPolicy.whenScaled to Retain"
	}
	return ""
}

func (p *pass) refuseEgress() string {
	ports := p.Kind.Ports()
	if p.wantedPredecessor().PeerCASecret == "" && len(ports.Plain) > 0 {
		ports.Peer = ports.Plain
	}
	for _, ours := range p.objects.sets.sorted() {
		for _, port := range ports.Peer {
			if policy := egressBarredBy(p.old.policies, p.old.set.Spec.Template.Labels, ours.Spec.Template.Labels, port); policy != "" {
				return fmt.Sprintf("NetworkPolicy %s keeps its pods from port %d of the new ones; allow that", policy, port.Number)
			}
		}
	}
	return ""
}

func (p *pass) selectsOurs(old *metav1.LabelSelector) bool {
	return slices.ContainsFunc(p.objects.sets.sorted(), func(ours *appsv1.StatefulSet) bool { return selects(old, ours.Spec.Template.Labels) })
}

// refuseData goes by what the agents have seen.
func (p *pass) refuseData() string {
	size := p.cluster.ClusterSpec().VolumeSize()
	for _, n := range p.seatNumbers() {
		report := p.seats[n].Report
		if report == nil || report.Survey == nil || report.Survey.Status == nil {
			continue
		}
		if need := p.Kind.Footprint(report.Survey.Status.Size); need > size.Value() {
			return fmt.Sprintf("its data needs volumes of at least %s; raise spec.storage.size", member.Spell(uint64(need))) //nolint:gosec // it is a size
		}
	}
	return ""
}

// harmOfCopy is what would come of stopping its writes. A store that is frozen fails its health checks.
func (old predecessor) harmOfCopy(freezes bool) string {
	probed := func(probe func(corev1.Container) *corev1.Probe) bool {
		return slices.ContainsFunc(old.set.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return probe(c) != nil && probe(c).TCPSocket == nil })
	}
	names := old.services[old.set.Spec.ServiceName]
	switch {
	case !freezes && len(old.set.Spec.VolumeClaimTemplates) == 0:
		return "a copy would restart pods that have no volumes"
	case !freezes:
	case probed(func(c corev1.Container) *corev1.Probe { return c.LivenessProbe }):
		return "its liveness probe would kill its pods during a copy"
	case probed(func(c corev1.Container) *corev1.Probe { return c.ReadinessProbe }) && names != nil && !hasAddress(names) && !names.Spec.PublishNotReadyAddresses:
		return "its pods would lose their names during a copy, since Service " + names.Name + " lacks publishNotReadyAddresses"
	}
	return ""
}

// refuseServices says which clients would lose their way in.
func (p *pass) refuseServices(l plan.Layout) string {
	for _, name := range l.Services {
		s := p.old.services[name]
		kept := p.clientPorts(s, l.ClientPort)
		for _, port := range s.Spec.Ports {
			if strings.Contains(port.Name, "client") && !slices.ContainsFunc(kept, func(k corev1.ServicePort) bool { return k.Name == port.Name }) {
				return fmt.Sprintf("Service %s would lose its port %s, since members have one port for clients; move those to the other, and take that port away", name, port.Name)
			}
		}
	}
	return p.refuseNamesake(l)
}

// refuseNamesake is about the old Service that has the name of Quorate's own, and so comes to follow spec.service.
func (p *pass) refuseNamesake(l plan.Layout) string {
	s, exists := p.old.services[p.build.ClientName()]
	if !exists || p.owns(s) {
		return ""
	}
	ours, ports := p.build.ClientService(false).Spec, p.clientPorts(s, l.ClientPort)
	switch kind := cmp.Or(s.Spec.Type, corev1.ServiceTypeClusterIP); {
	case !slices.Contains(l.Services, s.Name):
		return fmt.Sprintf("Service %s is headless or leads elsewhere, and has the name that Quorate's would; give this cluster another name", s.Name)
	case len(ports) > 1:
		return fmt.Sprintf("Service %s has several ports for clients, and would keep one; give this cluster another name", s.Name)
	case ports[0].Port != ours.Ports[0].Port:
		return fmt.Sprintf("the clients of Service %s would lose their port; set spec.service.port to %d", s.Name, ports[0].Port)
	case len(s.Spec.ExternalIPs) > 0:
		return fmt.Sprintf("Service %s would lose its externalIPs; give this cluster another name", s.Name)
	case kind != ours.Type:
		return fmt.Sprintf("Service %s would change its type; set spec.service.type to %s", s.Name, kind)
	}
	return ""
}
