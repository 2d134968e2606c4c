package plan

import (
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// Cluster is everything that was observed about one cluster.
type Cluster struct {
	// Queued means that other clusters have all the turns at copying data to a new member.
	Queued bool

	Name string
	Now  time.Time
	Spec Spec
	// Record has no Incarnation if there is none.
	Record Record
	// Seats are those that the record names or that have any object, by number.
	Seats []Seat
	// Traces is the incarnation that existing objects name, if any. Without a
	// record, it tells a cluster that lost one from a cluster that is new.
	Traces member.Incarnation
	// TracedTakeover is the one that they know of, if any.
	TracedTakeover *Takeover
	// Old is zero but in a takeover.
	Old OldSet
	// Unused is a name for the next incarnation, should one be needed.
	Unused member.Incarnation
	// Rehearsal is nil while there is no such pod.
	Rehearsal *Rehearsal
	// Operations are the requests that have not ended, oldest first.
	Operations []Operation
	// Destroyed are the volumes of recorded members that provably exist no more.
	Destroyed []string
	// Archiver is what is known of it, and zero if the cluster needs none.
	Archiver Archiver
	// Fenced means that no Service leads to a pod of any incarnation but the record's.
	Fenced bool
	// Authorities are those that are stored.
	Authorities []Authority
	// Published is since when the clients' Secret is known to have had its CAs, or zero while it is out of date.
	Published time.Time
	// Announcing means that a server certificate of the user's waits for clients to learn of its CA.
	Announcing bool
}

// Archiver is the pod that speaks to the archive.
type Archiver struct {
	// Report is nil while it cannot be reached.
	Report *member.Archive
	// Host is where agents reach it.
	Host string
	// Trouble says why there is no report, if that is known.
	Trouble string
}

// Spec is what the user wants.
type Spec struct {
	Replicas int
	Paused   bool
	// ReplaceAfter is how long a member may be stranded, unless ReplaceNever.
	ReplaceAfter time.Duration
	ReplaceNever bool

	// Revision identifies the released template, which every pod should come to run.
	Revision string
	// Templates are those from which a pod can be made, by revision.
	Templates map[string]Template
	// Deadline is how long the rehearsal, and then each member, may take.
	Deadline time.Duration
	Rehearse bool
	// Lowers means that the store must be told before it goes back to an older series.
	Lowers bool
	// StorageHeld means that no member may be disturbed for spec.storage yet.
	StorageHeld bool

	// Backup means that the cluster has an archive.
	Backup bool
	// Origin, if set, is the point of an archive from which to found the cluster.
	Origin *member.Point
	// Predecessor, if set, is the StatefulSet to take over, and AllowDowntime lets that be done by copy.
	Predecessor   string
	AllowDowntime bool
	// AutoRecover runs a recovery unasked, once no quorum can return.
	AutoRecover bool

	// Password means that the store is to demand logins, and PasswordKnown that there is one to give it.
	Password, PasswordKnown bool
	// Defragments means that there is a schedule for it, and DefragmentAt is its first moment after Record.Defragmented.
	Defragments  bool
	DefragmentAt time.Time
}

// Template is what the planner needs to know of a way to make pods.
type Template struct {
	Version string
	// Core is the same for templates that differ in nothing that could stop a start.
	Core string
}

// Rehearsal is a throwaway pod that tries a template.
type Rehearsal struct {
	Revision string
	// Attempt is how often the template had failed when the pod was made.
	Attempt int
	Created time.Time
	Outcome RehearsalOutcome
	// Detail says what it waits for, or what went wrong.
	Detail string
}

// RehearsalOutcome is how far a rehearsal has got.
type RehearsalOutcome int

// The outcomes of a rehearsal.
const (
	Undecided RehearsalOutcome = iota
	Passed
	Flopped
	// NoRoom means that it cannot be held, which says nothing about the template.
	NoRoom
)

// Seat is a place for a member. Its parts are nil where they do not exist.
type Seat struct {
	Number int
	Name   string
	Host   string

	Claim    *Claim
	Workload *Workload
	Pod      *Pod
	// Taken means that someone else's claim has the seat's name. Claim is then nil.
	Taken bool
	// Trouble is what Kubernetes says keeps the seat's agent from running.
	Trouble *Trouble
	// Edition is that of the files which its agent should have, or empty if there are none yet.
	Edition string
	// Report is nil while the agent cannot be reached.
	Report *member.Report
}

// Claim is a seat's volume claim.
type Claim struct {
	UID   string
	Bound bool
	// Volume names the one that it is bound to.
	Volume string
	// Outdated means that the spec now asks for another size or class.
	Outdated bool
	// Unfit means that its volume cannot be made into that.
	Unfit bool
	// Growth is nil unless its volume has yet to reach the size asked for.
	Growth *Growth
	// Deleted is when its deletion was asked for. A pod holds that up.
	Deleted time.Time
}

// Growth is a volume's expansion in place.
type Growth struct {
	Since time.Time
	// AwaitsMount is since when only the file system has been left to grow.
	AwaitsMount time.Time
	// Detail is Kubernetes' word on it, if any.
	Detail string
}

// Workload is what makes a seat's pod.
type Workload struct {
	// Revision is what the next pod will run; empty while that is uncertain.
	Revision string
	// Holds is the revision that it was last given.
	Holds string
}

// Pod is a seat's pod, as Kubernetes last heard of it.
type Pod struct {
	UID         string
	Incarnation member.Incarnation
	Revision    string
	Created     time.Time
	Scheduled   bool
	Terminating bool
	// Running and Serving are the state and the readiness of the store's container.
	Running bool
	Serving bool
	// Ready covers sidecars too, and has had its value since Since.
	Ready bool
	Since time.Time
}

// Trouble is a fault that is not about the data.
type Trouble struct {
	Reason Reason
	// Detail quotes whoever reported it.
	Detail string
	Since  time.Time
}

// The reasons for Trouble.
const (
	// NodeDeleted means that the volume is pinned to a node that no longer exists.
	NodeDeleted Reason = "NodeDeleted"
	NodeLost    Reason = "NodeLost"
	// NodeDrained means that the volume is pinned to a node that is cordoned.
	NodeDrained        Reason = "NodeDrained"
	Unschedulable      Reason = "Unschedulable"
	VolumeUnattachable Reason = "VolumeUnattachable"

	VolumePending    Reason = "VolumePending"
	PodRefused       Reason = "PodRefused"
	ImagePullFailed  Reason = "ImagePullFailed"
	ContainerFailed  Reason = "ContainerFailed"
	CrashLoop        Reason = "CrashLoop"
	AgentUnreachable Reason = "AgentUnreachable"
)
