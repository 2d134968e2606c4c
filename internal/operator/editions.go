package operator

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

// editionAnnotation is on a pod whose own Secret has changed since it was made.
const editionAnnotation = "quorate.dev/edition"

func editionOf(secret *corev1.Secret) string { return string(secret.Data[member.EditionFile]) }

// seatEdition is that of seat n's Secret once it is up to date, or empty if it cannot be told.
func (p *pass) seatEdition(n int) string {
	existing, ok := p.objects.secrets[p.build.SeatSecretName(n)]
	if !ok {
		return ""
	}
	want, err := p.build.SeatSecret(n, nil, p.cas, existing, p.now)
	if err != nil {
		return ""
	}
	return editionOf(want)
}

// renewEditions follows a note that changes what the seats' Secrets are to hold.
func (p *pass) renewEditions() {
	for n, seat := range p.seats {
		seat.Edition = p.seatEdition(n)
		p.seats[n] = seat
	}
}

// publishedSince is zero unless the clients' Secret is up to date, for whichever mode it is in.
// Otherwise it is since when its CAs have been seen there, which for a new operator is only just.
func (p *pass) publishedSince() time.Time {
	existing, ok := p.objects.secrets[p.build.ClientName()]
	if !ok {
		return time.Time{}
	}
	since := p.memory.since("published "+string(existing.Data[corev1.ServiceAccountRootCAKey]), p.now)
	mode := member.Disabled
	if existing.Data[corev1.TLSCertKey] != nil {
		mode = member.Mutual
	} else if existing.Data[corev1.ServiceAccountRootCAKey] != nil {
		mode = member.ServerOnly
	}
	want, err := p.build.ClientSecret(mode, p.cas, existing, p.now)
	if err != nil || !maps.EqualFunc(want.Data, existing.Data, bytes.Equal) {
		return time.Time{}
	}
	return since
}

// refreshSeat hurries a seat's Secret to its pod.
func (p *pass) refreshSeat(ctx context.Context, seat *plan.Place) error {
	pod, secret := p.objects.pods[p.build.PodName(seat.Number)], p.objects.secrets[p.build.SeatSecretName(seat.Number)]
	switch {
	case pod == nil || secret == nil || terminating(pod) || !seat.Pod.Running || seat.Pod.Incarnation != p.record.Incarnation:
		return nil
	case seat.Report == nil:
		return p.refreshUnheard(ctx, pod, secret)
	case seat.Report.Edition == "" || seat.Report.Edition == editionOf(secret):
		return nil
	}
	return p.stir(ctx, pod, editionAnnotation, editionOf(secret))
}

// refreshUnheard is for a pod that does not say which edition it has.
func (p *pass) refreshUnheard(ctx context.Context, pod *corev1.Pod, secret *corev1.Secret) error {
	if pod == nil || secret == nil || !workload.IssuedAt(secret).After(pod.CreationTimestamp.Time) {
		return nil
	}
	return p.stir(ctx, pod, editionAnnotation, editionOf(secret))
}

// stir changes a pod's annotation, upon which the kubelet brings its volumes up
// to date at once, and not within a minute or so. A refusal therefore costs only time.
func (p *pass) stir(ctx context.Context, pod *corev1.Pod, key, value string) error {
	subject, attempt := pod.Name+" "+key, string(pod.UID)+" "+value
	if pod.Annotations[key] == value || p.memory.unstirred[subject] == attempt {
		return nil
	}
	pod = clone(pod)
	annotate(pod, key, value)
	err := update(ctx, p, shelf[*corev1.Pod]{}, pod)
	if err == nil || passing(err) || errors.Is(err, errNotLive) {
		return err
	}
	log.FromContext(ctx).Error(err, "the kubelet will bring the pod's Secrets up to date in its own time")
	p.memory.unstirred[subject] = attempt
	return nil
}
