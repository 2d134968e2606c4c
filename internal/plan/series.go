package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// Some stores move their data on to a new series once every member runs it, and
// must be told to move it back before a member of the older one may start.

func (v *View) seriesOf(revision string) member.Series {
	return member.SeriesOf(v.Spec.Templates[revision].Version)
}

// fits reports whether the store is ready for members on a revision.
func (v *View) fits(revision string) bool {
	if !v.Spec.Lowers || len(v.Spec.Templates) < 2 {
		return true
	}
	want := v.seriesOf(revision)
	newer := func(other string) bool { return want.Before(v.seriesOf(other)) }
	if want == "" || !slices.ContainsFunc(slices.Collect(maps.Keys(v.Spec.Templates)), newer) {
		return true
	}
	if p := v.founder(); p != nil && v.Record.Restoring() {
		return !want.Before(member.SeriesOf(p.Entry.Version)) // that is what has staged its data
	}
	absent := slices.ContainsFunc(v.Members, func(m *Member) bool { return !m.runs() })
	known, held := false, false
	for _, m := range v.Members {
		if m.Seat == nil {
			continue
		}
		var status member.Status
		if m.runs() {
			status = *m.Seat.status()
		}
		if want.Before(status.Floor) {
			return false
		}
		// The store cannot move on past a member of the older series, or one that is down.
		runs := member.SeriesOf(cmp.Or(status.Version, m.Seat.Entry.Version))
		known = known || runs != ""
		held = held || status.Lowered == want || runs != "" && !want.Before(runs) || status.Floor != "" && absent
		// A seat was given the series on its store's word, which that cannot repeat while it restarts.
		held = held || !m.runs() && m.Seat.Workload != nil && v.seriesOf(m.Seat.Workload.Holds) == want
	}
	return held || !known
}

// lowered returns a voter that knows of a Lower command in force.
func (v *View) lowered() (*Member, bool) {
	return first(v.Members, func(m *Member) bool { return m.Well() && m.runs() && m.Seat.status().Lowered != "" })
}

// lower makes the store ready for an older series, once that has been rehearsed.
func lower(v *View) Step {
	if v.fits(v.Spec.Revision) || !v.rehearsed() || !v.trial().Failed.IsZero() || !v.whole() || v.awaitsPrecaution() {
		return nil
	}
	want := v.seriesOf(v.Spec.Revision)
	if old := filter(v.Seats, func(p *Place) bool { return p.fit() && !slices.Contains(p.Report.Verbs, member.Lower) }); len(old) > 0 {
		return v.restartFor(old, Downgrading, "for an agent that can go back to "+string(want))
	}
	if _, told := v.lowered(); told {
		return Wait{Why: why(Downgrading, "waiting for every member's data to be ready for %s", want)}
	}
	step, _ := v.tellQuorum(member.Lower, member.Member{}, "to "+string(want), why(Downgrading, "telling the store to get ready for %s", want)).(Tell)
	step.Command.Series = want
	return step
}

// callOffLowering undoes that if the spec has changed again, or if a member is
// missing, since such a store takes no newcomer meanwhile.
func callOffLowering(v *View) Step {
	m, told := v.lowered()
	want := v.seriesOf(v.Spec.Revision)
	if !told || want == "" || m.Seat.status().Lowered == want && v.vacancies() == 0 && len(v.learners()) == 0 {
		return nil
	}
	return Tell{
		Why:     why(Downgrading, "calling off the store's way back to %s", m.Seat.status().Lowered),
		Subject: "no further",
		Agents:  []*Place{m.Seat},
		Command: member.Command{Verb: member.Lower, Members: v.List()},
	}
}
