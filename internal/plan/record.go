package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// Record holds what cannot be observed. It is written before the act that it
// describes. It is a stored format: fields may be added, never changed.
type Record struct {
	Incarnation member.Incarnation `json:"incarnation"`
	// Founded is set once the incarnation has had a quorum. Until then no client is
	// let in, so founding may start over; afterwards nobody is ever told to found.
	// The disks may hold data without it: see Fresh.
	Founded bool `json:"founded"`
	// Founders are the only disks that may be told to found.
	Founders []Founder `json:"founders,omitempty"`
	// Abandoned are the incarnations that were replaced, or whose founding was given up.
	Abandoned []member.Incarnation `json:"abandoned,omitempty"`
	// Forebears are those of them that had clients.
	Forebears []member.Incarnation `json:"forebears,omitempty"`
	Offshoots []Offshoot           `json:"offshoots,omitempty"`
	// Began is the highest revision at which any incarnation has let clients in. The archive may never hear of it.
	Began member.Revision `json:"began,omitempty"`

	Seats []SeatRecord `json:"seats,omitempty"`
	// Members is the list as it was last seen in a quorum.
	Members []MemberRecord `json:"members,omitempty"`

	// Worked is the revision on which all members were last well together.
	Worked string `json:"worked,omitempty"`
	Trial  Trial  `json:"trial,omitzero"`
	// Operation is the request that is being carried out.
	Operation *OperationRecord `json:"operation,omitempty"`

	// Restore lasts until its incarnation is founded, or it is given up.
	Restore  *Restore  `json:"restore,omitempty"`
	Takeover *Takeover `json:"takeover,omitempty"`
	// Inherits is where the archive ended from which the cluster was first founded.
	Inherits member.Point `json:"inherits,omitzero"`
	// Prefix is what a new cluster knows of the place for its archive.
	Prefix     Prefix     `json:"prefix,omitzero"`
	Precaution Precaution `json:"precaution,omitzero"`
	// Drill is the last one.
	Drill *member.Outcome `json:"drill,omitempty"`
	// Defragmented is when the schedule for that was last served, or else first seen.
	Defragmented time.Time `json:"defragmented,omitzero"`
}

// Fresh reports whether the cluster has never been founded, in any incarnation.
func (r Record) Fresh() bool { return !r.Founded && (r.Restore == nil || r.Restore.first()) }

// Restoring reports whether an incarnation has been fenced, and its successor is not yet founded.
func (r Record) Restoring() bool { return !r.Founded && !r.Fresh() }

// Outlived reports whether the cluster has left an incarnation behind for good.
func (r Record) Outlived(incarnation member.Incarnation) bool {
	return r.Founded && r.abandoned(incarnation)
}

func (r Record) abandoned(incarnation member.Incarnation) bool {
	return slices.Contains(r.Abandoned, incarnation)
}

// movedTo returns a copy of r that has left its incarnation for one that is yet to be founded.
func (r Record) movedTo(incarnation member.Incarnation) Record {
	r.Abandoned = append(slices.Clip(r.Abandoned), r.Incarnation)
	r.Incarnation, r.Founded, r.Founders, r.Members = incarnation, false, nil, nil
	return r
}

// Renamed returns a copy of r with other names for its templates' revisions,
// which differ from one incarnation to the next.
func (r Record) Renamed(rename func(revision string) string) Record {
	r.Worked, r.Trial.Revision, r.Seats = rename(r.Worked), rename(r.Trial.Revision), slices.Clone(r.Seats)
	for i := range r.Seats {
		r.Seats[i].Worked = rename(r.Seats[i].Worked)
	}
	return r
}

// Founder is one disk of a new cluster.
type Founder struct {
	Seat int           `json:"seat"`
	Disk member.DiskID `json:"disk"`
}

// SeatState says what becomes of a seat's objects.
type SeatState string

// The states of a seat.
const (
	// Active has, or is to get, a pod.
	Active SeatState = "Active"
	// Retired has lost its pod, and loses its volume once the cluster is well.
	Retired SeatState = "Retired"
	// Kept has lost its pod, and its volume is never touched.
	Kept SeatState = "Kept"
)

// SeatRecord is the record's entry for a seat.
type SeatRecord struct {
	Number int       `json:"number"`
	State  SeatState `json:"state"`
	Since  time.Time `json:"since"`
	// Unread marks a seat that was found rather than opened, or that comes from an
	// earlier incarnation, until its agent has said that its disk is this one's.
	Unread bool `json:"unread,omitempty"`
	// Recreated counts the pods that were replaced since the member was last well.
	Recreated int `json:"recreated,omitempty"`
	// Worked is the revision to which the seat goes back if a newer one fails.
	Worked string `json:"worked,omitempty"`
	// Version is what its store last ran.
	Version string `json:"version,omitempty"`
	// Moving says why its member is to make way for one in a new seat.
	Moving Reason `json:"moving,omitempty"`

	// Foreign marks an active seat on which someone else's data was last seen.
	Foreign bool `json:"foreign,omitempty"`

	// Claim is the UID of the volume claim that is foreign, retired or kept.
	Claim string `json:"claim,omitempty"`
	// Voters is how many voters must be well before a retired volume goes.
	Voters int `json:"voters,omitempty"`
	// Detail says why a volume is kept.
	Detail string `json:"detail,omitempty"`
}

