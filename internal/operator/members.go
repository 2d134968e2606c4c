package operator

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/plan"
)

// describeCluster fills in the parts of the status that say what the members are.
func (p *pass) describeCluster(ctx context.Context, status *v1alpha1.ClusterStatus) {
	v, old := p.view, status.Members
	status.Incarnation = string(p.record.Incarnation)
	status.ServiceName = p.build.ClientName()
	status.Binding = &v1alpha1.Binding{Name: p.build.ClientName()}
	status.Tolerates = int32(v.Tolerates())
	status.Leader, status.Version, status.Members = "", "", nil
	if leader := v.Leader(); leader != nil {
		status.Leader = leader.Name()
	}

	status.Replicas, status.ReadyReplicas = 0, 0
	for _, seat := range v.Seats {
		if seat.Entry.State == "" {
			continue
		}
		m := p.describeSeat(ctx, seat, old)
		status.Members = append(status.Members, m)
		if seat.Active() && m.State != v1alpha1.MemberHibernated {
			status.Replicas++
		}
		if m.State == v1alpha1.MemberReady {
			status.ReadyReplicas++
		}
		status.Version = older(status.Version, m.Version)
	}
	for _, m := range v.Members {
		if old := m.Old; old != nil {
			status.Members = append(status.Members, v1alpha1.MemberStatus{
				Name: old.Name, ID: string(m.ID), Role: p.role(m), State: v1alpha1.MemberOld, Message: clip(old.Problem, maxMessage),
			})
		} else if m.Seat == nil {
			status.Members = append(status.Members, v1alpha1.MemberStatus{
				Name: m.Host, ID: string(m.ID), Role: p.role(m), State: v1alpha1.MemberStranger, Message: "the store lists it, but it has no seat",
			})
		}
	}
}

func (p *pass) describeSeat(ctx context.Context, seat *plan.Place, old []v1alpha1.MemberStatus) v1alpha1.MemberStatus {
	m := v1alpha1.MemberStatus{Name: seat.Name}
	m.State, m.Message = p.state(seat)
	m.Message = clip(strings.TrimPrefix(m.Message, seat.Name+": "), maxMessage)
	if seat.Member != nil {
		m.ID, m.Role = string(seat.Member.ID), p.role(seat.Member)
		// A member that is well has applied all that was committed. Any
		// difference comes from when each was asked, and would never settle.
		if !seat.Member.Well() {
			m.Lag = int64(p.view.Lag(seat.Member))
		}
	}
	if pod, ok := p.objects.pods[p.build.PodName(seat.Number)]; ok {
		m.Node, m.Zone, m.Restarts = pod.Spec.NodeName, p.zone(ctx, pod), p.storeContainer(pod).RestartCount
	}
	if seat.Report == nil {
		return m
	}
	m.Restarts += int32(seat.Report.Restarts)
	if store := seat.Report.Store; store != nil {
		m.Version, m.Size = store.Version, resource.NewQuantity(store.Size&^1023, resource.BinarySI)
		if i := slices.IndexFunc(old, func(o v1alpha1.MemberStatus) bool { return o.Name == m.Name && o.ID == m.ID }); i >= 0 {
			m.Size = steadied(old[i].Size, m.Size)
		}
	}
	return m
}

// steadied keeps the old size until it is a twentieth out, so that a busy
// store does not keep the operator writing.
func steadied(old, now *resource.Quantity) *resource.Quantity {
	if old != nil && max(old.Value()-now.Value(), now.Value()-old.Value()) <= now.Value()/20 {
		return old
	}
	return now
}

func (p *pass) role(m *plan.Member) v1alpha1.MemberRole {
	switch {
	case m.Learner:
		return v1alpha1.RoleLearner
	case m == p.view.Leader():
		return v1alpha1.RoleLeader
	case m.Well():
		return v1alpha1.RoleFollower
	}
	return ""
}

func (p *pass) state(seat *plan.Place) (v1alpha1.MemberState, string) {
	switch {
	case seat.Entry.State == plan.Kept:
		return v1alpha1.MemberForeign, seat.Entry.Detail + "; the volume is kept untouched until you delete its claim"
	case seat.Entry.State == plan.Retired:
		return v1alpha1.MemberLeaving, "no longer a member; its volume goes once the cluster is well"
	case p.view.Hibernating() && seat.Pod == nil:
		return v1alpha1.MemberHibernated, "spec.replicas is 0"
	}
	ailment, ill := p.view.Ailment(seat)
	if !ill {
		return v1alpha1.MemberReady, ""
	}
	state, ok := map[plan.Reason]v1alpha1.MemberState{
		plan.DataLost:     v1alpha1.MemberDataLost,
		plan.DataUnusable: v1alpha1.MemberDamaged,
		plan.ForeignDisk:  v1alpha1.MemberForeign,
		plan.ClaimDeleted: v1alpha1.MemberLeaving,
		plan.Joining:      v1alpha1.MemberJoining,
		plan.Starting:     v1alpha1.MemberStarting,
		plan.PodNotReady:  v1alpha1.MemberStarting,
	}[ailment.Reason]
	switch {
	case seat.Stranded:
		state = v1alpha1.MemberStranded
	case seat.Report != nil && seat.Report.Disk.State == member.Damaged:
		state = v1alpha1.MemberDamaged
	case !ok:
		state = v1alpha1.MemberDown
	}
	return state, ailment.Detail
}

// older returns the earlier of two versions, ignoring one that is empty.
func older(a, b string) string {
	first, err := version.ParseGeneric(a)
	if err != nil {
		return b
	}
	if second, err := version.ParseGeneric(b); err == nil && second.LessThan(first) {
		return b
	}
	return a
}
