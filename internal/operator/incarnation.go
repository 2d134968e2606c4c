package operator

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/workload"
)

func (p *pass) buildFor(inc member.Incarnation) workload.Builder {
	b := p.build
	b.Incarnation = inc
	return b
}

// fenced reports whether none of the cluster's Services leads to a pod of another incarnation.
func (p *pass) fenced() bool {
	return !slices.ContainsFunc(p.objects.services.sorted(), func(s *corev1.Service) bool {
		_, seat := p.build.SeatNumber(s.Name)
		return (seat || s.Name == p.build.ClientName() || workload.IsInherited(s)) && p.leadsAstray(s)
	})
}

func (p *pass) leadsAstray(s *corev1.Service) bool {
	to := s.Spec.Selector[v1alpha1.LabelIncarnation]
	return to != string(p.record.Incarnation) && to != workload.Closed
}

// traces returns the incarnation that most of the cluster's volumes and
// StatefulSets name, or failing those the one in its status. What is being
// deleted does not count, so that a cluster deleted with its data can start anew.
func (p *pass) traces() member.Incarnation {
	votes := map[member.Incarnation]int{}
	count := func(objects []client.Object) {
		for _, object := range objects {
			if inc := incarnationOf(object); inc != "" && !terminating(object) {
				votes[inc]++
			}
		}
	}
	count(objectsOf(p.objects.claims))
	// While clients are kept out, the StatefulSets may be ahead of the data.
	if to, ok := p.clientsLedTo(); len(votes) == 0 || !ok || to != workload.Closed {
		count(objectsOf(p.objects.sets))
	}
	if len(votes) == 0 {
		return member.Incarnation(p.cluster.ClusterStatus().Incarnation)
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(votes)), func(a, b member.Incarnation) int { return votes[a] - votes[b] })
}

// clientsLedTo is the incarnation that the client Service selects, if that exists.
func (p *pass) clientsLedTo() (member.Incarnation, bool) {
	service, ok := p.objects.services[p.build.ClientName()]
	if !ok {
		return "", false
	}
	return member.Incarnation(service.Spec.Selector[v1alpha1.LabelIncarnation]), true
}

// admitsClients is false while a claim names an incarnation that has been left. A
// lost record could be rebuilt for that one, which lacks what clients are about to write.
func (p *pass) admitsClients() bool {
	to, _ := p.clientsLedTo()
	return p.record.Founded && (to == p.record.Incarnation || !slices.ContainsFunc(p.objects.claims.sorted(), p.namesThePast))
}

func (p *pass) namesThePast(claim *corev1.PersistentVolumeClaim) bool {
	return !terminating(claim) && p.record.Outlived(incarnationOf(claim))
}

// relabelClaims takes an incarnation that has been left off the claims that are no active seat's.
func (p *pass) relabelClaims(ctx context.Context) {
	for _, claim := range p.objects.claims.sorted() {
		if n, seat := p.build.SeatNumber(claim.Name); p.namesThePast(claim) && (!seat || !slices.Contains(p.record.ActiveSeats(), n)) {
			claim = clone(claim)
			delete(claim.Labels, v1alpha1.LabelIncarnation)
			p.setback(update(ctx, p, p.objects.claims, claim))
		}
	}
}

// removeOldPeerCAs waits until there is no way back to their incarnations.
func (p *pass) removeOldPeerCAs(ctx context.Context) {
	for _, inc := range p.record.Abandoned {
		name := p.buildFor(inc).CAName(workload.PeerCA)
		if secret, ok := p.objects.secrets[name]; ok && inc != p.record.Incarnation && p.record.Outlived(inc) {
			p.discard(ctx, secret)
			delete(p.memory.cas, name)
		}
	}
}
