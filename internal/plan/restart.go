package plan

import (
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// A pod in the kubelet's crash back-off is made anew after firstRecreate, then
// after twice that, and so on up to lastRecreate. The kubelet's own delay grows
// to five minutes, and outlasts the cause.
const (
	firstRecreate = 15 * time.Second
	lastRecreate  = 2 * time.Minute
)

// updateDownMember gives the current template to a pod that serves nobody. It
// needs no quorum, so that a fix applies to a cluster in any state.
func updateDownMember(v *View) Step {
	for _, p := range v.Seats {
		if !v.outdated(p) || !v.renewable(p) {
			continue
		}
		switch {
		case p.Pod.Incarnation != v.Record.Incarnation && !v.Record.Founded:
			return Restart{Why: why(Outdated, "%s: its pod belongs to an abandoned founding", p.Name), Seat: p}
		case !v.down(p):
		case p.status() != nil && v.revisionFails():
			// This store runs, and may only lack its peers. Do not trade that
			// for a template on which another does not even start.
		default:
			return Restart{Why: why(Outdated, "%s: down; giving it the current template", p.Name), Seat: p}
		}
	}
	return nil
}

// recreateCrashLooper cuts the kubelet's back-off short.
func recreateCrashLooper(v *View) Step {
	for _, p := range v.Seats {
		if !p.troubledBy(CrashLoop) || !v.renewable(p) || !v.down(p) {
			continue
		}
		if v.Now.Sub(p.Pod.Created) < min(firstRecreate<<min(p.Entry.Recreated, 8), lastRecreate) {
			continue
		}
		entry := p.Entry
		entry.Recreated++
		record := v.Record.with(entry)
		return Restart{Why: why(CrashLoop, "%s: %s; making its pod anew", p.Name, p.Trouble.Detail), Seat: p, Record: &record}
	}
	return nil
}

// roll restarts one outdated member of a cluster that is otherwise complete:
// one whose pod is not ready first, the leader last. Its agent hands over.
func roll(v *View) Step {
	outdated := filter(v.Members, func(m *Member) bool { return m.Seat != nil && v.outdated(m.Seat) })
	if len(outdated) == 0 || !v.Quorum {
		return nil
	}
	_, unproven := first(v.Seats, func(p *Place) bool {
		return p.Active() && (p.Member == nil || p.doomed() || p.Pod == nil || !v.outdated(p) && !p.Pod.Ready)
	})
	if unproven || len(v.Members) != v.Spec.Replicas || len(v.learners()) > 0 {
		return nil // a later rule says what is missing
	}
	slices.Reverse(outdated)
	m, ok := first(outdated, func(m *Member) bool { return !m.Seat.Pod.Ready })
	if !ok {
		if m, ok = first(outdated, func(m *Member) bool { return m != v.Leader() }); !ok {
			m = outdated[0]
		}
	}
	switch {
	case !m.Well():
		return nil
	case !v.renewable(m.Seat):
		return Wait{Why: why(Outdated, "%s: its StatefulSet has not taken the new template yet", m.Name())}
	case !v.mayRestart(m):
		return v.refused("restart", m)
	}
	return Restart{Why: why(Outdated, "%s: restarting it with the current template", m.Name()), Seat: m.Seat, Evict: true}
}

func (v *View) outdated(p *Place) bool {
	return p.Active() && p.Pod != nil && p.Pod.Revision != v.Spec.Revision
}

// renewable reports whether deleting the pod would bring a current one on the same volume.
func (v *View) renewable(p *Place) bool {
	holdsDoomedVolume := p.Pod != nil && p.Pod.Scheduled && p.doomed()
	return p.Active() && p.Pod != nil && !p.Pod.Terminating && !holdsDoomedVolume &&
		p.Workload != nil && p.Workload.Revision == v.Spec.Revision
}

// down reports whether a seat's pod is known to be no part of a working quorum.
func (v *View) down(p *Place) bool {
	switch {
	case p.Report.Serving(), p.troubledBy(NodeLost):
		return false
	case p.Report != nil && p.Report.Problem != nil, p.Report == nil && !p.Pod.Running:
		return true
	case p.Pod.Serving:
		return false
	}
	// A quorum that the members in sight cannot explain may rest on this one.
	return !v.Quorum || v.healthyQuorum() || p.Member == nil
}

// revisionFails reports whether some pod has the current template and, for all
// that is known because of it, no store.
func (v *View) revisionFails() bool {
	return slices.ContainsFunc(v.Seats, func(p *Place) bool {
		switch {
		case !p.Active() || v.outdated(p) || p.status() != nil:
			return false
		case p.Report != nil && p.Report.Problem != nil:
			cause := p.Report.Problem.Cause
			return cause == member.BadSettings || cause == member.Killed
		}
		return p.Claim != nil && p.troubledBy(ImagePullFailed, ContainerFailed, CrashLoop, Unschedulable, PodRefused)
	})
}
