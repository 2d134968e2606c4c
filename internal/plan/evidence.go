package plan

import (
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// deletionGrace is how long a deleted claim may wait for its pod to be deleted
// too. After that the pod is taken to stay, and the member moves to a new seat.
const deletionGrace = 15 * time.Second

// Loss returns the evidence, if there is any, that a member's data is not on
// its seat. Silence, time and a store that will not start are never evidence.
func (m *Member) Loss() (Why, bool) {
	if m.Seat == nil {
		return Why{}, false
	}
	seat, disk := m.Seat, m.Seat.disk()
	switch {
	case seat.Taken && !m.Well():
		return why(DataLost, "%s: its volume claim was replaced", seat.Name), true
	case seat.doomed() && !m.Well():
		return why(DataLost, "%s: its volume claim was deleted", seat.Name), true
	case disk.State == member.Empty && (m.Started || !m.Learner):
		return why(DataLost, "%s: its disk is empty", seat.Name), true
	case disk.State == member.Damaged:
		return why(DataUnusable, "%s: %s", seat.Name, disk.Detail), true
	case disk.State == member.Foreign:
		return why(ForeignDisk, "%s: %s", seat.Name, disk.Detail), true
	case disk.State == member.InUse && disk.Member != "" && disk.Member != m.ID:
		return why(DataUnusable, "%s: its disk holds member %s, which the cluster has dropped", seat.Name, disk.Member), true
	case seat.Report == nil && m.knownClaim != "" && m.knownClaim != seat.Claim.UID:
		return why(DataLost, "%s: its volume claim was replaced", seat.Name), true
	}
	return Why{}, false
}

// Leaving reports whether a seat is to be given up, so that another is needed.
func (v *View) Leaving(p *Place) bool {
	return p.Stranded || p.Taken || v.foreign(p) || p.Entry.Moving != "" ||
		p.Claim != nil && !p.Claim.Deleted.IsZero() && v.Now.Sub(p.Claim.Deleted) >= deletionGrace
}

// foreign reports whether a seat holds data that is not ours to move.
func (v *View) foreign(p *Place) bool {
	return p.disk().State == member.Foreign && !v.leftBehind(p)
}

// leftBehind reports whether a seat holds the data of an incarnation that the cluster has left.
func (v *View) leftBehind(p *Place) bool {
	return p.disk().State == member.Foreign && v.Record.abandoned(p.disk().Incarnation)
}

func (p *Place) outOfReach() bool {
	return p.troubledBy(NodeDeleted, NodeLost, NodeDrained, Unschedulable, VolumeUnattachable) &&
		p.Claim != nil && p.Claim.Bound && !p.Report.Serving()
}

// stranded reports whether a seat's volume has been out of reach for longer than
// the spec allows. Only time in which the rest were well counts, so an outage
// of everything, however long, strands nobody.
func (v *View) stranded(p *Place) bool {
	if !p.outOfReach() || v.Spec.ReplaceNever {
		return false
	}
	if _, back := v.fallback(p); back && p.troubledBy(Unschedulable) && v.trying(p) {
		return false // its last working template is the cure
	}
	since := p.Trouble.Since
	if v.Record.Founded {
		steady, ok := v.steadySince()
		if !ok {
			return false
		}
		if steady.After(since) {
			since = steady
		}
	}
	// A spare that shares a voter's trouble shows that new seats are no cure.
	_, shared := first(v.Voters(), func(m *Member) bool { return m.Seat != nil && m.Seat.troubledBy(Unschedulable) })
	if p.Member == nil && p.troubledBy(Unschedulable) && shared {
		return false
	}
	return p.troubledBy(NodeDeleted) || v.Now.Sub(since) >= v.Spec.ReplaceAfter
}

// steadySince returns since when a majority has been ready, provided that every
// voter is either well or out of reach.
func (v *View) steadySince() (time.Time, bool) {
	var times []time.Time
	for _, m := range v.Voters() {
		switch {
		case m.Well() && m.Old != nil:
			times = append(times, v.Record.Takeover.Since)
		case m.Well() && m.Seat.Pod.Ready:
			times = append(times, m.Seat.Pod.Since)
		case !m.Well() && (m.Seat == nil || !m.Seat.outOfReach()):
			return time.Time{}, false
		}
	}
	needed := majority(len(v.Voters()))
	if !v.Quorum || len(times) < needed {
		return time.Time{}, false
	}
	slices.SortFunc(times, time.Time.Compare)
	return times[needed-1], true
}
