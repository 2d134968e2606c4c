package plan

import (
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// TakesTemplate reports whether a seat's workload should be given the current
// template now. The others keep theirs, so that a pod that is lost during a
// rollout comes back as it was, whatever is wrong with the new one.
func (v *View) TakesTemplate(p *Place) bool {
	switch {
	case !v.Record.Founded:
		return true
	case p.Pod == nil:
		return p.Trouble != nil
	case !v.outdated(p), slices.Contains(v.dueWhileDown(), p):
		return true
	}
	m, ok := v.nextToRoll()
	return ok && m.Seat == p && v.mayRestart(m)
}

func (v *View) outdated(p *Place) bool {
	return p.Active() && p.Pod != nil && p.Pod.Revision != v.Spec.Revision
}

// dueWhileDown returns the outdated seats that serve nobody and may be restarted:
// all that cannot start as they are, and one other unless the template is on trial.
// Such another may only lack its peers, and would be lost to a template that fails.
func (v *View) dueWhileDown() []*Place {
	var due []*Place
	spare := !v.onTrial()
	for _, p := range v.Seats {
		switch {
		case !v.outdated(p) || !p.replaceable() || !v.down(p):
		case v.failing(p):
			due = append(due, p)
		case spare:
			due, spare = append(due, p), false
		}
	}
	return due
}

// failing reports whether a seat shows a fault that a template can cause, and that lasts.
func (v *View) failing(p *Place) bool {
	return p.hasProblem(member.BadSettings) || v.keepsDying(p) ||
		p.troubledBy(ImagePullFailed, ContainerFailed, CrashLoop, Unschedulable, PodRefused)
}

// keepsDying tells a store that will not run from one that has died once, as any may.
func (v *View) keepsDying(p *Place) bool {
	return p.hasProblem(member.Killed, member.Crashed, member.Unresponsive) && p.Report.Restarts >= 3 &&
		p.Pod != nil && !p.Pod.Ready && v.Now.Sub(p.Pod.Since) >= troubleGrace
}

// onTrial reports whether some seat has or is getting the current template, and
// no store has been seen to run on it.
func (v *View) onTrial() bool {
	trying := false
	for _, p := range v.Seats {
		switch {
		case !p.Active() || p.Claim == nil || p.troubledBy(NodeLost, NodeDeleted, VolumeUnattachable):
		case p.Pod == nil || p.Pod.Terminating:
			trying = true
		case v.outdated(p):
		case p.status() != nil:
			return false
		case p.Report == nil || p.hasProblem(member.BadSettings):
			trying = true
		case p.disk().State == member.InUse && !p.hasProblem(member.VolumeFull, member.VolumeUnreadable):
			trying = true
		}
	}
	return trying
}

// nextToRoll picks an outdated member of a cluster that is otherwise complete:
// one whose pod is not ready first, the leader last.
func (v *View) nextToRoll() (*Member, bool) {
	outdated := filter(v.Members, func(m *Member) bool { return m.Seat != nil && v.outdated(m.Seat) })
	_, unproven := first(v.Seats, func(p *Place) bool {
		return p.Active() && (p.Member == nil || p.doomed() || p.Pod == nil || !v.outdated(p) && !p.Pod.Ready)
	})
	if len(outdated) == 0 || !v.Quorum || unproven || len(v.Members) != v.Spec.Replicas || len(v.learners()) > 0 {
		return nil, false
	}
	slices.Reverse(outdated)
	m, ok := first(outdated, func(m *Member) bool { return !m.Seat.Pod.Ready })
	if !ok {
		if m, ok = first(outdated, func(m *Member) bool { return m != v.Leader() }); !ok {
			m = outdated[0]
		}
	}
	return m, m.Well()
}
