package operator

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/pki"
	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

// offered is what the user's Secrets hold that is good, but is not simply put to use.
type offered struct {
	ca *pki.CA
	// peerCA is that of the cluster that is to be taken over.
	peerCA *pki.CA
	// client is published once the members trust it.
	client workload.Files
}

type secretCheck func(workload.Files) (workload.Files, error)

// readBrought checks the user's Secrets. In place of one that is bad, what was in use stays so, while it is good itself.
func (p *pass) readBrought(ctx context.Context) (err error) {
	tls, kept := p.cluster.ClusterSpec().TLS, workload.ParseBroughtSecret(p.objects.secrets[p.build.BroughtName()])
	read := func(field string, name v1alpha1.ObjectName, kept workload.Files, check secretCheck) (good, before workload.Files) {
		if name == "" || err != nil {
			return nil, nil
		}
		if _, spoiled := check(kept); spoiled == nil {
			before = kept
		}
		if good, err = p.readNamed(ctx, field, string(name), check); good == nil {
			good = before
		}
		return good, before
	}
	b := &p.cas.Brought
	read("tls.caSecret", tls.CASecret, nil, func(f workload.Files) (_ workload.Files, err error) {
		p.offered.ca, err = p.build.CheckCA(f, p.now)
		return nil, err
	})
	if p.record.Fresh() {
		read("bootstrap.fromCluster.peerCASecret", p.wantedPredecessor().PeerCASecret, nil, func(f workload.Files) (_ workload.Files, err error) {
			p.offered.peerCA, err = p.build.CheckCA(f, p.now)
			return nil, err
		})
	}
	var server workload.Files
	server, b.Server = read("tls.serverSecret", tls.ServerSecret, kept.Server, func(f workload.Files) (workload.Files, error) {
		return workload.CheckServer(f, p.now)
	})
	b.ClientCAs, _ = read("tls.clientCASecret", tls.ClientCASecret, kept.ClientCAs, workload.CheckClientCAs)
	b.RootPassword, _ = read("etcd.rootPasswordSecret", p.Kind.Upkeep(p.cluster).RootPasswordSecret, kept.RootPassword, workload.CheckPassword)
	if p.cas.Client != nil {
		p.offered.client, b.Client = read("tls.clientSecret", tls.ClientSecret, kept.Client, func(f workload.Files) (workload.Files, error) {
			return workload.CheckClient(f, p.cas.ClientsTrusted(), p.now)
		})
	}
	p.takeUpServer(server, kept.Server != nil && b.Server == nil)
	return err
}

// takeUpServer first gives clients time to learn of its CA, unless there are none, or the one in use has gone bad.
func (p *pass) takeUpServer(server workload.Files, urgent bool) {
	if !urgent && p.record.Founded && p.cas.Client != nil && !p.cas.Knows(server) {
		p.cas.Announced = server
		if since := p.publishedSince(); since.IsZero() || p.now.Sub(since) < plan.PublishFor {
			return
		}
	}
	p.cas.Brought.Server, p.cas.Announced = server, nil
}

// readNamed returns nil for a Secret that is missing or bad, and has that reported.
func (p *pass) readNamed(ctx context.Context, field, name string, check secretCheck) (workload.Files, error) {
	secret, found, err := glanceAt[*corev1.Secret](ctx, p, p.cluster.GetNamespace(), name)
	if err != nil {
		return nil, err
	}
	if !found {
		p.obstacles = append(p.obstacles, plan.Why{Reason: SecretMissing, Detail: fmt.Sprintf("Secret %s, which spec.%s names, does not exist; create it", name, field)})
		return nil, nil
	}
	p.named[name] = secret
	good, err := check(secret.Data)
	if err != nil {
		p.obstacles = append(p.obstacles, plan.Why{Reason: BadSecret, Detail: fmt.Sprintf("Secret %s, which spec.%s names, is not used: %v", name, field, err)})
		return nil, nil
	}
	return good, nil
}

// syncBrought stores what is in use, before anything is made from it.
func (p *pass) syncBrought(ctx context.Context) error {
	if !p.record.Founded || p.view.FilesLoaded() {
		p.cas.Brought.Client = p.offered.client
	}
	want := p.build.BroughtSecret(p.cas.Brought)
	if len(want.Data) > 0 {
		return p.syncSecret(ctx, want.Name, func(*corev1.Secret) (*corev1.Secret, error) { return want, nil })
	}
	if have, ok := p.objects.secrets[want.Name]; ok {
		p.discard(ctx, have)
	}
	return nil
}
