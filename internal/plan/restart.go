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

// updateDownMember gives its target to a pod that serves nobody. It
// needs no quorum, so that a fix applies to a cluster in any state.
func updateDownMember(v *View) Step {
	due := v.dueWhileDown()
	for _, p := range v.Seats {
		switch {
		case !v.outdated(p) || !v.renewable(p):
		case p.Pod.Incarnation != v.Record.Incarnation && !v.Record.Founded:
			return Restart{Why: why(Outdated, "%s: its pod belongs to an abandoned founding", p.Name), Seat: p}
		case slices.Contains(due, p):
			return Restart{Why: why(Outdated, "%s: down; giving it %s", p.Name, v.describeTarget(p)), Seat: p}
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

// roll restarts one outdated member that serves. Its agent hands over.
func roll(v *View) Step {
	switch m, ok := v.nextToRoll(); {
	case !ok:
		return nil // if there is one, a later rule says what is missing
	case !v.mayRestart(m):
		return v.refused("restart", m)
	case !v.renewable(m.Seat):
		return Wait{Why: why(Outdated, "%s: its StatefulSet has not taken the new template yet", m.Name())}
	default:
		if wait := v.awaitRedial(m, Outdated); wait != nil {
			return wait
		}
		return Restart{Why: why(Outdated, "%s: restarting it with %s", m.Name(), v.describeTarget(m.Seat)), Seat: m.Seat, Evict: true}
	}
}

// restartFor restarts one of some seats on the template that it has: one that is
// down at once, and otherwise as a rollout would.
func (v *View) restartFor(seats []*Place, reason Reason, purpose string) Step {
	restart := func(p *Place, evict bool) Step {
		if p.Workload == nil || p.Workload.Revision == "" {
			return Wait{Why: why(reason, "%s: its StatefulSet is being updated", p.Name)}
		}
		return Restart{Why: why(reason, "%s: restarting it %s", p.Name, purpose), Seat: p, Evict: evict}
	}
	seats = filter(seats, (*Place).replaceable)
	for _, p := range filter(seats, v.down) {
		// A store that is too slow for its agent may be what a quorum rests on.
		if unsure := p.hasProblem(member.Unresponsive) && !v.healthyQuorum(); !unsure || len(v.Voters()) <= 2 {
			return restart(p, unsure)
		}
	}
	members := filter(v.Members, func(m *Member) bool { return slices.Contains(seats, m.Seat) })
	m, ok := v.nextOf(members)
	switch {
	case !ok:
		return nil // a later rule says what is missing
	case !v.mayRestart(m):
		return v.refused("restart", m)
	}
	if wait := v.awaitRedial(m, reason); wait != nil {
		return wait
	}
	return restart(m.Seat, true)
}

// nextOf picks, in a cluster that is otherwise complete, which of some members
// to restart: one whose pod is not ready first, the leader last.
func (v *View) nextOf(due []*Member) (*Member, bool) {
	_, unproven := first(v.Seats, func(p *Place) bool {
		return p.Active() && (p.Member == nil || p.doomed() || p.Pod == nil || !slices.Contains(due, p.Member) && !p.Pod.Ready)
	})
	if len(due) == 0 || unproven || !v.complete() {
		return nil, false
	}
	due = slices.Clone(due)
	slices.Reverse(due)
	m, ok := first(due, func(m *Member) bool { return !m.Seat.Pod.Ready })
	if !ok {
		if m, ok = first(due, func(m *Member) bool { return m != v.Leader() }); !ok {
			m = due[0]
		}
	}
	return m, m.Well()
}

// replaceable reports whether deleting the pod would bring another on the same volume.
func (p *Place) replaceable() bool {
	return p.Active() && p.Pod != nil && !p.Pod.Terminating && (!p.Pod.Scheduled || !p.doomed())
}

// renewable reports whether that one would run the seat's target.
func (v *View) renewable(p *Place) bool {
	return p.replaceable() && p.Workload != nil && p.Workload.Revision == v.target(p)
}

// down reports whether a seat's pod is known to be no part of a working quorum.
func (v *View) down(p *Place) bool {
	switch {
	case p.Report.Serving(), p.defragmenting(), p.troubledBy(NodeLost):
		return false
	case p.hasProblem(member.Unresponsive):
		// A store that is too slow for its agent may still vote.
	case p.Report != nil && p.Report.Problem != nil, p.Report == nil && !p.Pod.Running:
		return true
	}
	// A quorum that the members in sight cannot explain may rest on this one.
	return !p.Pod.Serving && (!v.Quorum || v.healthyQuorum() || p.Member == nil)
}

// downFor reports whether a seat has had no ready pod for some time.
func (v *View) downFor(p *Place, d time.Duration) bool {
	if p.Pod == nil {
		return p.Trouble != nil && v.Now.Sub(p.Trouble.Since) >= d
	}
	return !p.Pod.Ready && v.Now.Sub(p.Pod.Since) >= d
}
