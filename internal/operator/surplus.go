package operator

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

// removeSurplus deletes the cluster's objects that nothing needs. Volumes go
// only by a step of the planner's, and CAs only with the cluster or their incarnation.
func (p *pass) removeSurplus(ctx context.Context) {
	needed := map[string]bool{p.build.ClientName(): true, p.build.ArchiverName(): true, p.build.BroughtName(): true}
	for _, a := range authorities {
		needed[p.build.CAName(a)] = true
	}
	for _, seat := range p.view.Seats {
		if pod, ok := p.objects.pods[p.build.PodName(seat.Number)]; ok && !seat.Dismissed() {
			// Until it is made anew, a pod mounts the Secret of its own incarnation.
			needed[p.buildFor(seat.Pod.Incarnation).SeatSecretName(seat.Number)] = true
		} else if ok && seat.Workload == nil {
			p.discard(ctx, pod)
		}
		if p.record.Restoring() {
			needed[p.buildFor(p.record.Restore.Replaces).SeatSecretName(seat.Number)] = true // it may yet go back
		}
		if p.keeps(seat) {
			needed[seat.Name], needed[p.build.SeatSecretName(seat.Number)] = true, true
		}
	}
	for _, object := range slices.Concat(objectsOf(p.objects.sets), objectsOf(p.objects.services), objectsOf(p.objects.secrets)) {
		if !needed[object.GetName()] && p.disposable(object) {
			p.discard(ctx, object)
		}
	}
	p.removeOldPeerCAs(ctx)
	for _, budget := range p.objects.budgets.sorted() {
		if budget.Name != p.build.BudgetName() && p.disposable(budget) {
			p.discard(ctx, budget)
		}
	}
}

// keeps reports whether a seat is active, or the planner has yet to judge it.
func (p *pass) keeps(seat *plan.Place) bool {
	return !seat.Dismissed() && (seat.Entry.State != "" || seat.Claim != nil || seat.Workload != nil)
}

// disposable tells what the operator made from what only copies its labels,
// such as a user's copy of the client Secret.
func (p *pass) disposable(object client.Object) bool {
	name, seat := object.GetName(), object.GetLabels()[v1alpha1.LabelMember]
	if service, ok := object.(*corev1.Service); p.isCA(name) || ok && workload.IsInherited(service) {
		return false
	}
	if _, ok := p.build.SeatNumber(name); ok || metav1.GetControllerOfNoCopy(object) != nil {
		return true
	}
	return seat != "" && name == seat+"-"+object.GetLabels()[v1alpha1.LabelIncarnation]
}

func (p *pass) discard(ctx context.Context, object client.Object) {
	p.setback(p.remove(ctx, object, metav1.DeletePropagationBackground))
}

func objectsOf[T client.Object](s shelf[T]) []client.Object {
	var all []client.Object
	for _, object := range s.sorted() {
		all = append(all, object)
	}
	return all
}
