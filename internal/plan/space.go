package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

const (
	// briefCopy is the most data that is defragmented in place by choice. The clients
	// that are still connected then wait for less time than a restart would cost them.
	briefCopy = 32 << 20
	// worthwhile is the least waste for which a store that is far from its quota is defragmented.
	worthwhile = 100 << 20
	// absentFor is how long, under the alarm, a member that is down holds up the others' defragmenting.
	absentFor = time.Minute
)

func percent(n, of int64) int64 { return n * 100 / max(of, 1) }

// wasteful reports whether a store needs defragmenting. Between two compactions up to half
// of it falls free and is used again, so only more than that, or a quota that is near, is a need.
func wasteful(s *member.Status) bool {
	waste := s.Size - s.Space.InUse
	switch {
	case s.Space.Quota == 0:
		return false
	case s.Alarm == member.NoSpace:
		return percent(waste, s.Space.Quota) >= 5
	case percent(s.Size, s.Space.Quota) < 80:
		return waste >= worthwhile && percent(waste, s.Size) >= 66
	}
	return percent(waste, s.Space.Quota) >= 10
}

// brimful reports whether a store would soon raise the alarm again, or would at the next large write.
func brimful(s *member.Status) bool {
	const largeWrite = 2 << 20
	return s != nil && s.Space.Quota > 0 && s.Space.Quota-s.Size < max(s.Space.Quota/20, min(largeWrite, s.Space.Quota/4))
}

// holding returns the members that are well and whose status matches.
func (v *View) holding(match func(*member.Status) bool) []*Member {
	return filter(v.Members, func(m *Member) bool { return m.Well() && m.runs() && match(m.Seat.status()) })
}

// hindrance says why a member that is well cannot be defragmented, if it cannot.
func (m *Member) hindrance() (Why, bool) {
	r := m.Seat.Report
	switch needed := r.Store.Space.InUse * 11 / 10; {
	case r.Store.Space.Quota == 0 || !slices.Contains(r.Verbs, member.Defragment):
		return why(DefragmentationFailed, "%s: its agent cannot defragment it", m.Name()), true
	case r.Volume.Capacity > 0 && r.Volume.Free < needed:
		return why(NoRoomToDefragment, "%s: its volume has no room for the second copy that defragmenting takes; raise spec.storage.size", m.Name()), true
	case r.Defragmentation.Error != "":
		return why(DefragmentationFailed, "%s: %s", m.Name(), r.Defragmentation.Error), true
	}
	return Why{}, false
}

func (m *Member) unhindered() bool { _, hindered := m.hindrance(); return !hindered }

// awaitDefragmentation is nil unless one is under way.
func (v *View) awaitDefragmentation() Step {
	if p, ok := first(v.Seats, (*Place).defragmenting); ok {
		return Wait{Why: why(Defragmenting, "%s: it is being defragmented", p.Name)}
	}
	return nil
}

func (p *Place) defragmenting() bool { return p.Report != nil && p.Report.Defragmentation.Running }

// defragment begins with one of some members, the leader last. Its agent hands over.
func (v *View) defragment(due []*Member, round, purpose string) Step {
	m, ok := first(due, func(m *Member) bool { return m != v.Leader() })
	if !ok {
		m = due[0]
	}
	offline := m.Seat.status().Space.InUse > briefCopy && len(v.Voters()) > 2 && v.mayRestart(m)
	return Tell{
		Why:     why(Defragmenting, "%s: defragmenting it %s", m.Name(), purpose),
		Subject: m.Name(),
		Agents:  []*Place{m.Seat},
		Command: member.Command{Verb: member.Defragment, Round: round, Offline: offline, Members: v.List()},
	}
}

// unserved returns the members that are well and have yet to be defragmented in a round.
func (v *View) unserved(round string) []*Member {
	return filter(v.Members, func(m *Member) bool { return m.Well() && m.Seat.Report.Defragmentation.Round != round })
}

// relieve gets a store that has reached its quota to take writes again. Its agents
// compact as far as the policy allows. No member need be back, since none is stopped without the guard.
func relieve(v *View) Step {
	if !v.Quorum || v.Store.Alarm != member.NoSpace || !v.healthyQuorum() {
		return nil
	}
	if step := v.awaitDefragmentation(); step != nil {
		return step
	}
	if len(v.holding(func(s *member.Status) bool { return s.Space.Compacting })) > 0 {
		return Wait{Why: why(QuotaReached, "the store has reached its quota; compacting its history")}
	}
	away := filter(v.Voters(), func(m *Member) bool { return m.Seat != nil && !m.Seat.fit() && !v.downFor(m.Seat, absentFor) })
	due := filter(v.holding(wasteful), (*Member).unhindered)
	// One that is stopping would raise the alarm again, like any other.
	full := filter(v.Members, func(m *Member) bool { return m.Seat != nil && brimful(m.Seat.status()) })
	switch {
	case len(due) == 0 && len(full) == 0:
		return v.tellQuorum(member.ClearAlarm, member.Member{}, "NOSPACE", why(QuotaReached, "every member is below its quota again; letting writes in"))
	case len(away) > 0:
		return v.waitFor(QuotaReached, "the store has reached its quota", v.ailments(away))
	case len(due) > 0:
		return v.defragment(due, "", "to get below the quota")
	case slices.ContainsFunc(v.Seats, v.outdated):
		return nil // that may be a larger quota
	}
	if hindrance, ok := full[0].hindrance(); ok && wasteful(full[0].Seat.status()) {
		return Wait{Why: hindrance, Stalled: true}
	}
	return Wait{Why: quotaFilled(QuotaReached, full[0]), Stalled: true}
}

