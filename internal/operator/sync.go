package operator

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/quorate-dev/quorate/internal/plan"
)

// sync makes the objects that follow from the record. That disturbs no member,
// so it happens beside the step, and one object's failure holds up only those
// that need it.
func (p *pass) sync(ctx context.Context) {
	// The user's client certificate is checked only in the pass after the client CA is made, and a seat may need it from its start.
	unchecked := p.cas.Client == nil && p.cluster.ClusterSpec().TLS.ClientSecret != ""
	canSign := p.syncAuthorities(ctx) && !unchecked
	p.setback(p.syncBrought(ctx))
	p.setback(p.syncPolicies(ctx))
	for _, seat := range p.view.Seats {
		if seat.Active() {
			p.syncSeat(ctx, seat, canSign)
		} else if service, ok := p.objects.services[seat.Name]; ok && p.keeps(seat) && p.leadsAstray(service) {
			p.setback(p.syncService(ctx, p.build.SeatService(seat.Number)))
		}
	}
	p.relabelClaims(ctx)
	p.setback(p.syncRehearsal(ctx))
	if p.setback(p.syncInherited(ctx)); !p.clientServiceIsOld() {
		client := p.build.ClientService(p.admitsClients())
		listKeys(client)
		p.setback(p.syncService(ctx, client))
	}
	if canSign {
		p.setback(p.syncSecret(ctx, p.build.ClientName(), func(existing *corev1.Secret) (*corev1.Secret, error) {
			return p.build.ClientSecret(p.clientTLS(), p.cas, existing, p.now)
		}))
	}
	p.setback(ensure(ctx, p, p.objects.budgets, p.build.Budget(p.view.MinAvailable()), func(have, want *policyv1.PodDisruptionBudget) bool {
		have.Spec = want.Spec
		return true
	}))
	p.setback(p.writeRecord(ctx, p.record.Record))
	p.removeSurplus(ctx)
	p.setback(p.holdSecrets(ctx))
}

func (p *pass) syncSeat(ctx context.Context, seat *plan.Place, canSign bool) {
	secret := p.build.SeatSecretName(seat.Number)
	p.setback(p.syncClaim(ctx, seat))
	if canSign {
		p.setback(p.syncSecret(ctx, secret, func(existing *corev1.Secret) (*corev1.Secret, error) {
			return p.build.SeatSecret(seat.Number, p.record.ActiveSeats(), p.cas, existing, p.now)
		}))
		p.setback(p.refreshSeat(ctx, seat))
	}
	p.setback(p.syncService(ctx, p.build.SeatService(seat.Number)))

	// Without the rest in place, a new pod could mount someone else's volume or
	// Secret. Only a member's pod may look into a claim that was put in its seat.
	_, exists := p.objects.sets[seat.Name]
	hasVolume := p.objects.claims.usable(seat.Name) || seat.Taken && seat.Member != nil
	if exists || hasVolume && p.objects.secrets.usable(secret) && p.objects.services.usable(seat.Name) {
		p.setback(p.syncStatefulSet(ctx, seat))
	}
}

func (p *pass) syncSecret(ctx context.Context, name string, build func(existing *corev1.Secret) (*corev1.Secret, error)) error {
	want, err := build(p.objects.secrets[name])
	if err != nil {
		return err
	}
	return ensure(ctx, p, p.objects.secrets, want, func(have, want *corev1.Secret) bool {
		have.Data = want.Data
		return have.Type == want.Type && (have.Immutable == nil || !*have.Immutable)
	})
}
