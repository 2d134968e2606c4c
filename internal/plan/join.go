package plan

import (
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

const (
	// maxLag is how far a learner may be behind when it gets a vote. A store's
	// own test can be a share of the whole log, which grows without bound.
	maxLag = 1000
	// companionWait is how long after a seat was opened a promotion waits for it.
	companionWait = 10 * time.Second
)

// grow adds a learner for a spare seat whose agent is waiting on an empty disk.
// So the list never names a seat that cannot start.
func grow(v *View) Step {
	wanted, _ := v.spares()
	seat, ok := first(wanted, v.briefed)
	if !ok || !v.Record.Founded || !v.healthyQuorum() || len(v.learners()) >= v.Store.MaxLearners {
		return nil
	}
	return v.inTurn(v.tellQuorum(member.AddLearner, member.Member{Host: seat.Host, Learner: true}, seat.Name,
		why(Joining, "%s: adding it as a learner", seat.Name)))
}

// inTurn holds a command back while other clusters have all the turns at copying data.
func (v *View) inTurn(step Step) Step {
	tell, ok := step.(Tell)
	switch {
	case !ok:
		return step
	case !v.Queued:
		tell.NeedsTurn = true
		return tell
	}
	return Wait{
		Why:     why(Queued, "%s: waiting for its turn, because the operator is copying data for as many clusters as it may", tell.Subject),
		Stalled: tell.Reason == Stranded, // as it has been since the member was lost
	}
}

// briefed reports whether a seat is blank, and has the files that say how to speak to its peers.
func (v *View) briefed(p *Place) bool {
	return p.blank() && (v.Record.Takeover == nil || !p.behind())
}

// Copying reports whether a learner is taking in data, or is about to.
func (v *View) Copying() bool {
	return v.Quorum && !v.Spec.Paused && slices.ContainsFunc(v.learners(), func(m *Member) bool {
		return m.Seat != nil && m.Seat.present() && m.Seat.Report.Problem == nil && !v.caughtUp(m)
	})
}

// ShortOfMembers reports whether a learner has yet to be added.
func (v *View) ShortOfMembers() bool { return v.Quorum && v.vacancies() > 0 }

// undoJoin removes a learner that is no longer wanted, or that is absent while
// another seat waits for its slot.
func undoJoin(v *View) Step {
	learners := filter(v.learners(), func(m *Member) bool { return m.Seat != nil })
	if len(learners) == 0 || !v.healthyQuorum() {
		return nil
	}
	if m, ok := first(learners, func(m *Member) bool { return v.Leaving(m.Seat) && !v.foreign(m.Seat) }); ok {
		return v.remove(m, why(Stranded, "%s: its seat is being given up before it could vote", m.Name()))
	}
	absent, someAbsent := first(learners, func(m *Member) bool { return m.Seat.Report == nil })
	if len(v.staying(v.Members)) > v.Spec.Replicas {
		m := learners[len(learners)-1]
		if someAbsent {
			m = absent
		}
		return v.remove(m, why(Shrinking, "%s: no longer needed as a learner", m.Name()))
	}
	wanted, _ := v.spares()
	if next, ok := first(wanted, (*Place).blank); ok && someAbsent && len(v.learners()) >= v.Store.MaxLearners {
		return v.remove(absent, why(Joining, "%s: absent, and holds the learner's slot that %s needs", absent.Name(), next.Name))
	}
	return nil
}

// finishJoin starts a learner that has been added, and promotes one that has caught up.
func finishJoin(v *View) Step {
	if !v.Quorum {
		return nil
	}
	for _, m := range v.learners() {
		if m.Seat != nil && v.briefed(m.Seat) && !m.Started {
			return Tell{
				Why:     why(Joining, "%s: starting it as a learner", m.Name()),
				Subject: m.Name(),
				Agents:  []*Place{m.Seat},
				Command: member.Command{Verb: member.Join, Member: m.Member, Members: v.List()},
			}
		}
	}
	m, ok := first(v.learners(), v.caughtUp)
	switch {
	case !ok || len(filter(v.Voters(), func(m *Member) bool { return m.Old == nil })) > v.Spec.Replicas: // in a move, the old member leaves before the next one votes
		return nil
	case !v.mayPromote():
		return v.refused("promote", m)
	}
	if companion, ok := v.companion(); ok {
		return Wait{Why: why(Joining, "%s: waiting to join together with %s", m.Name(), companion.Name)}
	}
	return v.tellQuorum(member.Promote, m.Member, m.Name(), why(Joining, "%s: caught up; making it a voter", m.Name()))
}

func (v *View) caughtUp(m *Member) bool {
	return m.Started && m.runs() && m.hasItsDisk() && !m.Seat.doomed() && m.Seat.status().Position > 0 && v.Lag(m) <= maxLag
}

// Lag returns how far a running member is behind the best informed one.
func (v *View) Lag(m *Member) member.Position {
	if !v.Quorum || !m.runs() {
		return 0
	}
	return v.Store.Position - min(v.Store.Position, m.Seat.status().Position)
}

// companion returns a seat that is about to become a learner too, if a promotion
// should wait for it. An even voter adds no tolerance, so waiting costs nothing,
// while a store may refuse new learners for seconds after it gains a voter.
func (v *View) companion() (*Place, bool) {
	if len(v.Voters())%2 == 0 || len(v.learners()) >= v.Store.MaxLearners {
		return nil, false
	}
	wanted, _ := v.spares()
	return first(wanted, func(p *Place) bool { return v.Now.Sub(p.Entry.Since) < companionWait })
}

// tellQuorum changes the member list through the leader, or else through any
// voter that is well. The caller has checked that there is one.
func (v *View) tellQuorum(verb member.Verb, m member.Member, subject string, reason Why) Step {
	usable := func(via *Member) bool { return via != nil && via.ID != m.ID && via.Well() }
	via := v.Leader()
	if !usable(via) {
		via, _ = first(v.Members, usable)
	}
	switch {
	case via == nil: // the only member has nobody else to go through
		via = v.Leader()
	case via.Old != nil:
		return v.tellOld(verb, m, subject, reason)
	}
	return Tell{
		Why:     reason,
		Subject: subject,
		Agents:  []*Place{via.Seat},
		Command: member.Command{Verb: verb, Member: m, Members: v.List()},
	}
}
