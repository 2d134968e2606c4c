package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// Source is the kind of data on which an incarnation is founded.
type Source string

// The sources.
const (
	FromArchive Source = "Archive"
	// FromOrigin is the archive that a new cluster is made from.
	FromOrigin Source = "Origin"
	// FromOld is the cluster that a new one takes over by copy.
	FromOld Source = "Old"
	// FromSurvivor is the founder's own disk.
	FromSurvivor Source = "Survivor"
	FromNothing  Source = "Nothing"
)

// Restore is the way from one incarnation to the next, for a restore, a recovery
// and a cluster made from a backup alike. Data is built and staged on one founder,
// the old incarnation is fenced, and the founder installs it. It is part of the record.
type Restore struct {
	From Source `json:"from"`
	// Operation is the UID of the one that asked for it, if any did.
	Operation string `json:"operation,omitempty"`
	// Approval is set for a recovery.
	Approval *Approval `json:"approval,omitempty"`
	// Replaces is the incarnation that clients had. Next is the record's from the fence on.
	Replaces member.Incarnation `json:"replaces,omitempty"`
	Next     member.Incarnation `json:"next"`

	// Job names the archiver's work on Target.
	Job    string       `json:"job,omitempty"`
	Target member.Point `json:"target,omitzero"`
	// Built is what that first came to. No other point will do from then on.
	Built *member.Outcome `json:"built,omitempty"`
	// Seen is the latest revision that the cluster is known to have reached.
	Seen member.Revision `json:"seen,omitempty"`

	// Founder is the only seat that is ever told to stage for Next.
	Founder *Founder `json:"founder,omitempty"`
	// Staged means that it may have been told to install.
	Staged bool `json:"staged,omitempty"`
	// Setback is the last attempt to build or to stage that failed.
	Setback Setback `json:"setback,omitzero"`
	// Starts counts the founders, or sets of seats, that have failed after the fence.
	Starts int `json:"starts,omitempty"`

	Fenced time.Time `json:"fenced,omitzero"`
	// Members, and the seats that were Kept at the fence, are for going back.
	Members []MemberRecord `json:"members,omitempty"`
	Kept    []int          `json:"kept,omitempty"`
}

// anew returns a copy of r for another founder, and so for another incarnation.
func (r Restore) anew(next member.Incarnation) *Restore {
	r.Next, r.Founder, r.Staged = next, nil, false
	return &r
}

// first reports whether it is a cluster's first founding.
func (r Restore) first() bool { return r.From == FromOrigin || r.From == FromOld }

func (r Restore) reason() Reason {
	if r.From == FromOld {
		return TakingOver
	}
	if r.Approval != nil {
		return Recovering
	}
	return Restoring
}

// history lists the cluster's earlier incarnations that had clients.
func (v *View) history() []member.Incarnation {
	if v.Record.Restoring() {
		return append(slices.Clip(v.Record.Forebears), v.Record.Restore.Replaces)
	}
	return v.Record.Forebears
}

func (v *View) noteRestore(r *Restore, action, format string, args ...any) Note {
	next := v.Record
	next.Restore = r
	return Note{Why: why(r.reason(), format, args...), Action: action, Record: next}
}

// beginRestore checks a request to restore or to recover, and notes it.
func beginRestore(v *View) Step {
	op := v.Operation
	if op == nil || !op.replacesData() || v.Record.Operation != nil || v.Record.Restore != nil && !v.Record.Fresh() {
		return nil
	}
	r := &Restore{From: FromArchive, Replaces: v.Record.Incarnation, Next: v.Unused, Job: op.UID, Target: op.Target}
	what := "restoring " + describeTarget(op.Target)
	switch plan := v.Recovery(); {
	case v.Record.Fresh():
		return v.failOperation("%s has never been founded; to found it on a backup, set spec.bootstrap.fromBackup", v.Name)
	case op.Action == RecoverQuorum && plan == nil:
		return v.failOperation("%s has a quorum, and needs no recovery", v.Name)
	case op.Action == RecoverQuorum && (plan.ID == "" || plan.ID != op.Plan):
		return v.failOperation("the facts are not those of plan %s; see status.recovery", op.Plan)
	case op.Action == RecoverQuorum:
		r, what = v.recoveryBy(plan), plan.String()
	case op.Replaces != v.Record.Incarnation:
		return v.failOperation("it replaces incarnation %s, but the cluster's is %s", op.Replaces, v.Record.Incarnation)
	case op.Empty:
		r.From, r.Job, what = FromNothing, "", "starting over with no data"
	case !v.Spec.Backup:
		return v.failOperation("there is no archive to restore from; set spec.backup")
	}
	r.Operation = op.UID
	note := v.noteRestore(r, "begin "+op.Name, "%s: %s", op.Name, what)
	note.Record.Operation = &OperationRecord{UID: op.UID, Since: v.Now}
	return note
}

