// Package plan decides what to do next with a cluster. Decide is a pure
// function of one plain value, so the package knows no Kubernetes, no store, no
// network and no clock. The scenarios in testdata are its specification.
package plan

import (
	"path"
	"reflect"
	"runtime"
)

// A rule returns the step that it asks for, a Wait if it has work that it may
// not do yet, or nil if it has none.
type rule func(*View) Step

// rules are tried in order.
var rules = []rule{
	pause,

	beginRecord,
	adoptSeats,
	rememberDrill,
	followPredecessor,
	followOldPods,
	withdraw,
	callOffRestore,
	takePrecaution,
	hibernate,
	takeTurns,

	shutOut,
	followOrigin,
	checkOld,
	copyOld,
	stopCopied,
	beginRestore,
	recoverUnasked,
	restore,
	found,

	rememberTemplates,
	judgeTrial,
	updateDownMember,
	recreateCrashLooper,
	haltInDispute,

	callOffLowering,
	callOffMove,
	undoJoin,
	finishJoin,

	removeStranger,
	removeLost,
	removeStranded,
	dropOld,
	shrink,

	rememberMembers,
	arrangeSeats,
	clearSpare,
	deleteRetiredVolume,
	grow,
	unstage,
	relieveOld,

	relieve,
	operate,
	rehearse,
	lower,
	roll,
	reload,
	rotate,
	securePeers,
	move,
	finishGrowth,
	keepSchedule,
	tidy,

	awaitQuorum,
	awaitMembers,
	awaitWrites,
	awaitLogins,
	awaitRetirement,
}

// Decide returns the next step. The first rule with one wins, and a rule that
// can only wait never hides a later rule's step.
func Decide(v *View) Step { return DecideBefore(v, nil) }

// A Witness hears each rule that has something to say, by its place in Rules.
type Witness func(rule int, says Step)

// Rules returns their names, in order.
func Rules() (names []string) {
	for _, rule := range rules {
		names = append(names, path.Ext(runtime.FuncForPC(reflect.ValueOf(rule).Pointer()).Name())[1:])
	}
	return names
}

// DecideBefore is Decide with a witness, which may be nil.
func DecideBefore(v *View, witness Witness) Step {
	var waiting *Wait
	for i, rule := range rules {
		said := rule(v)
		if said != nil && witness != nil {
			witness(i, said)
		}
		switch step := said.(type) {
		case nil:
		case Wait:
			if step.final {
				return step
			}
			// What needs a person matters more than what needs time.
			if waiting == nil || step.Stalled && !waiting.Stalled {
				waiting = &step
			}
		default:
			return step
		}
	}
	if waiting != nil {
		return *waiting
	}
	return Settled{why(Healthy, "%s, tolerates %d", count(len(v.Voters()), "voter"), v.Tolerates())}
}

// pause stops every other rule.
func pause(v *View) Step {
	if !v.Spec.Paused {
		return nil
	}
	return Wait{Why: why(Paused, "spec.paused is set"), final: true}
}

// hibernate stops every later rule at size zero. The member list is left as it
// is, so that the same members wake.
func hibernate(v *View) Step {
	if !v.Hibernating() {
		return nil
	}
	if running := filter(v.Seats, func(p *Place) bool { return p.Active() && p.Pod != nil }); len(running) > 0 {
		lost := filter(running, func(p *Place) bool { return p.troubledBy(NodeLost, NodeDeleted) })
		wait := v.waitFor(Hibernating, "waiting for "+names(running)+" to stop", v.seatAilments(lost))
		wait.final = true
		return wait
	}
	return Settled{why(Hibernated, "no member runs; raise spec.replicas to wake them")}
}
