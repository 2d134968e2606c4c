package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/quorate-dev/quorate/internal/member"
)

// ArchiveSource is the Source of a Recovery that takes no survivor's data.
const ArchiveSource = "archive"

// Recovery is the plan for a cluster without a quorum.
type Recovery struct {
	// ID stands for the facts below. It and Source are empty if there is nothing to recover from.
	ID string
	// Source is a seat's name, or ArchiveSource.
	Source string
	// Position and Revision are the source's, or zero where they are not known.
	Position member.Position
	Revision member.Revision

	// Survivors are the newest first.
	Survivors []Survivor
	// Archive is where this incarnation's history ends there, if it is known to have any.
	Archive member.Point
	// Unread names the members that may hold newer data.
	Unread []string
	// Loss says what may be lost.
	Loss string
	// Unproven says why the plan would not be run unasked, if it would not.
	Unproven string
}

func (r *Recovery) String() string {
	return fmt.Sprintf("recovering from %s; %s", r.sourceName(), r.Loss)
}

func (r *Recovery) sourceName() string {
	if r.Source == ArchiveSource {
		return "the archive"
	}
	return r.Source
}

// Recovery returns the plan, or nil unless a cluster that should have a quorum has none.
func (v *View) Recovery() *Recovery {
	if v.Quorum || !v.Record.Founded || v.Spec.Replicas == 0 || v.Record.Takeover.Joined() && !v.orphaned() {
		return nil
	}
	r := &Recovery{Survivors: v.survivors(), Archive: v.archiveEnd(), Unread: v.unread()}
	// A deleted claim goes with its pod, and so would anything staged on it.
	usable := filter(r.Survivors, func(s Survivor) bool { return !s.place.doomed() })
	switch {
	case r.Archive.Incarnation != "" && !slices.ContainsFunc(usable, func(s Survivor) bool { return !s.behind(r.Archive.Revision) }):
		r.Source, r.Revision = ArchiveSource, r.Archive.Revision
	case len(usable) > 0:
		r.Source = usable[0].Seat
		r.Position, r.Revision = reach(usable)
	}
	r.Loss, r.Unproven = v.describeLoss(r), v.doubt(r, nil)
	if r.Source != "" {
		facts := fmt.Sprintln(v.Record.Incarnation, r.Source, r.Archive.Revision, r.Unread)
		for _, s := range r.Survivors {
			facts += fmt.Sprintln(s.Seat, s.place.disk().ID, s.Position, s.Revision, s.log)
		}
		r.ID = fmt.Sprintf("%.5x", sha256.Sum256([]byte(facts)))
	}
	return r
}

// archiveEnd is zero unless the archiver knows of a history of this incarnation.
func (v *View) archiveEnd() member.Point {
	var end member.Point
	if v.Archiver.Report == nil || !v.Spec.Backup {
		return end
	}
	for _, window := range v.Archiver.Report.Windows {
		if window.To.Incarnation == v.Record.Incarnation && window.To.Revision >= end.Revision {
			end = window.To
		}
	}
	return end
}

// unread names the seats, and the voters without one, of which it is not known what they hold.
func (v *View) unread() []string {
	var unread []string
	for _, p := range filter(v.Seats, (*Place).Active) {
		if !v.accountedFor(p) {
			unread = append(unread, p.Name)
		}
	}
	for _, m := range v.Voters() {
		if m.Seat == nil {
			unread = append(unread, m.Name())
		}
	}
	return unread
}

func (v *View) describeLoss(r *Recovery) string {
	var parts []string
	source, _ := first(r.Survivors, func(s Survivor) bool { return s.Seat == r.Source })
	switch {
	case r.Source == "":
		return "no member that can be read has this incarnation's data, and no archive is known to"
	case r.Source != ArchiveSource && source.unmeasured():
		parts = append(parts, r.Source+" holds the data of a restore or a recovery that was cut short, and any write that is not in that may be lost")
	case r.Revision != 0 || r.Source == ArchiveSource:
		parts = append(parts, fmt.Sprintf("any write after revision %d, which is as far as %s has got, may be lost", r.Revision, r.sourceName()))
	default:
		parts = append(parts, fmt.Sprintf("any write that is not in the log of %s, which ends at %d, may be lost", r.Source, source.log.Position))
	}
	for _, s := range r.Survivors {
		switch {
		case s.place.doomed():
			parts = append(parts, s.Seat+" cannot be the source, because its volume claim is being deleted")
		case s.unmeasured() && s.Seat != r.Source:
			parts = append(parts, s.Seat+" holds the data of a restore or a recovery that was cut short, which may be further on")
		}
	}
	if r.Source != ArchiveSource && v.Spec.Backup && (!v.archiveKnown() || r.Revision == 0 && r.Archive.Incarnation != "") {
		parts = append(parts, "the archive may be further on")
	}
	if len(r.Unread) > 0 {
		parts = append(parts, strings.Join(r.Unread, ", ")+" could not be read and may hold such writes, and connections that are open to them cannot be cut")
	}
	return strings.Join(parts, "; ")
}