// callOffRestore ends one whose grounds have gone before the fence.
func callOffRestore(v *View) Step {
	r := v.Record.Restore
	if r == nil || !v.Record.Founded {
		return nil
	}
	other, queued := v.queuedRestore()
	switch {
	case r.Operation != "" && (v.Operation == nil || v.Operation.UID != r.Operation):
		return v.giveUp("its operation was deleted")
	case r.Operation == "" && !v.Spec.AutoRecover:
		return v.giveUp("spec.repair.quorumLoss is no longer Automatic")
	case r.Operation == "" && queued:
		return v.giveUp(other.Name + " goes first")
	case v.Spec.Replicas == 0:
		return v.giveUp("spec.replicas was set to 0")
	case r.Approval == nil:
		return nil
	}
	if change := v.lapse(); change != "" {
		return v.giveUp("the plan has lapsed: " + change)
	}
	return nil
}

// restore takes a noted one a step further.
func restore(v *View) Step {
	r := v.Record.Restore
	switch {
	case r == nil:
		return nil
	case v.Record.Founded && r.From == FromNothing:
		return v.fence()
	case v.Record.Founded:
		return v.prepare()
	case r.From == FromNothing:
		return v.awaitFence() // an ordinary founding does the rest
	}
	return v.install()
}

// giveUp ends a restore without its new incarnation.
func (v *View) giveUp(cause string) Step {
	next, action, outcome := v.Record, "call-off", "no data was touched"
	if !next.Founded {
		next, action = v.wayBack(), "go-back"
		outcome = fmt.Sprintf("the cluster is incarnation %s again", next.Incarnation)
	}
	return v.endRestore(next, action, why(RestoreFailed, "%s; %s", cause, outcome))
}

// finishRestore is given the record of a founded cluster.
func (v *View) finishRestore(next Record) Step {
	r := next.Restore
	next.Forebears, next.Offshoots, next.Began = v.history(), nil, max(next.Began, v.Store.Revision)
	source := "no data"
	switch {
	case r.From == FromOld:
		t := *next.Takeover
		t.Phase, t.Since = Relieving, v.Now
		source, next.Takeover = "the data of "+t.StatefulSet, &t
	case r.Built != nil:
		source = describePoint(r.Built.Point)
	case r.Founder != nil:
		source = "the data of " + v.seatName(r.Founder.Seat)
	}
	if r.From == FromOrigin && r.Built != nil {
		next.Inherits = r.Built.End
	}
	return v.endRestore(next, "close-founding", why(r.reason(), "founded incarnation %s on %s", next.Incarnation, source))
}

// endRestore ends the operation too, if that is still there.
func (v *View) endRestore(next Record, action string, outcome Why) Step {
	if noted := next.Operation; noted != nil && noted.UID == next.Restore.Operation {
		next.Operation = &OperationRecord{UID: noted.UID, Since: v.Now, Result: outcome.Detail, Failed: outcome.Reason == RestoreFailed}
	}
	next.Restore = nil
	return Note{Why: outcome, Action: action, Record: next}
}

func describePoint(p member.Point) string {
	return fmt.Sprintf("revision %d of incarnation %s", p.Revision, p.Incarnation)
}

func describeTarget(p member.Point) string {
	var what string
	switch {
	case p.Revision != 0:
		what = fmt.Sprint("revision ", p.Revision)
	case !p.Time.IsZero():
		what = "the state at " + p.Time.UTC().Format(time.RFC3339Nano)
	}
	if what = cmp.Or(what, "the latest point"); p.Incarnation != "" {
		what += " of incarnation " + string(p.Incarnation)
	}
	return what
}
