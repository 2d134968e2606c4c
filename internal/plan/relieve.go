package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

const (
	// oldStopTime is how long an old member gets to send its clients away. One that is removed first leaves their writes hanging.
	oldStopTime = 3 * time.Second
	// proxyTime is how long the nodes' proxies get to follow the Services, before a member's clients have to dial again.
	proxyTime = 2 * time.Second
	// redialTime outlasts a call to an address that is no more. A pod's times are cut to the second.
	redialTime = 4 * time.Second
)

// relieveOld takes a cluster from the moment that it is joined until the last old member has
// left. Only repairs go before it, and it stops every later rule.
func relieveOld(v *View) Step {
	t := v.Record.Takeover
	switch {
	case !t.In(Mingling, Relieving) && !v.orphaned() || v.Record.Restore != nil:
		return nil
	case t.ByCopy:
		return v.awaitCopied()
	case !v.Quorum:
		return final(v.awaitOldQuorum())
	case t.Phase == Mingling:
		return final(v.handOverClients())
	case !v.Old.Inherited, v.Now.Sub(t.Since) < proxyTime:
		return Wait{Why: why(TakingOver, "leading the Services of %s to the new members", t.StatefulSet), final: true}
	}
	if step := dropOld(v); step != nil {
		return final(step)
	}
	last, listed := first(v.predecessors(), func(m *Member) bool { return m.Old.Ordinal == v.Old.Replicas-1 })
	switch {
	case listed:
		return final(v.retireOld(last))
	case len(v.Old.Pods) > 0 || len(v.predecessors()) > 0:
		return Wait{Why: why(TakingOver, "waiting for the pods of %s to stop", t.StatefulSet), final: true}
	}
	return v.oldHasLeft()
}

func (v *View) oldHasLeft() Step {
	t := *v.Record.Takeover
	t.Phase, t.Listed, t.Connected = Securing, nil, nil
	return v.noteTakeover(t, "end-retiring", why(TakingOver, "the last member of %s has left; its volumes are untouched", t.StatefulSet))
}

func (v *View) awaitOldQuorum() Step {
	// Only an agent can see that quorum, and a seat that is listed gets no new volume without it.
	canRun := func(p *Place) bool { return p.Active() && (p.Member == nil || p.Claim != nil && !p.outOfReach()) }
	if scout := v.newSeats(1); len(scout) > 0 && !v.orphaned() && !slices.ContainsFunc(v.Seats, canRun) {
		name := v.seatName(scout[0].Number)
		return Note{Why: why(TakingOver, "opening %s, since no other seat can see the old cluster", name), Action: "open " + name, Record: v.Record.with(scout...)}
	}
	headline := "waiting for a quorum of the old and the new members"
	if len(v.Members) == 0 {
		headline = "waiting for the seats to get in touch with " + v.Record.Takeover.StatefulSet
	}
	wait := v.waitFor(NoQuorum, headline, slices.Concat(v.ailments(v.predecessors()), v.seatAilments(filter(v.Seats, (*Place).Active))))
	switch set := v.Record.Takeover.StatefulSet; {
	case v.orphaned():
		wait.Stalled, wait.Detail = true, "StatefulSet "+set+" has no pods, and the quorum needs them; put it back, or "+approvePlan
	case len(v.Members) > 0 && v.tooFewDisks():
		wait.Stalled, wait.Reason = true, QuorumLost
		wait.Detail += "; put the volumes back, or scale " + set + " to 0 and " + approvePlan
	}
	return wait
}

// handOverClients waits until the new members could serve alone.
func (v *View) handOverClients() Step {
	t := *v.Record.Takeover
	ailments := slices.Concat(v.seatAilments(filter(v.Seats, (*Place).Active)), v.ailments(v.predecessors()))
	if len(ailments) > 0 || v.vacancies() > 0 {
		return v.waitFor(TakingOver, "joining "+t.StatefulSet, ailments)
	}
	t.Phase = Relieving
	return v.noteTakeover(t, "begin-retiring", why(TakingOver, "every new member votes; leading the clients of %s to them", t.StatefulSet))
}

// dropOld removes an old member that no longer votes. It goes before any join, which a store may refuse while a voter is missing.
func dropOld(v *View) Step {
	switch t := v.Record.Takeover; {
	case !t.In(Mingling, Relieving) || t.ByCopy || v.Record.Restore != nil || !v.Quorum:
		return nil
	case t.Phase == Mingling:
		return v.dropAbandoned()
	case !v.Old.Inherited:
		return nil
	}
	if step := v.finishRelief(); step != nil {
		return step
	}
	down := func(m *Member) bool {
		pod, exists := v.Old.Pods[m.Old.Ordinal]
		return !m.Old.Votes && (!exists || !pod.Unready.IsZero() && v.Now.Sub(pod.Unready) >= startGrace)
	}
	if gone, ok := first(v.predecessors(), down); ok {
		return v.remove(gone, why(TakingOver, "%s: down, so it leaves first", gone.Name()))
	}
	return nil
}

