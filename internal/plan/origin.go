package plan

import (
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// prefixWait is how long founders that are ready wait for the archiver's first word.
const prefixWait = 2 * time.Minute

// Prefix is what a new cluster knows of the place for its archive. It is part of the record.
type Prefix struct {
	// Awaited is since when nothing else has held founding up.
	Awaited time.Time `json:"awaited,omitzero"`
	// Occupied stands until the archiver says otherwise. Silence is not that.
	Occupied bool `json:"occupied,omitempty"`
}

// followOrigin keeps a cluster that has never been founded to spec.bootstrap.fromBackup.
func followOrigin(v *View) Step {
	r, origin := v.Record.Restore, v.Spec.Origin
	switch {
	case !v.Record.Fresh(), v.Record.Takeover != nil, r == nil && origin == nil:
		return nil
	case r != nil && origin != nil && samePlace(r.Target, *origin) && r.Target.Time.Equal(origin.Time):
		return nil
	case r != nil && r.Founder != nil, len(v.Record.Founders) > 0:
		return startOver(v, "spec.bootstrap has changed")
	case origin == nil:
		next := v.Record
		next.Restore = nil
		return Note{Why: why(Founding, "spec.bootstrap.fromBackup was removed"), Action: "call-off", Record: next}
	}
	r = &Restore{From: FromOrigin, Next: v.Record.Incarnation, Job: v.newJob("origin"), Target: *origin}
	return v.noteRestore(r, "begin-restore", "founding on a backup: %s", describeTarget(*origin))
}

// checkPrefix keeps a new cluster from starting empty where an archive has a history.
// A bucket that cannot be read holds nothing up: the other's claim still protects that.
func (v *View) checkPrefix(ready bool) Step {
	if !v.Record.Fresh() {
		return nil
	}
	known, report := v.Record.Prefix, v.Archiver.Report
	now, unheard := known, false
	switch {
	case !v.Spec.Backup:
		now = Prefix{}
	case report != nil && report.Tenancy != member.Unlisted:
		now = Prefix{Occupied: report.Tenancy == member.Theirs}
	case report == nil || report.Problem == "":
		if unheard = true; ready && now.Awaited.IsZero() {
			now.Awaited = v.Now
		}
	}
	switch {
	case now.Occupied != known.Occupied || !now.Awaited.Equal(known.Awaited):
		next := v.Record
		next.Prefix = now
		return Note{Why: why(Remembering, "recording what is known of the archive's prefix"), Action: "remember", Record: next, Routine: true}
	case now.Occupied:
		return Wait{Stalled: true, Why: why(ArchiveOccupied, "spec.backup.url already holds a cluster's history, so %s will not start empty there; "+
			"to restore it, put the same location in spec.bootstrap.fromBackup, or else choose another prefix", v.Name)}
	case unheard && ready && v.Now.Sub(now.Awaited) < prefixWait:
		return Wait{Why: why(Founding, "waiting up to %s for the archiver to say whether spec.backup.url holds a history", prefixWait)}
	}
	return nil
}
