package member

import (
	"reflect"
	"slices"
)

// Report is everything that an agent knows.
type Report struct {
	Protocol int `json:"protocol"`
	// Verbs are the commands that this agent can carry out.
	Verbs       []Verb      `json:"verbs"`
	Seat        string      `json:"seat"`
	Incarnation Incarnation `json:"incarnation"`

	Disk Disk `json:"disk"`
	// Store is nil unless the store runs and answers.
	Store *Status `json:"store,omitempty"`
	// Problem says why the store does not run or does not answer.
	Problem *Problem `json:"problem,omitempty"`
	// Restarts counts how often this agent has had to start the store again.
	Restarts int `json:"restarts,omitempty"`
	// Stopping is set from the moment that the agent is told to end.
	Stopping bool `json:"stopping,omitempty"`
	// Resting means that the agent has taken its member out of service, although its store may still run.
	Resting bool `json:"resting,omitempty"`

	Volume          Volume          `json:"volume,omitzero"`
	Defragmentation Defragmentation `json:"defragmentation,omitzero"`
	// Edition is the content of EditionFile. Unloaded names a file of that edition which the store can take up only by a restart.
	Edition  string `json:"edition,omitempty"`
	Unloaded string `json:"unloaded,omitempty"`
	// Dispute says which members' data differ, if no majority agrees on any.
	Dispute string `json:"dispute,omitempty"`

	// Logged is the end of the log when it was last read while no store ran.
	Logged Position `json:"logged,omitempty"`
	// LoggedTerm is the term of that entry, as in Status.
	LoggedTerm uint64 `json:"loggedTerm,omitempty"`
	Staged     Staged `json:"staged,omitzero"`
	// Archive is an archiver's whole report.
	Archive *Archive `json:"archive,omitempty"`
	// Survey is nil but in a takeover.
	Survey *Survey `json:"survey,omitempty"`
}

// DiskState is an agent's verdict on its volume.
type DiskState string

// The states of a disk. A store only ever runs on a disk that is InUse.
const (
	// Unread has not been inspected yet.
	Unread DiskState = ""
	// Empty holds no data and waits for orders.
	Empty DiskState = "Empty"
	// InUse holds this seat's member.
	InUse DiskState = "InUse"
	// Damaged holds this seat's member, but provably not all of its data.
	Damaged DiskState = "Damaged"
	// Foreign holds data that is not this seat's.
	Foreign DiskState = "Foreign"
	// Unreadable gave an error that says nothing about the data.
	Unreadable DiskState = "Unreadable"
)

// Disk describes a seat's volume.
type Disk struct {
	ID    DiskID    `json:"id,omitempty"`
	State DiskState `json:"state,omitempty"`
	// Detail is the evidence for Damaged, Foreign and Unreadable.
	Detail string `json:"detail,omitempty"`
	// Incarnation and Member say whose data it is, as far as that is known.
	Incarnation Incarnation `json:"incarnation,omitempty"`
	Member      ID          `json:"member,omitempty"`
	// Copy marks data that a newcomer took from the leader, until a comparison has upheld it.
	Copy bool `json:"copy,omitempty"`
}

