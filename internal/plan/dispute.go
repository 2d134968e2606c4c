package plan

import (
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// An agent whose data a majority contradicts gives it up by itself, and the rules
// for lost data do the rest. What is left for the planner is the lack of a majority.

func (p *Place) disputes() bool { return p.Active() && p.Report != nil && p.Report.Dispute != "" }

func (v *View) disputed() bool { return slices.ContainsFunc(v.Seats, (*Place).disputes) }

func (m *Member) copied() bool { return m.Seat != nil && m.Seat.disk().Copy }

// awaitWitness keeps a member that is well until the newcomers' data has been compared with its own.
// Otherwise a move could replace every member that is right with a copy of one that is wrong.
func (v *View) awaitWitness(m *Member) Step {
	newcomer, ok := first(v.Voters(), (*Member).copied)
	if !ok || m.copied() || !m.Well() || !v.mayRemove(m) || v.disputed() {
		return nil
	}
	return Wait{Why: why(Joining, "%s: its data is being compared with the others', before %s leaves", newcomer.Name(), m.Name())}
}

// haltInDispute stops every later rule, but for what a person asks for. A new member
// would copy the leader's data, right or wrong. One whose data is gone is no party any more.
func haltInDispute(v *View) Step {
	p, disputed := first(v.Seats, (*Place).disputes)
	if !disputed || !v.Quorum {
		return nil
	}
	if step := removeLost(v); acts(step) {
		return step
	}
	if v.Record.Takeover.Joined() {
		return Wait{Why: why(Diverged, "%s; remove spec.bootstrap.fromCluster to back out of the takeover", p.Report.Dispute), Stalled: true, final: true}
	}
	switch op := v.Operation; {
	case op == nil || op.Action != ReplaceMember:
	case op.WrongData && (v.asks(ReplaceMember) || !v.recorded(*op)):
		return v.takeSides(op)
	case !v.recorded(*op):
		return v.failOperation("the data of %s is in dispute; to settle that, replace the one that is wrong, with wrongData set",
			names(filter(v.Seats, (*Place).disputes)))
	}
	if step := operate(v); acts(step) {
		return step
	}
	if step := v.makeWay(); step != nil {
		return step
	}
	return Wait{Why: why(Diverged, "%s, and no majority agrees, so no member is added or replaced; "+
		"bring back any member that is down, or ask for a restore, or replace the wrong member with wrongData set", p.Report.Dispute), Stalled: true, final: true}
}

func acts(step Step) bool {
	_, waits := step.(Wait)
	return step != nil && !waits
}

// takeSides lets the other rules run once a person has named the wrong member, and neither that nor a copy leads.
func (v *View) takeSides(op *Operation) Step {
	leader, named := v.Leader(), v.namedSeat()
	switch {
	case !v.recorded(*op) && (named == nil || !named.disputes()):
		return v.failOperation("the data of %s is in dispute, and a new member would take the leader's side; name the one of them that is wrong",
			names(filter(v.Seats, (*Place).disputes)))
	case leader == nil || !leader.Well():
		return Wait{Why: why(Diverged, "waiting for a leader, whose data a new member would copy"), final: true}
	}
	others := filter(v.Voters(), func(m *Member) bool { return m.Seat != nil && m.Seat != named })
	if originals := filter(others, func(m *Member) bool { return !m.copied() }); len(originals) > 0 {
		others = originals
	}
	switch heirs := filter(others, (*Member).Well); {
	case slices.Contains(heirs, leader):
		return nil
	case len(heirs) == 0 && len(others) > 0 && others[0].Seat.Stranded:
		return Wait{Why: why(Diverged, "%s is out of reach, and may be the only member that is right; "+
			"bring it back, or delete its volume claim to give its data up", others[0].Name()), Stalled: true, final: true}
	case len(heirs) == 0 && len(others) > 0:
		return Wait{Why: why(Diverged, "waiting for %s, whose data a new member would copy", others[0].Name()), final: true}
	case len(heirs) > 0 && !leader.Seat.status().NoHandOver:
		return v.handOver(leader, heirs[0], why(Diverged, "%s: handing leadership to %s, so that a newcomer does not copy its data", leader.Name(), heirs[0].Name()))
	case len(heirs) > 0 && named != nil && named.Member != nil:
		// No election can be made to choose an heir, so those that are wrong leave before anyone joins.
		step := v.remove(named.Member, why(Diverged, "%s: leaving first, so that a newcomer does not copy its data", named.Name))
		if !v.recorded(*op) {
			step = operate(v)
		}
		if acts(step) {
			return step
		}
		return Wait{Why: why(Diverged, "waiting until %s can leave", named.Name), final: true}
	}
	return v.failOperation("%s leads, so a newcomer would copy its data; if that is wrong too, replace it with wrongData set", leader.Name())
}

// makeWay ends an operation that the dispute has halted, for one that may settle it.
func (v *View) makeWay() Step {
	op, noted, limit := v.Operation, v.Record.Operation, giveWayAfter
	next, queued := first(v.Operations, func(op Operation) bool { return !v.recorded(op) && (op.WrongData || op.replacesData()) })
	if !queued || !v.recorded(*op) || noted.Result != "" || op.replacesData() {
		return nil
	}
	if len(noted.Pods) > 0 { // restarts go on during a dispute
		limit = v.Spec.Deadline
	}
	if v.Now.Sub(noted.Since) < limit {
		return nil
	}
	return v.failOperation("the members' data is in dispute, so it has made way for %s", next.Name)
}

// awaitWrites keeps a store that refuses them from counting as ready.
func awaitWrites(v *View) Step {
	switch {
	case !v.Quorum || v.Store.ReadOnly == "":
		return nil
	case v.Store.Alarm == member.Corrupt:
		return Wait{Why: why(Diverged, "%s; the alarm is cleared once every member is seen to hold the same", v.Store.ReadOnly)}
	}
	return Wait{Why: why(QuotaReached, "%s", v.Store.ReadOnly)}
}
