package plan

import (
	"fmt"
	"strings"

	"github.com/quorate-dev/quorate/internal/member"
)

// Step is one of Note, Tell, Restart, Rotate, ShutOut, DeleteVolume, ScaleOld, RestartOld, Wait and Settled.
type Step interface {
	fmt.Stringer
	Explain() Why
}

// Reason is the CamelCase reason of a condition or an event.
type Reason string

// Why a step is taken or waited for. Trouble and member.Cause add more.
const (
	Healthy     Reason = "Healthy"
	Paused      Reason = "Paused"
	Hibernating Reason = "Hibernating"
	Hibernated  Reason = "Hibernated"
	Founding    Reason = "Founding"
	RecordLost  Reason = "RecordLost"
	Remembering Reason = "Remembering"

	DataLost     Reason = "DataLost"
	DataUnusable Reason = "DataUnusable"
	ForeignDisk  Reason = "ForeignDisk"
	Stranded     Reason = "Stranded"
	Stranger     Reason = "Stranger"
	ClaimDeleted Reason = "ClaimDeleted"

	Joining   Reason = "Joining"
	Queued    Reason = "Queued"
	Shrinking Reason = "Shrinking"
	Retiring  Reason = "Retiring"
	Outdated  Reason = "Outdated"

	Rehearsing       Reason = "Rehearsing"
	RehearsalSkipped Reason = "RehearsalSkipped"
	UpgradeFailed    Reason = "UpgradeFailed"
	Downgrading      Reason = "Downgrading"
	StorageChanged   Reason = "StorageChanged"
	VolumeGrowing    Reason = "VolumeGrowing"
	Requested        Reason = "Requested"

	Restoring       Reason = "Restoring"
	Recovering      Reason = "Recovering"
	RestoreFailed   Reason = "RestoreFailed"
	ArchiveOccupied Reason = "ArchiveOccupied"
	Snapshotting    Reason = "Snapshotting"
	SnapshotFailed  Reason = "SnapshotFailed"
	DrillFailed     Reason = "DrillFailed"

	TakingOver      Reason = "TakingOver"
	TakeoverRefused Reason = "TakeoverRefused"
	DowntimeNeeded  Reason = "DowntimeNeeded"
	BackingOut      Reason = "BackingOut"
	BackedOut       Reason = "BackedOut"

	Defragmenting         Reason = "Defragmenting"
	DefragmentationFailed Reason = "DefragmentationFailed"
	NoRoomToDefragment    Reason = "NoRoomToDefragment"
	QuotaReached          Reason = "QuotaReached"
	QuotaFilling          Reason = "QuotaFilling"
	VolumeFilling         Reason = "VolumeFilling"
	Diverged              Reason = "Diverged"
	RotatingCA            Reason = "RotatingCA"
	Reloading             Reason = "Reloading"
	PasswordPending       Reason = "PasswordPending"
	LockedOut             Reason = "LockedOut"

	Starting        Reason = "Starting"
	Stopping        Reason = "Stopping"
	CutOff          Reason = "CutOff"
	PodNotReady     Reason = "PodNotReady"
	WouldLoseQuorum Reason = "WouldLoseQuorum"
	NoQuorum        Reason = "NoQuorum"
	QuorumLost      Reason = "QuorumLost"
	TooManySeats    Reason = "TooManySeats"
)

// Why is a reason, and a sentence that names the member, the cause and the way out.
type Why struct {
	Reason Reason
	Detail string
}

// Explain returns w, for the steps that embed it.
func (w Why) Explain() Why { return w }

func why(reason Reason, format string, args ...any) Why {
	return Why{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// Note writes the record. The objects of the seats follow from it.
type Note struct {
	Why
	Action string
	Record Record
	// Routine notes are not worth an event.
	Routine bool
}

func (n Note) String() string { return fmt.Sprintf("%s (%s)", n.Action, n.Reason) }

// Tell gives a command to agents.
type Tell struct {
	Why
	// Subject names whom the command is about, which need not be who gets it.
	Subject string
	Agents  []*Place
	// Command lacks the incarnation and the disk, which are each agent's own.
	Command member.Command
	// NeedsTurn means that it leads to copying data, and gives way to a Wait if the cluster is Queued.
	NeedsTurn bool
}

func (t Tell) String() string { return fmt.Sprintf("%s %s (%s)", t.Command.Verb, t.Subject, t.Reason) }

// Restart has a seat's pod made anew.
type Restart struct {
	Why
	Seat *Place
	// Evict is set for a member that serves, so that it shares one budget with drains.
	Evict bool
	// Record, if set, is written first.
	Record *Record
}

func (r Restart) String() string {
	verb := "restart"
	if r.Evict {
		verb = "evict"
	}
	return fmt.Sprintf("%s %s (%s)", verb, r.Seat.Name, r.Reason)
}

// ShutOut deletes the pods of an incarnation that has been left, all at once.
type ShutOut struct {
	Why
	Seats []*Place
}

func (s ShutOut) String() string { return fmt.Sprintf("shut-out %s (%s)", names(s.Seats), s.Reason) }

// DeleteVolume deletes a seat's claim.
type DeleteVolume struct {
	Why
	Seat *Place
}

func (d DeleteVolume) String() string {
	return fmt.Sprintf("delete-volume %s (%s)", d.Seat.Name, d.Reason)
}

// Wait says that there is work left and no step for it yet.
type Wait struct {
	Why
	// Stalled means that time alone is not expected to help.
	Stalled bool
	// final keeps later rules from being asked.
	final bool
}

func (w Wait) String() string {
	state := "Waiting"
	if w.Stalled {
		state = "Stalled"
	}
	return fmt.Sprintf("%s (%s): %s", state, w.Reason, w.Detail)
}

// Settled says that the cluster matches its spec.
type Settled struct{ Why }

func (s Settled) String() string { return "Ready: " + s.Detail }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func names(places []*Place) string {
	all := make([]string, len(places))
	for i, p := range places {
		all[i] = p.Name
	}
	return strings.Join(all, ", ")
}