// Spares reports whether a claim must outlive the seat, and even the cluster.
func (e SeatRecord) Spares(claim string) bool {
	return e.Claim == claim && (e.State == Kept || e.Foreign)
}

// MemberRecord is the record's entry for a member.
type MemberRecord struct {
	member.Member
	// Claim is the UID of the volume claim on which its data was last seen.
	Claim string `json:"claim,omitempty"`
	// Volume is that claim's.
	Volume string `json:"volume,omitempty"`
}

// ActiveSeats returns the numbers of the seats that have, or are to get, a pod.
func (r Record) ActiveSeats() []int {
	var numbers []int
	for _, e := range r.Seats {
		if e.State == Active {
			numbers = append(numbers, e.Number)
		}
	}
	return numbers
}

// Revisions returns those to which a seat may yet go back.
func (r Record) Revisions() []string {
	revisions := []string{r.Worked}
	for _, e := range r.Seats {
		revisions = append(revisions, e.Worked)
	}
	return revisions
}

// with returns a copy of r in which the given entries are added or replaced.
func (r Record) with(entries ...SeatRecord) Record {
	for _, e := range entries {
		r = r.without(e.Number)
		r.Seats = append(r.Seats, e)
	}
	slices.SortFunc(r.Seats, func(a, b SeatRecord) int { return cmp.Compare(a.Number, b.Number) })
	return r
}

// without returns a copy of r that has no entry for a seat.
func (r Record) without(number int) Record {
	r.Seats = slices.DeleteFunc(slices.Clone(r.Seats), func(e SeatRecord) bool { return e.Number == number })
	return r
}

// beginRecord writes the record before anything else is made. If objects exist
// without one, it was lost, and the cluster counts as founded: an empty cluster
// must never take the place of a full one on a guess.
func beginRecord(v *View) Step {
	switch {
	case v.Record.Incarnation != "":
		return nil
	case v.Traces != "":
		traced, t := v.traced(), v.TracedTakeover
		founded := !t.In(Checking, Copying, Withdrawn) && (!t.In(Withdrawing) || !t.ByCopy)
		return Note{
			Why:    why(RecordLost, "the record is missing; rebuilding it for incarnation %s", traced),
			Action: "rebuild-record",
			Record: v.withPodsAhead(Record{Incarnation: traced, Founded: founded, Takeover: t}.with(v.foundSeats()...)),
		}
	}
	return Note{
		Why:    why(Founding, "starting incarnation %s", v.Unused),
		Action: "begin",
		Record: Record{Incarnation: v.Unused}.with(v.newSeats(v.Spec.Replicas)...),
	}
}

// traced is the incarnation that the objects name, unless the only member that runs
// is of another. That is the founder of a restore, which has set its old data aside.
func (v *View) traced() member.Incarnation {
	var running []member.Incarnation
	for _, s := range v.Cluster.Seats {
		if s.Report != nil && s.Report.Disk.State == member.InUse && s.Workload != nil && s.Pod != nil && !s.Pod.Terminating {
			running = append(running, s.Report.Incarnation)
		}
	}
	if len(running) == 1 {
		return running[0]
	}
	return v.Traces
}

// rememberMembers keeps the record's list current, for the times without a quorum.
func rememberMembers(v *View) Step {
	if !v.Quorum {
		return nil
	}
	next := v.Record
	next.Members, next.Offshoots = nil, nil
	for _, m := range v.Members {
		entry := MemberRecord{Member: m.Member, Claim: m.knownClaim, Volume: m.knownVolume}
		if m.hasItsDisk() && m.Seat.Claim != nil {
			entry.Claim, entry.Volume = m.Seat.Claim.UID, m.Seat.Claim.Volume
		}
		next.Members = append(next.Members, entry)
		if m.Well() && m.Seat != nil {
			seat := m.Seat.Entry
			seat.Recreated, seat.Version = 0, m.Seat.status().Version
			next = next.with(seat)
		}
	}
	if slices.Equal(next.Members, v.Record.Members) && slices.Equal(next.Seats, v.Record.Seats) && len(v.Record.Offshoots) == 0 {
		return nil
	}
	return Note{Why: why(Remembering, "recording the member list"), Action: "remember", Record: next, Routine: true}
}
