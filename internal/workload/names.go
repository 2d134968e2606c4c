package workload

import (
	"cmp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

// Every object and pod carries ManagedByLabel with the value ManagedBy.
const (
	ManagedByLabel = "app.kubernetes.io/managed-by"
	ManagedBy      = "quorate"
)

const (
	nameLabel      = "app.kubernetes.io/name"
	instanceLabel  = "app.kubernetes.io/instance"
	componentLabel = "app.kubernetes.io/component"
	versionLabel   = "app.kubernetes.io/version"

	memberComponent    = "member"
	rehearsalComponent = "rehearsal"
	archiverComponent  = "archiver"
	// ownPrefix starts the labels and annotations that only Quorate may set.
	ownPrefix = "quorate.dev/"
)

// Selector finds all of the cluster's objects, its pods too.
func (b Builder) Selector() map[string]string {
	return map[string]string{
		v1alpha1.LabelKind:    b.Kind.Name(),
		v1alpha1.LabelCluster: b.Cluster.GetName(),
	}
}

// MemberSelector finds the objects and pods of all seats, of any incarnation.
func (b Builder) MemberSelector() map[string]string {
	s := b.Selector()
	s[componentLabel] = memberComponent
	return s
}

func (b Builder) seatSelector(n int) map[string]string {
	s := b.MemberSelector()
	s[v1alpha1.LabelMember] = b.SeatName(n)
	return s
}

// SeatName names seat n's StatefulSet, claim and Service.
func (b Builder) SeatName(n int) string { return b.Cluster.GetName() + "-" + strconv.Itoa(n) }

// SeatNumber is the inverse of SeatName.
func (b Builder) SeatNumber(name string) (int, bool) {
	n, err := strconv.Atoi(strings.TrimPrefix(name, b.Cluster.GetName()+"-"))
	if err != nil || n < 0 || b.SeatName(n) != name {
		return 0, false
	}
	return n, true
}

// PodName names seat n's pod.
func (b Builder) PodName(n int) string { return b.SeatName(n) + "-0" }

// Host is seat n's fixed address. It leaves out the cluster domain, because the
// store's member list keeps it for good.
func (b Builder) Host(n int) string { return b.SeatName(n) + b.hostSuffix() }

// RecordName names the ConfigMap that holds the record.
func (b Builder) RecordName() string { return b.Cluster.GetName() + "-state" }

// BudgetName leaves the cluster's own name to the one that it has taken over, whose budget may well have that.
func (b Builder) BudgetName() string {
	if b.Takeover.Record != nil {
		return b.Cluster.GetName() + "-members"
	}
	return b.Cluster.GetName()
}

// RehearsalName names the pod that tries a template.
func (b Builder) RehearsalName() string { return b.Cluster.GetName() + "-" + rehearsalComponent }

// ArchiverName names the archiver's Deployment, Service and Secret.
func (b Builder) ArchiverName() string { return b.Cluster.GetName() + "-" + archiverComponent }

// ArchiverHost is where agents reach the archiver.
func (b Builder) ArchiverHost() string { return b.ArchiverName() + b.hostSuffix() }

// ArchiverLabel is on the archivers' pods of one kind, with the cluster's name for
// its value. It is theirs alone, because they may have to do without the usual ones.
func ArchiverLabel(k Kind) string { return ownPrefix + k.Store() + "-" + archiverComponent }

// IsArchiverLabel reports whether a key is the ArchiverLabel of some kind.
func IsArchiverLabel(key string) bool {
	return strings.HasPrefix(key, ownPrefix) && strings.HasSuffix(key, "-"+archiverComponent)
}

// ArchiverSelector finds the archiver's pods.
func (b Builder) ArchiverSelector() map[string]string {
	return map[string]string{ArchiverLabel(b.Kind): b.Cluster.GetName()}
}

// ClientName names the Service and the Secret for clients.
func (b Builder) ClientName() string { return b.Cluster.GetName() + "-client" }

// SeatSecretName names the Secret with seat n's certificates. It includes the
// incarnation, so that a pod of an older one is never handed the new peer CA.
func (b Builder) SeatSecretName(n int) string { return b.SeatName(n) + "-" + string(b.Incarnation) }

func (b Builder) hostSuffix() string { return "." + b.Cluster.GetNamespace() + ".svc" }

// spellings are the DNS names by which a Service can be reached.
func (b Builder) spellings(service string) []string {
	domain := cmp.Or(strings.Trim(b.Platform.ClusterDomain, "."), "cluster.local")
	host := service + b.hostSuffix()
	return []string{service, service + "." + b.Cluster.GetNamespace(), host, host + "." + domain}
}

// meta describes an object that must outlive its cluster, and so has no owner.
func (b Builder) meta(name string) metav1.ObjectMeta {
	labels := b.Selector()
	labels[ManagedByLabel] = ManagedBy
	labels[nameLabel] = b.Kind.Store()
	labels[instanceLabel] = b.Cluster.GetName()
	return metav1.ObjectMeta{Name: name, Namespace: b.Cluster.GetNamespace(), Labels: labels}
}

// seatMeta is meta for one of seat n's objects.
func (b Builder) seatMeta(n int) metav1.ObjectMeta {
	m := b.meta(b.SeatName(n))
	m.Labels[componentLabel] = memberComponent
	m.Labels[v1alpha1.LabelMember] = b.SeatName(n)
	m.Labels[v1alpha1.LabelIncarnation] = string(b.Incarnation)
	return m
}

// owned makes the cluster the controller of the object that m describes.
func (b Builder) owned(m metav1.ObjectMeta) metav1.ObjectMeta {
	if b.Takeover.Entangled && (m.Labels[v1alpha1.LabelMember] != "" || m.Name == b.ClientName()) {
		return m
	}
	m.OwnerReferences = []metav1.OwnerReference{
		*metav1.NewControllerRef(b.Cluster, v1alpha1.GroupVersion.WithKind(b.Kind.Name())),
	}
	return m
}
