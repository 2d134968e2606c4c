package operator

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/plan"
)

var errGone = errors.New("the cluster no longer exists")

// observe gathers all that is known about the cluster, and decides the step.
func (p *pass) observe(ctx context.Context) error {
	cluster := p.cluster
	p.begin(cluster)
	objects, err := p.readInventory(ctx)
	if err != nil {
		return err
	}
	if p.live {
		// The cluster is read after its objects, so that one which a deletion
		// has orphaned is never adopted by the cluster that is being deleted.
		key := p.key()
		cluster = p.Kind.New()
		if err := p.Live.Get(ctx, key, cluster); apierrors.IsNotFound(err) {
			return errGone
		} else if err != nil {
			return fmt.Errorf("get %s %s: %w", p.Kind.Name(), key.Name, err)
		}
		p.begin(cluster)
	}
	p.objects = objects
	if err := p.readOperations(ctx); err != nil {
		return err
	}
	if usable, err := p.readRecord(ctx); err != nil || !usable {
		return err
	}
	if err := p.readPredecessor(ctx); err != nil || p.deleting() {
		return err
	}
	p.readAuthorities()
	p.indexTemplates()
	if err := p.readInputs(ctx); err != nil {
		return err
	}
	if err := p.readBrought(ctx); err != nil {
		return err
	}
	if err := p.readRehearsal(ctx); err != nil {
		return err
	}
	if err := p.readArchiver(ctx); err != nil {
		return err
	}
	if err := p.readSeats(ctx); err != nil {
		return err
	}
	p.destroyed = p.destroyedVolumes(ctx)
	p.chooseTemplate()
	p.indexTemplates()
	p.judgeStorage(ctx)
	p.decide()
	return nil
}

// decide hands the observation to the planner.
func (p *pass) decide() {
	c := p.plain()
	p.view = plan.Look(c)
	if p.step = plan.DecideBefore(p.view, p.Witness); p.queued() {
		p.view.Queued = true
		p.step = plan.DecideBefore(p.view, p.Witness)
	}
}

// plain is the observation without Kubernetes in it.
func (p *pass) plain() plan.Cluster {
	spec := p.cluster.ClusterSpec()
	c := plan.Cluster{
		Name: p.cluster.GetName(),
		Now:  p.now,
		Spec: plan.Spec{
			Replicas: spec.Size(), Paused: spec.Paused,
			Revision: p.revision(), Templates: p.describeTemplates(), Deadline: spec.ProgressDeadline(), Rehearse: spec.Rehearses(),
			Lowers: p.Kind.Lowers(), StorageHeld: p.storageHeld(),
			Backup: spec.Backup != nil, AutoRecover: spec.Repair.QuorumLoss == v1alpha1.QuorumLossAutomatic,
		},
		Record:    p.record.Record,
		Rehearsal: p.describeRehearsal(),
		Archiver:  p.describeArchiver(),
		Destroyed: p.destroyed,
		Fenced:    p.fenced(),
		Unused:    p.NewIncarnation(),
	}
	c.Spec.ReplaceAfter, c.Spec.ReplaceNever = spec.ReplaceAfter()
	c.Spec.Password = p.Kind.Upkeep(p.cluster).RootPasswordSecret != ""
	c.Authorities = p.describeAuthorities()
	c.Published, c.Announcing = p.publishedSince(), p.cas.Announced != nil
	c.Spec.PasswordKnown = p.cas.Brought.RootPassword != nil
	p.describeSchedule(&c.Spec)
	c.Old, c.Spec.Predecessor, c.Spec.AllowDowntime = p.describePredecessor(), string(p.wantedPredecessor().StatefulSet), p.wantedPredecessor().AllowDowntime
	if origin := spec.Origin(); origin != nil {
		c.Spec.Origin = new(describeTarget(origin.Target))
	}
	if !c.Record.Founded {
		c.Traces, c.TracedTakeover = p.traces(), p.tracedTakeover()
	}
	for _, number := range p.seatNumbers() {
		seat, ok := p.seats[number]
		if !ok {
			seat = p.emptySeat(number)
		}
		if seat.Pod != nil && seat.Pod.Incarnation != c.Record.Incarnation {
			seat.Pod = new(*seat.Pod)
			seat.Pod.Revision = "mislabelled" // no Service leads to it, whatever it runs
		}
		c.Seats = append(c.Seats, seat)
	}
	for _, op := range p.operations {
		c.Operations = append(c.Operations, describeOperation(op))
	}
	return c
}

// stepIfResumed is what a paused cluster is waiting for, bookkeeping aside. Its
// status follows from that, so that it stays true to what is seen.
func (p *pass) stepIfResumed() plan.Step {
	c := p.plain()
	c.Spec.Paused = false
	step := plan.Decide(plan.Look(c))
	for range maxNotes {
		if note, ok := step.(plan.Note); ok && note.Routine {
			c.Record = note.Record
			step = plan.Decide(plan.Look(c))
		}
	}
	return step
}

func incarnationOf(object metav1.Object) member.Incarnation {
	return member.Incarnation(object.GetLabels()[v1alpha1.LabelIncarnation])
}
