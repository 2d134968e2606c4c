package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/plan"
)

// volumeWait is how long a deletion waits for its claims to go, so that a new
// cluster finds the names free. A pod on a lost node holds its claim for ever.
const volumeWait = 30 * time.Second

func (p *pass) deleting() bool { return terminating(p.cluster) && !p.holdsDeletion() }

// namespaceEnds reports whether a request was refused because the namespace is
// being deleted. Nothing can be made there any more, and the cluster's turn will come.
func namespaceEnds(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

func (p *pass) addFinalizer(ctx context.Context) error {
	next := clone(p.cluster)
	if !controllerutil.AddFinalizer(next, v1alpha1.Finalizer) {
		return nil
	}
	return p.writeFinalizers(ctx, "add the finalizer", next)
}

func (p *pass) writeFinalizers(ctx context.Context, what string, next v1alpha1.Cluster) error {
	err := p.change(ctx, what, func() error { return p.Writer.UpdateFinalizers(ctx, next) })
	if err == nil {
		p.cluster.SetResourceVersion(next.GetResourceVersion())
		p.cluster.SetFinalizers(next.GetFinalizers())
	}
	return err
}

// finalize follows the deletion policy. It asks no agent, so a dead store cannot hold it up.
func (p *pass) finalize(ctx context.Context) error {
	p.Agents.Forget(p.key())
	p.step = plan.Wait{Why: plan.Why{Reason: Deleting, Detail: "the cluster is being deleted"}}
	next := clone(p.cluster)
	if !controllerutil.RemoveFinalizer(next, v1alpha1.Finalizer) {
		return nil
	}
	if p.record.Takeover.Entangled() {
		if p.discardOwnerless(ctx); len(p.setbacks) > 0 {
			return nil
		}
	}
	// Without a record that can be read, nothing says which volumes are kept.
	// A takeover that has come to nothing has left nothing to retain.
	unwanted := p.cluster.ClusterSpec().DeletionPolicy == v1alpha1.DeletionDelete || p.record.Takeover.In(plan.Checking, plan.Withdrawn)
	if unwanted && len(p.obstacles) == 0 && !p.destroy(ctx) {
		return nil
	}
	if err := p.releaseSecrets(ctx, nil); err != nil {
		return err
	}
	if err := p.writeFinalizers(ctx, "remove the finalizer", next); client.IgnoreNotFound(err) != nil {
		return err
	}
	return errGone
}

// destroy deletes the cluster's data and reports whether it is done. The record
// goes last, because it says which volumes are someone else's.
func (p *pass) destroy(ctx context.Context) bool {
	if !p.live {
		p.attempts++ // what the cache lacks may still exist
		return false
	}
	for _, set := range p.objects.sets.sorted() {
		if p.disposable(set) {
			p.discard(ctx, set)
		}
	}
	remaining := 0
	for _, claim := range p.objects.claims.sorted() {
		n, ours := p.build.SeatNumber(claim.Name)
		switch {
		case !ours:
		case slices.ContainsFunc(p.record.Seats, func(s plan.SeatRecord) bool { return s.Spares(string(claim.UID)) }):
			// Without its labels, no later cluster takes it for its own.
			claim = clone(claim)
			for key := range p.build.Claim(n).Labels {
				delete(claim.Labels, key)
			}
			p.setback(update(ctx, p, p.objects.claims, claim))
		default:
			if pod, ok := p.objects.pods[p.build.PodName(n)]; ok && len(pod.OwnerReferences) == 0 {
				p.discard(ctx, pod)
			}
			p.discard(ctx, claim)
			remaining++
		}
	}
	if len(p.setbacks) > 0 || remaining > 0 && p.now.Sub(p.cluster.GetDeletionTimestamp().Time) < volumeWait {
		return false
	}
	for _, secret := range p.objects.secrets.sorted() {
		if p.isCA(secret.Name) {
			p.discard(ctx, secret)
		}
	}
	if record, ok := p.objects.configMaps[p.build.RecordName()]; ok && len(p.setbacks) == 0 {
		p.discard(ctx, record)
	}
	return len(p.setbacks) == 0
}

// bury lets go of a cluster that is gone. If a person removed its finalizer,
// its Secrets are still held. An operation may also name one that never was.
func (r *Reconciler) bury(ctx context.Context, key types.NamespacedName) error {
	r.Agents.Forget(key)
	r.Metrics.Forget(key)
	cluster := r.Kind.New()
	if err := r.Live.Get(ctx, key, cluster); err == nil {
		return nil // the cache is behind, and will bring another pass
	} else if !apierrors.IsNotFound(err) {
		return fmt.Errorf("get %s %s: %w", r.Kind.Name(), key.Name, err)
	}
	cluster.SetNamespace(key.Namespace)
	cluster.SetName(key.Name)
	defer r.memories.Delete(key)
	p := r.newPass(cluster, true)
	return errors.Join(p.releaseSecrets(ctx, nil), p.failOperations(ctx))
}
