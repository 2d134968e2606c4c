package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/plan"
)

// maxNotes bounds the notes that are taken on one observation.
const maxNotes = 16

// takeNotes writes the record for as long as the planner asks. A note changes
// nothing that was observed, so the next step can be decided at once.
func (p *pass) takeNotes(ctx context.Context) error {
	for range maxNotes {
		note, ok := p.step.(plan.Note)
		if !ok {
			return nil
		}
		if err := p.writeRecord(ctx, note.Record); err != nil {
			return err
		}
		if !note.Routine {
			p.announce(note)
		}
		p.decide()
	}
	return member.NotNow("the record is still being brought up to date")
}

// disturbs reports whether a step acts on a member, a pod, a volume or a CA.
func disturbs(step plan.Step) bool {
	switch step.(type) {
	case plan.Tell, plan.Restart, plan.Rotate, plan.ShutOut, plan.DeleteVolume, plan.ScaleOld, plan.DeleteOld:
		return true
	}
	return false
}

// act carries out the step.
func (p *pass) act(ctx context.Context) error {
	var err error
	switch step := p.step.(type) {
	case plan.Note:
		return p.takeNotes(ctx)
	case plan.Tell:
		err = p.tell(ctx, step)
	case plan.Restart:
		err = p.restart(ctx, step)
	case plan.Rotate:
		err = p.rotate(ctx, step)
	case plan.ShutOut:
		for _, seat := range step.Seats {
			err = errors.Join(err, p.remove(ctx, p.objects.pods[p.build.PodName(seat.Number)], metav1.DeletePropagationBackground))
		}
	case plan.DeleteVolume:
		err = p.remove(ctx, p.objects.claims[step.Seat.Name], metav1.DeletePropagationBackground)
	case plan.ScaleOld:
		err = p.scaleOld(ctx, step.To)
	case plan.DeleteOld:
		err = p.deleteOld(ctx, step.Ordinals)
	default:
		return nil
	}
	if err == nil {
		p.announce(p.step)
	}
	return err
}

func (p *pass) tell(ctx context.Context, step plan.Tell) error {
	for _, seat := range step.Agents {
		command := step.Command
		if !slices.Contains(seat.Report.Verbs, command.Verb) {
			return obstacleError{Reason: plan.Outdated, Detail: fmt.Sprintf(
				"%s: its agent is too old to %s; delete its pod to give it a new one", seat.Name, command.Verb)}
		}
		command.Incarnation, command.Disk = p.record.Incarnation, seat.Report.Disk.ID
		pod, _ := p.agentPod(seat.Number)
		what := fmt.Sprintf("tell %s to %s", seat.Name, step)
		if err := p.change(ctx, what, func() error { return p.Agents.Tell(ctx, p.key(), pod, command) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) restart(ctx context.Context, step plan.Restart) error {
	if step.Record != nil {
		if err := p.writeRecord(ctx, *step.Record); err != nil {
			return err
		}
	}
	pod := p.objects.pods[p.build.PodName(step.Seat.Number)]
	if !step.Evict {
		return p.remove(ctx, pod, metav1.DeletePropagationBackground)
	}
	return p.change(ctx, "evict Pod "+pod.Name, func() error {
		err := p.Writer.Evict(ctx, pod)
		if apierrors.IsTooManyRequests(err) {
			return member.NotNow("%v", err)
		}
		return client.IgnoreNotFound(err)
	})
}

// announce makes an event of a step that was taken.
func (p *pass) announce(step plan.Step) {
	why, kind := step.Explain(), corev1.EventTypeNormal
	switch why.Reason {
	case plan.DataLost, plan.DataUnusable, plan.ForeignDisk, plan.Stranded, plan.Stranger, plan.RecordLost, plan.CrashLoop,
		plan.UpgradeFailed, plan.RehearsalSkipped, plan.RestoreFailed, plan.Recovering, plan.SnapshotFailed, plan.DrillFailed, plan.QuotaReached, plan.Diverged:
		kind = corev1.EventTypeWarning
	}
	action, _, _ := strings.Cut(step.String(), " (")
	if tell, ok := step.(plan.Tell); ok && tell.Command.Verb == member.Remove {
		why.Detail += "; removed it from the member list"
	}
	p.event(kind, action, why)
	p.countRepair(step)
}

// event records one. Kubernetes folds those with the same reason and action into one.
func (p *pass) event(kind, action string, why plan.Why) {
	const maxAction, maxNote = 128, 1024
	p.Events.Eventf(p.cluster, nil, kind, string(why.Reason), clip(action, maxAction), "%s", clip(why.Detail, maxNote))
}