// dropAbandoned is for when the old members are not meant to leave. It removes one that has been scaled away or is long down.
func (v *View) dropAbandoned() Step {
	return v.removeFirst(func(m *Member) (Why, bool) {
		if m.Old == nil || m.Old.Votes {
			return Why{}, false
		}
		_, exists := v.Old.Pods[m.Old.Ordinal]
		return why(TakingOver, "%s: it has not come back, and holds up the rest", m.Name()), v.overdue(m.Old) || !exists && m.Old.Ordinal >= v.Old.Replicas
	})
}

// overdue reports whether an old pod has been unready or missing for longer than any start takes.
func (v *View) overdue(old *Predecessor) bool {
	pod, exists := v.Old.Pods[old.Ordinal]
	return !exists && v.Now.Sub(v.Record.Takeover.Since) >= patience || !pod.Unready.IsZero() && v.Now.Sub(pod.Unready) >= patience
}

// finishRelief sees to an old member that has either stopped or left the list, but not both.
func (v *View) finishRelief() Step {
	if step := v.stopSurplus(); step != nil {
		return step
	}
	for _, m := range v.predecessors() {
		pod, exists := v.Old.Pods[m.Old.Ordinal]
		switch {
		case m.Old.Ordinal < v.Old.Replicas:
		case m.Old.Votes && exists && (pod.Stopping.IsZero() || v.Now.Sub(pod.Stopping) < oldStopTime):
			return Wait{Why: why(TakingOver, "%s: waiting for it to stop", m.Name())}
		default:
			return v.remove(m, why(TakingOver, "%s: its pod has been stopped", m.Name()))
		}
	}
	if top := v.Old.Replicas - 1; top >= 0 && !slices.ContainsFunc(v.predecessors(), func(m *Member) bool { return m.Old.Ordinal == top }) {
		return ScaleOld{Why: why(TakingOver, "%s: no longer a member; stopping it", v.oldPodName(top)), To: top}
	}
	return nil
}

// stopSurplus deletes the old pods that have been scaled away, where their StatefulSet might never get to them.
func (v *View) stopSurplus() Step {
	surplus := filter(slices.Sorted(maps.Keys(v.Old.Pods)), func(n int) bool { return n >= v.Old.Replicas && v.Old.Pods[n].Stopping.IsZero() })
	if !v.Old.Ordered || len(surplus) == 0 {
		return nil
	}
	return DeleteOld{Why: why(TakingOver, "stopping the pods that %s has been scaled down by", v.Record.Takeover.StatefulSet), Ordinals: surplus}
}

// retireOld stops the old member with the highest ordinal, which is the one that a StatefulSet
// gives up. It stops before it leaves the list, so that nothing in its pod can add it again.
func (v *View) retireOld(m *Member) Step {
	reason := why(TakingOver, "%s: its turn to leave", m.Name())
	switch {
	case !v.mayRemove(m) || !v.othersWell(m):
		return v.refused("retire", m)
	case v.vacancies() > 0 || len(v.learners()) > 0:
		return v.waitFor(TakingOver, "waiting for every new member to vote", v.seatAilments(filter(v.Seats, (*Place).Active)))
	case m == v.Leader() && v.canHandOver(m) || !v.survives(len(v.Voters()), m):
		// A leader that cannot hand over is stopped like the rest: once removed, it would keep its clients waiting for half a tick.
		return v.remove(m, reason)
	}
	return ScaleOld{Why: reason, To: m.Old.Ordinal}
}

// awaitRedial holds m's restart while another member may be in touch with the leader alone.
// One that starts replays its log, and so first dials its peers where they once were.
func (v *View) awaitRedial(m *Member, reason Reason) Step {
	if t := v.Record.Takeover; t == nil || !t.Readdressed {
		return nil
	}
	fresh, ok := first(v.Seats, func(p *Place) bool {
		return p != m.Seat && p.Pod != nil && p.Pod.Ready && v.Now.Sub(p.Pod.Since) < redialTime
	})
	if !ok {
		return nil
	}
	return Wait{Why: why(reason, "%s: waiting for it to reach all its peers", fresh.Name)}
}

// securePeers brings the peers to Quorate's own TLS. Each stage waits until every member runs on the one before.
func securePeers(v *View) Step {
	if !v.Record.Takeover.In(Securing) {
		return nil
	}
	t := *v.Record.Takeover
	plain, dialledPlainly := first(v.Members, func(m *Member) bool { return m.Address != "" })
	switch {
	case !v.spread() || slices.ContainsFunc(v.Authorities, func(a Authority) bool { return a.Inherited }):
		if step := awaitMembers(v); step != nil || !v.Quorum {
			return step
		}
		return Wait{Why: why(TakingOver, "bringing the peers to Quorate's own TLS")}
	case t.Peers == PlainPeers:
		t.Peers, t.Readdressed = MixedPeers, dialledPlainly
		return v.noteTakeover(t, "dial-securely", why(TakingOver, "having the peers dial each other with TLS"))
	case dialledPlainly:
		return v.tellQuorum(member.Readdress, plain.Member, plain.Name(), why(TakingOver, "%s: having it dialled with TLS", plain.Name()))
	case t.Peers == MixedPeers:
		t.Peers = SecurePeers
		return v.noteTakeover(t, "refuse-plain", why(TakingOver, "having the peers refuse plain text"))
	}
	t.Phase = TakenOver
	return v.noteTakeover(t, "end-takeover", why(TakingOver, "%s has been taken over; delete its volume claims once you no longer want them", t.StatefulSet))
}
