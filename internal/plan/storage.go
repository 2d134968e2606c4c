package plan

import (
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// mountWait is how long a kubelet gets to grow a file system that is in use.
const mountWait = 2 * time.Minute

func (p *Place) unfit() bool { return p.Active() && !p.doomed() && p.Claim.Unfit }

// awaitsAnother reports whether a seat must not be given up until another voter has
// left. One that is down waits only for another such, since it holds up every join.
func (v *View) awaitsAnother(p *Place) bool {
	return slices.ContainsFunc(v.Voters(), func(m *Member) bool {
		return m.Seat != nil && m.Seat != p && v.Leaving(m.Seat) && (p.fit() || !m.Well())
	})
}

// move gives up one seat whose volume cannot become what the spec asks for. The
// rules for joining and shrinking do the rest. A volume that is full is a repair,
// and goes first; otherwise it takes a cluster with nothing else to do.
func move(v *View) Step {
	due := filter(v.Seats, func(p *Place) bool { return p.unfit() && p.Entry.Moving == "" })
	p, ok := first(due, func(p *Place) bool {
		votes := p.Member != nil && !p.Member.Learner
		return p.hasProblem(member.VolumeFull) && (v.Record.Fresh() || v.healthyQuorum() && (!votes || !v.awaitsAnother(p)))
	})
	if !ok {
		if len(due) == 0 || v.Spec.StorageHeld || !v.whole() || v.awaitsAnother(due[0]) || slices.ContainsFunc(v.Seats, v.outdated) {
			return nil
		}
		if p, ok = first(due, func(p *Place) bool { return p.Member != v.Leader() }); !ok {
			p = due[0]
		}
	}
	entry := p.Entry
	entry.Moving = StorageChanged
	return Note{Why: why(StorageChanged, "%s: moving its member to a new volume", p.Name), Action: "move " + p.Name, Record: v.Record.with(entry)}
}

// callOffMove lets a member stay once the reason for its move has gone.
func callOffMove(v *View) Step {
	p, ok := first(v.Seats, func(p *Place) bool {
		switch {
		case !p.Active() || v.Record.Founded && p.Member == nil:
			return false
		case p.Entry.Moving == Requested:
			return v.Record.Operation == nil || p.Member != nil && p.Member.ID != v.Record.Operation.Member
		}
		return p.Entry.Moving != "" && !p.doomed() && !p.Claim.Outdated
	})
	if !ok {
		return nil
	}
	entry := p.Entry
	entry.Moving = ""
	return Note{Why: why(p.Entry.Moving, "%s: no longer needs to move", p.Name), Action: "stay " + p.Name, Record: v.Record.with(entry)}
}

// finishGrowth waits for volumes to grow, and restarts a member whose file system
// grows only as it is mounted.
func finishGrowth(v *View) Step {
	growing := filter(v.Seats, func(p *Place) bool { return p.Active() && !p.doomed() && p.Claim.Growth != nil })
	if len(growing) == 0 {
		return nil
	}
	unmounted := filter(growing, func(p *Place) bool {
		since := p.Claim.Growth.AwaitsMount
		return !since.IsZero() && v.Now.Sub(since) >= mountWait && p.Pod != nil && p.Pod.Created.Before(since) &&
			(!v.Spec.StorageHeld || p.hasProblem(member.VolumeFull))
	})
	if step := v.restartFor(unmounted, VolumeGrowing, "so that its file system grows"); step != nil {
		return step
	}
	var waits []Wait
	for _, p := range growing {
		growth := p.Claim.Growth
		wait := Wait{Why: why(VolumeGrowing, "%s: its volume has yet to grow", p.Name), Stalled: v.Now.Sub(growth.Since) >= v.Spec.Deadline}
		if growth.Detail != "" {
			wait.Detail += ": " + growth.Detail
		}
		waits = append(waits, wait)
	}
	return v.waitFor(VolumeGrowing, "", waits)
}
