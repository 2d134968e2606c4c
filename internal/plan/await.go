package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

const (
	// troubleGrace is how long trouble may be a passing state of an ordinary start.
	troubleGrace = 10 * time.Second
	// patience is how long a pod may be unready for no known cause before a
	// person is told. Nothing is ever done to it for that.
	patience = 10 * time.Minute
	// retireGrace is how long Ready waits for a retired seat's objects to go.
	// On a lost node they stay until it returns or is deleted.
	retireGrace = 30 * time.Second
)

// awaitQuorum waits for a quorum, and says so if the disks show that none can return.
func awaitQuorum(v *View) Step {
	if v.Quorum || !v.Record.Founded || v.Record.Restore != nil {
		return nil
	}
	ailments, plan := v.seatAilments(filter(v.Seats, (*Place).Active)), v.Recovery()
	if !v.tooFewDisks() {
		wait := v.waitFor(NoQuorum, "waiting for a quorum to return", ailments)
		if wait.Stalled && plan.Source != "" {
			wait.Detail += "; if none can, " + approvePlan
		}
		return wait
	}
	wayOut := approvePlan
	switch {
	case plan.Source == "" && v.Spec.Backup:
		wayOut = "ask for a restore with a ClusterOperation"
	case plan.Source == "":
		wayOut = "start over without the data by a ClusterOperation with restore.empty"
	case v.Spec.AutoRecover:
		wayOut += ", which is not run unasked because " + plan.Unproven
	}
	wait := v.waitFor(QuorumLost, "too few disks hold this cluster's data to form a quorum, and it will not start empty; "+
		"put the volumes back, or "+wayOut, ailments)
	wait.Reason, wait.Stalled = QuorumLost, true
	return wait
}

const approvePlan = "approve the plan in status.recovery with a ClusterOperation"

// tooFewDisks reports whether no quorum can form unless a volume is put back.
func (v *View) tooFewDisks() bool {
	voters := v.Voters()
	if len(voters) == 0 {
		// With the record lost, any seat may hold a voter.
		for _, p := range filter(v.Seats, (*Place).Active) {
			voters = append(voters, &Member{Member: member.Member{ID: p.disk().Member}, Seat: p})
		}
	}
	intact := filter(voters, func(m *Member) bool { _, lost := m.Loss(); return !lost })
	return len(intact) < majority(len(voters))
}

// awaitMembers waits for whichever seats are not yet ready voters.
func awaitMembers(v *View) Step {
	ailments := v.seatAilments(filter(v.Seats, (*Place).Active))
	if len(ailments) == 0 || !v.Quorum {
		return nil
	}
	return v.waitFor(ailments[0].Reason, "", ailments)
}

// awaitRetirement waits for the objects of retired seats to go.
func awaitRetirement(v *View) Step {
	for _, p := range v.Seats {
		pending := p.Entry.State == Retired || p.Entry.State == Kept && (p.Pod != nil || p.Workload != nil)
		if pending && v.Now.Sub(p.Entry.Since) < retireGrace && !p.troubledBy(NodeLost, NodeDeleted) {
			return Wait{Why: why(Retiring, "%s: its objects are being removed", p.Name)}
		}
	}
	return nil
}

// waitFor makes a Wait from ailments. One that needs a person gives its reason.
func (v *View) waitFor(reason Reason, headline string, ailments []Wait) Wait {
	wait := Wait{Why: Why{Reason: reason}}
	if worst, ok := first(ailments, func(a Wait) bool { return a.Stalled }); ok {
		wait.Reason, wait.Stalled = worst.Reason, true
	}
	parts := []string{headline}
	for _, a := range ailments {
		parts = append(parts, a.Detail)
	}
	wait.Detail = strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "; ")
	return wait
}

func (v *View) ailments(members []*Member) []Wait {
	var all []Wait
	for _, m := range members {
		switch {
		case m.Seat != nil:
			all = append(all, v.seatAilments([]*Place{m.Seat})...)
		case m.Old == nil:
			all = append(all, Wait{Why: why(Stranger, "member %s has no seat", m.Name())})
		case !m.Well():
			all = append(all, Wait{Why: why(TakingOver, "%s: %s", m.Name(), cmp.Or(m.Old.Problem, "it is a learner")), Stalled: v.overdue(m.Old)})
		}
	}
	return all
}