func quotaFilled(reason Reason, m *Member) Why {
	space := m.Seat.status().Space
	return why(reason, "%s: live data, with the history that may not be compacted yet, fills %d%% of the quota of %s; "+
		"raise spec.etcd.quota, or delete keys and have them compacted", m.Name(), percent(space.InUse, space.Quota)/5*5, member.Spell(space.Quota))
}

// keepSchedule notes from when on a schedule counts, so that a new one is not overdue.
func keepSchedule(v *View) Step {
	next := v.Record
	switch {
	case !v.Record.Founded || v.Spec.Defragments != next.Defragmented.IsZero():
		return nil
	case v.Spec.Defragments:
		next.Defragmented = v.Now
	default:
		next.Defragmented = time.Time{}
	}
	return Note{Why: why(Remembering, "recording the schedule"), Action: "note-schedule", Record: next, Routine: true}
}

// tidy defragments, on schedule and on need, in a cluster that has nothing else to do.
func tidy(v *View) Step {
	if step := v.awaitDefragmentation(); step != nil || !v.whole() || v.Store.Alarm != "" || v.Record.Restore != nil {
		return step
	}
	if at := v.Spec.DefragmentAt; !at.IsZero() && !v.Now.Before(at) {
		round := at.UTC().Format(time.RFC3339)
		if due := filter(v.unserved(round), (*Member).unhindered); len(due) > 0 {
			return v.defragment(due, round, "on schedule")
		}
		next := v.Record
		next.Defragmented = v.Now
		return Note{Why: why(Remembering, "recording the defragmentation"), Action: "note-schedule", Record: next, Routine: true}
	}
	if due := filter(v.holding(wasteful), (*Member).unhindered); len(due) > 0 {
		return v.defragment(due, "", "since much of its file is free")
	}
	return nil
}

// defragmentAsAsked carries out the operation.
func (v *View) defragmentAsAsked() Step {
	round := v.Operation.UID
	if step := v.awaitDefragmentation(); step != nil {
		return step
	}
	due := v.unserved(round)
	for _, m := range filter(v.Members, (*Member).Well) {
		if hindrance, ok := m.hindrance(); ok && (slices.Contains(due, m) || m.Seat.Report.Defragmentation.Error != "") {
			return v.failOperation("%s", hindrance.Detail)
		}
	}
	switch {
	case !v.whole():
		return v.failIfDown(filter(v.Seats, (*Place).Active))
	case len(due) > 0:
		return v.defragment(due, round, "for "+v.Operation.Name)
	}
	return v.endOperation(false, "defragmented "+names(filter(v.Seats, (*Place).Active)))
}

// SpaceWarning says what is running out, and what to do about it, if anything is.
func (v *View) SpaceWarning() (Why, bool) {
	var all []Why
	for _, p := range filter(v.Seats, func(p *Place) bool { return p.Active() && p.Report != nil && p.Report.Volume.Low }) {
		volume := p.Report.Volume
		all = append(all, why(VolumeFilling, "%s: its volume of %s is over %d%% full; raise spec.storage.size",
			p.Name, member.Spell(volume.Capacity), percent(volume.Capacity-volume.Free, volume.Capacity)/5*5))
	}
	for _, m := range v.holding(func(*member.Status) bool { return true }) {
		if hindrance, ok := m.hindrance(); ok && (wasteful(m.Seat.status()) || m.Seat.Report.Defragmentation.Error != "") {
			all = append(all, hindrance)
		}
	}
	if full := v.holding(func(s *member.Status) bool { return s.Space.Quota > 0 && percent(s.Space.InUse, s.Space.Quota) >= 80 }); len(full) > 0 {
		all = append(all, quotaFilled(QuotaFilling, full[0]))
	}
	if len(all) == 0 {
		return Why{}, false
	}
	details := make([]string, len(all))
	for i, w := range all {
		details[i] = w.Detail
	}
	return Why{Reason: all[0].Reason, Detail: strings.Join(details, "; ")}, true
}
