package operator

import (
	"context"
	"errors"
	"slices"

	"github.com/quorate-dev/quorate/internal/pki"
	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

// A CA of Quorate's is replaced in the last tenth of its life, and any old one is dropped in the last hundredth.
const replaceInLast, dropInLast = 10, 100

// due says why the newest CA of a keyring must make way, if it must. A Secret that cannot be used is no reason.
func (p *pass) due(a workload.Authority, k *pki.Keyring) string {
	newest := k.Newest()
	named := a == workload.ClientCA && p.cluster.ClusterSpec().TLS.CASecret != ""
	switch {
	case a == workload.PeerCA && p.record.Fresh() && p.offered.peerCA != nil:
		if !newest.Same(p.offered.peerCA) {
			return "the peer CA is not the old cluster's"
		}
	case a == workload.PeerCA && newest.Borrowed:
		if t := p.record.Takeover; t == nil || !t.PeerCA || !t.Entangled() && t.Phase != plan.Checking {
			return "the peer CA is the old cluster's"
		}
	case named && p.offered.ca != nil && (!newest.Borrowed || !newest.Same(p.offered.ca)):
		return "the client CA is not the one in spec.tls.caSecret"
	case !named && newest.Borrowed:
		return "spec.tls.caSecret no longer names the client CA"
	case !newest.Borrowed && newest.InLast(replaceInLast, p.now):
		return "the " + a.String() + " CA is close to its end"
	}
	return ""
}

// reverted reports whether the spec asks for the old CA again.
func (p *pass) reverted(a workload.Authority, k *pki.Keyring) bool {
	switch {
	case a != workload.ClientCA || !k.Chosen():
		return false
	case p.cluster.ClusterSpec().TLS.CASecret == "":
		return !k.Current.Borrowed
	}
	return p.offered.ca != nil && k.Current.Same(p.offered.ca)
}

func (p *pass) describeAuthorities() (all []plan.Authority) {
	for _, a := range authorities {
		if k := p.knownCA(a); k != nil {
			all = append(all, plan.Authority{
				Name: a.String(), Stage: plan.Stage(k.Stage), Due: p.due(a, k), Reverted: p.reverted(a, k),
				Spent: k.Current.InLast(dropInLast, p.now), Borrowed: k.Newest().Borrowed, Chosen: k.Chosen(),
				Inherited: a == workload.PeerCA && (k.Current.Borrowed || k.Next.Borrowed),
			})
		}
	}
	return all
}

func (p *pass) rotate(ctx context.Context, step plan.Rotate) error {
	var errs []error
	for _, a := range authorities {
		if !slices.Contains(step.Authorities, a.String()) {
			continue
		}
		next, err := p.rotated(a, step.To)
		if err == nil {
			err = p.storeAuthority(ctx, a, next)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (p *pass) rotated(a workload.Authority, to plan.Stage) (*pki.Keyring, error) {
	k := p.knownCA(a)
	switch {
	case to == plan.Reissued && k.Stage == pki.Reissued:
		return k.Revert(p.now), nil
	case to != plan.Trusting:
		return k.Advance(p.now), nil
	case p.reverted(a, k):
		return k.Toward(k.Current, p.now), nil
	}
	ca, err := p.freshCA(a)
	if err != nil {
		return nil, err
	}
	return k.Toward(ca, p.now), nil
}