// Status is what a running store says about itself.
type Status struct {
	Member ID `json:"member"`
	// ClusterID is the store's own name for the cluster, if it has one.
	ClusterID string `json:"clusterID,omitempty"`
	Version   string `json:"version"`
	// Floor is the oldest series that could take this member's place as things
	// are. It is empty if the store has no such limit, or does not say.
	Floor Series `json:"floor,omitempty"`
	// Lowered is the series of a Lower command that is still in force.
	Lowered Series `json:"lowered,omitempty"`
	// Leader is empty while the member knows of none. A leader always names
	// itself, but not every store tells its followers.
	Leader  ID   `json:"leader,omitempty"`
	Learner bool `json:"learner,omitempty"`
	// NoHandOver means that the store cannot pass leadership on. Its leader is
	// removed or stopped like any member, and the rest choose another.
	NoHandOver bool `json:"noHandOver,omitempty"`

	// InQuorum means that the member votes, that a quorum has just answered
	// it, and that it had applied all that this quorum had committed.
	InQuorum bool `json:"inQuorum,omitempty"`
	// ReadOnly says why the store refuses writes although it has a quorum.
	ReadOnly string `json:"readOnly,omitempty"`
	// Alarm is the kind of that refusal, if it lasts until it is cleared.
	Alarm Alarm `json:"alarm,omitempty"`
	// LockedOut says why the store takes no orders from its agent, which then knows less of it.
	LockedOut string `json:"lockedOut,omitempty"`
	// Password is how a leader has fared with RootPasswordFile.
	Password Password `json:"password,omitzero"`
	// Members is sorted by ID. It is current if InQuorum, and otherwise this
	// member's own, possibly old or empty, idea of the list.
	Members List `json:"members,omitempty"`
	// MaxLearners is how many learners the store takes at once.
	MaxLearners int `json:"maxLearners"`

	// Position is how far the member has applied the log.
	Position Position `json:"position"`
	// Revision is that of its content, with or without a quorum, or zero if it cannot tell.
	Revision Revision `json:"revision,omitempty"`
	// Durable is a position that its log is certain to reach even after a
	// power cut, or zero if the store cannot tell at the moment.
	Durable Position `json:"durable,omitempty"`
	// Logged is the end of its log, committed or not. It is given only without a
	// quorum, and is zero if unknown. It is never a mark, since a new leader may cut the log.
	Logged Position `json:"logged,omitempty"`
	// LoggedTerm is the term of that entry, or zero in a store whose positions say it all.
	LoggedTerm uint64 `json:"loggedTerm,omitempty"`
	// Size is the data's size in bytes.
	Size int64 `json:"size"`
	// Space is zero in a store that has no quota and needs no defragmenting.
	Space Space `json:"space,omitzero"`
}

// Cause is the kind of a Problem. It appears as a reason in conditions.
type Cause string

// The causes that keep a store from running. None is evidence about its data.
const (
	BadSettings      Cause = "BadSettings"
	VolumeFull       Cause = "VolumeFull"
	VolumeUnreadable Cause = "VolumeUnreadable"
	Killed           Cause = "StoreKilled"
	Crashed          Cause = "StoreCrashed"
	Unresponsive     Cause = "StoreUnresponsive"
)

// Problem is a cause, with the store's or the system's own words for it.
type Problem struct {
	Cause  Cause  `json:"cause"`
	Detail string `json:"detail"`
}

// Serving reports whether the member should get clients.
func (r *Report) Serving() bool {
	return r != nil && !r.Stopping && !r.Resting && r.Store != nil && r.Store.InQuorum
}

// Differs reports whether r is news after old. The positions and sizes that
// move with every write are not, except those of a learner that catches up.
func (r *Report) Differs(old *Report) bool {
	if r == nil || old == nil {
		return r != old
	}
	if r.Disk != old.Disk || r.Restarts != old.Restarts || r.Stopping != old.Stopping ||
		r.Logged != old.Logged || r.LoggedTerm != old.LoggedTerm || r.Staged != old.Staged || !reflect.DeepEqual(r.Archive, old.Archive) {
		return true
	}
	if r.Resting != old.Resting || r.Volume.Low != old.Volume.Low || r.Defragmentation != old.Defragmentation ||
		r.Dispute != old.Dispute || r.Edition != old.Edition || r.Unloaded != old.Unloaded {
		return true
	}
	if (r.Problem == nil) != (old.Problem == nil) || r.Problem != nil && *r.Problem != *old.Problem {
		return true
	}
	return r.Store.differs(old.Store) || r.Survey.differs(old.Survey)
}

func (s *Status) differs(old *Status) bool {
	a, b := s, old
	if a == nil || b == nil {
		return a != b
	}
	return a.Member != b.Member || a.Version != b.Version || a.Leader != b.Leader ||
		a.Floor != b.Floor || a.Lowered != b.Lowered || a.Logged != b.Logged || a.LoggedTerm != b.LoggedTerm ||
		a.Learner != b.Learner || a.InQuorum != b.InQuorum || a.ReadOnly != b.ReadOnly || a.fill() != b.fill() ||
		a.LockedOut != b.LockedOut || a.Password != b.Password ||
		!slices.Equal(a.Members, b.Members) || a.Learner && a.Position != b.Position
}
