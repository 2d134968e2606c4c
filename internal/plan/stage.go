package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// How long after a failure that may pass, and after any other, the next attempt is made.
const (
	passingRetry = 5 * time.Second
	lastingRetry = time.Minute
)

// Setback is a failed attempt to build or to stage.
type Setback struct {
	At      time.Time `json:"at"`
	Detail  string    `json:"detail"`
	Passing bool      `json:"passing,omitempty"`
}

func (s Setback) holds(now time.Time) bool {
	if s.Passing {
		return now.Sub(s.At) < passingRetry
	}
	return now.Sub(s.At) < lastingRetry
}

// founder is the seat that the restore has chosen, or nil.
func (v *View) founder() *Place {
	r := v.Record.Restore
	p, _ := first(v.Seats, func(p *Place) bool { return r != nil && r.Founder != nil && p.Number == r.Founder.Seat })
	return p
}

// staged is the zero value unless the seat's agent works on this restore.
func (v *View) staged(p *Place) member.Staged {
	if r := v.Record.Restore; r == nil || p == nil || p.Report == nil || p.Report.Staged.For != r.Next {
		return member.Staged{}
	}
	return p.Report.Staged
}

// prepare is all that comes before the fence, none of which touches live data.
func (v *View) prepare() Step {
	r, p := v.Record.Restore, v.founder()
	if p != nil && r.From != FromSurvivor && v.founderFails(p) {
		return v.noteRestore(r.anew(v.Unused), "drop-founder", "%s cannot be the founder after all", p.Name)
	}
	for _, next := range []func() Step{v.stage, v.preferArchive, v.awaitCertainty} {
		if step := next(); step != nil {
			return step
		}
	}
	return v.fence()
}

// founderFails reports whether another seat should take over before the fence.
func (v *View) founderFails(p *Place) bool {
	return v.silentFor(p, troubleGrace) || !p.Active() || v.hopeless(p) || p.disk().ID != "" && p.disk().ID != v.Record.Restore.Founder.Disk
}

// silentFor reports whether a seat's agent has not answered for some time, and for a known cause.
func (v *View) silentFor(p *Place, d time.Duration) bool {
	return p.Report == nil && p.Trouble != nil && v.Now.Sub(p.Trouble.Since) >= d
}

// hopeless reports whether waiting would not make a seat fit to be a founder.
func (v *View) hopeless(p *Place) bool {
	return p.doomed() || v.Leaving(p) || p.disk().State == member.Unreadable || p.hasProblem(member.VolumeFull) ||
		p.outOfReach() && v.Now.Sub(p.Trouble.Since) >= troubleGrace
}

// stage gets the data built, and ready on a founder. It returns nil once it is, or
// before the fence if that is the only way to get a seat for it.
func (v *View) stage() Step {
	r, p := v.Record.Restore, v.founder()
	staged := v.staged(p)
	switch {
	case staged.Ready && r.Built != nil && staged.Revision != r.Built.Point.Revision:
		return v.stagingFailed(p, member.Staged{Error: "what it has staged is not " + describePoint(r.Built.Point)})
	case staged.Ready && p.present():
		return nil
	case staged.Error != "":
		return v.stagingFailed(p, staged)
	case p != nil && (!p.present() || p.disk().ID == ""):
		return v.restoreWait("waiting for "+p.Name, p)
	case staged.For != "":
		return v.restoreWait(p.Name + " is staging the data")
	case r.Setback.holds(v.Now):
		return v.restoreWait("it will be tried again")
	}
	staging := member.Staging{For: r.Next, Seen: r.Seen}
	switch r.From {
	case FromSurvivor:
		staging.Salvage = cmp.Or(v.abandonedOn(p), r.Replaces)
	case FromOld:
		staging.Old = true
	default:
		if step := v.build(); step != nil {
			return step
		}
		staging.Archiver, staging.Job = v.Archiver.Host, v.buildJob().ID
	}
	if p == nil {
		return v.chooseFounder()
	}
	command := member.Command{Verb: member.Stage, Staging: staging, Abandoned: v.abandonedOn(p)}
	return tellOne(p, command, why(r.reason(), "%s: staging the data of incarnation %s", p.Name, r.Next))
}

