package plan

import (
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// found starts a new cluster: it records the founders' disks, tells exactly
// those to found, and closes founding once they have a quorum.
func found(v *View) Step {
	switch {
	case v.Record.Founded, !v.foundsEmpty():
		return nil
	case len(v.Record.Founders) == 0 && !v.Quorum:
		return nameFounders(v)
	}

	var founders member.List
	var untold []*Place
	lost := 0
	for _, f := range v.Record.Founders {
		p, ok := first(v.Seats, func(p *Place) bool { return p.Number == f.Seat })
		if !ok {
			lost++
			continue
		}
		founders = append(founders, member.Member{Host: p.Host})
		switch disk := p.disk(); {
		case v.Leaving(p), disk.State == member.Damaged, disk.ID != "" && disk.ID != f.Disk:
			lost++
		case p.blank():
			untold = append(untold, p)
		}
	}

	total := len(v.Record.Founders)
	switch {
	case !v.Quorum && total-lost < majority(total):
		return startOver(v, "too many founders have lost their disks")
	case !v.Quorum && v.Spec.Replicas < total:
		return startOver(v, "spec.replicas was lowered")
	case len(untold) > 0 && len(founders) == total:
		return Tell{
			Why:     why(Founding, "founding with %s", names(untold)),
			Subject: names(untold),
			Agents:  untold,
			Command: member.Command{Verb: member.Found, Members: founders},
		}
	case v.Quorum && awaitLogins(v) != nil:
		return awaitLogins(v) // no client finds the store open
	case v.Quorum:
		return v.closeFounding()
	}
	return v.waitFor(Founding, "the founders have no quorum yet", v.seatAilments(filter(v.Seats, (*Place).Active)))
}

// foundsEmpty reports whether an incarnation that is not founded is meant to start
// with no data, and whether any earlier one is out of its way.
func (v *View) foundsEmpty() bool {
	if r := v.Record.Restore; r != nil {
		return r.From == FromNothing && v.awaitFence() == nil
	}
	return v.Spec.Origin == nil && v.Record.Takeover == nil
}

func (v *View) closeFounding() Step {
	next := v.Record
	next.Founded, next.Founders, next.Prefix = true, nil, Prefix{}
	if next.Restore != nil {
		return v.finishRestore(next)
	}
	return Note{Why: why(Founding, "a quorum has formed; letting clients in"), Action: "close-founding", Record: next}
}

// nameFounders waits for every seat, because starting together is several times
// faster than a seed that learners join.
func nameFounders(v *View) Step {
	seats, _ := v.spares()
	unready := filter(seats, func(p *Place) bool { return !p.blank() })
	ready := len(seats) >= v.Spec.Replicas && len(unready) == 0
	if step := v.checkPrefix(ready); step != nil {
		return step
	}
	if !ready {
		// A used disk of this incarnation means that the record went back in
		// time. Its members may well hold data, so they get to form their quorum.
		return v.waitFor(Founding, "not every founder is ready", v.seatAilments(unready))
	}
	if _, used := first(v.Seats, func(p *Place) bool { return p.disk().State == member.InUse }); used {
		return Wait{Why: why(Founding, "a disk is already in use; waiting for its quorum")}
	}
	next := v.Record
	for _, p := range seats {
		next.Founders = append(slices.Clip(next.Founders), Founder{Seat: p.Number, Disk: p.disk().ID})
	}
	return Note{Why: why(Founding, "recording the disks of %s", names(seats)), Action: "name-founders", Record: next, Routine: true}
}

// startOver gives up a founding that cannot succeed. No client has been let in,
// and the new incarnation shuts out whatever is left of the old one.
func startOver(v *View, cause string) Note {
	next := v.Record.movedTo(v.Unused)
	if next.Restore != nil {
		next.Restore = next.Restore.anew(v.Unused)
	}
	return Note{Why: why(Founding, "%s; starting over as incarnation %s", cause, v.Unused), Action: "start-over", Record: next}
}
