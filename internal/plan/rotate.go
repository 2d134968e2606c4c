package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// PublishFor is how long clients get to learn of a CA that the spec has named, before servers
// show its certificates. A kubelet brings a Secret to a pod within about a minute.
const PublishFor = 90 * time.Second

// Authority is one of the cluster's CAs, with any that is taking its place.
type Authority struct {
	Name  string
	Stage Stage
	// Due says why the newest CA must make way for another, if it must.
	Due string
	// Reverted means that the one which is due is the old one.
	Reverted bool
	// Spent means that the old CA is about to expire.
	Spent bool
	// Borrowed means that the newest CA is the user's, and Chosen that the change is the user's doing.
	Borrowed, Chosen bool
	// Inherited means that the old CA came with a takeover. Only members hold its certificates, so nobody is waited for.
	Inherited bool
}

// Stage is how far an Authority has got. It goes on only once every member has got there too.
type Stage string

// The stages, in order, as package pki spells them.
const (
	Steady   Stage = ""
	Trusting Stage = "Trusting"
	Reissued Stage = "Reissued"
	Dropping Stage = "Dropping"
)

// Rotate moves CAs on. The certificates follow from them.
type Rotate struct {
	Why
	Authorities []string
	// To is Trusting to begin with another CA, Reissued again to go back to the old one, and otherwise their next stage.
	To Stage
}

func (r Rotate) String() string {
	verb := map[Stage]string{Trusting: "trust-new", Reissued: "reissue", Dropping: "drop-old", Steady: "forget-old"}[r.To]
	return fmt.Sprintf("%s %s (%s)", verb, strings.Join(r.Authorities, ", "), r.Reason)
}

// behind reports whether the seat's agent has yet to see its Secret as that should be.
func (p *Place) behind() bool {
	return p.Active() && p.Report != nil && p.Report.Edition != "" && p.Edition != "" && p.Report.Edition != p.Edition
}

func (p *Place) unloaded() bool { return p.Active() && p.Report != nil && p.Report.Unloaded != "" }

// FilesLoaded reports whether every member in sight runs on the files that it should have.
func (v *View) FilesLoaded() bool {
	return !slices.ContainsFunc(v.Seats, func(p *Place) bool { return p.behind() || p.unloaded() })
}

// spread reports whether every member, and the clients' Secret, has got to the authorities' stages.
func (v *View) spread() bool {
	return v.whole() && v.FilesLoaded() && !v.Published.IsZero() &&
		!slices.ContainsFunc(v.Seats, func(p *Place) bool { return p.Active() && (p.Edition == "" || p.Report.Edition != p.Edition) })
}

func (v *View) asks(action Action) bool {
	return v.Operation != nil && v.Operation.Action == action && v.recorded(*v.Operation) && v.Record.Operation.Result == ""
}

// nextStage says where an authority is to go now, and why, if anywhere.
func (v *View) nextStage(a Authority) (to Stage, cause string) {
	switch {
	case a.Stage == Steady && v.asks(DropOldCAs): // that word is not for a change that has yet to begin
	case a.Due != "" && (a.Stage == Steady || a.Stage == Trusting):
		return Trusting, a.Due + "; changing the CAs that are trusted"
	case a.Stage == Reissued && a.Reverted:
		return Reissued, a.Due + "; having the one before it sign again"
	case a.Stage == Steady && v.asks(RotateCAs) && !a.Borrowed:
		return Trusting, "having new CAs trusted beside the old, for " + v.Operation.Name
	case a.Stage == Steady || !v.spread():
	case a.Stage == Trusting && (!a.Chosen || a.Inherited || v.Now.Sub(v.Published) >= PublishFor):
		return Reissued, "every member trusts the new CAs; issuing certificates from them"
	case a.Stage == Reissued && v.asks(DropOldCAs):
		return Dropping, "dropping the old CAs, for " + v.Operation.Name
	case a.Stage == Reissued && a.Inherited:
		return Dropping, "dropping the old cluster's CA"
	case a.Stage == Reissued && a.Spent:
		return Dropping, "dropping the old CAs, which are about to expire"
	case a.Stage == Dropping:
		return Steady, "no member trusts the old CAs any more"
	}
	return Steady, ""
}

// rotate moves on together the authorities that have the same step due, so that they share their restarts.
func rotate(v *View) Step {
	if !v.Record.Founded {
		return nil
	}
	var step Rotate
	for _, a := range v.Authorities {
		if to, cause := v.nextStage(a); cause != "" && (step.Authorities == nil || to == step.To) {
			step = Rotate{Why: why(RotatingCA, "%s", cause), Authorities: append(step.Authorities, a.Name), To: to}
		}
	}
	if step.Authorities != nil {
		return step
	}
	if a, ok := first(v.Authorities, func(a Authority) bool { return a.Stage == Reissued && a.Due != "" }); ok && !v.asks(DropOldCAs) {
		return Wait{Why: why(RotatingCA, "%s, but the one before it is still trusted; ask for rotateCA with finish: true", a.Due), Stalled: true}
	}
	if v.Announcing || v.spread() && slices.ContainsFunc(v.Authorities, func(a Authority) bool { return a.Stage == Trusting }) {
		return Wait{Why: why(RotatingCA, "giving clients %s to learn of a new CA", PublishFor)}
	}
	return nil
}

// reload restarts the members whose stores take up a file in no other way. It waits
// for all to have theirs, so that the leader goes last. No rollout mode holds it back.
func reload(v *View) Step {
	if behind := filter(v.Seats, (*Place).behind); len(behind) > 0 {
		return Wait{Why: why(Reloading, "waiting for the kubelet to bring the Secret of %s up to date", names(behind))}
	}
	due := filter(v.Seats, (*Place).unloaded)
	if len(due) == 0 {
		return nil
	}
	return v.restartFor(due, Reloading, "to take up a new "+due[0].Report.Unloaded)
}

// rotateAsAsked ends the operation once rule rotate has done its work.
func (v *View) rotateAsAsked() Step {
	finishing := v.Operation.Action == DropOldCAs
	_, unfinished := first(v.Authorities, func(a Authority) bool {
		return finishing && a.Stage != Steady || !finishing && !a.Borrowed && a.Stage != Reissued
	})
	switch {
	case unfinished || !v.spread():
		return v.failIfDown(filter(v.Seats, (*Place).Active))
	case finishing:
		return v.endOperation(false, "no old CA is trusted any more")
	}
	return v.endOperation(false, fmt.Sprintf(
		"new CAs sign, and the old are still trusted; once every client has read Secret %s-client again, ask for rotateCA with finish: true", v.Name))
}