// abandonedOn names the earlier incarnation whose data is on a seat, if there is one.
func (v *View) abandonedOn(p *Place) member.Incarnation {
	if !v.leftBehind(p) {
		return ""
	}
	return p.disk().Incarnation
}

func tellOne(p *Place, command member.Command, reason Why) Tell {
	return Tell{Why: reason, Subject: p.Name, Agents: []*Place{p}, Command: command}
}

// restoreWait recalls the last setback, which may well come again.
func (v *View) restoreWait(headline string, seats ...*Place) Wait {
	r := v.Record.Restore
	if r.Setback.Detail != "" {
		headline = r.Setback.Detail + "; " + headline
	}
	wait := v.waitFor(r.reason(), headline, v.seatAilments(seats))
	if r.Setback.Detail != "" && !r.Setback.Passing {
		wait.Reason, wait.Stalled = RestoreFailed, true
	}
	return wait
}

// stagingFailed fails an operation for a cause that lasts. What nobody asked for
// has nobody to ask again, and so keeps trying.
func (v *View) stagingFailed(p *Place, staged member.Staged) Step {
	r, detail := *v.Record.Restore, p.Name+" could not stage the data: "+staged.Error
	if p.Claim != nil && p.unfit() {
		detail += "; its volume cannot be given the size or class in spec.storage, so free room on it if it lacks any, or restore from the archive"
	}
	switch {
	case !staged.Passing && r.Operation != "":
		return v.giveUp(detail)
	case r.Setback.holds(v.Now):
		return tellOne(p, member.Command{Verb: member.Unstage}, why(r.reason(), "%s", detail))
	}
	r.Setback = Setback{At: v.Now, Detail: detail, Passing: staged.Passing}
	note := v.noteRestore(&r, "setback", "%s", detail)
	note.Routine = true
	return note
}

// chooseFounder takes the seat whose data is least worth keeping in place.
func (v *View) chooseFounder() Step {
	r, seats := *v.Record.Restore, filter(v.Seats, (*Place).Active)
	hopes := filter(seats, func(p *Place) bool { return !v.hopeless(p) })
	able := filter(hopes, func(p *Place) bool { return p.present() && p.disk().ID != "" })
	switch {
	case len(able) == 0 && len(hopes) == 0 && v.Record.Founded:
		return nil
	case len(able) == 0:
		return v.restoreWait("waiting for a seat on which to stage the data", seats...)
	}
	worth := func(p *Place) int {
		switch {
		case !slices.Contains(p.Report.Verbs, member.Stage):
			return 4
		case p.Member != nil && p.Member == v.Leader():
			return 3
		case v.holdsHistory(p), v.leftBehind(p) && p.disk().Incarnation == r.Replaces:
			return 2
		case p.disk().State == member.Damaged, v.leftBehind(p):
			return 1
		}
		return 0
	}
	p := slices.MinFunc(able, func(a, b *Place) int { return cmp.Compare(worth(a), worth(b)) })
	if late := filter(hopes, func(p *Place) bool { return !slices.Contains(able, p) }); r.Starts > 0 && worth(p) > 1 &&
		len(late) > 0 && v.Now.Sub(r.Fenced) < startGrace {
		// One may be the last founder, whose disk the way back has lost already.
		return v.restoreWait("waiting for "+names(late), late...)
	}
	r.Founder = &Founder{Seat: p.Number, Disk: p.disk().ID}
	note := v.noteRestore(&r, "name-founder", "%s is to found incarnation %s", p.Name, r.Next)
	note.Routine = true
	return note
}

// unstage deletes data that was staged for an incarnation that will not be.
func unstage(v *View) Step {
	p, ok := first(v.Seats, func(p *Place) bool {
		return p.Active() && p.present() && p.disk().ID != "" && p.disk().State != member.Unreadable && !v.foreign(p) &&
			p.Report.Staged.For != "" && v.staged(p).For == ""
	})
	if !ok {
		return nil
	}
	return tellOne(p, member.Command{Verb: member.Unstage}, why(Restoring, "%s: deleting staged data that is no longer needed", p.Name))
}
