package member

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

// Revision is a point in the history of a store's content, as its clients see it:
// etcd's revision, or ZooKeeper's zxid. Later is larger, though not always by one.
type Revision uint64

// Change is all that a store has committed at one revision.
type Change struct {
	Revision Revision
	// Time is when it was committed, or zero if the store does not say.
	Time time.Time
	// Body is for the store's driver alone to read.
	Body []byte
}

// ErrGap marks changes that a member cannot supply without leaving some out.
// Another member may still have them, and otherwise it takes a new snapshot.
var ErrGap = errors.New("the changes are no longer to be had")

// Fingerprint stands for a store's whole content at one revision.
type Fingerprint struct {
	Revision Revision `json:"revision"`
	Sum      string   `json:"sum"`
	// History stands for earlier revisions too. It is for comparing members, and only under the alarm Corrupt.
	History string `json:"history,omitempty"`
	// Copy is Disk.Copy, and is for comparing members too.
	Copy bool `json:"copy,omitempty"`
}

// Source is a running store that gives its history away. It supplies only what a quorum
// has committed, and answers ErrNotNow while it is in none.
type Source interface {
	// Snapshot writes one that is no older than the call.
	Snapshot(ctx context.Context, w io.Writer) error
	// Changes yields each change after a revision, once and in order, and then each
	// new one. It ends with an error, which may be ctx's or wrap ErrGap.
	Changes(ctx context.Context, after Revision) iter.Seq2[Change, error]
	// Unlogged stands for whatever a snapshot holds and no change does, such as
	// users. A snapshot is due when it differs. It is cheap, and the same on every member.
	Unlogged(ctx context.Context) (string, error)
	// Fingerprint is that of the present if at is zero. Any other revision must be
	// the one that the store was seeded with, by an Exact Seed.
	Fingerprint(ctx context.Context, at Revision) (Fingerprint, error)
}

// Historian is an Agent that lets an archiver read its store.
type Historian interface {
	// Source refuses any incarnation but the store's own.
	Source(of Incarnation) (Source, error)
}

// Builder is an Agent that has snapshots for others to stage: an archiver.
type Builder interface {
	// Built opens the result of a Build, or answers ErrNotNow if there is none yet.
	Built(job string) (Built, error)
}

// Built is the snapshot that a Build has made.
type Built struct {
	Revision Revision `json:"revision"`
	Size     int64    `json:"size"`
	// Content is for the receiver to close.
	Content io.ReadCloser `json:"-"`
}
