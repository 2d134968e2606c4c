package operator

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/quorate-dev/quorate/internal/member"
)

// addressWait is how long a deleted Service's address may take to become free.
const addressWait = 3 * time.Second

// syncService gives a Service that comes back the address that it had, because
// peers and clients may have that in a DNS cache.
func (p *pass) syncService(ctx context.Context, want *corev1.Service) error {
	want.Spec.ClusterIP = p.record.Addresses[want.Name]
	err := ensure(ctx, p, p.objects.services, want, mergeService)
	if want.Spec.ClusterIP == "" || !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "spec.clusterIP") {
		return err
	}
	if p.memory.lasted("address of "+want.Name, p.now) < addressWait {
		return member.NotNow("Service %s: its address %s is not free yet", want.Name, want.Spec.ClusterIP)
	}
	want.Spec.ClusterIP = ""
	return ensure(ctx, p, p.objects.services, want, mergeService)
}

func mergeService(have, want *corev1.Service) bool {
	ports := slices.Clone(want.Spec.Ports)
	for i, port := range ports {
		old := slices.IndexFunc(have.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == port.Name || p.Port == port.Port })
		if old >= 0 && want.Spec.Type != corev1.ServiceTypeClusterIP {
			ports[i].NodePort = have.Spec.Ports[old].NodePort
		}
	}
	have.Spec.Type = want.Spec.Type
	have.Spec.Ports = ports
	have.Spec.Selector = want.Spec.Selector
	have.Spec.PublishNotReadyAddresses = want.Spec.PublishNotReadyAddresses
	have.Spec.ExternalIPs = nil
	have.Spec.SessionAffinity, have.Spec.SessionAffinityConfig = corev1.ServiceAffinityNone, nil
	have.Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyCluster)
	return hasAddress(have)
}
