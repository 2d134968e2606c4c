package member

import (
	"errors"
	"fmt"
)

// Verb is the kind of a Command.
type Verb string

// What an agent can be told. The first group concerns its own disk, and the
// second the cluster, which it changes through its store.
const (
	// Found starts a new cluster of Members on an empty disk.
	Found Verb = "found"
	// Join starts the learner Member, one of Members, on an empty disk.
	Join Verb = "join"
	// SetAside moves the data out of the store's way, leaving a new, empty disk.
	SetAside Verb = "set-aside"
	// Stage begins to build Staging, in place of any other, and leaves the data as it is.
	Stage Verb = "stage"
	// Unstage deletes whatever is staged.
	Unstage Verb = "unstage"
	// Install sets aside any data, puts in its place what is staged for this
	// incarnation, and starts on that. The disk keeps its ID.
	Install Verb = "install"
	// Defragment begins to shrink the store's files, once its clients have been sent to the others.
	Defragment Verb = "defragment"

	// AddLearner adds a learner at Member.Host.
	AddLearner Verb = "add-learner"
	// Promote makes Member a voter.
	Promote Verb = "promote"
	// Remove takes Member off the list.
	Remove Verb = "remove"
	// HandOver passes this member's leadership to Member.
	HandOver Verb = "hand-over"
	// Lower makes the cluster ready for members of the older Series. With none,
	// it calls that off.
	Lower Verb = "lower"
	// ClearAlarm ends the alarm NoSpace.
	ClearAlarm Verb = "clear-alarm"
	// Readdress has Member dialled in the usual way from now on.
	Readdress Verb = "readdress"
	// Freeze has the old cluster refuse its clients, so that a copy lacks nothing. Thaw ends that.
	Freeze Verb = "freeze"
	Thaw   Verb = "thaw"

	// Assign gives an archiver its Assignment. It names no incarnation and no disk.
	Assign Verb = "assign"
)

// Command is an order to one agent. Giving it twice does no more than giving
// it once, and an agent on any other incarnation or disk refuses it.
type Command struct {
	Verb        Verb        `json:"verb"`
	Incarnation Incarnation `json:"incarnation"`
	Disk        DiskID      `json:"disk"`

	Member Member `json:"member,omitzero"`
	// Members is the list on which the command was decided. A change to the
	// list is refused if the voters are no longer these.
	Members List `json:"members,omitempty"`
	// Old has a change made by way of the old cluster, for which the agent needs no store.
	Old bool `json:"old,omitempty"`
	// Series is for Lower.
	Series Series `json:"series,omitempty"`
	// Round names the occasion for Defragment, which is done once for each. Need has no name.
	Round string `json:"round,omitempty"`
	// Offline has Defragment stop the store, provided that every other voter still serves.
	Offline bool `json:"offline,omitempty"`
	// Abandoned lets SetAside and Install move the data of this other incarnation,
	// which the cluster has left behind. Any other foreign data is never moved.
	Abandoned Incarnation `json:"abandoned,omitempty"`

	Staging    Staging     `json:"staging,omitzero"`
	Assignment *Assignment `json:"assignment,omitempty"`
}

// ErrNotNow marks a refusal that is no fault: the facts have moved on since the
// command was decided, or the store wants to be asked again in a moment.
var ErrNotNow = errors.New("not now")

// NotNow returns an error that wraps ErrNotNow.
func NotNow(format string, args ...any) error {
	return notNowError(fmt.Sprintf(format, args...))
}

type notNowError string

func (e notNowError) Error() string { return string(e) }
func (notNowError) Unwrap() error   { return ErrNotNow }

// Marks holds, for each member, a position that its log is known to have reached.
type Marks map[ID]Position

// Merge raises m to other, and reports whether that changed anything.
func (m Marks) Merge(other Marks) bool {
	raised := false
	for id, position := range other {
		if position > m[id] {
			m[id], raised = position, true
		}
	}
	return raised
}

// Gossip is what agents tell each other, in a request and in its answer.
type Gossip struct {
	Incarnation Incarnation `json:"incarnation"`
	Marks       Marks       `json:"marks"`
	// Members is the list that a quorum gave the sender at position At, if any has.
	Members List     `json:"members,omitempty"`
	At      Position `json:"at,omitempty"`
}
