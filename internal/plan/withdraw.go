package plan

import (
	"fmt"
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// withdraw backs out of a takeover that the spec no longer asks for, and stops every later rule.
// The cluster that is left never founds itself empty.
func withdraw(v *View) Step {
	t := v.Record.Takeover
	switch {
	case t == nil, v.orphaned():
		return nil
	case t.Phase == Withdrawn:
		return final(v.clearUp())
	case t.Phase == Withdrawing && t.ByCopy:
		return v.mendWhile(v.thaw())
	case t.Phase == Withdrawing:
		return v.mendWhile(v.leaveOld())
	case v.Spec.Predecessor == t.StatefulSet && v.Spec.Replicas == 0 && (t.Entangled() || t.Phase == Checking):
		return Wait{Why: why(TakeoverRefused, "a cluster cannot hibernate during a takeover; raise spec.replicas"), Stalled: true, final: true}
	case v.Spec.Predecessor == t.StatefulSet:
		return nil
	case t.Phase == Checking:
		return v.withdrawn()
	case t.Phase == Copying, t.Joined() && (!v.Quorum || v.oldVotersLeft() > 0):
		next := *t
		next.Phase = Withdrawing
		note := v.noteTakeover(next, "back-out", why(BackingOut, "leading the clients of %s back to it", t.StatefulSet))
		note.Record.Restore = nil
		return note
	}
	return nil
}

// mendWhile lets a fix reach the pods that are down, since the way out may need them.
func (v *View) mendWhile(step Step) Step {
	if _, waits := step.(Wait); waits {
		for _, mend := range []rule{judgeTrial, updateDownMember, recreateCrashLooper} {
			if fix := mend(v); fix != nil {
				return final(fix)
			}
		}
	}
	return final(step)
}

func (v *View) oldVotersLeft() int {
	return len(filter(v.predecessors(), func(m *Member) bool { return !m.Learner && m.Old.Ordinal < v.Old.Replicas }))
}

func (v *View) awaitReturn() Step {
	return Wait{Why: why(BackingOut, "leading the Services of %s back to it", v.Record.Takeover.StatefulSet)}
}

// leaveOld takes the new members off the list.
func (v *View) leaveOld() Step {
	t := *v.Record.Takeover
	switch {
	case !v.Quorum:
		return v.awaitOldQuorum()
	case v.oldVotersLeft() == 0:
		t.Phase = Relieving
		return v.noteTakeover(t, "go-on", why(TakingOver, "no old member is left to go back to"))
	case !v.Old.Returned, v.Now.Sub(t.Since) < proxyTime:
		return v.awaitReturn()
	}
	if step := v.finishRelief(); step != nil {
		return step
	}
	// With no old member well, there would be nothing to go back to.
	if step := v.dropAbandoned(); step != nil && slices.ContainsFunc(v.predecessors(), (*Member).Well) {
		return step
	}
	ours := filter(v.Members, func(m *Member) bool { return m.Old == nil })
	if len(ours) == 0 {
		return v.withdrawn()
	}
	slices.Reverse(ours)
	m, ok := first(ours, func(m *Member) bool { return !m.Well() })
	if !ok {
		if m, ok = first(ours, func(m *Member) bool { return m != v.Leader() }); !ok {
			m = ours[0]
		}
	}
	return v.remove(m, why(BackingOut, "%s: leaving %s", m.Name(), t.StatefulSet))
}

// thaw lets the clients of a cluster that was to be copied back in.
func (v *View) thaw() Step {
	t, s := v.Record.Takeover, v.survey()
	switch {
	case !v.Old.Returned:
		return v.awaitReturn()
	case s == nil || s.Status == nil:
		wait := v.waitFor(BackingOut, "waiting to see a quorum in "+t.StatefulSet, v.seatAilments(filter(v.Seats, func(p *Place) bool { return p.Active() && !p.present() })))
		wait.Stalled = wait.Stalled || v.Now.Sub(t.Since) >= patience
		return wait
	case s.Frozen:
		return v.tellOld(member.Thaw, member.Member{}, t.StatefulSet, why(BackingOut, "having %s take its clients again", t.StatefulSet))
	}
	return v.withdrawn()
}

// withdrawn leaves the incarnation too, so that another attempt inherits nothing from this one.
func (v *View) withdrawn() Step {
	t := *v.Record.Takeover
	t.Phase, t.Peers = Withdrawn, SecurePeers
	note := v.noteTakeover(t, "end-backing-out", why(BackingOut, "%s is on its own", t.StatefulSet))
	note.Record = note.Record.movedTo(v.Unused)
	return note
}

// clearUp gives up the seats, whose data the old cluster has too.
func (v *View) clearUp() Step {
	for _, p := range v.Seats {
		switch {
		case p.Active():
			spare := *p
			spare.Entry.Unread = false
			return v.retire(&spare)
		case p.Entry.State == Retired && !p.doomed() && p.Workload == nil:
			return DeleteVolume{Why: why(Retiring, "%s: deleting its volume, which holds no member", p.Name), Seat: p}
		}
	}
	if wait := awaitRetirement(v); wait != nil {
		return wait
	}
	t := v.Record.Takeover
	detail := "the takeover of " + t.StatefulSet + " was called off"
	if v.Old.Replicas < len(t.Listed) {
		detail += fmt.Sprintf(", with %d of its %d members left; have its own tool add the others anew, on empty volumes", v.Old.Replicas, len(t.Listed))
	}
	return Wait{Stalled: true, Why: why(BackedOut, "%s; delete this resource, or set spec.bootstrap.fromCluster again", detail)}
}
