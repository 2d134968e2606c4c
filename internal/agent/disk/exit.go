package disk

import (
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// Outcome is what an agent carries from one event to the next judgement. It is
// held in memory only.
type Outcome struct {
	// Order is an admitted Found or Join under which no store has run yet.
	Order *member.Command
	// Problem is why the store ended.
	Problem *member.Problem
	// Damage is proof against the data that an inspection may not find.
	Damage string
	// Acknowledged is a position that the log is proven to have reached. The
	// member's mark is to be raised to it.
	Acknowledged member.Position
}

// Interpret says what the end of a store means. order is the command that it
// was started under, nil for a Resume, and answered is whether it ever gave a Status.
func Interpret(exit store.Exit, order *member.Command, answered bool) Outcome {
	outcome := Outcome{Problem: &exit.Problem, Acknowledged: exit.Acknowledged}
	if exit.Problem.Cause == "" {
		outcome.Problem.Cause = member.Crashed
	}
	// A store that cannot read or write its files is no judge of them.
	if cause := exit.Problem.Cause; cause != member.VolumeFull && cause != member.VolumeUnreadable {
		outcome.Damage = exit.Damage
	}
	if exit.Refused && !answered {
		outcome.Order = order
	}
	return outcome
}