func (v *View) seatAilments(seats []*Place) []Wait {
	var all []Wait
	for _, p := range seats {
		if a, ok := v.Ailment(p); ok {
			all = append(all, a)
		}
	}
	return all
}

// Ailment says what keeps an active seat from being a ready voter, if anything does.
func (v *View) Ailment(p *Place) (Wait, bool) {
	if p.Member != nil {
		if loss, ok := p.Member.Loss(); ok {
			return Wait{Why: loss}, true
		}
	}
	if a, ok := v.fault(p); ok {
		return a, true
	}
	reason, detail := v.progress(p)
	if reason == "" {
		return Wait{}, false
	}
	overdue := p.Pod != nil && !p.Pod.Ready && v.Now.Sub(p.Pod.Since) >= patience
	return Wait{Why: why(reason, "%s: %s", p.Name, detail), Stalled: overdue}, true
}

// fault returns a cause that somebody has named.
func (v *View) fault(p *Place) (Wait, bool) {
	switch disk := p.disk(); {
	case disk.State == member.Unreadable:
		return Wait{Why: why(Reason(member.VolumeUnreadable), "%s: %s", p.Name, disk.Detail), Stalled: true}, true
	case v.leftBehind(p) && v.holdsHistory(p):
		return Wait{Why: why(ForeignDisk, "%s: its data is of incarnation %s, whose founding was cut short", p.Name, disk.Incarnation)}, true
	case v.leftBehind(p):
		return Wait{Why: why(Joining, "%s: its data is of incarnation %s, and is yet to be set aside", p.Name, disk.Incarnation)}, true
	case disk.State == member.Foreign:
		return Wait{Why: why(ForeignDisk, "%s: %s", p.Name, disk.Detail)}, true
	case p.Report != nil && p.Report.Problem != nil:
		problem := p.Report.Problem
		stalled := v.keepsDying(p) || p.hasProblem(member.BadSettings, member.VolumeFull, member.VolumeUnreadable)
		return Wait{Why: why(Reason(problem.Cause), "%s: %s", p.Name, problem.Detail), Stalled: stalled}, true
	case p.troubledBy(NodeDrained):
		return Wait{Why: why(NodeDrained, "%s: %s", p.Name, p.Trouble.Detail), Stalled: v.Now.Sub(p.Trouble.Since) >= patience}, true
	case p.Trouble != nil && (!p.Report.Serving() || p.Pod == nil || !p.Pod.Ready):
		stalled := p.troubledBy(ImagePullFailed, CrashLoop) || v.Now.Sub(p.Trouble.Since) >= troubleGrace
		return Wait{Why: why(p.Trouble.Reason, "%s: %s", p.Name, p.Trouble.Detail), Stalled: stalled}, true
	}
	return Wait{}, false
}

// progress says how far a seat without a fault has come, or nothing if it has arrived.
func (v *View) progress(p *Place) (Reason, string) {
	switch {
	case p.Pod != nil && p.Pod.Terminating, p.Report != nil && p.Report.Stopping:
		return Stopping, "its pod is stopping"
	case p.Report == nil && p.Pod != nil && p.Pod.Ready:
		return AgentUnreachable, "its agent does not answer"
	case p.Report == nil:
		return Starting, "its pod is starting"
	case p.defragmenting():
		return Defragmenting, "it is being defragmented"
	case p.Report.Resting:
		return Diverged, "its data differs from a majority's, and it is about to stop"
	case p.disk().State == member.Empty:
		return Joining, "its disk is empty, and waits for orders"
	case p.status() == nil:
		return Starting, "its store is starting"
	case p.Member != nil && p.Member.Learner:
		return Joining, "catching up as a learner"
	case !p.Report.Serving():
		return CutOff, "runs, but is not in touch with a quorum"
	case p.Member == nil:
		return Joining, "not on the member list"
	case p.doomed():
		return ClaimDeleted, "its volume claim was deleted; the member will move to a new seat"
	case p.Pod == nil || !p.Pod.Ready:
		return PodNotReady, "votes, but its pod is not ready"
	}
	return "", ""
}
