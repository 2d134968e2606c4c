package operator

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

// shapeOf says what a takeover, which may be nil, changes about the objects.
func shapeOf(t *plan.Takeover) workload.Takeover {
	if t == nil {
		return workload.Takeover{}
	}
	shape := workload.Takeover{
		Services: t.Services, AcceptPlain: t.Peers != plan.SecurePeers, DialPlain: t.Peers == plan.PlainPeers,
		Entangled: t.Entangled(), Record: []byte(spell(t)),
	}
	if len(t.Hosts) > 0 && (t.Entangled() || t.Phase == plan.Checking) {
		shape.Old = &member.OldCluster{Hosts: t.Hosts, ClientPort: t.ClientPort, PeerCA: t.PeerCA, Check: t.Phase == plan.Checking, Joined: t.Joined()}
	}
	return shape
}

// tracedTakeover is the latest that a seat's Secret knows of, or nil.
func (p *pass) tracedTakeover() (latest *plan.Takeover) {
	for _, secret := range p.objects.secrets.sorted() {
		var t plan.Takeover
		if json.Unmarshal(secret.Data[workload.TakeoverFile], &t) == nil && !terminating(secret) && (latest == nil || t.Since.After(latest.Since)) {
			latest = &t
		}
	}
	return latest
}

// holdsDeletion keeps a cluster until it has backed out, since the old one's quorum and clients may rest on it.
func (p *pass) holdsDeletion() bool {
	return p.record.Takeover.Entangled() && (p.old.set != nil || p.old.size() > 0) && slices.Contains(p.cluster.GetFinalizers(), v1alpha1.Finalizer)
}

// discardOwnerless deletes what no cascade would, if a cluster goes in mid-takeover with no old one to go back to.
func (p *pass) discardOwnerless(ctx context.Context) {
	for _, object := range slices.Concat(objectsOf(p.objects.sets), objectsOf(p.objects.services), objectsOf(p.objects.secrets)) {
		if len(object.GetOwnerReferences()) == 0 && p.disposable(object) {
			p.discard(ctx, object)
		}
	}
}

// syncInherited leads the old cluster's Services to whoever is to have its clients.
func (p *pass) syncInherited(ctx context.Context) (err error) {
	t := p.record.Takeover
	if t.HasClients() {
		for _, name := range t.Services {
			err = errors.Join(err, p.inherit(ctx, name))
		}
	}
	for _, s := range p.objects.services.sorted() {
		switch {
		case !workload.IsInherited(s):
		case t != nil && !t.HasClients():
			returned, unreadable := workload.Return(s)
			if err = errors.Join(err, unreadable); unreadable == nil {
				err = errors.Join(err, update(ctx, p, shelf[*corev1.Service]{}, returned))
			}
		case s.Name != p.build.ClientName():
			if want := p.build.Inherit(s, s.Spec.Ports, p.admitsClients()); !same(want, s) {
				err = errors.Join(err, update(ctx, p, p.objects.services, want))
			}
		}
	}
	return err
}

// inherit takes a Service that is not Quorate's yet. For as long as the spec names the
// old cluster, it also takes back one that the old tool has reset, and brings back one that it has pruned.
func (p *pass) inherit(ctx context.Context, name string) error {
	if _, ours := p.objects.services[name]; ours || p.cluster.ClusterSpec().Predecessor() == nil && !p.record.Takeover.Entangled() {
		return nil
	}
	old, found, err := glanceAt[*corev1.Service](ctx, p, p.cluster.GetNamespace(), name)
	kept, known := p.record.Inherited[name]
	switch {
	case err != nil, found && terminating(old), !found && (!known || name == p.build.ClientName()):
		return err
	case !found:
		blank := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: p.cluster.GetNamespace(), Name: name, Annotations: kept.Annotations}}
		blank.Spec = *kept.Spec.DeepCopy()
		return p.syncService(ctx, p.build.Inherit(blank, kept.Spec.Ports, p.admitsClients()))
	}
	ports := p.clientPorts(old, p.record.Takeover.ClientPort)
	if known {
		ports = kept.Spec.Ports
	}
	if len(ports) == 0 {
		return nil
	}
	return update(ctx, p, p.objects.services, p.build.Inherit(old, ports, p.admitsClients()))
}

// heirloom is enough of an inherited Service to make it anew. It is part of the record.
type heirloom struct {
	// Spec has all that limits who may reach it, and lacks its addresses and its selector.
	Spec        corev1.ServiceSpec `json:"spec"`
	Annotations map[string]string  `json:"annotations,omitempty"`
}

func (p *pass) heirlooms(t *plan.Takeover) map[string]heirloom {
	if !t.HasClients() {
		return nil
	}
	all := map[string]heirloom{}
	for _, name := range t.Services {
		if s, ok := p.objects.services[name]; ok {
			spec := s.Spec
			spec.ClusterIP, spec.ClusterIPs, spec.Selector = "", nil, nil
			all[name] = heirloom{spec, s.Annotations}
		} else if kept, ok := p.record.Inherited[name]; ok {
			all[name] = kept
		}
	}
	return all
}

// clientServiceIsOld reports whether the name of the client Service is the old cluster's for now.
func (p *pass) clientServiceIsOld() bool {
	t, name := p.record.Takeover, p.build.ClientName()
	old, taken := p.old.services[name]
	_, ours := p.objects.services[name]
	return t != nil && (!t.HasClients() && (slices.Contains(t.Services, name) || t.Phase == plan.Checking) || taken && !ours && !p.owns(old))
}

func (p *pass) scaleOld(ctx context.Context, to int) error {
	if obstacle := p.old.refuseScaling(); obstacle != "" {
		return obstacleError{Reason: plan.TakeoverRefused, Detail: "StatefulSet " + p.old.name + ": " + obstacle}
	}
	set := clone(p.old.set)
	set.Spec.Replicas = new(int32(to))
	clear(p.memory.glances)
	err := update(ctx, p, shelf[*appsv1.StatefulSet]{}, set)
	if err != nil || !p.record.Takeover.ByCopy {
		return err
	}
	// A frozen etcd still renews leases and answers reads, so its clients must move before the copy lets a lease run out.
	for _, ordinal := range slices.Sorted(maps.Keys(p.old.pods)) {
		pod := p.old.pods[ordinal]
		err = errors.Join(err, p.change(ctx, "kill Pod "+pod.Name, func() error { return client.IgnoreNotFound(p.Writer.Kill(ctx, pod)) }))
	}
	return err
}

func (p *pass) deleteOld(ctx context.Context, ordinals []int) (err error) {
	for _, ordinal := range ordinals {
		err = errors.Join(err, p.remove(ctx, p.old.pods[ordinal], metav1.DeletePropagationBackground))
	}
	clear(p.memory.glances)
	return err
}
