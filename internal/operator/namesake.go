package operator

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/plan"
)

// Clusters of different kinds may have one name, and their objects may not.
// The name goes to whichever creates the record, since that comes before all else.

// nameIsFree reports whether a cluster without a record may write one, and
// notes the obstacle if not. A namesake that has lost its record keeps the name,
// so that it can rebuild it.
func (p *pass) nameIsFree() bool {
	own := slices.Concat(objectsOf(p.objects.claims), objectsOf(p.objects.sets), objectsOf(p.objects.secrets))
	if slices.ContainsFunc(own, p.holdsName) {
		return true
	}
	holders := slices.DeleteFunc(slices.Clone(p.objects.namesakes), func(o client.Object) bool { return !p.holdsName(o) })
	if len(holders) == 0 {
		return true
	}
	// A cache lists in no fixed order, and the status must not flap.
	first := slices.MinFunc(holders, func(a, b client.Object) int {
		return cmp.Or(cmp.Compare(kindOf(a), kindOf(b)), cmp.Compare(a.GetName(), b.GetName()))
	})
	p.obstacles = append(p.obstacles, plan.Why(p.conflict(first)))
	return false
}

// holdsName tells what a cluster resumes from. The rest is soon collected, or
// is a user's copy.
func (p *pass) holdsName(object client.Object) bool {
	holds := false
	switch object.(type) {
	case *corev1.ConfigMap:
		holds = object.GetName() == p.build.RecordName()
	case *corev1.Secret:
		holds = p.isCA(object.GetName())
	case *corev1.PersistentVolumeClaim, *appsv1.StatefulSet:
		_, holds = p.build.SeatNumber(object.GetName())
	}
	return holds && !terminating(object)
}

// otherKind is the kind of the namesake that an object is labelled for, if any.
func (p *pass) otherKind(object client.Object) string {
	labels := object.GetLabels()
	if labels[v1alpha1.LabelCluster] != p.cluster.GetName() || labels[v1alpha1.LabelKind] == p.Kind.Name() {
		return ""
	}
	return labels[v1alpha1.LabelKind]
}

// nameTaken does not advise removing the object, which may be another's data.
func (p *pass) nameTaken(kind string, object client.Object) obstacleError {
	return obstacleError{Reason: NameConflict, Detail: fmt.Sprintf(
		"%s %s belongs to the %s %s, or was retained from it, and is left alone; give this cluster another name, or delete that one with its data",
		kindOf(object), object.GetName(), kind, p.cluster.GetName())}
}
