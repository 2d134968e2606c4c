package plan

import (
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// removeStranger removes a member that has no seat, whoever added it.
func removeStranger(v *View) Step {
	return v.removeFirst(func(m *Member) (Why, bool) {
		return why(Stranger, "member %s at %s has no seat", m.ID, m.Host), m.Seat == nil && m.Old == nil
	})
}

// removeLost removes a member whose data is gone. It goes before any join,
// because one more voter would raise the quorum while one is missing.
func removeLost(v *View) Step {
	return v.removeFirst((*Member).Loss)
}

// removeStranded removes a member whose volume is out of reach, or that is down
// and is to move, but only once a new seat is ready to take over and the cluster
// has its turn: until then it is the best hope there is.
func removeStranded(v *View) Step {
	wanted, _ := v.spares()
	// Learners that stand in for members already removed are spoken for. A blank
	// seat never is, since a store may take no learner while a voter is missing.
	spokenFor := max(0, v.Spec.Replicas-len(v.Voters())+len(v.predecessors()))
	if !slices.ContainsFunc(wanted, (*Place).blank) && len(v.staying(v.learners())) <= spokenFor {
		return nil
	}
	return v.inTurn(v.removeFirst(func(m *Member) (Why, bool) {
		switch p := m.Seat; {
		case p == nil:
		case p.Stranded:
			return why(Stranded, "%s: %s; replacing it", p.Name, p.Trouble.Detail), true
		case p.Entry.Moving != "" && !m.Well() && v.downFor(p, troubleGrace):
			return why(p.Entry.Moving, "%s: down, so it leaves before its successor joins", p.Name), true
		}
		return Why{}, false
	}))
}

// shrink removes a voter beyond the spec's size: one that is down, else one
// whose seat is being given up, else the one in the highest seat.
func shrink(v *View) Step {
	voters := filter(v.Voters(), func(m *Member) bool { return m.Seat != nil })
	if !v.Record.Founded || !v.Quorum || len(voters) <= v.Spec.Replicas {
		return nil
	}
	slices.Reverse(voters)
	leaving := filter(voters, func(m *Member) bool { return v.Leaving(m.Seat) })
	if len(voters)-len(leaving) <= v.Spec.Replicas {
		voters = leaving // a move: its newcomer must not be taken for one that is down
	}
	m, ok := first(voters, func(m *Member) bool { return !m.Well() && (m.Seat.Pod == nil || !m.Seat.Pod.Ready) })
	switch {
	case ok:
	case len(leaving) > 0:
		m = leaving[0]
	default:
		m = voters[0]
	}
	if v.disputed() { // only the member that a person has found wrong may go
		if m, ok = first(leaving, func(m *Member) bool { return v.asks(ReplaceMember) && m.ID == v.Record.Operation.Member }); !ok {
			return nil
		}
	}
	if wait := v.awaitWitness(m); wait != nil {
		return wait
	}
	if reason := m.Seat.Entry.Moving; reason != "" {
		return v.remove(m, why(reason, "%s: another seat has taken over", m.Name()))
	}
	if m.Seat.doomed() {
		return v.remove(m, why(ClaimDeleted, "%s: its volume claim was deleted; another seat has taken over", m.Name()))
	}
	return v.remove(m, why(Shrinking, "%s: beyond the %s asked for", m.Name(), count(v.Spec.Replicas, "member")))
}

// removeFirst removes the first member against which there is evidence, and that
// the guard lets go.
func (v *View) removeFirst(evidence func(*Member) (Why, bool)) Step {
	if !v.Record.Founded || !v.Quorum {
		return nil
	}
	var refused Step
	for _, m := range v.Members {
		reason, ok := evidence(m)
		switch {
		case !ok:
		case v.mayRemove(m):
			return v.remove(m, reason)
		case refused == nil:
			refused = v.refused("remove", m)
		}
	}
	return refused
}

// remove takes m off the list if the guard allows. A leader hands over first, if it can.
func (v *View) remove(m *Member, reason Why) Step {
	if !v.mayRemove(m) {
		return v.refused("remove", m)
	}
	if m != v.Leader() || !v.canHandOver(m) {
		return v.tellQuorum(member.Remove, m.Member, m.Name(), reason)
	}
	heir, _ := v.heir(m)
	return v.handOver(m, heir, why(reason.Reason, "%s; first it hands leadership to %s", reason.Detail, heir.Name()))
}

func (v *View) canHandOver(m *Member) bool {
	if m.Old != nil {
		return m.Old.Votes && !v.Store.NoHandOver
	}
	return m.Seat != nil && m.Seat.status() != nil && m.Seat.status().Member == m.ID && !m.Seat.status().NoHandOver
}

// heir picks another voter that is well, and if possible one that is to stay.
func (v *View) heir(leader *Member) (*Member, bool) {
	heirs := filter(v.Members, func(m *Member) bool { return m != leader && m.Well() })
	stays := func(m *Member) bool {
		if back := v.Record.Takeover.In(Withdrawing); back || m.Old != nil {
			return back && m.Old != nil
		}
		return !m.Seat.doomed() && !v.Leaving(m.Seat)
	}
	if heir, ok := first(heirs, stays); ok {
		return heir, true
	}
	return first(heirs, (*Member).Well)
}

func (v *View) handOver(leader, heir *Member, reason Why) Step {
	if leader.Old != nil {
		return v.tellOld(member.HandOver, heir.Member, leader.Name()+" to "+heir.Name(), reason)
	}
	return Tell{
		Why:     reason,
		Subject: leader.Name() + " to " + heir.Name(),
		Agents:  []*Place{leader.Seat},
		Command: member.Command{Verb: member.HandOver, Member: heir.Member, Members: v.List()},
	}
}

// staying returns those of the members whose seat is not being given up.
func (v *View) staying(members []*Member) []*Member {
	return filter(members, func(m *Member) bool { return m.Seat != nil && !v.Leaving(m.Seat) })
}
