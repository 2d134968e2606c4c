package operator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/operator/agents"
	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

// When to look again if nothing is heard. Objects and agents wake the loop at
// once; these are for time itself, and for what is not watched.
const (
	afterChanging = time.Millisecond
	whileWaiting  = time.Second
	whileStalled  = 5 * time.Second
	whileSettled  = 30 * time.Second
)

// pass is one run of the loop for one cluster.
type pass struct {
	*Reconciler
	memory *memory
	// live means that the observation comes from the API server and from
	// agents that have just been asked. Only such a pass may change anything.
	live bool
	observation

	// attempts counts the changes that were tried, or that a pass that is not
	// live would have tried, and changes those that were made.
	attempts, changes int
	// setbacks are why the others were not.
	setbacks []error
	// soon, unless zero, is when to look again at what is not watched.
	soon time.Duration
}

func (p *pass) lookAgainIn(wait time.Duration) { p.soon = min(cmp.Or(p.soon, wait), wait) }

// observation is what a pass knows. It is replaced as a whole.
type observation struct {
	now     time.Time
	cluster v1alpha1.Cluster
	build   workload.Builder
	objects inventory
	record  record
	cas     workload.Authorities
	offered offered
	inputs
	release
	// templates are by revision.
	templates map[string]workload.Template
	seats     map[int]plan.Seat
	// destroyed are the volumes of recorded members that exist no more.
	destroyed []string
	// storage is what new claims ask for.
	storage storage
	// rehearsalPod is nil if there is none.
	rehearsalPod *corev1.Pod
	archiver     archiver
	old          predecessor
	// operations have not ended, and the oldest is first.
	operations []*v1alpha1.ClusterOperation
	// obstacles need a person, and are reported beside the step.
	obstacles []plan.Why

	// view and step are nil if the record cannot be used.
	view *plan.View
	step plan.Step
}

// Reconcile makes one pass. It runs on the cache first, which costs no request,
// and starts again from the API server if that shows anything to change.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := r.Kind.New()
	if err := r.Cache.Get(ctx, request.NamespacedName, cluster); apierrors.IsNotFound(err) {
		return reconcile.Result{}, r.bury(ctx, request.NamespacedName)
	} else if err != nil {
		return reconcile.Result{}, err
	}

	p := r.newPass(cluster, false)
	if p.memory.namespaceEnds && !terminating(cluster) {
		r.Agents.Forget(request.NamespacedName)
		return reconcile.Result{RequeueAfter: whileSettled}, nil
	}
	err := p.run(ctx)
	if p.attempts > 0 {
		p = r.newPass(cluster, true)
		err = p.run(ctx)
	}
	switch {
	case errors.Is(err, errGone):
		return reconcile.Result{}, nil
	case errors.Is(err, agents.ErrPending):
		return reconcile.Result{RequeueAfter: whileStalled, Priority: new(ordinary)}, nil
	}
	p.setback(err)
	return p.finish(ctx)
}

func (r *Reconciler) newPass(cluster v1alpha1.Cluster, live bool) *pass {
	p := &pass{Reconciler: r, live: live}
	p.begin(cluster)
	return p
}

// begin starts a new observation.
func (p *pass) begin(cluster v1alpha1.Cluster) {
	p.memory = p.memoryOf(cluster)
	p.observation = observation{
		now:     p.Now(),
		cluster: cluster,
		build:   workload.Builder{Kind: p.Kind, Platform: p.Platform, Cluster: cluster},
	}
}

func (p *pass) key() client.ObjectKey { return client.ObjectKeyFromObject(p.cluster) }

func (p *pass) run(ctx context.Context) error {
	if err := p.observe(ctx); err != nil {
		return err
	}
	switch {
	case p.deleting():
		return p.finalize(ctx)
	case p.view == nil:
		return nil
	case p.cluster.ClusterSpec().Paused:
		return p.spendRequest(ctx)
	}
	for _, stage := range []func(context.Context) error{p.addFinalizer, p.takeNotes, p.spendRequest} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	p.sync(ctx)
	if p.live && p.attempts > 0 && disturbs(p.step) {
		// Those writes took time, and the guard's word holds only for a moment.
		if err := p.observe(ctx); err != nil || p.deleting() || p.view == nil {
			return err
		}
	}
	err := p.act(ctx)
	p.syncArchiver(ctx)
	return err
}

// finish reports, and says when the next pass is due.
func (p *pass) finish(ctx context.Context) (reconcile.Result, error) {
	if p.view != nil && p.view.Spec.Paused {
		p.step = p.stepIfResumed()
	}
	outcome := p.outcome()
	p.warnOfOutage()
	err := client.IgnoreNotFound(p.report(ctx, outcome))
	p.memory.endPass()
	p.memory.namespaceEnds = slices.ContainsFunc(p.setbacks, namespaceEnds)
	if apierrors.IsConflict(err) {
		err = nil // the newer object brings another pass
	}
	err = errors.Join(err, p.reportOperations(ctx, outcome))
	switch {
	case err != nil || outcome.err != nil:
		return reconcile.Result{Priority: new(ordinary)}, errors.Join(outcome.err, err)
	case p.changes > 0:
		return reconcile.Result{RequeueAfter: afterChanging, Priority: new(urgent)}, nil
	}
	p.lookAgainIn(outcome.next)
	p.lookAgainIn(p.cluster.ClusterSpec().CertificateLifetime() / 20) // to renew in time
	if outcome.progress == settled {
		return reconcile.Result{RequeueAfter: p.soon, Priority: new(idle)}, nil
	}
	return reconcile.Result{RequeueAfter: p.soon, Priority: new(ordinary)}, nil
}
