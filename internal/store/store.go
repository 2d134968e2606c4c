// Package store says what the agent needs from a store. Its subpackages are the
// only code that knows how a particular store behaves. It knows no Kubernetes.
package store

import (
	"context"
	"io"

	"github.com/quorate-dev/quorate/internal/member"
)

// Options are what a driver is made from.
type Options struct {
	member.Config
	// DataDir is the store's own directory. It need not exist.
	DataDir string
	// TLSDir holds the files that package member names.
	TLSDir string
	// ScratchDir is for files that must not be on the volume, such as keys.
	ScratchDir string
	// ListenIP is the address to listen on. Empty means all, as in a pod.
	ListenIP string
	// Log receives the store's output.
	Log io.Writer
}

// Store is a driver for one seat.
type Store interface {
	// Inspect reads the data directory of a stopped store and changes nothing.
	// An error means that it could not be read, and says nothing about the data.
	Inspect(ctx context.Context) (Data, error)
	// Start runs the store. ctx bounds the preparations, not the process.
	Start(ctx context.Context, start Start) (Process, error)
}

// Data is what a data directory holds.
type Data struct {
	// Empty means that no store has ever voted or logged anything here.
	Empty bool
	// Damage is proof, in words, that the data is unusable; otherwise empty.
	Damage string
	// ClusterID and Member say whose data it is. Damage may hide them.
	ClusterID string
	Member    member.ID
	// Position is the end of the log.
	Position member.Position
	// Term is that of the log's last entry, or zero in a store whose positions say it all.
	Term uint64
}

// Mode says what a store starts from.
type Mode int

// The ways to start. Only Found may ever create a cluster.
const (
	// Resume starts on the data that is there, and fails if there is none.
	Resume Mode = iota
	// Found starts one founder of a new cluster on an empty directory.
	Found
	// Join starts a learner that has been added, on an empty directory.
	Join
)

// Start describes one start of a store.
type Start struct {
	Mode Mode
	// Members are the founders' hosts for Found. For Join they say whom to ask
	// for the current list, which may have changed since.
	Members member.List
	// Self is the learner to start as, for Join.
	Self member.ID
}

// Changer changes a member list. The changes succeed if they have already been made, and
// return an error that wraps member.ErrNotNow if they are worth asking for again.
type Changer interface {
	AddLearner(ctx context.Context, host string) error
	Promote(ctx context.Context, id member.ID) error
	Remove(ctx context.Context, id member.ID) error
	// HandOver passes leadership to a voter. It does nothing on a follower. If the
	// Status says NoHandOver, it fails with errors.ErrUnsupported.
	HandOver(ctx context.Context, to member.ID) error
}

// Process is a running store. Its methods may be called concurrently.
type Process interface {
	// Status fails if the store does not answer. Lacking a quorum is no
	// failure, and delays the answer by a second at most.
	Status(ctx context.Context) (member.Status, error)
	// Vanished says which of the store's files has been deleted or replaced
	// under it, or returns "". It is cheap, and an unreadable file is not gone.
	Vanished() string

	Changer

	// Stop asks the store to end, kills it if it lingers, and waits for it.
	Stop()
	// Kill ends the store at once and waits for it.
	Kill()
	// Done is closed when the process has ended.
	Done() <-chan struct{}
	// Exit says why it ended. It is valid once Done is closed.
	Exit() Exit
}

// Doubter is a Process whose Status may believe in a quorum for a few seconds after
// it has gone, because proving one at every poll would fill its log.
type Doubter interface {
	// Doubt makes the next Status rest on proof.
	Doubt()
}

// Lowerer is a Process whose cluster must be told before an older series joins it.
type Lowerer interface {
	// Lower begins to make the cluster ready for a series, which it is once no
	// member's Status has a higher Floor. The empty series calls that off. It
	// answers as the changes to the member list do.
	Lower(ctx context.Context, to member.Series) error
}

// Exit is the reason that a store's process ended.
type Exit struct {
	// Problem quotes the store's last fatal line, or names the signal.
	Problem member.Problem
	// Planned means that the driver ended the store because starting it again is
	// quicker than waiting for it. Nothing else is set then.
	Planned bool
	// Refused means that the store gave up by itself while starting, before
	// it could have voted or acknowledged anything.
	Refused bool
	// Damage is set if the store's last words prove its data unusable.
	Damage string
	// Acknowledged is set if they prove that its log once reached this far.
	Acknowledged member.Position
}
