package workload

import (
	"cmp"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
)

// Closed stands for the incarnation in the selector of a Service that must
// reach nobody. Dropping the selector would not do: Kubernetes would then leave
// the Service's old endpoints in place.
const Closed = "not-founded"

// StatefulSet keeps seat n's one pod alive, or none if replicas is 0. It
// replaces no pod by itself, and its selector outlasts an incarnation.
func (b Builder) StatefulSet(n int, t Template, replicas int32) (*appsv1.StatefulSet, error) {
	pod, err := b.pod(n, t)
	if err != nil {
		return nil, err
	}
	return &appsv1.StatefulSet{
		ObjectMeta: b.owned(b.seatMeta(n)),
		Spec: appsv1.StatefulSetSpec{
			Replicas:            &replicas,
			Selector:            &metav1.LabelSelector{MatchLabels: b.seatSelector(n)},
			ServiceName:         b.SeatName(n),
			Template:            pod,
			PodManagementPolicy: appsv1.ParallelPodManagement,
			UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		},
	}, nil
}

// Claim asks for seat n's volume. It has no owner, so no cascade can take it.
func (b Builder) Claim(n int) *corev1.PersistentVolumeClaim {
	spec := b.Cluster.ClusterSpec()
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: b.seatMeta(n),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: spec.Storage.DeepCopy().StorageClassName,
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: spec.VolumeSize()},
			},
		},
	}
}

// SeatService is seat n's fixed address. It reaches the pod before that is
// ready, since members must meet to become so, but only in this incarnation.
func (b Builder) SeatService(n int) *corev1.Service {
	selector := b.seatSelector(n)
	selector[v1alpha1.LabelIncarnation] = string(b.Incarnation)
	var ports []corev1.ServicePort
	for _, p := range b.seatPorts() {
		ports = append(ports, servicePort(p, p.Number))
	}
	for _, p := range b.Kind.Ports().Plain {
		if b.Takeover.AcceptPlain {
			ports = append(ports, servicePort(p, p.Number))
		}
	}
	return &corev1.Service{
		ObjectMeta: b.owned(b.seatMeta(n)),
		Spec: corev1.ServiceSpec{
			Type:                     corev1.ServiceTypeClusterIP,
			Selector:                 selector,
			Ports:                    ports,
			PublishNotReadyAddresses: true,
		},
	}
}

// ClientService leads clients to the ready members of this incarnation, or to
// nobody unless open.
func (b Builder) ClientService(open bool) *corev1.Service {
	want := b.Cluster.ClusterSpec().Service
	meta := b.owned(b.meta(b.ClientName()))
	meta.Annotations = maps.Clone(want.Annotations)
	maps.DeleteFunc(meta.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, ownPrefix) })
	for key, value := range want.Labels {
		if !ownsLabel(key) {
			meta.Labels[key] = string(value)
		}
	}
	selector := b.MemberSelector()
	selector[v1alpha1.LabelIncarnation] = Closed
	if open {
		selector[v1alpha1.LabelIncarnation] = string(b.Incarnation)
	}
	return &corev1.Service{
		ObjectMeta: meta,
		Spec: corev1.ServiceSpec{
			Type:     cmp.Or(want.Type, corev1.ServiceTypeClusterIP),
			Selector: selector,
			Ports:    []corev1.ServicePort{servicePort(b.clientPort(), b.offeredPort())},
		},
	}
}

// Budget keeps minAvailable members through drains and rollouts. A pod that is
// not ready may always go, since it adds nothing to the quorum.
func (b Builder) Budget(minAvailable int) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: b.owned(b.meta(b.BudgetName())),
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable:               new(intstr.FromInt(minAvailable)),
			Selector:                   &metav1.LabelSelector{MatchLabels: b.MemberSelector()},
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}

// Record holds what cannot be observed. It has no owner.
func (b Builder) Record(data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: b.meta(b.RecordName()), Data: maps.Clone(data)}
}

// ownsLabel reports whether something of Quorate's may select on a label.
func ownsLabel(key string) bool {
	switch key {
	case ManagedByLabel, nameLabel, instanceLabel, componentLabel:
		return true
	}
	return strings.HasPrefix(key, ownPrefix)
}

func (b Builder) clientPort() Port { return Port{"client", b.Kind.Ports().Client} }

// offeredPort is the client Service's own port.
func (b Builder) offeredPort() int32 {
	return cmp.Or(b.Cluster.ClusterSpec().Service.Port, b.Kind.Ports().Client)
}

// seatPorts are the ports behind a seat's Service.
func (b Builder) seatPorts() []Port {
	ports := append([]Port{b.clientPort()}, b.Kind.Ports().Peer...)
	return append(ports, Port{"agent", member.AgentPort})
}

func servicePort(target Port, offered int32) corev1.ServicePort {
	return corev1.ServicePort{
		Name:       target.Name,
		Protocol:   corev1.ProtocolTCP,
		Port:       offered,
		TargetPort: intstr.FromInt32(target.Number),
	}
}
