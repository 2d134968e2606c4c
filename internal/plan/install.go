package plan

import (
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// maxStarts bounds the founders that one restore may go through, each of which
// may take a disk away from the incarnation to which it may have to go back.
const maxStarts = 3

// install is all that comes after the fence. The founder starts alone, and the
// others keep their old data until it has a quorum and founding is closed.
func (v *View) install() Step {
	r, p := *v.Record.Restore, v.founder()
	if v.Quorum && r.Staged {
		// The data may be from before logins. A cluster that had clients is not kept from them by what needs a person.
		if wait, ok := awaitLogins(v).(Wait); ok && (v.Record.Fresh() || v.Spec.PasswordKnown && !wait.Stalled) {
			return wait
		}
		return v.closeFounding()
	}
	if r.Founder != nil {
		if cause := v.founderLost(p); cause != "" {
			return v.replaceFounder(cause)
		}
	} else if step := v.findSeat(); step != nil {
		return step
	}
	if !r.Staged {
		if step := v.stage(); step != nil {
			return step
		}
		r.Staged, r.Setback = true, Setback{}
		note := v.noteRestore(&r, "staged", "%s has staged the data", p.Name)
		note.Routine = true
		return note
	}
	if wait := v.awaitFence(); wait != nil {
		return wait
	}
	if !p.present() || !v.staged(p).Ready || p.disk().ID == "" || p.disk().State == member.InUse || p.disk().State == member.Unreadable {
		wait := v.waitFor(r.reason(), "waiting for "+p.Name+" to found incarnation "+string(r.Next), v.seatAilments([]*Place{p}))
		if p.Stranded {
			wait.Detail += "; if its data is lost for good, delete its volume claim"
		}
		return wait
	}
	command := member.Command{Verb: member.Install, Abandoned: v.abandonedOn(p)}
	return tellOne(p, command, why(r.reason(), "%s: founding incarnation %s on the staged data; any other is set aside", p.Name, r.Next))
}

// founderLost says why the founder will never have a quorum, if that is so. A survivor
// has the only copy of its data, and is given much longer than a seat that has the archive's.
func (v *View) founderLost(p *Place) string {
	r := v.Record.Restore
	if p == nil || !p.Active() {
		return "the founder's seat is gone"
	}
	state, survivor := p.disk().State, r.From == FromSurvivor
	switch {
	case p.doomed() && !p.present(), v.foreign(p):
		return p.Name + " has lost its volume"
	case r.Staged && state == member.Damaged:
		return p.Name + ": " + p.disk().Detail
	case r.Staged && (state == member.Empty || state == member.Foreign) && !v.staged(p).Ready:
		return p.Name + " has lost the staged data"
	case survivor && p.Stranded && (v.Spec.Backup || len(r.Approval.Survivors) > 1):
		return p.Name + ": " + p.Trouble.Detail
	case survivor:
	case !p.doomed() && v.hopeless(p), v.keepsDying(p) && v.downFor(p, v.Spec.Deadline):
		ailment, _ := v.Ailment(p)
		return ailment.Detail
	}
	return ""
}

// replaceFounder starts over under another name, because the founder may yet come back.
func (v *View) replaceFounder(cause string) Step {
	r := v.Record.Restore.anew(v.Unused)
	if r.Starts++; r.From == FromSurvivor || r.From == FromArchive && r.Starts >= maxStarts {
		return v.giveUp(cause)
	}
	r.Fenced = v.Now
	note := v.noteRestore(r, "start-over", "%s; starting over as incarnation %s", cause, r.Next)
	note.Record = note.Record.movedTo(r.Next)
	return note
}

// findSeat opens new seats if none that there is could be the founder. A new
// cluster's are arranged as for any founding.
func (v *View) findSeat() Step {
	r, seats := *v.Record.Restore, filter(v.Seats, (*Place).Active)
	if r.first() || slices.ContainsFunc(seats, func(p *Place) bool { return p.Claim == nil && !p.Taken }) {
		return nil
	}
	if p, ok := first(seats, func(p *Place) bool { return !p.doomed() && !p.Claim.Bound && p.Claim.Outdated }); ok {
		return DeleteVolume{Why: why(Outdated, "%s: its claim never got a volume, and spec.storage has changed", p.Name), Seat: p}
	}
	// A deleted claim goes with its old pod, and is then made anew.
	if slices.ContainsFunc(seats, func(p *Place) bool { return !v.hopeless(p) || p.doomed() && !v.Leaving(p) }) {
		return nil
	}
	if r.Starts++; r.Starts >= maxStarts || len(v.newSeats(1)) == 0 {
		return v.giveUp(v.waitFor("", "no seat can take the data", v.seatAilments(seats)).Detail)
	}
	next := v.reseat(v.Record, &r, seats)
	return Note{Why: why(r.reason(), "none of %s can take the data; opening new seats", names(seats)), Action: "reseat", Record: next}
}
