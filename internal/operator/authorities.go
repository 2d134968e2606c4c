package operator

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/pki"
	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

var authorities = []workload.Authority{workload.AgentCA, workload.PeerCA, workload.ClientCA}

// readAuthorities goes by memory before the Secrets, so that one which is deleted
// or overwritten comes back. Another CA would cut off every holder of the old one.
func (p *pass) readAuthorities() {
	if p.record.Incarnation == "" {
		clear(p.memory.cas) // a stale cache may have shown those of an earlier cluster
	}
	p.cas.Agent, p.cas.Peer, p.cas.Client = p.knownCA(workload.AgentCA), p.knownCA(workload.PeerCA), p.knownCA(workload.ClientCA)
}

// knownCA takes a Secret's word if that has got further, which a stale cache or a lost reply may have hidden.
func (p *pass) knownCA(a workload.Authority) *pki.Keyring {
	name := p.build.CAName(a)
	known := p.memory.cas[name]
	if secret, ok := p.objects.secrets[name]; ok && (known == nil || workload.SerialOf(secret) > known.Serial) {
		if stored, err := workload.ParseCASecret(secret); err == nil || known == nil || errors.Is(err, workload.ErrNewerFormat) {
			p.memory.cas[name] = stored // syncAuthority reports the error
		}
	}
	return p.memory.cas[name]
}

// syncAuthorities reports whether all CAs are stored, so that they may sign.
func (p *pass) syncAuthorities(ctx context.Context) bool {
	stored := true
	for _, a := range authorities {
		if err := p.syncAuthority(ctx, a); err != nil {
			p.setback(err)
			stored = false
		}
	}
	p.readAuthorities()
	return stored
}

func (p *pass) syncAuthority(ctx context.Context, a workload.Authority) error {
	if k := p.knownCA(a); k != nil {
		return p.mendAuthority(ctx, a, k)
	}
	name := p.build.CAName(a)
	if spoiled, ok := p.objects.secrets[name]; ok {
		_, err := workload.ParseCASecret(spoiled)
		return obstacleError{Reason: CAUnusable, Detail: fmt.Sprintf("%v; put it back, or delete it to get a new CA", err)}
	}
	ca, err := p.freshCA(a)
	if err != nil {
		return err
	}
	if err := create(ctx, p, p.objects.secrets, p.build.CASecret(a, &pki.Keyring{Current: ca})); err != nil {
		return err
	}
	if p.record.Founded || p.record.Restoring() && a != workload.PeerCA {
		p.event(corev1.EventTypeWarning, "create "+name, plan.Why{Reason: CAReplaced, Detail: fmt.Sprintf(
			"Secret %s was lost, so there is a new %s CA; members take it up when the kubelet refreshes their Secrets", name, a)})
	}
	return nil
}

// mendAuthority stores a keyring. It skips the stages where nobody can be holding
// a certificate that works: the CA has expired, or no client has been let in yet.
func (p *pass) mendAuthority(ctx context.Context, a workload.Authority, k *pki.Keyring) error {
	switch expiry := k.Current.Expired(p.now); {
	case expiry && k.Stage != pki.Steady && !k.Next.Expired(p.now):
		k = k.Reset(k.Next, p.now)
	case expiry, p.record.Fresh() && a != workload.AgentCA && p.due(a, k) != "":
		ca, err := p.freshCA(a)
		if err != nil {
			return err
		}
		k = k.Reset(ca, p.now)
	}
	return p.storeAuthority(ctx, a, k)
}

// storeAuthority leaves memory to learn of a change from the Secret.
func (p *pass) storeAuthority(ctx context.Context, a workload.Authority, k *pki.Keyring) error {
	return ensure(ctx, p, p.objects.secrets, p.build.CASecret(a, k), func(have, want *corev1.Secret) bool {
		have.Data = want.Data
		return true
	})
}

// freshCA is the one that the spec names, or else a new one.
func (p *pass) freshCA(a workload.Authority) (pki.Holding, error) {
	if a == workload.ClientCA && p.offered.ca != nil {
		return pki.Holding{CA: p.offered.ca, Borrowed: true}, nil
	}
	if a == workload.PeerCA && p.offered.peerCA != nil && p.record.Fresh() {
		return pki.Holding{CA: p.offered.peerCA, Borrowed: true}, nil
	}
	ca, err := pki.NewCA(p.cluster.GetNamespace()+"/"+p.build.CAName(a), p.now)
	return pki.Holding{CA: ca}, err
}

// isCA reports whether a Secret's name is that of a CA, of any incarnation.
func (p *pass) isCA(name string) bool {
	timeless := p.buildFor("")
	return name == timeless.CAName(workload.AgentCA) || name == timeless.CAName(workload.ClientCA) ||
		strings.HasPrefix(name, timeless.CAName(workload.PeerCA))
}
