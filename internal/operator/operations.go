package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/plan"
)

// readOperations finds none while Kubernetes does not serve their kind.
func (p *pass) readOperations(ctx context.Context) error {
	var all v1alpha1.ClusterOperationList
	err := p.reader().List(ctx, &all, client.InNamespace(p.cluster.GetNamespace()), client.UnsafeDisableDeepCopy)
	if _, unwatched := errors.AsType[*cache.ErrResourceNotCached](err); unwatched || meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("list ClusterOperations: %w", err)
	}
	ours := v1alpha1.ClusterReference{Kind: p.Kind.Name(), Name: p.cluster.GetName()}
	for i := range all.Items {
		if op := &all.Items[i]; op.Spec.Cluster == ours && !op.Status.Phase.Ended() && !terminating(op) {
			p.operations = append(p.operations, op.DeepCopy())
		}
	}
	slices.SortFunc(p.operations, func(a, b *v1alpha1.ClusterOperation) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return nil
}

// currentOperation names the one whose turn it is. There must be one.
func (p *pass) currentOperation() string {
	if p.view != nil && p.view.Operation != nil {
		return p.view.Operation.Name
	}
	return p.operations[max(0, slices.IndexFunc(p.operations, p.recorded))].Name
}

func (p *pass) recorded(op *v1alpha1.ClusterOperation) bool {
	return p.record.Operation != nil && p.record.Operation.UID == string(op.UID)
}

func describeOperation(op *v1alpha1.ClusterOperation) plan.Operation {
	d := plan.Operation{UID: string(op.UID), Name: op.Name, Begun: op.Status.Phase == v1alpha1.OperationRunning}
	switch spec := op.Spec; {
	case spec.Restart != nil:
		d.Action, d.Member = plan.RestartMembers, spec.Restart.Member
	case spec.Replace != nil:
		d.Action, d.Member, d.WrongData = plan.ReplaceMember, spec.Replace.Member, spec.Replace.WrongData
	case spec.MoveLeader != nil:
		d.Action, d.Member = plan.MoveLeader, spec.MoveLeader.To
	case spec.Defragment != nil:
		d.Action = plan.DefragmentAll
	case spec.RotateCA != nil && spec.RotateCA.Finish:
		d.Action = plan.DropOldCAs
	case spec.RotateCA != nil:
		d.Action = plan.RotateCAs
	case spec.Backup != nil:
		d.Action = plan.TakeBackup
	case spec.Drill != nil:
		d.Action = plan.RunDrill
	case spec.Recover != nil:
		d.Action, d.Plan = plan.RecoverQuorum, spec.Recover.Plan
	case spec.Restore != nil:
		d.Action, d.Replaces = plan.RestoreData, member.Incarnation(spec.Restore.Replaces)
		d.Target, d.Empty = describeTarget(spec.Restore.Target), spec.Restore.Empty
	}
	return d
}

func describeTarget(t v1alpha1.Target) member.Point {
	return member.Point{Incarnation: member.Incarnation(t.SourceIncarnation), Revision: member.Revision(t.Revision), Time: t.Moment()}
}

// reportOperations copies from the record, which is what makes an operation run once.
func (p *pass) reportOperations(ctx context.Context, o outcome) error {
	if p.cluster.ClusterSpec().Paused {
		o.Detail = "spec.paused is set"
	}
	if p.view != nil {
		if progress, ok := p.view.JobProgress(); ok {
			o.Detail = progress
		}
	}
	var errs []error
	for _, op := range p.operations {
		status := v1alpha1.ClusterOperationStatus{Phase: cmp.Or(op.Status.Phase, v1alpha1.OperationPending), Message: o.Detail}
		switch current, noted := p.currentOperation(), p.record.Operation; {
		case op.Name != current:
			status.Message = "waiting for its turn, after " + current
		case !p.recorded(op):
			status.Message = "waiting for the cluster: " + o.Detail
		case noted.Failed:
			status.Phase, status.Message = v1alpha1.OperationFailed, noted.Result
		case noted.Result != "":
			status.Phase, status.Message = v1alpha1.OperationSucceeded, noted.Result
		default:
			status.Phase = v1alpha1.OperationRunning
		}
		errs = append(errs, p.setOperationStatus(ctx, op, status))
	}
	return errors.Join(errs...)
}

// failOperations is for a cluster that does not exist.
func (p *pass) failOperations(ctx context.Context) error {
	errs := []error{p.readOperations(ctx)}
	for _, op := range p.operations {
		errs = append(errs, p.setOperationStatus(ctx, op, v1alpha1.ClusterOperationStatus{
			Phase:   v1alpha1.OperationFailed,
			Message: fmt.Sprintf("there is no %s %s in namespace %s", p.Kind.Name(), p.cluster.GetName(), op.Namespace),
		}))
	}
	return errors.Join(errs...)
}

func (p *pass) setOperationStatus(ctx context.Context, op *v1alpha1.ClusterOperation, status v1alpha1.ClusterOperationStatus) error {
	if status.Message = clip(status.Message, maxMessage); status == op.Status {
		return nil
	}
	op = clone(op)
	op.Status = status
	// An operation that has changed or gone brings another pass.
	if err := p.Writer.UpdateStatus(ctx, op); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("update the status of ClusterOperation %s: %w", op.Name, err)
	}
	return nil
}
