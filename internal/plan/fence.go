package plan

import (
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// fenceGrace is how long an old pod whose agent is silent gets to stop. On a lost
// node it stays for ever, silent or not, with no peers and no new clients.
const fenceGrace = 15 * time.Second

// fence leaves the old incarnation, in one write. The Services follow from the record.
func (v *View) fence() Step {
	r := *v.Record.Restore
	r.Fenced, r.Members, r.Staged = v.Now, v.Record.Members, r.Founder != nil
	next := v.Record.movedTo(r.Next)
	if t := next.Takeover; t.Entangled() || t.In(Securing) { // the new incarnation has TLS from its start
		next.Takeover = &Takeover{StatefulSet: t.StatefulSet, Phase: TakenOver, Since: v.Now, Layout: t.Layout}
	}
	var kept []*Place
	for _, p := range filter(v.Seats, (*Place).Active) {
		// Until its old data has been set aside, a volume is not deleted with its seat.
		entry := p.Entry
		entry.Moving, entry.Recreated, entry.Unread = "", 0, p.Claim != nil
		if next = next.with(entry); p != v.founder() && v.leftOut(p) {
			kept = append(kept, p)
		}
	}
	next = v.reseat(next, &r, kept)
	detail := "fencing incarnation " + string(r.Replaces) + " for " + string(r.Next)
	if len(kept) > 0 {
		detail += "; the volumes of " + names(kept) + " are kept untouched"
	}
	return Note{Why: Why{Reason: r.reason(), Detail: detail}, Action: "fence", Record: next}
}

// leftOut reports whether a seat's volume is no use to the next incarnation. In a
// recovery that goes for any that has not been read, since it may hold newer data.
func (v *View) leftOut(p *Place) bool {
	switch {
	case p.Taken, p.outOfReach(), p.troubledBy(NodeLost, NodeDeleted, AgentUnreachable):
		return true
	case p.doomed():
		return false
	case p.Entry.Spares(p.Claim.UID), p.disk().State == member.Unreadable:
		return true
	}
	return v.Record.Restore.Approval != nil && p.Claim.Bound && p.disk().State == member.Unread
}

// reseat returns a record with r in it, in which some seats are kept, and new ones take their place.
func (v *View) reseat(next Record, r *Restore, kept []*Place) Record {
	for _, p := range kept {
		entry := SeatRecord{Number: p.Number, State: Kept, Since: v.Now, Worked: p.Entry.Worked, Version: p.Entry.Version}
		if p.Claim != nil {
			entry.Claim = p.Claim.UID
		}
		switch {
		case p.Taken:
			entry.Detail = "the volume claim of that name is not this cluster's"
		case p.Claim != nil && p.Entry.Spares(p.Claim.UID):
			entry.Detail = p.Entry.Detail
		default:
			entry.Detail = "its volume could not be used when incarnation " + string(r.Replaces) + " was replaced, and may hold its data"
		}
		next, r.Kept = next.with(entry), append(slices.Clip(r.Kept), p.Number)
	}
	next.Restore = r
	return next.with(v.newSeats(v.Spec.Replicas - len(next.ActiveSeats()))...)
}

// stray reports whether a seat's pod is of an incarnation that the cluster has left.
func (v *View) stray(p *Place) bool { return p.Pod != nil && v.Record.abandoned(p.Pod.Incarnation) }

// shutOut deletes such pods as soon as those that follow would be of the record's incarnation.
func shutOut(v *View) Step {
	strays := filter(v.Seats, func(p *Place) bool {
		return p.Active() && v.stray(p) && !p.Pod.Terminating && (p.Workload == nil || p.Workload.Revision == v.target(p))
	})
	if len(strays) == 0 || v.Record.Fresh() {
		return nil
	}
	return ShutOut{Why: why(Restoring, "stopping %s, of incarnation %s", names(strays), strays[0].Pod.Incarnation), Seats: strays}
}

// awaitFence returns nil once the old incarnation can get no clients, and all of
// its members that can be stopped have been.
func (v *View) awaitFence() Step {
	r := v.Record.Restore
	waited := v.Now.Sub(r.Fenced)
	lingering := filter(v.Seats, func(p *Place) bool {
		stoppable := p.outsider && !p.troubledBy(NodeLost, NodeDeleted)
		return v.stray(p) && (stoppable || p.Active() && p.Pod.Running && waited < fenceGrace)
	})
	var wait Wait
	switch {
	case r.first():
		return nil
	case !v.Fenced:
		wait.Why = why(r.reason(), "waiting for the Services to leave incarnation %s", r.Replaces)
	case len(lingering) > 0:
		wait.Why = why(r.reason(), "waiting for the old pods of %s to stop", names(lingering))
	default:
		return nil
	}
	wait.Stalled = waited >= patience
	return wait
}

// wayBack is the record of the incarnation that was fenced. No client has seen another.
func (v *View) wayBack() Record {
	r := v.Record.Restore
	next := v.Record.movedTo(r.Replaces)
	next.Abandoned = filter(next.Abandoned, func(i member.Incarnation) bool { return i != r.Replaces })
	next.Founded, next.Members = true, r.Members
	for _, p := range v.Seats {
		if entry := p.Entry; entry.State == Kept && slices.Contains(r.Kept, p.Number) {
			next = next.with(SeatRecord{Number: p.Number, State: Active, Since: v.Now, Unread: true, Worked: entry.Worked, Version: entry.Version})
		}
	}
	return v.withLostFounder(next)
}
