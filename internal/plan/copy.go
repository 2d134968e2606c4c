package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// downtime is a guess on the long side: the pods' starts, and the data being sent, checked and written twice.
func downtime(s *member.Survey) string {
	const perSecond = 10 << 20
	fixed := 30 * time.Second
	if !s.Freezes {
		fixed = time.Minute
	}
	if s.Status.Size == 0 {
		return fixed.String() + " and a second for each 10 MiB of its data, whose size it does not tell"
	}
	// The steps are coarse, so that a status does not follow the size.
	return (fixed + (time.Duration(s.Status.Size/perSecond) * time.Second).Round(15*time.Second)).String()
}

func (o OldSet) harmOfCopy(s *member.Survey) string {
	if s.Freezes {
		return o.HarmOfFreezing
	}
	return o.HarmOfRestarting
}

// copyOld keeps clients from the old cluster, and then has a restore found the new one on its data.
func copyOld(v *View) Step {
	if !v.Record.Takeover.In(Copying) {
		return nil
	}
	t, s := *v.Record.Takeover, v.survey()
	switch {
	case t.Connected != nil && !v.Old.Inherited:
		return v.copyAnew("a Service has led clients to " + t.StatefulSet + " again")
	case v.Record.Restore == nil:
	case s != nil && s.Status != nil && s.Freezes && !s.Frozen:
		return v.copyAnew("the alarm that stopped the writes of " + t.StatefulSet + " was disarmed")
	case v.Quorum && t.Connected == nil && len(v.Old.Pods) > 0 && (s == nil || !s.Frozen):
		return Wait{Why: why(TakingOver, "waiting to see that %s still refuses writes", t.StatefulSet), Stalled: v.Now.Sub(t.Since) >= patience, final: true}
	default:
		return nil
	}
	var connected []int
	for _, ordinal := range slices.Sorted(maps.Keys(v.Old.Pods)) {
		if slices.Contains(t.Connected, v.Old.Pods[ordinal].UID) {
			connected = append(connected, ordinal)
		}
	}
	switch {
	case slices.ContainsFunc(v.Seats, func(p *Place) bool { return p.disk().State == member.InUse }):
		return startOver(v, "it is not known how far the copy had got")
	case !v.Old.Inherited:
		return Wait{Why: why(TakingOver, "closing the Services of %s", t.StatefulSet)}
	case s == nil:
		return v.waitFor(TakingOver, "no agent has seen the old cluster", v.seatAilments(filter(v.Seats, (*Place).Active)))
	case s.Freezes && !s.Frozen:
		return v.tellOld(member.Freeze, member.Member{}, t.StatefulSet, why(TakingOver, "having %s refuse its clients", t.StatefulSet))
	case !s.Freezes && t.Connected == nil && len(v.Old.Pods) > 0:
		for _, ordinal := range slices.Sorted(maps.Keys(v.Old.Pods)) {
			t.Connected = append(t.Connected, v.Old.Pods[ordinal].UID)
		}
		return v.noteTakeover(t, "remember", why(Remembering, "recording which old pods have clients"))
	case slices.ContainsFunc(connected, func(ordinal int) bool { return v.Old.Pods[ordinal].Stopping.IsZero() }):
		return DeleteOld{Why: why(TakingOver, "restarting the pods of %s, to end their clients' connections", t.StatefulSet), Ordinals: connected}
	case len(connected) > 0 || s.Status == nil:
		return Wait{Why: why(TakingOver, "waiting for the pods of %s to come back", t.StatefulSet), Stalled: v.Now.Sub(t.Since) >= patience}
	}
	return v.noteRestore(&Restore{From: FromOld, Next: v.Record.Incarnation}, "begin-restore", "copying the data of %s", t.StatefulSet)
}

// copyAnew gives up a copy that may lack writes.
func (v *View) copyAnew(cause string) Step {
	note, t := startOver(v, cause), *v.Record.Takeover
	t.Connected = nil
	note.Record.Restore, note.Record.Takeover = nil, &t
	return note
}

// stopCopied stops the old cluster as soon as the new one has let clients in, since some are still connected to it.
func stopCopied(v *View) Step {
	switch t := v.Record.Takeover; {
	case !t.In(Relieving) || !t.ByCopy:
		return nil
	case v.Old.Replicas > 0:
		return ScaleOld{Why: why(TakingOver, "the copy serves; stopping the pods of %s", t.StatefulSet)}
	}
	return v.stopSurplus()
}

func (v *View) awaitCopied() Step {
	if len(v.Old.Pods) > 0 {
		return Wait{Why: why(TakingOver, "waiting for the pods of %s to stop", v.Record.Takeover.StatefulSet)}
	}
	return v.oldHasLeft()
}
